use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, http::Proxy};
use crate::is_default;

/// Hadoop's file system over HTTP. It serves paths such as `webhdfs://host/folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebHdfs {
    /// The name node or gateway, without `/webhdfs/v1`.
    #[schemars(title = "URL", extend("x-required" = true))]
    pub url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    /// For a gateway such as Knox.
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    /// For a cluster with Kerberos.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub delegation_token: Option<Secret>,
    /// The data nodes that may be sent the password or token, such as `https://*.hadoop.example.com:9865`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub origins: Vec<String>,
    /// Without one, the system's proxy is used.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub proxy: Option<Proxy>,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
    /// The seconds to wait for a silent server. 60 if empty.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub timeout: Option<u32>,
}

impl SystemSettings for WebHdfs {
    const ABOUT: AboutSystem = AboutSystem { label: "WebHDFS", purpose: Purpose::Files, icon: "hard-drives" };

    fn summary(&self) -> String {
        self.url.clone()
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let url = Url::parse(text).ok()?;
        let (scheme, path) = match url.scheme() {
            "webhdfs" => ("http", ""),
            "swebhdfs" => ("https", ""),
            scheme @ ("http" | "https") => (scheme, url.path().split_once("/webhdfs/v1")?.0),
            _ => return None,
        };
        let value = |key: &str| url.query_pairs().find_map(|(name, value)| (name == key).then(|| value.into_owned()));
        let (_, user, password) = super::sftp::login_of(&url)?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let base = format!("{scheme}://{}{port}{path}", url.host_str()?);
        Some(Pasted {
            settings: Self { url: base, user: value("user.name").unwrap_or(user), ..Self::default() },
            secret: value("delegation").map(|token| ("/delegation_token".into(), token)).or(password),
        })
    }
}
