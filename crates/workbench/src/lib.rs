//! An open project: loads it, saves it and answers the designer. This crate knows no window and no HTTP server.

pub mod bundle;
pub mod checks;
pub mod disk;
pub mod examples;
pub mod history;
mod lineage;
pub mod pages;
pub mod reverse;
pub mod serving;
mod session;
pub mod store;
pub mod testing;
pub mod timetable;
pub mod tokens;

pub use session::{Session, StartServer};

/// The folder for the user's preferences and new projects: `WEFT_HOME`, or else one among the user's data.
pub fn home() -> std::path::PathBuf {
    let named = std::env::var_os("WEFT_HOME").and_then(|folder| std::path::absolute(folder).ok());
    named.unwrap_or_else(|| dirs::data_dir().unwrap_or_default().join("weft"))
}
