use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AboutSystem, Pasted, Purpose, Secret, SystemSettings,
    entra::ServicePrincipal,
    server::{Tls, keyword_pairs},
};
use crate::is_default;

/// Microsoft SQL Server, or Azure SQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SqlServer {
    /// Such as `shop.database.windows.net`, or `HOST\INSTANCE`.
    #[schemars(extend("x-required" = true))]
    pub host: String,
    /// By default, 1433, or the instance's own.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    /// By default, the login's own.
    #[serde(skip_serializing_if = "is_default")]
    pub database: String,
    pub login: Login,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Encryption", extend("x-advanced" = true))]
    pub tls: Tls,
    /// A PEM file of authorities to trust, besides the system's.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "CA file", extend("x-advanced" = true))]
    pub ca_file: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub enum Login {
    #[schemars(title = "SQL login")]
    Sql {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        user: String,
        #[serde(default, skip_serializing_if = "is_default")]
        password: Option<Secret>,
    },
    /// Only where Weft runs on Windows.
    #[schemars(title = "Windows login")]
    Windows {
        /// Such as `DOMAIN\name`. By default, the user who runs Weft.
        #[serde(default, skip_serializing_if = "is_default")]
        user: String,
        #[serde(default, skip_serializing_if = "is_default")]
        password: Option<Secret>,
    },
    #[schemars(title = "Entra ID")]
    Entra(ServicePrincipal),
}

impl Default for Login {
    fn default() -> Self {
        Self::Sql { user: String::new(), password: None }
    }
}

impl SystemSettings for SqlServer {
    const ABOUT: AboutSystem =
        AboutSystem { label: "SQL Server or Azure SQL", purpose: Purpose::Database, icon: "database" };

    fn summary(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}/{}", self.host, self.database).trim_end_matches('/').into()
    }

    /// A string for ADO.NET, ODBC or JDBC.
    fn parse(text: &str) -> Option<Pasted<Self>> {
        let from_jdbc = text.strip_prefix("jdbc:sqlserver://").map(|rest| format!("Server={rest}"));
        let pairs = keyword_pairs(from_jdbc.as_deref().unwrap_or(text), ';')?;
        let part = |keys: &[&str]| {
            let found = pairs.iter().find(|(key, _)| keys.contains(&&*key.to_lowercase().replace([' ', '_'], "")));
            found.map(|(_, value)| value.clone()).unwrap_or_default()
        };
        let server = part(&["server", "datasource", "address", "addr"]);
        let server = server.trim_start_matches("tcp:");
        let (host, port) = server.rsplit_once([',', ':']).unwrap_or((server, ""));
        let (user, password) = (part(&["userid", "uid", "user", "username"]), part(&["password", "pwd"]));
        let is_set = |keys| ["true", "yes", "sspi", "strict", "mandatory"].contains(&&*part(keys).to_lowercase());
        let (login, secret) = if part(&["authentication"]).to_lowercase().contains("principal") {
            (Login::Entra(ServicePrincipal { client_id: user, ..ServicePrincipal::default() }), "/login/client_secret")
        } else if is_set(&["integratedsecurity", "trustedconnection"]) {
            (Login::Windows { user, password: None }, "/login/password")
        } else {
            (Login::Sql { user, password: None }, "/login/password")
        };
        let settings = Self {
            host: host.trim().replace("(local)", "localhost"),
            port: port.trim().parse().ok(),
            database: part(&["database", "databasename", "initialcatalog"]),
            login,
            tls: if is_set(&["encrypt"]) { Tls::Required } else { Tls::Automatic },
            ca_file: String::new(),
        };
        let secret = (!password.is_empty()).then(|| (secret.into(), password));
        (!settings.host.is_empty()).then_some(Pasted { settings, secret })
    }
}
