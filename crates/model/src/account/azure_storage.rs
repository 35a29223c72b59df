use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{AboutSystem, Pasted, Purpose, Secret, SystemSettings, entra::ServicePrincipal, http::Proxy};
use crate::is_default;

/// Blob Storage or Data Lake Gen2. It serves paths such as `abfss://container@account.dfs.core.windows.net/folder`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AzureStorage {
    #[schemars(extend("x-required" = true))]
    pub storage_account: String,
    /// The only container that it serves. All of them if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub container: String,
    pub sign_in: AzureSignIn,
    /// The blob service's URL, for an emulator or another cloud.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "with", rename_all = "snake_case", deny_unknown_fields)]
pub enum AzureSignIn {
    #[schemars(title = "Account key")]
    Key {
        #[schemars(extend("x-required" = true))]
        key: Option<Secret>,
    },
    #[schemars(title = "Shared access signature")]
    Sas {
        #[schemars(extend("x-required" = true))]
        token: Option<Secret>,
    },
    ServicePrincipal(ServicePrincipal),
    /// For a public container.
    Anonymous,
}

impl Default for AzureSignIn {
    fn default() -> Self {
        Self::Key { key: None }
    }
}

const PUBLIC_CLOUD: &str = "core.windows.net";

impl AzureStorage {
    pub fn service_url(&self) -> String {
        match self.endpoint.trim_end_matches('/') {
            "" => format!("https://{}.blob.{PUBLIC_CLOUD}", self.storage_account),
            endpoint => endpoint.into(),
        }
    }

    fn at(storage_account: &str, endpoint: &str) -> Self {
        let usual = Self { storage_account: storage_account.into(), ..Self::default() };
        let endpoint = endpoint.trim_end_matches('/');
        if usual.service_url() == endpoint { usual } else { Self { endpoint: endpoint.into(), ..usual } }
    }

    fn with_sas(self, token: &str) -> Pasted<Self> {
        let settings = Self { sign_in: AzureSignIn::Sas { token: None }, ..self };
        Pasted { settings, secret: Some(("/sign_in/token".into(), token.into())) }
    }

    fn from_connection_string(text: &str) -> Option<Pasted<Self>> {
        let value = |key: &str| {
            let mut pairs = text.split(';').filter_map(|pair| pair.split_once('='));
            pairs.find_map(|(name, value)| name.trim().eq_ignore_ascii_case(key).then_some(value.trim()))
        };
        let named_by_endpoint = || {
            let url = Url::parse(value("BlobEndpoint")?).ok()?;
            // An emulator has the account in its path.
            let names = [url.path().trim_matches('/'), url.host_str()?.split('.').next()?];
            names.into_iter().find(|name| !name.is_empty()).map(String::from)
        };
        let name = value("AccountName").map(String::from).or_else(named_by_endpoint)?;
        let protocol = value("DefaultEndpointsProtocol").unwrap_or("https");
        let usual = format!("{protocol}://{name}.blob.{}", value("EndpointSuffix").unwrap_or(PUBLIC_CLOUD));
        let settings = Self::at(&name, value("BlobEndpoint").unwrap_or(&usual));
        Some(match value("SharedAccessSignature") {
            Some(token) => settings.with_sas(token),
            None => Pasted { settings, secret: value("AccountKey").map(|key| ("/sign_in/key".into(), key.into())) },
        })
    }

    fn from_url(url: &Url) -> Option<Pasted<Self>> {
        let (name, service) = url.host_str()?.split_once('.')?;
        let cloud = service.strip_prefix("blob.").or(service.strip_prefix("dfs."))?;
        let container = match url.scheme() {
            "abfss" | "abfs" | "wasbs" | "wasb" => url.username(),
            "https" => url.path_segments()?.next()?,
            _ => return None,
        };
        let settings = Self { container: container.into(), ..Self::at(name, &format!("https://{name}.blob.{cloud}")) };
        Some(match url.query().filter(|query| query.contains("sig=")) {
            Some(token) => settings.with_sas(token),
            None => Pasted { settings, secret: None },
        })
    }
}

impl SystemSettings for AzureStorage {
    const ABOUT: AboutSystem = AboutSystem { label: "Azure Blob or Data Lake", purpose: Purpose::Files, icon: "cloud" };

    fn summary(&self) -> String {
        format!("{}/{}", self.storage_account, self.container).trim_end_matches('/').into()
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        Self::from_connection_string(text).or_else(|| Self::from_url(&Url::parse(text).ok()?))
    }
}
