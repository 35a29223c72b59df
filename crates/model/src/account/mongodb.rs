use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AboutSystem, Pasted, Purpose, Secret, SystemSettings,
    server::{Tls, url_pairs},
};
use crate::is_default;

/// A MongoDB deployment. Its collections are tables, and their documents rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MongoDb {
    /// Such as `mongodb://db1:27017,db2:27017/?replicaSet=rs0` or `mongodb+srv://cluster.example.net`, with no login.
    #[schemars(title = "URL", extend("x-required" = true))]
    pub url: String,
    #[schemars(extend("x-required" = true))]
    pub database: String,
    #[serde(skip_serializing_if = "is_default")]
    pub user: String,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Encryption", extend("x-advanced" = true))]
    pub tls: Tls,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

impl SystemSettings for MongoDb {
    const ABOUT: AboutSystem = AboutSystem { label: "MongoDB", purpose: Purpose::Database, icon: "leaf" };

    fn summary(&self) -> String {
        let hosts = self.url.rsplit(['@']).next().unwrap_or_default().rsplit("://").next().unwrap_or_default();
        format!("{}/{}", hosts.split(['/', '?']).next().unwrap_or_default(), self.database)
    }

    fn parse(text: &str) -> Option<Pasted<Self>> {
        let pairs = url_pairs(text, &["mongodb"])?;
        let part =
            |key: &str| pairs.iter().find(|(name, _)| name == key).map(|(_, value)| value.clone()).unwrap_or_default();
        let (scheme, rest) = text.split_once("://")?;
        let url = format!("{scheme}://{}", rest.rsplit('@').next()?);
        let secret = Some(("/password".into(), part("password"))).filter(|(_, password)| !password.is_empty());
        Some(Pasted {
            settings: Self { url, database: part("database"), user: part("user"), ..Self::default() },
            secret,
        })
    }
}
