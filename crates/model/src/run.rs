//! What a run tells while it lasts, and when it is over.

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Port, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    /// Done, but rows were rejected and no wire took them.
    Rejected,
    Failed,
    Cancelled,
    /// The call or the project is at fault.
    Invalid,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed | Self::Cancelled => 1,
            Self::Invalid => 2,
            Self::Rejected => 3,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortCount {
    pub port: Port,
    pub rows: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The rows that have left each output port. A step that writes counts its rows under `out`.
    pub counts: Vec<PortCount>,
    /// The steps that have done all their work.
    pub finished: Vec<StepId>,
    pub bytes_read: u64,
    /// The size of the files that have been opened so far.
    pub bytes_to_read: u64,
}

/// A file, table or event that a run wrote, or a file that a preview would write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub step: StepId,
    pub path: String,
    pub rows: u64,
}

impl Written {
    /// Its `path` says where in words, such as ``the table `orders` of shop``.
    pub fn elsewhere(step: StepId, place: impl std::fmt::Display, rows: u64) -> Self {
        Self { step, path: format!("the {place}"), rows }
    }

    pub fn is_file(&self) -> bool {
        !(self.path.starts_with("the ") && self.path.contains('`'))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub pipeline: String,
    pub status: Status,
    pub milliseconds: u64,
    pub counts: Vec<PortCount>,
    /// Exactly what landed, also after a failure.
    pub written: Vec<Written>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RunReport {
    /// That of a run that never started.
    pub fn refused(pipeline: &str, problem: Diagnostic) -> Self {
        Self {
            pipeline: pipeline.into(),
            status: Status::Invalid,
            milliseconds: 0,
            counts: Vec::new(),
            written: Vec::new(),
            diagnostics: vec![problem],
        }
    }
}
