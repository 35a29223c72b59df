//! What the accounts of database servers share.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Pasted, Secret};
use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct Server {
    #[schemars(extend("x-required" = true))]
    pub host: String,
    /// By default, the system's usual one.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    #[schemars(extend("x-required" = true))]
    pub database: String,
    #[schemars(extend("x-required" = true))]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Encryption", extend("x-advanced" = true))]
    pub tls: Tls,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

/// Wherever TLS is used, the server's certificate is verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    #[default]
    #[schemars(title = "TLS, unless the server is this computer")]
    Automatic,
    #[schemars(title = "Always TLS")]
    Required,
    #[schemars(title = "None")]
    Off,
}

impl Tls {
    /// To name a CA file is to ask for TLS, on this computer too.
    pub fn is_used(self, host: &str, ca_file: &str) -> bool {
        let is_here = host.eq_ignore_ascii_case("localhost")
            || host.starts_with('/')
            || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        self == Self::Required || (self == Self::Automatic && (!is_here || !ca_file.is_empty()))
    }
}

impl Server {
    pub fn uses_tls(&self) -> bool {
        self.tls.is_used(&self.host, &self.ca_file)
    }

    pub fn summary(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}/{}", self.host, self.database).trim_end_matches('/').into()
    }

    /// Takes what it knows from a connection string's keys, under the names that the usual drivers give them.
    pub fn from_pairs(pairs: Vec<(String, String)>) -> Option<Pasted<Self>> {
        let (mut settings, mut secret) = (Self::default(), None);
        for (key, value) in pairs.into_iter().filter(|(_, value)| !value.is_empty()) {
            match &*key.to_lowercase().replace([' ', '_', '-'], "") {
                "host" | "server" => settings.host = value,
                "port" => settings.port = Some(value.parse().ok()?),
                "dbname" | "database" => settings.database = value,
                "user" | "username" | "userid" | "uid" => settings.user = value,
                "password" | "pwd" => secret = Some(("/password".into(), value)),
                "sslrootcert" | "sslca" | "rootcertificate" if value != "system" => settings.ca_file = value,
                "sslmode" => {
                    settings.tls = match &*value.to_lowercase() {
                        "disable" | "disabled" | "none" => Tls::Off,
                        "allow" | "prefer" | "preferred" => Tls::Automatic,
                        _ => Tls::Required,
                    }
                }
                _ => {}
            }
        }
        (!settings.host.is_empty()).then_some(Pasted { settings, secret })
    }
}

/// The parts of `scheme://user:password@host:port/database?key=value`, with or without `jdbc:` before it.
pub fn url_pairs(text: &str, schemes: &[&str]) -> Option<Vec<(String, String)>> {
    let (scheme, rest) = text.strip_prefix("jdbc:").unwrap_or(text).split_once("://")?;
    schemes.iter().find(|known| scheme.split('+').next().is_some_and(|scheme| known.eq_ignore_ascii_case(scheme)))?;
    // People paste passwords unescaped, so the login ends at the last `@` that is not in an option's value.
    let options_start = rest.match_indices('?').map(|(at, _)| at).find(|at| {
        rest[*at..].split('@').next().is_some_and(|options| options.contains('=')) && rest[..*at].contains('/')
    });
    let (login, rest) = match rest[..options_start.unwrap_or(rest.len())].rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, options) = rest.split_once('?').unwrap_or((rest, ""));
    let (address, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
    let host = host.trim_matches(['[', ']']);
    let parts = [("host", host), ("port", port), ("database", database), ("user", user), ("password", password)];
    let pairs = parts.into_iter().chain(options.split('&').filter_map(|option| option.split_once('=')));
    Some(pairs.map(|(key, value)| (key.into(), percent_decode_str(value).decode_utf8_lossy().into())).collect())
}

/// The parts of `Key=value;Key="quoted value"`, or of the same with another separator.
pub fn keyword_pairs(text: &str, separator: char) -> Option<Vec<(String, String)>> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let (after, mut value) = (after.trim_start(), String::new());
        rest = match after.chars().next().filter(|mark| "'\"{".contains(*mark)) {
            Some(opening) => {
                let (closing, mut letters) = (if opening == '{' { '}' } else { opening }, after[1..].chars());
                loop {
                    match letters.next()? {
                        '\\' if separator == ' ' => value.push(letters.next()?),
                        letter if letter != closing => value.push(letter),
                        _ if letters.as_str().starts_with(closing) => value.push(letters.next()?),
                        _ => break letters.as_str(),
                    }
                }
            }
            None => {
                let (plain, after) = after.split_once(separator).unwrap_or((after, ""));
                value = plain.trim().into();
                after
            }
        }
        .trim_start_matches([separator, ' ']);
        pairs.push((key.trim().into(), value));
    }
    Some(pairs)
}
