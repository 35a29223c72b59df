use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, or_prompt};
use crate::{pipeline::IN, setting::Query};

/// Runs one SELECT on its inputs, and on nothing else. Without ORDER BY, the rows have no promised order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sql {
    /// Each input is a table named after its step, and the first is also `input`. Each nested list is a table too,
    /// such as `orders_lines`, whose `_parent` is its parent's `_id`.
    #[schemars(extend("x-required" = true))]
    pub query: Query,
}

impl StepSettings for Sql {
    const ABOUT: About = About {
        label: "SQL",
        family: Family::Transform,
        icon: "code",
        inputs: &[Input { name: IN, arity: Arity::Any }],
        can_reject: false,
    };

    fn summary(&self) -> String {
        or_prompt(&self.query, "Write a query")
    }
}
