//! What running a test tells.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Test;
use crate::Diagnostic;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    #[default]
    Passed,
    /// It now expects what the run gave.
    Updated,
    Failed,
    /// The test, or what it runs, is at fault, so nothing was compared.
    Invalid,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Updated => "updated",
            Self::Failed => "failed",
            Self::Invalid => "invalid",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// A key of [`Test::expect`].
    pub step: String,
    /// From 1: among the expected rows, or else among those that were found.
    pub row: Option<usize>,
    /// A path such as `lines[2].price`. It is empty where whole rows differ.
    pub field: String,
    pub expected: String,
    pub found: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = self.row.map(|row| format!(", row {row}")).unwrap_or_default();
        let field = if self.field.is_empty() { String::new() } else { format!(", field {}", self.field) };
        write!(f, "{}{row}{field}: expected {}, found {}", self.step, self.expected, self.found)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: String,
    pub verdict: Verdict,
    pub milliseconds: u64,
    pub problems: Vec<Diagnostic>,
    /// The first differences, and how many there are in all.
    pub differences: Vec<Difference>,
    pub difference_count: usize,
    /// With [`Verdict::Updated`], the test to save.
    pub updated: Option<Box<Test>>,
}

impl TestResult {
    /// Each problem and difference, for people to read.
    pub fn lines(&self) -> Vec<String> {
        let problems = self.problems.iter().map(ToString::to_string);
        let more = self.difference_count - self.differences.len();
        let more = (more > 0).then(|| format!("and {more} more"));
        problems.chain(self.differences.iter().map(ToString::to_string)).chain(more).collect()
    }
}
