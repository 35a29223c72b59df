use secrecy::ExposeSecret;
use tiberius::{AuthMethod, Config, EncryptionLevel, SqlBrowser, error::Error};
use tokio::net::TcpStream;
use tokio_util::compat::TokioAsyncWriteCompatExt;
use weft_model::account::{SqlServer, sql_server::Login};

use super::Client;
use crate::{
    Access,
    database::{Fault, Result, causes},
    tls, web,
};

const AZURE_SQL_SCOPE: &str = "https://database.windows.net/.default";

pub async fn log_in(access: &Access, settings: &SqlServer) -> Result<Client> {
    let (host, instance) = settings.host.split_once('\\').unwrap_or((&settings.host, ""));
    let host = if host == "." { "localhost" } else { host };
    let mut config = Config::new();
    config.host(host);
    config.application_name("Weft");
    // The library's own limit of 30 seconds would ruin the connection in a long statement.
    config.command_timeout(None);
    config.authentication(method(access, settings).await?);
    match settings.port {
        Some(port) => config.port(port),
        None if !instance.is_empty() => config.instance_name(instance),
        None => {}
    }
    if !settings.database.is_empty() {
        config.database(&settings.database);
    }
    let uses_tls = settings.tls.is_used(host, &settings.ca_file);
    config.encryption(if uses_tls { EncryptionLevel::Required } else { EncryptionLevel::NotSupported });
    if !tls::own_authorities(access, &settings.ca_file)?.is_empty() {
        config.trust_cert_ca(access.folder.join(&settings.ca_file).display());
    }
    let opened = match open(config.clone(), true).await {
        // Azure's gateway names the server that has the database.
        Err(Error::Routing { host, port }) => {
            config.host(host.split('\\').next().unwrap_or_default());
            config.port(port);
            open(config, false).await
        }
        other => other,
    };
    opened.map_err(|error| match (causes(&error), error) {
        (_, Error::Server(refusal)) => Fault::Login(refusal.message().into()),
        (cause, _) if ["TLS", "certificate", "ncrypt"].iter().any(|word| cause.contains(word)) => Fault::Tls(cause),
        (_, Error::Io { message, .. }) => Fault::Unreachable(message),
        (cause, _) => Fault::Unreachable(cause),
    })
}

async fn open(config: Config, may_name_instance: bool) -> Result<Client, Error> {
    let socket = if may_name_instance {
        TcpStream::connect_named(&config).await?
    } else {
        TcpStream::connect(config.get_addr()).await?
    };
    socket.set_nodelay(true)?;
    Client::connect(config, socket.compat_write()).await
}

async fn method(access: &Access, settings: &SqlServer) -> Result<AuthMethod> {
    Ok(match &settings.login {
        Login::Sql { user, password } => {
            AuthMethod::sql_server(user, access.secret_or_empty(password.as_ref()).await?.expose_secret())
        }
        Login::Entra(principal) => {
            let client = web::client(access, &settings.ca_file, None).await?;
            AuthMethod::aad_token(web::entra_token(access, &client, principal, AZURE_SQL_SCOPE).await?.expose_secret())
        }
        #[cfg(windows)]
        Login::Windows { user, .. } if user.is_empty() => AuthMethod::Integrated,
        #[cfg(windows)]
        Login::Windows { user, password } => {
            AuthMethod::windows(user, access.secret_or_empty(password.as_ref()).await?.expose_secret())
        }
        #[cfg(not(windows))]
        Login::Windows { .. } => {
            let problem = access.problem("a Windows login works only where Weft runs on Windows");
            return Err(problem.advise("Use an SQL login or Entra ID here.").into());
        }
    })
}
