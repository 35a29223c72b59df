use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, http::take_login};
use crate::is_default;

/// Files over SSH. It serves paths such as `sftp://host/folder`, or `sftp://host/~/folder` in the user's home.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sftp {
    #[schemars(extend("x-required" = true))]
    pub host: String,
    /// 22 if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[schemars(extend("x-required" = true))]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    /// The key's text, in OpenSSH, PEM or PuTTY form.
    #[serde(skip_serializing_if = "is_default")]
    pub private_key: Option<Secret>,
    /// If the private key has one.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub passphrase: Option<Secret>,
    /// The server's fingerprint, as `SHA256:...`, or several with spaces between. Testing the account shows it.
    #[serde(skip_serializing_if = "is_default")]
    pub host_key: String,
    /// The seconds to wait for a silent server. 60 if empty.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub timeout: Option<u32>,
}

impl SystemSettings for Sftp {
    const ABOUT: AboutSystem = AboutSystem { label: "SFTP", purpose: Purpose::Files, icon: "hard-drives" };

    fn summary(&self) -> String {
        format!("{}@{}", self.user, self.host)
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "sftp" | "ssh"))?;
        let (host, user, secret) = login_of(&url)?;
        Some(Pasted { settings: Self { host, port: url.port(), user, ..Self::default() }, secret })
    }
}

type Password = Option<(String, String)>;

/// A URL's host, its user, and its password as the setting `password`.
pub(super) fn login_of(url: &Url) -> Option<(String, String, Password)> {
    let (user, password) = take_login(&mut url.clone()).unwrap_or_default();
    let password = password.map(|password| ("/password".into(), password));
    Some((url.host_str()?.trim_matches(['[', ']']).into(), user, password))
}
