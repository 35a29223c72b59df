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
    pub async fn secret(&self, secret: &Secret) -> Result<SecretString, Diagnostic> {
        secrets::read(secret, self).await
    }

    /// A problem that names the account. No secret that has been read shows in it.
    pub fn problem(&self, cause: impl AsRef<str>) -> Diagnostic {
        Diagnostic::error(format!("account `{}`: {}", self.name, secrets::redact(cause.as_ref())))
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
