use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Purpose, SystemSettings};

/// Holds the secrets of other accounts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyVault {
    #[schemars(extend("x-required" = true))]
    pub url: String,
}

impl SystemSettings for KeyVault {
    const ABOUT: AboutSystem = AboutSystem { label: "Azure Key Vault", purpose: Purpose::Secrets, icon: "vault" };

    fn summary(&self) -> String {
        self.url.clone()
    }
}
