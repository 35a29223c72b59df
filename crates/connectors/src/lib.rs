//! Databases, file stores, HTTP, email and secrets. This crate knows no pipelines and no DataFusion.
//!
//! Every connector starts from an [`Access`], and names the account and the cause when it fails.

mod access;
pub mod secrets;
pub mod tls;

pub use access::Access;
