//! How to reach a system. To add a system, write its struct in a file here and name it in `systems!` below.

pub mod azure_storage;
pub mod entra;
pub mod ftp;
pub mod http;
pub mod key_vault;
pub mod mongodb;
pub mod mysql;
pub mod oracle;
pub mod postgres;
pub mod s3;
pub mod secret;
pub mod server;
pub mod sftp;
pub mod smtp;
pub mod sql_server;
pub mod sqlite;
pub mod webhdfs;
pub mod weft_server;

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::secret::Secret;
use crate::{Diagnostic, Project, asset::FormatVersion, form::Form, is_default, setting::EnvironmentName};

/// How to reach a system. It names secrets and never holds them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft account")]
pub struct Account {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    pub connection: Connection,
    /// What takes the connection's place in an environment. It may be another system.
    #[serde(default, skip_serializing_if = "is_default")]
    pub environments: Vec<Override>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Override {
    #[schemars(extend("x-required" = true))]
    pub environment: EnvironmentName,
    pub connection: Connection,
}

/// Which steps can use an account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Database,
    Files,
    Http,
    Email,
    /// Another `weft serve`.
    Weft,
    Secrets,
}

#[derive(Clone, Copy, Debug)]
pub struct AboutSystem {
    pub label: &'static str,
    pub purpose: Purpose,
    /// The name of a Phosphor icon.
    pub icon: &'static str,
}

pub trait SystemSettings: Sized {
    const ABOUT: AboutSystem;

    /// Where the system is, in one short line.
    fn summary(&self) -> String;

    /// Reads a connection string or URL, if it is one of this system's.
    fn parse(_text: &str) -> Option<Pasted<Self>> {
        None
    }
}

/// What a connection string holds. Its secret is kept apart, so that it reaches no file.
pub struct Pasted<T> {
    pub settings: T,
    /// A JSON pointer to the [`Secret`] within the settings, and its value.
    pub secret: Option<(String, String)>,
}

impl<T> Pasted<T> {
    fn map<U>(self, wrap: impl FnOnce(T) -> U) -> Pasted<U> {
        Pasted { settings: wrap(self.settings), secret: self.secret }
    }
}

macro_rules! systems {
    ($($(#[$attribute:meta])* $module:ident::$name:ident,)*) => {
        $(pub use $module::$name;)*

        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(tag = "system", rename_all = "snake_case")]
        pub enum Connection {
            $($(#[$attribute])* $name($name),)*
        }

        impl Connection {
            /// A new one of each system, in the order of the wizard.
            pub fn all() -> Vec<Self> {
                vec![$(Self::$name($name::default()),)*]
            }

            pub fn about(&self) -> AboutSystem {
                match self {
                    $(Self::$name(_) => $name::ABOUT,)*
                }
            }

            pub fn summary(&self) -> String {
                match self {
                    $(Self::$name(settings) => settings.summary(),)*
                }
            }

            /// The system's description and its settings.
            pub fn form(&self) -> &'static Form {
                match self {
                    $(Self::$name(_) => {
                        static FORM: OnceLock<Form> = OnceLock::new();
                        FORM.get_or_init(Form::of::<$name>)
                    })*
                }
            }

            /// Reads a connection string as each system that can.
            pub fn parse(text: &str) -> Vec<Pasted<Self>> {
                [$($name::parse(text.trim()).map(|read| read.map(Self::$name)),)*].into_iter().flatten().collect()
            }
        }
    };
}

systems! {
    #[schemars(title = "SQLite")]
    sqlite::Sqlite,
    #[schemars(title = "PostgreSQL")]
    postgres::Postgres,
    #[schemars(title = "SQL Server or Azure SQL")]
    sql_server::SqlServer,
    #[schemars(title = "MySQL or MariaDB")]
    #[serde(rename = "mysql")]
    mysql::MySql,
    oracle::Oracle,
    #[schemars(title = "MongoDB")]
    #[serde(rename = "mongodb")]
    mongodb::MongoDb,

    #[schemars(title = "Azure Storage")]
    azure_storage::AzureStorage,
    #[schemars(title = "S3")]
    s3::S3,
    #[schemars(title = "SFTP")]
    sftp::Sftp,
    #[schemars(title = "FTP")]
    ftp::Ftp,
    #[schemars(title = "WebHDFS")]
    #[serde(rename = "webhdfs")]
    webhdfs::WebHdfs,

    #[schemars(title = "HTTP API")]
    http::Http,
    #[schemars(title = "Email (SMTP)")]
    smtp::Smtp,

    #[schemars(title = "Weft server")]
    weft_server::WeftServer,
    #[schemars(title = "Azure Key Vault")]
    key_vault::KeyVault,
}

impl Default for Connection {
    fn default() -> Self {
        Self::Sqlite(Sqlite::default())
    }
}

impl Project {
    /// An account's connection in the named environment, or else in the default one.
    pub fn connection(&self, account: &str, environment: Option<&str>) -> Result<&Connection, Diagnostic> {
        let account = self.account(account)?;
        let environment = environment.or(self.manifest.default_environment.as_deref());
        let overridden = account.environments.iter().find(|other| Some(&*other.environment) == environment);
        Ok(overridden.map_or(&account.connection, |other| &other.connection))
    }
}
