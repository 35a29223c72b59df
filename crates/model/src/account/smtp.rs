use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, http::take_login};
use crate::is_default;

/// A server that sends email.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Smtp {
    #[schemars(extend("x-required" = true))]
    pub host: String,
    /// Empty means 587 for STARTTLS, 465 for TLS, and 25 for none.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub encryption: MailEncryption,
    /// Leave it empty for a relay that needs no login.
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    /// The sender, such as `Reports <reports@example.com>`.
    #[schemars(extend("x-required" = true))]
    pub from: String,
    /// A PEM file of certificate authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MailEncryption {
    /// The connection turns to TLS before anything is sent, or fails.
    #[default]
    #[schemars(title = "STARTTLS")]
    Starttls,
    /// TLS from the start.
    #[schemars(title = "TLS")]
    Tls,
    /// For a relay on a network that you trust.
    None,
}

impl Smtp {
    pub fn port(&self) -> u16 {
        self.port.unwrap_or(match self.encryption {
            MailEncryption::Starttls => 587,
            MailEncryption::Tls => 465,
            MailEncryption::None => 25,
        })
    }
}

impl SystemSettings for Smtp {
    const ABOUT: AboutSystem = AboutSystem { label: "Email (SMTP)", purpose: Purpose::Email, icon: "envelope" };

    fn summary(&self) -> String {
        self.host.clone()
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let mut url = Url::parse(text).ok()?;
        let encryption = match url.scheme() {
            "smtp" => MailEncryption::Starttls,
            "smtps" => MailEncryption::Tls,
            _ => return None,
        };
        let (user, password) = take_login(&mut url).unwrap_or_default();
        let from = if user.contains('@') { user.clone() } else { String::new() };
        let settings =
            Self { host: url.host_str()?.into(), port: url.port(), encryption, user, from, ..Self::default() };
        Some(Pasted { settings, secret: password.map(|password| ("/password".into(), password)) })
    }
}
