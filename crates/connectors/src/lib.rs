//! Databases, file stores, HTTP, email and secrets. This crate knows no pipelines and no DataFusion.
//!
//! Every connector starts from an [`Access`], and names the account and the cause when it fails.

mod access;
mod cache;
pub mod database;
pub mod email;
pub mod secrets;
pub mod store;
pub mod tls;
pub mod web;

pub use access::Access;
use weft_model::{Diagnostic, account::Purpose};

/// Connects and logs in, and says in a sentence what it found.
pub async fn test(access: &Access) -> Result<String, Diagnostic> {
    secrets::forget();
    match access.connection.about().purpose {
        Purpose::Database => database::test(access).await,

        Purpose::Files => store::test(access).await,

        Purpose::Weft => web::Tasks::open(access)
            .await?
            .list()
            .await
            .map(|tasks| format!("Connected. The token opens {} of its tasks.", tasks.len())),

        Purpose::Http => web::test(access).await,
        Purpose::Email => email::test(access).await,
        Purpose::Secrets => secrets::test_vault(access).await,
    }
}
