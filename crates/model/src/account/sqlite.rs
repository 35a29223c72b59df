use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Purpose, SystemSettings};

/// A database in one file, which needs no server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sqlite {
    #[schemars(extend("x-required" = true))]
    pub file: String,
}

impl SystemSettings for Sqlite {
    const ABOUT: AboutSystem = AboutSystem { label: "SQLite", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.file.clone()
    }
}
