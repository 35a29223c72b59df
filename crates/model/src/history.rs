//! A run as the history keeps it, and as `--report` writes it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{
    Diagnostic, StepId,
    pipeline::REJECTS,
    run::{PortCount, RunReport, Status, Written},
};

/// The cause of the warning on a run that the history lacks starts with this.
pub const NOT_KEPT: &str = "this run is not kept in the history";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Running,
    /// Its process ended before it did.
    Interrupted,
    #[serde(untagged)]
    Ended(Status),
}

impl RunState {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Interrupted | Self::Ended(Status::Failed | Status::Invalid))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub pipeline: String,
    /// For a run of a server, the id that its caller is told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The task that started it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub status: RunState,
    pub environment: Option<String>,
    /// For a child run, the step that called it.
    pub step: Option<StepId>,
    pub parameters: IndexMap<String, String>,
    /// Such as `2027-01-04T09:30:00.250+01:00`.
    pub started: String,
    pub milliseconds: u64,
    pub counts: Vec<PortCount>,
    /// The rows on all rejects ports.
    pub rejects: u64,
    pub written: Vec<Written>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RunRecord {
    pub fn ended(self, report: RunReport) -> Self {
        let RunReport { pipeline, status, milliseconds, counts, written, diagnostics } = report;
        let rejects = counts.iter().filter(|count| count.port.name == REJECTS).map(|count| count.rows).sum();
        Self { pipeline, status: RunState::Ended(status), milliseconds, counts, rejects, written, diagnostics, ..self }
    }
}

/// A run's place in one environment's history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunId {
    pub run: i64,
    /// 0 for the top run itself.
    pub child: i64,
}

/// Asks for the top runs, the newest first, or for a run's children, in the order in which they started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunQuery {
    pub environment: Option<String>,
    pub parent: Option<RunId>,
    pub only_failures: bool,
    pub offset: u32,
}

impl RunQuery {
    /// The number of runs in an answer.
    pub const PAGE: u32 = 50;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunPage {
    pub runs: Vec<ListedRun>,
    /// How many runs the query finds on all pages.
    pub total: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListedRun {
    pub id: RunId,
    /// How many runs it called itself.
    pub children: u32,
    pub record: RunRecord,
}
