//! Reads secrets from Azure Key Vault.

use reqwest::{Response, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use weft_model::{Diagnostic, account::Connection};

use crate::{Access, web};

const API_VERSION: &str = "api-version=7.4";

pub(super) async fn read(vault: &Access, name: &str) -> Result<SecretString, Diagnostic> {
    #[derive(Deserialize)]
    struct Bundle {
        value: String,
    }
    // A version may follow the name.
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '/')) {
        return Err(vault.problem("a secret's name has only letters, digits and dashes"));
    }
    let response = get(vault, name).await?;
    if !response.status().is_success() {
        return Err(web::refusal(vault, response).await);
    }
    let bundle: Bundle = response.json().await.map_err(|_| vault.problem("the answer is not that of a Key Vault"))?;
    Ok(bundle.value.into())
}

/// Asks for a secret that does not exist, which takes the right to get secrets and not the right to list them.
pub(crate) async fn test(vault: &Access) -> Result<String, Diagnostic> {
    let response = get(vault, "weft-connection-test").await?;
    if response.status().is_success() || response.status() == StatusCode::NOT_FOUND {
        return Ok("Signed in. The vault lets this application read secrets.".into());
    }
    Err(web::refusal(vault, response).await)
}

async fn get(vault: &Access, name: &str) -> Result<Response, Diagnostic> {
    let Connection::KeyVault(settings) = &vault.connection else { return Err(vault.problem("it is no Key Vault")) };
    let url = web::parse_url(vault, &format!("{}/secrets/{name}?{API_VERSION}", settings.url.trim_end_matches('/')))?;
    // Each national cloud has a scope of its own, which is what follows the vault's name in its host.
    let domain = url.domain().and_then(|host| host.split_once(".vault.")).map_or("azure.net", |(_, domain)| domain);
    let client = web::client(vault, &settings.ca_file, settings.proxy.as_ref()).await?;
    let scope = format!("https://vault.{domain}/.default");
    let token = web::entra_token(vault, &client, &settings.service_principal, &scope).await?;
    let request = client.get(url).bearer_auth(token.expose_secret()).timeout(web::LOGIN_TIMEOUT);
    request.send().await.map_err(|error| web::diagnose(vault, error))
}
