use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Pasted, Purpose, SystemSettings, entra::ServicePrincipal, http::Proxy};
use crate::is_default;

/// Holds the secrets of other accounts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyVault {
    /// Such as `https://my-vault.vault.azure.net`.
    #[schemars(title = "URL", extend("x-required" = true))]
    pub url: String,
    pub service_principal: ServicePrincipal,
    /// Without one, the system's proxy is used.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub proxy: Option<Proxy>,
    /// A PEM file of certificate authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

impl SystemSettings for KeyVault {
    const ABOUT: AboutSystem = AboutSystem { label: "Azure Key Vault", purpose: Purpose::Secrets, icon: "vault" };

    fn summary(&self) -> String {
        self.url.clone()
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let host = text.strip_prefix("https://")?.split('/').next().filter(|host| host.contains(".vault."))?;
        Some(Pasted { settings: Self { url: format!("https://{host}"), ..Self::default() }, secret: None })
    }
}
