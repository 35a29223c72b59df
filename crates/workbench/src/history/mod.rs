//! The history of runs: one SQLite file for each environment, in the state folder.

mod database;
mod journal;
mod recorder;
mod report;

use std::path::Path;

pub use weft_model::asset::environment_folder;
use weft_model::{
    Diagnostic,
    history::{RunPage, RunQuery},
};

use self::database::Database;
pub use self::{
    journal::{Journal, Opening},
    recorder::Recorder,
    report::Recorded,
};

/// Some of the runs that are kept in the state folder. Where nothing has run yet, it makes no file.
pub fn list(state: &Path, query: &RunQuery) -> Result<RunPage, Diagnostic> {
    let folder = environment_folder(state, query.environment.as_deref());
    if !Database::file_in(&folder).exists() {
        return Ok(RunPage::default());
    }
    let database = Database::open(&folder).map_err(|fault| fault.told("the history cannot be read", &folder))?;
    // A history that can only be read is still of use.
    database.mark_interrupted().ok();
    database.page(query).map_err(|fault| fault.told("the history cannot be read", &folder))
}
