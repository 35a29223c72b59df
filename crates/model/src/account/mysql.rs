use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AboutSystem, Pasted, Purpose, SystemSettings,
    server::{Server, keyword_pairs, url_pairs},
};

/// A MySQL or MariaDB server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MySql(pub Server);

impl SystemSettings for MySql {
    const ABOUT: AboutSystem = AboutSystem { label: "MySQL or MariaDB", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.0.summary()
    }

    /// A URL, or .NET's `Server=…;Database=…`.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let pairs = url_pairs(text, &["mysql", "mariadb"]).or_else(|| keyword_pairs(text, ';'))?;
        Some(Server::from_pairs(pairs)?.map(Self))
    }
}
