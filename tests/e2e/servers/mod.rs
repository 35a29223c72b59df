//! Real servers for tests. `cargo xtask servers` installs them.
//!
//! Each function starts a new server, in a temporary folder and on a free port of 127.0.0.1. It stops when it is
//! dropped or the process ends, so tests may share one in a `static LazyLock<Server>`. A test that starts one is
//! `#[ignore = "needs … server"]`.

mod certificates;
mod databases;
mod process;
mod stores;

pub use self::{
    certificates::write_certificates,
    databases::*,
    process::{Server, is_root},
    stores::*,
};

/// The login of every server that has one.
pub const USER: &str = "weft";
pub const PASSWORD: &str = "planted-Pa55word";
