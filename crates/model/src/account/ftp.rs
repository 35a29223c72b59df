use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, sftp::login_of};
use crate::is_default;

/// An FTP or FTPS server. It serves paths such as `ftp://host/folder`, and with TLS also `ftps://host/folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ftp {
    #[schemars(extend("x-required" = true))]
    pub host: String,
    /// 21 if empty, or 990 with implicit TLS.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    /// Anonymous if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    pub encryption: FtpEncryption,
    /// The most connections to open at once. 4 if empty.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub connections: Option<u16>,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
    /// The seconds to wait for a silent server. 60 if empty.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub timeout: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FtpEncryption {
    /// The connection changes to TLS before signing in.
    #[default]
    #[schemars(title = "TLS")]
    Tls,
    /// The connection starts with TLS.
    #[schemars(title = "Implicit TLS")]
    ImplicitTls,
    /// The password and the files travel in the clear.
    None,
}

impl SystemSettings for Ftp {
    const ABOUT: AboutSystem = AboutSystem { label: "FTP or FTPS", purpose: Purpose::Files, icon: "hard-drives" };

    fn summary(&self) -> String {
        self.host.clone()
    }

    /// Even `ftp://` starts with TLS on: sending a password in the clear is for the user to choose.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "ftp" | "ftps" | "ftpes"))?;
        let (host, user, secret) = login_of(&url)?;
        let encryption = if url.port() == Some(990) { FtpEncryption::ImplicitTls } else { FtpEncryption::Tls };
        Some(Pasted { settings: Self { host, port: url.port(), user, encryption, ..Self::default() }, secret })
    }
}
