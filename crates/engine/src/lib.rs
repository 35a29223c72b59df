//! Checks, previews and runs pipelines. This crate knows no UI and no HTTP server.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use weft_model::{
    Diagnostic, Port, Project, StepId,
    form::TextKind,
    preview::{Evaluation, FunctionHelp, Page, Summary},
    run::{Progress, RunReport},
};

/// One pipeline of a project, with all that running it needs.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub project: Arc<Project>,
    /// The project's folder, to which its paths are relative.
    pub folder: PathBuf,
    pub pipeline: String,
    pub environment: Option<String>,
    /// Values as typed. A relative path is relative to `folder`.
    pub parameters: IndexMap<String, String>,
    /// The memory budget in bytes.
    pub memory: Option<usize>,
}

/// Lets other threads follow and cancel one run or preview.
#[derive(Clone, Default)]
pub struct Control {}

impl Control {
    pub fn cancel(&self) {
        todo!()
    }
    pub fn progress(&self) -> Progress {
        todo!()
    }
}

/// Runs the job, and blocks until it is over.
pub fn run(_job: &Job, _control: &Control) -> RunReport {
    todo!()
}

/// The fields on every wire and every diagnostic. It reads local files to learn their fields, and writes nothing.
pub fn check(_job: &Job) -> Summary {
    todo!()
}

/// Keeps the samples of sources from one preview to the next.
#[derive(Default)]
pub struct Previewer {}

impl Previewer {
    /// Blocks. `None` if it was cancelled. A step whose rows are pinned in the folder `pins` gives those.
    pub fn preview(&self, _job: &Job, _pins: &Path, _control: &Control) -> Option<Preview> {
        todo!()
    }
}

/// The rows at every port.
pub struct Preview {
    pub summary: Summary,
}

impl Preview {
    pub fn page(&self, _port: &Port, _offset: usize, _count: usize) -> Option<Page> {
        todo!()
    }
    /// Tries a setting's text on the rows that reach a step. `setting` is its JSON pointer.
    pub fn evaluate(
        &self,
        _step: &StepId,
        _setting: &str,
        _kind: TextKind,
        _text: &str,
        _row: usize,
    ) -> Result<Evaluation, Diagnostic> {
        todo!()
    }
    /// Keeps the step's rows in the folder `pins`.
    pub fn pin(&self, _step: &StepId, _pins: &Path) -> Result<(), Diagnostic> {
        todo!()
    }
}

pub fn unpin(_step: &StepId, _pins: &Path) -> Result<(), Diagnostic> {
    todo!()
}

pub fn functions() -> Vec<FunctionHelp> {
    todo!()
}

/// The files that a path or mask matches, in the order of their names.
pub fn matching_files(_folder: &Path, _mask: &str) -> Result<Vec<weft_formats::read::SourceFile>, Diagnostic> {
    todo!()
}
