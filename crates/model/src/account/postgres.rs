use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AboutSystem, Pasted, Purpose, SystemSettings,
    server::{Server, keyword_pairs, url_pairs},
};

/// A PostgreSQL server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Postgres(pub Server);

impl SystemSettings for Postgres {
    const ABOUT: AboutSystem = AboutSystem { label: "PostgreSQL", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.0.summary()
    }

    /// A URL, libpq's `host=… dbname=…`, or .NET's `Host=…;Database=…`.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let names_host = |pairs: &Vec<(String, String)>| pairs.iter().any(|(key, _)| key.eq_ignore_ascii_case("host"));
        let keywords = |separator| keyword_pairs(text, separator).filter(|pairs| pairs.len() > 1).filter(names_host);
        let spaced = || keywords(' ').filter(|_| text.split(' ').next().is_some_and(|first| !first.contains(';')));
        let pairs = url_pairs(text, &["postgres", "postgresql"]).or_else(spaced).or_else(|| keywords(';'))?;
        Some(Server::from_pairs(pairs)?.map(Self))
    }
}
