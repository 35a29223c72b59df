//! Connects over SSH: the server proves who it is before it is sent any secret.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use russh::{
    MethodKind,
    client::{self, AuthResult, Handle, KeyboardInteractiveAuthResponse},
    keys::{HashAlg, PrivateKeyWithHashAlg, PublicKeyOrCertificate, decode_secret_key},
};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use weft_model::{Diagnostic, account::Sftp, diagnostic::Fix};

use crate::{Access, secrets, store::fault::Fault};

/// An unused connection closes after this.
const IDLE: Duration = Duration::from_secs(120);

pub(super) struct HostCheck {
    trusted: String,
    shown: Arc<Mutex<Option<String>>>,
}

impl client::Handler for HostCheck {
    type Error = russh::Error;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let fingerprint = key.public_key().fingerprint(HashAlg::Sha256).to_string();
        let is_trusted = self.trusted.split([' ', ',']).any(|trusted| trusted.trim_end_matches('=') == fingerprint);
        *self.shown.lock() = (!is_trusted).then_some(fingerprint);
        Ok(is_trusted)
    }
}

pub(super) async fn connect(access: &Access, settings: &Sftp, server: &str) -> Result<Handle<HostCheck>, Fault> {
    let socket = TcpStream::connect((&*settings.host, settings.port.unwrap_or(22))).await;
    let socket = socket.map_err(|error| Fault::unreachable(access, server, &error))?;
    _ = socket.set_nodelay(true);
    let mut config = client::Config::default();
    (config.window_size, config.inactivity_timeout) = (8 << 20, Some(IDLE));
    let shown = Arc::new(Mutex::new(None));
    let check = HostCheck { trusted: settings.host_key.clone(), shown: shown.clone() };
    let connected = client::connect_stream(Arc::new(config), socket, check).await;
    let mut ssh = connected.map_err(|error| match shown.lock().take() {
        Some(fingerprint) => untrusted(access, settings, server, fingerprint).into(),
        None => Fault::lost(access, server, error),
    })?;
    if !sign_in(&mut ssh, access, settings, server).await? {
        secrets::forget();
        let problem = access.problem(format!("{server} refused the login of `{}`", settings.user));
        return Err(problem.advise("Check the user, and the password or private key.").into());
    }
    Ok(ssh)
}

fn untrusted(access: &Access, settings: &Sftp, server: &str, fingerprint: String) -> Diagnostic {
    let problem = if settings.host_key.trim().is_empty() {
        access
            .problem(format!("the host key of {server} is not known yet: {fingerprint}"))
            .advise("If that is the fingerprint that the server's owner gives, make it the account's host key.")
    } else {
        access.problem(format!("the host key of {server} is not the account's, but {fingerprint}")).advise(
            "Another server may be posing as it. Change the account's host key only if the server's owner confirms this one.",
        )
    };
    problem.in_setting("/host_key").offer(Fix::Replace(fingerprint))
}

async fn sign_in(ssh: &mut Handle<HostCheck>, access: &Access, settings: &Sftp, server: &str) -> Result<bool, Fault> {
    let lost = |error| Fault::lost(access, server, error);
    let user = &*settings.user;
    if let Some(key) = &settings.private_key {
        let (text, passphrase) =
            (access.secret(key).await?, access.secret_or_empty(settings.passphrase.as_ref()).await?);
        let passphrase = Some(passphrase.expose_secret()).filter(|passphrase| !passphrase.is_empty());
        let key = decode_secret_key(text.expose_secret(), passphrase).map_err(|error| {
            access.failure("the private key cannot be read", &error).advise("Check the key, and its passphrase.")
        })?;
        let hash =
            if key.algorithm().is_rsa() { ssh.best_supported_rsa_hash().await.map_err(lost)?.flatten() } else { None };
        if ssh
            .authenticate_publickey(user, PrivateKeyWithHashAlg::new(Arc::new(key), hash))
            .await
            .map_err(lost)?
            .success()
        {
            return Ok(true);
        }
    }
    let Some(password) = &settings.password else { return Ok(false) };
    let password = access.secret(password).await?;
    let methods = match ssh.authenticate_password(user, password.expose_secret()).await.map_err(lost)? {
        AuthResult::Success => return Ok(true),
        AuthResult::Failure { remaining_methods, .. } => remaining_methods,
    };
    // Some servers ask for the password only by a prompt.
    if methods.contains(&MethodKind::Password) || !methods.contains(&MethodKind::KeyboardInteractive) {
        return Ok(false);
    }
    let mut asked = ssh.authenticate_keyboard_interactive_start(user, None).await.map_err(lost)?;
    let mut answer = Some(password.expose_secret().to_owned());
    while let KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } = &asked {
        let Some(answers) = prompts.iter().map(|_| answer.take()).collect() else { return Ok(false) };
        asked = ssh.authenticate_keyboard_interactive_respond(answers).await.map_err(lost)?;
    }
    Ok(matches!(asked, KeyboardInteractiveAuthResponse::Success))
}
