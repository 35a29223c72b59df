use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AboutSystem, Pasted, Purpose, SystemSettings, server::keyword_pairs};

/// A database in one file, which needs no server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sqlite {
    /// Relative to the project. The first run that writes to it makes it.
    #[schemars(extend("x-required" = true))]
    pub file: String,
}

impl SystemSettings for Sqlite {
    const ABOUT: AboutSystem = AboutSystem { label: "SQLite", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.file.clone()
    }

    /// `sqlite:FILE`, `Data Source=FILE`, or the name of a file with a usual extension.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let is_database = |file: &String| {
            !file.contains("://") && [".db", ".db3", ".sqlite", ".sqlite3"].iter().any(|end| file.ends_with(end))
        };
        let file = match text.strip_prefix("jdbc:").unwrap_or(text).strip_prefix("sqlite:") {
            Some(url) => url.strip_prefix("///").or(url.strip_prefix("//")).unwrap_or(url).split('?').next()?.into(),
            None if text.contains('=') => {
                let mut pairs = keyword_pairs(text, ';')?.into_iter();
                pairs.find(|(key, file)| key.eq_ignore_ascii_case("data source") && is_database(file))?.1
            }
            None => Some(text.to_owned()).filter(is_database)?,
        };
        Some(Pasted { settings: Self { file }, secret: None })
    }
}
