use std::io;

use rusqlite::ErrorCode;
use weft_model::Diagnostic;

/// Why the hub did not do something.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub problem: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The caller's data is at fault.
    Invalid,
    Missing,
    /// What is asked does not fit what has happened before.
    Conflict,
    Full,
    Storage,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, cause: impl Into<String>) -> Self {
        Self { kind, problem: Diagnostic::error(cause) }
    }

    pub(crate) fn advise(self, advice: &str) -> Self {
        Self { problem: self.problem.advise(advice), ..self }
    }

    fn of_storage(is_full: bool, error: impl std::fmt::Display) -> Self {
        if is_full {
            Self::new(FaultKind::Full, "the disk is full").advise("Make room, and try again.")
        } else {
            Self::new(FaultKind::Storage, format!("the hub could not read or write: {error}"))
                .advise("Check that the disk has room, and the folder's permissions.")
        }
    }
}

impl From<Diagnostic> for Fault {
    fn from(problem: Diagnostic) -> Self {
        Self { kind: FaultKind::Invalid, problem }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.problem
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        Self::of_storage(matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge), error)
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::of_storage(error.sqlite_error_code() == Some(ErrorCode::DiskFull), error)
    }
}

/// The JSON that the hub stored itself.
impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        Self::of_storage(false, error)
    }
}
