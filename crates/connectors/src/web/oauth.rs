//! Tokens for OAuth 2 client credentials (RFC 6749, section 4.4), and for Entra ID, which speaks the same.

use std::time::Duration;

use reqwest::{Client, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::form_urlencoded::byte_serialize;
use weft_model::{
    Diagnostic,
    account::{entra::ServicePrincipal, http::OAuth},
};

use super::{LOGIN_TIMEOUT, diagnose, parse_url, refusal};
use crate::{Access, cache::Cache, secrets};

const UNSTATED_SECONDS: f64 = 600.0;
const MOST_SECONDS: f64 = 86_400.0;

static TOKENS: Cache<SecretString> = Cache::new();

/// A token for a scope such as `https://storage.azure.com/.default`. It is kept until shortly before it expires, so
/// ask again for each request.
pub async fn entra_token(
    access: &Access,
    client: &Client,
    principal: &ServicePrincipal,
    scope: &str,
) -> Result<SecretString, Diagnostic> {
    let oauth = OAuth {
        token_url: principal.token_url(),
        client_id: principal.client_id.clone(),
        client_secret: principal.client_secret.clone(),
        scope: scope.into(),
        audience: String::new(),
    };
    token(access, client, &oauth, None).await
}

/// `refused` is a token that an API no longer takes, and that must not be given again.
pub(super) async fn token(
    access: &Access,
    client: &Client,
    oauth: &OAuth,
    refused: Option<&str>,
) -> Result<SecretString, Diagnostic> {
    let secret = access.secret_or_empty(oauth.client_secret.as_ref()).await?;
    let key = format!("{oauth:?} {}", secret.expose_secret());
    if let Some(refused) = refused {
        TOKENS.expire(&key, |token| token.expose_secret() == refused).await;
    }
    let token = TOKENS.get(&key, fetch(access, client, oauth, secret.expose_secret())).await?;
    Ok(secrets::conceal(token.expose_secret().into()))
}

async fn fetch(
    access: &Access,
    client: &Client,
    oauth: &OAuth,
    secret: &str,
) -> Result<(SecretString, Duration), Diagnostic> {
    let url = parse_url(access, &oauth.token_url)?;
    let mut grant = vec![("grant_type", "client_credentials"), ("scope", &oauth.scope), ("audience", &oauth.audience)];
    grant.retain(|(_, value)| !value.is_empty());
    let post = || client.post(url.clone()).header("accept", "application/json").timeout(LOGIN_TIMEOUT);
    let with_login = [&grant[..], &[("client_id", &*oauth.client_id), ("client_secret", secret)]].concat();
    let mut response = post().form(&with_login).send().await.map_err(|error| diagnose(access, error))?;
    // A provider takes the client's login in the body or as Basic, and does not say which.
    if matches!(response.status(), StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
        let [user, password] =
            [&*oauth.client_id, secret].map(|text| byte_serialize(text.as_bytes()).collect::<String>());
        let as_basic = post().basic_auth(user, Some(password)).form(&grant).send().await;
        response = as_basic.ok().filter(|second| second.status().is_success()).unwrap_or(response);
    }
    if !response.status().is_success() {
        secrets::forget();
        return Err(refusal(access, response).await.advise("Check the client's ID and secret, and the scope."));
    }
    let reply: Value = response.json().await.unwrap_or_default();
    let token = reply["access_token"].as_str();
    let token = token.ok_or_else(|| access.problem("the token URL gave no token").advise("Check the token URL."))?;
    let stated = reply["expires_in"].as_f64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
    let seconds = stated.filter(|seconds| seconds.is_finite()).unwrap_or(UNSTATED_SECONDS).clamp(0.0, MOST_SECONDS);
    Ok((token.into(), Duration::from_secs_f64(seconds * 0.9)))
}
