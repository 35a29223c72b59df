use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Http, Purpose, Secret, SystemSettings, http::Authentication};
use crate::is_default;

/// Another `weft serve`, whose tasks a Call task step can call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WeftServer {
    /// Such as `https://weft.example.com:8470`.
    #[schemars(title = "URL", extend("x-required" = true))]
    pub url: String,
    /// What `weft token create` printed there.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-required" = true))]
    pub token: Option<Secret>,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

impl WeftServer {
    pub fn as_api(&self) -> Http {
        let authentication = Authentication::Bearer { token: self.token.clone() };
        Http { url: self.url.clone(), authentication, ca_file: self.ca_file.clone(), ..Http::default() }
    }
}

impl SystemSettings for WeftServer {
    const ABOUT: AboutSystem = AboutSystem { label: "Weft server", purpose: Purpose::Weft, icon: "plugs-connected" };

    fn summary(&self) -> String {
        self.url.clone()
    }
}
