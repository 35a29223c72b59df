//! The run of a pipeline that another pipeline called.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{StepId, run::RunReport};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildRun {
    /// Counts from 1 within the top run, in the order in which the children start.
    pub id: u64,
    /// The child run that called this one, and that ends after it. `None` stands for the top run.
    pub parent: Option<u64>,
    /// The caller's Run pipeline step.
    pub step: StepId,
    /// The values that the caller gave, as one would type them.
    pub parameters: IndexMap<String, String>,
    /// In milliseconds since 1970.
    pub started: i64,
    pub report: RunReport,
}
