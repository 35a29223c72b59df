//! An account, ready to use.

use std::{error::Error, path::PathBuf, sync::Arc};

use indexmap::IndexMap;
use secrecy::SecretString;
use weft_model::{
    Diagnostic,
    account::{Connection, Secret},
};

use crate::secrets;

/// An account's connection in one environment, with its `${...}` worked out. It holds no secret's value, and equal
/// ones may share a pool.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub name: String,
    pub connection: Connection,
    /// The project's folder, to which the account's paths are relative.
    pub folder: PathBuf,
    /// The accounts in which its secrets lie, by name.
    pub vaults: IndexMap<String, Arc<Access>>,
}

impl Access {
    /// For a request that no account stands behind.
    pub fn anonymous() -> Self {
        let connection = Connection::Http(Default::default());
        Self { name: String::new(), connection, folder: PathBuf::new(), vaults: IndexMap::new() }
    }

    /// It is cheap, so ask each time: a secret that has changed is then picked up.
    pub async fn secret(&self, secret: &Secret) -> Result<SecretString, Diagnostic> {
        secrets::read(secret, self).await
    }

    pub async fn secret_or_empty(&self, secret: Option<&Secret>) -> Result<SecretString, Diagnostic> {
        match secret {
            Some(secret) => self.secret(secret).await,
            None => Ok(SecretString::default()),
        }
    }

    /// A problem that names the account. No secret that has been read shows in it.
    pub fn problem(&self, cause: impl AsRef<str>) -> Diagnostic {
        let cause = secrets::redact(cause.as_ref());
        Diagnostic::error(if self.name.is_empty() { cause } else { format!("account `{}`: {cause}", self.name) })
    }

    /// As [`Self::problem`], for a problem beneath this one, whose advice stands.
    pub fn because(&self, doing: &str, mut beneath: Diagnostic) -> Diagnostic {
        beneath.cause = self.problem(format!("{doing}: {}", beneath.cause)).cause.clone();
        beneath
    }

    /// As [`Self::problem`], for a library's error and the errors beneath it.
    pub fn failure(&self, doing: &str, error: &(dyn Error + 'static)) -> Diagnostic {
        let mut cause = doing.to_owned();
        for layer in std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string) {
            if !cause.contains(&layer) {
                cause = format!("{cause}: {layer}");
            }
        }
        self.problem(cause)
    }
}
