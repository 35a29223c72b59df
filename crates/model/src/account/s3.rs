use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, http::Proxy};
use crate::is_default;

/// Amazon S3, or a store that speaks its protocol. It serves paths such as `s3://bucket/folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct S3 {
    /// The only bucket that it serves. All of them if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub bucket: String,
    /// us-east-1 if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub region: String,
    /// Empty for a public bucket.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Access key ID")]
    pub access_key_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub secret_key: Option<Secret>,
    /// For temporary credentials.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub session_token: Option<Secret>,
    /// The service's URL, if it is not Amazon's.
    #[serde(skip_serializing_if = "is_default")]
    pub endpoint: String,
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

impl SystemSettings for S3 {
    const ABOUT: AboutSystem = AboutSystem { label: "S3", purpose: Purpose::Files, icon: "cloud" };

    fn summary(&self) -> String {
        format!("s3://{}", if self.bucket.is_empty() { "*" } else { &self.bucket })
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let url = Url::parse(text).ok()?;
        let host = url.host_str()?;
        let (bucket, region) = match url.scheme() {
            "s3" | "s3a" => (host, ""),
            "https" => match host.strip_suffix(".amazonaws.com")?.rsplit_once("s3")? {
                ("", region) => (url.path_segments()?.next()?, region),
                (bucket, region) => (bucket.strip_suffix('.')?, region),
            },
            _ => return None,
        };
        let region = region.trim_start_matches(['.', '-']).into();
        Some(Pasted { settings: Self { bucket: bucket.into(), region, ..Self::default() }, secret: None })
    }
}
