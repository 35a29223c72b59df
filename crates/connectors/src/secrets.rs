//! Reads secrets, and keeps them out of messages.

use std::collections::BTreeSet;

use parking_lot::RwLock;
use secrecy::SecretString;
use weft_model::{Diagnostic, account::Secret};

use crate::Access;

/// Every secret that this process has read.
static KNOWN: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

pub(crate) async fn read(secret: &Secret, access: &Access) -> Result<SecretString, Diagnostic> {
    let value = match secret {
        Secret::Variable { name } => {
            std::env::var(name).map_err(|_| access.problem(format!("the environment variable {name} is not set")))?
        }
        Secret::File { path } => {
            let text = tokio::fs::read_to_string(access.folder.join(path)).await;
            text.map_err(|error| access.failure(&format!("{path} cannot be read"), &error))?.trim_end().into()
        }
        Secret::Keyring { .. } | Secret::KeyVault { .. } => return Err(access.problem("the secret cannot be read")),
    };
    Ok(conceal(value))
}

/// Keeps a value, such as a token that a secret has bought, out of every later message.
pub fn conceal(value: String) -> SecretString {
    KNOWN.write().extend(Some(value.clone()).filter(|value| !value.is_empty()));
    value.into()
}

pub fn redact(text: &str) -> String {
    KNOWN.read().iter().rev().fold(text.into(), |text, secret| text.replace(secret, "***"))
}
