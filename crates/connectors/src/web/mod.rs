//! HTTP: pooled clients, tokens, and requests whose credentials go only where their account says.

mod api;
mod diagnosis;
mod oauth;
mod pace;
mod page;
mod paging;
mod reply;
mod tasks;

use std::time::Duration;

use reqwest::{Client, NoProxy, redirect::Policy};
pub use reqwest::{Method, header};
use secrecy::ExposeSecret;
use url::Url;
use weft_model::{Diagnostic, account::http::Proxy};

pub(crate) use self::api::test;
pub use self::{
    api::{Api, Request, Unanswered},
    diagnosis::{diagnose, refusal, shown},
    oauth::entra_token,
    pace::Pace,
    paging::Pager,
    reply::{Failed, Limits, Reply},
    tasks::{Called, Tasks},
};
use crate::{Access, cache::Cache, tls};

pub(crate) const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// After this, a changed CA file is read again.
const CLIENT_LIFETIME: Duration = Duration::from_secs(600);

/// A client whose connections are shared by all who ask for the same. It trusts the system's authorities and those of
/// `ca_file`, and uses the system's proxy unless it is given one. It follows no redirect, so a credential goes only
/// where it is sent.
pub async fn client(access: &Access, ca_file: &str, proxy: Option<&Proxy>) -> Result<Client, Diagnostic> {
    pooled_client(access, ca_file, proxy, false).await
}

/// As [`client`], but a file comes as it is stored, and each transfer has a connection of its own.
pub(crate) async fn client_for_files(
    access: &Access,
    ca_file: &str,
    proxy: Option<&Proxy>,
) -> Result<Client, Diagnostic> {
    pooled_client(access, ca_file, proxy, true).await
}

async fn pooled_client(
    access: &Access,
    ca_file: &str,
    proxy: Option<&Proxy>,
    for_files: bool,
) -> Result<Client, Diagnostic> {
    static CLIENTS: Cache<Client> = Cache::new();
    let proxy = proxy.filter(|proxy| !proxy.url.is_empty());
    let password = access.secret_or_empty(proxy.and_then(|proxy| proxy.password.as_ref())).await?;
    let build = async {
        let mut config = tls::client_config(access, ca_file)?;
        config.alpn_protocols = if for_files { Vec::new() } else { vec![b"h2".into(), b"http/1.1".into()] };
        let mut builder = Client::builder()
            .use_preconfigured_tls(config)
            .gzip(!for_files)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .user_agent(concat!("weft/", env!("CARGO_PKG_VERSION")));
        if let Some(Proxy { url, user, .. }) = proxy {
            let through =
                reqwest::Proxy::all(url).map_err(|error| access.failure("the proxy's URL is wrong", &error))?;
            let through = if user.is_empty() { through } else { through.basic_auth(user, password.expose_secret()) };
            builder = builder.proxy(through.no_proxy(NoProxy::from_env()));
        }
        let client = builder.build().map_err(|error| access.failure("HTTP cannot be set up", &error))?;
        Ok((client, CLIENT_LIFETIME))
    };
    let authorities = (!ca_file.is_empty()).then(|| access.folder.join(ca_file));
    CLIENTS.get(&format!("{for_files} {authorities:?} {proxy:?} {}", password.expose_secret()), build).await
}

pub fn parse_url(access: &Access, text: &str) -> Result<Url, Diagnostic> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| access.problem(format!("`{text}` is not a URL")).advise("Start it with https:// and a host."))
}
