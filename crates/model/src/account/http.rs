use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings};
use crate::is_default;

/// A web API.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "HttpApi")]
pub struct Http {
    /// A step's URL may be relative to it. Secrets go only to its origin, and to the other origins.
    #[schemars(title = "Base URL", extend("x-required" = true))]
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub authentication: Authentication,
    /// Headers whose values are secrets.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub secret_headers: Vec<SecretHeader>,
    /// Where else the secrets may go, such as `https://eu.example.com`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Other origins", extend("x-advanced" = true))]
    pub origins: Vec<String>,
    /// What testing the account asks for, after the base URL.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub test_path: String,
    /// Without one, the system's proxy is used.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub proxy: Option<Proxy>,
    /// A PEM file of certificate authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub enum Authentication {
    #[default]
    Anonymous,
    Basic {
        #[serde(default)]
        user: String,
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(extend("x-required" = true))]
        password: Option<Secret>,
    },
    #[schemars(title = "Bearer token")]
    Bearer {
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(extend("x-required" = true))]
        token: Option<Secret>,
    },
    #[schemars(title = "API key")]
    ApiKey {
        /// The name of the header or query parameter.
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        name: String,
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(extend("x-required" = true))]
        key: Option<Secret>,
        #[serde(default, skip_serializing_if = "is_default")]
        send_in: KeyPlace,
    },
    #[serde(rename = "oauth")]
    #[schemars(title = "OAuth 2 client credentials")]
    OAuth(OAuth),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    #[default]
    Header,
    Query,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    #[schemars(title = "Token URL", extend("x-required" = true))]
    pub token_url: String,
    #[schemars(title = "Client ID", extend("x-required" = true))]
    pub client_id: String,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-required" = true))]
    pub client_secret: Option<Secret>,
    /// Several are separated by spaces.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: String,
    /// The API for which the token is, where the provider asks for that.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub audience: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SecretHeader {
    #[schemars(extend("x-required" = true))]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-required" = true))]
    pub value: Option<Secret>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Proxy {
    /// Such as `http://proxy.example.com:8080`.
    #[schemars(title = "Proxy URL")]
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
}

impl SystemSettings for Http {
    const ABOUT: AboutSystem = AboutSystem { label: "HTTP API", purpose: Purpose::Http, icon: "globe" };

    fn summary(&self) -> String {
        self.url.clone()
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let (mut authentication, mut secret) = (Authentication::Anonymous, None);
        if let Some((user, password)) = take_login(&mut url) {
            authentication = Authentication::Basic { user, password: None };
            secret = password.map(|password| ("/authentication/password".into(), password));
        } else if let Some((name, key)) = url.query_pairs().find(|(name, _)| is_credential(name)) {
            authentication = Authentication::ApiKey { name: name.into(), key: None, send_in: KeyPlace::Query };
            secret = Some(("/authentication/key".into(), key.into()));
        }
        url.set_query(None);
        Some(Pasted { settings: Self { url: url.into(), authentication, ..Self::default() }, secret })
    }
}

/// Takes the user and the password out of a URL.
pub fn take_login(url: &mut Url) -> Option<(String, Option<String>)> {
    let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = (decode(url.username()), url.password().map(decode));
    _ = (url.set_username(""), url.set_password(None));
    (!login.0.is_empty() || login.1.is_some()).then_some(login)
}

/// Whether a header, query parameter or field of this name is likely to hold a credential.
pub fn is_credential(name: &str) -> bool {
    const WHOLE: [&str; 6] = ["key", "sig", "pass", "pwd", "appid", "jwt"];
    const ENDINGS: [&str; 9] =
        ["authorization", "auth", "cookie", "password", "secret", "token", "signature", "sessionid", "credential"];
    const KEYS: [&str; 9] =
        ["api", "access", "secret", "subscription", "auth", "app", "private", "functions", "license"];
    const PAGING: [&str; 5] = ["page", "next", "continuation", "skip", "sync"];
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let is_key = name.strip_suffix("key").is_some_and(|kind| KEYS.iter().any(|known| kind.ends_with(known)));
    let is_named = WHOLE.contains(&&*name) || is_key || ENDINGS.iter().any(|ending| name.ends_with(ending));
    is_named && !PAGING.iter().any(|word| name.contains(word))
}
