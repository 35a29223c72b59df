//! Reads secrets, and keeps them out of messages.

mod key_vault;
mod redaction;

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use secrecy::{ExposeSecret, SecretString};
use weft_model::{Diagnostic, account::Secret};

pub(crate) use self::key_vault::test as test_vault;
pub use self::redaction::{Spellings, conceal, masked, redact, redact_problem};
use crate::{Access, cache::Cache};

const KEYRING_SERVICE: &str = "weft";
/// How long a secret from the keyring or a vault is used before it is read again.
const KEPT_FOR: Duration = Duration::from_secs(30);

static FETCHED: Cache<SecretString> = Cache::new();

/// Boxed, because a vault's secret is read with a secret.
pub(crate) fn read<'a>(secret: &'a Secret, access: &'a Access) -> BoxFuture<'a, Result<SecretString, Diagnostic>> {
    let read = async move {
        let value = match secret {
            Secret::Variable { name } => std::env::var(name).map(SecretString::from).map_err(|_| {
                access.problem(format!("the environment variable {name} is not set")).advise("Set it, and start again.")
            })?,
            Secret::File { path } => from_file(path, access)?,
            Secret::Keyring { name } => FETCHED.get(name, from_keyring(name, access)).await?,
            Secret::KeyVault { account, name } => {
                let vault = access.vaults.get(&**account);
                let vault = vault.ok_or_else(|| access.problem(format!("there is no vault `{account}`")))?;
                let fetch = async { key_vault::read(vault, name).await.map(|value| (value, KEPT_FOR)) };
                let value = FETCHED.get(&format!("{:?} {name}", vault.connection), fetch).await;
                value.map_err(|problem| access.because(&format!("the secret `{name}` cannot be read"), problem))?
            }
        };
        Ok(conceal(value.expose_secret().into()))
    };
    read.boxed()
}

/// Makes the next reading of each secret a fresh one. Call it when a login is refused: the secret may have changed.
pub fn forget() {
    FETCHED.clear();
}

/// Puts a secret into this computer's keyring, and says how an account names it.
pub async fn store(name: &str, value: SecretString) -> Result<Secret, Diagnostic> {
    let value = conceal(value.expose_secret().into());
    in_keyring(name, move |entry| entry.set_password(value.expose_secret())).await?;
    forget();
    Ok(Secret::Keyring { name: name.into() })
}

/// It is read each time, which costs microseconds, so a new value counts at once.
fn from_file(path: &str, access: &Access) -> Result<SecretString, Diagnostic> {
    let unreadable = |error| access.failure(&format!("the secret's file {path} cannot be read"), &error);
    let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let file = at_home.unwrap_or_else(|| access.folder.join(path)).canonicalize().map_err(unreadable)?;
    if access.folder.join(".").canonicalize().is_ok_and(|project| file.starts_with(project)) {
        let problem = access.problem(format!("the secret's file {path} lies inside the project"));
        return Err(problem.advise("Move it out, so that it is never committed or shared."));
    }
    let text = std::fs::read_to_string(file).map_err(unreadable)?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into())
}

async fn from_keyring(name: &str, access: &Access) -> Result<(SecretString, Duration), Diagnostic> {
    let value = in_keyring(name, keyring::Entry::get_password).await;
    Ok((value.map_err(|problem| access.because("its secret cannot be read", problem))?.into(), KEPT_FOR))
}

async fn in_keyring<T: Send + 'static>(
    name: &str,
    work: impl FnOnce(&keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T, Diagnostic> {
    let user = name.to_owned();
    let done = tokio::task::spawn_blocking(move || work(&keyring::Entry::new(KEYRING_SERVICE, &user)?)).await;
    done.map_err(|error| Diagnostic::error(error.to_string()))?.map_err(|error| match error {
        keyring::Error::NoEntry => Diagnostic::error(format!("this computer's keyring has no entry `{name}`"))
            .advise("Open the account in the designer, and enter the secret."),
        keyring::Error::NoDefaultStore => Diagnostic::error("this computer has no keyring that Weft can reach")
            .advise("Keep the secret in an environment variable, a file or Azure Key Vault."),
        other => Diagnostic::error(format!("the keyring refused: {other}")).advise("Unlock it, and try again."),
    })
}
