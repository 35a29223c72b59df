use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt};
use crate::setting::Condition;

/// Keeps the rows that match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// A row for which it is false or null is left out.
    #[schemars(title = "Keep a row when", extend("x-required" = true))]
    pub condition: Condition,
}

impl StepSettings for Filter {
    const ABOUT: About =
        About { label: "Filter", family: Family::Transform, icon: "funnel", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        or_prompt(&self.condition, "Add a condition")
    }
}
