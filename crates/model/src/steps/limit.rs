use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings};
use crate::is_default;

/// Keeps the first rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limit {
    /// How many rows to keep.
    pub rows: u64,
    /// How many rows to pass over first.
    #[serde(skip_serializing_if = "is_default")]
    pub skip: u64,
}

impl Default for Limit {
    fn default() -> Self {
        Self { rows: 100, skip: 0 }
    }
}

impl StepSettings for Limit {
    const ABOUT: About =
        About { label: "Limit", family: Family::Transform, icon: "scissors", inputs: ONE_INPUT, can_reject: false };

    fn summary(&self) -> String {
        if self.skip == 0 { format!("first {}", self.rows) } else { format!("{} after {}", self.rows, self.skip) }
    }
}
