use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Purpose, SystemSettings};

/// A PostgreSQL server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Postgres {
    #[schemars(extend("x-required" = true))]
    pub host: String,
}

impl SystemSettings for Postgres {
    const ABOUT: AboutSystem = AboutSystem { label: "PostgreSQL", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.host.clone()
    }
}
