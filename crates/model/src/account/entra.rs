use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Secret;
use crate::is_default;

/// An application that is registered in Microsoft Entra ID.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServicePrincipal {
    /// The directory's ID or domain.
    #[schemars(extend("x-required" = true))]
    pub tenant: String,
    #[schemars(title = "Client ID", extend("x-required" = true))]
    pub client_id: String,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-required" = true))]
    pub client_secret: Option<Secret>,
    /// Where to sign in. Empty means `https://login.microsoftonline.com`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub authority: String,
}

impl ServicePrincipal {
    pub fn token_url(&self) -> String {
        let authority = if self.authority.is_empty() { "https://login.microsoftonline.com" } else { &self.authority };
        format!("{}/{}/oauth2/v2.0/token", authority.trim_end_matches('/'), self.tenant)
    }
}
