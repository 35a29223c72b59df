use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AboutSystem, Pasted, Purpose, SystemSettings,
    server::{Server, url_pairs},
};

/// An Oracle database. "Database" is its service name, such as `FREEPDB1`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Oracle(pub Server);

impl SystemSettings for Oracle {
    const ABOUT: AboutSystem = AboutSystem { label: "Oracle", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        self.0.summary()
    }

    /// A URL, or JDBC's `jdbc:oracle:thin:user/password@//host:port/service`.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let from_jdbc = || {
            let (login, place) = text.strip_prefix("jdbc:oracle:thin:")?.rsplit_once('@')?;
            let (user, password) = login.split_once('/').unwrap_or((login, ""));
            let mut pairs = url_pairs(&format!("oracle://{}", place.trim_start_matches('/')), &["oracle"])?;
            pairs.extend([("user".into(), user.into()), ("password".into(), password.into())]);
            Some(pairs)
        };
        Some(Server::from_pairs(from_jdbc().or_else(|| url_pairs(text, &["oracle"]))?)?.map(Self))
    }
}
