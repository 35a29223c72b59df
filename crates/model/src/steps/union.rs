use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings};
use crate::pipeline::IN;

/// Gives the rows of each input in turn. Fields are matched by name, and a field that an input lacks is null there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Union {}

impl StepSettings for Union {
    const ABOUT: About = About {
        label: "Union",
        family: Family::Flow,
        icon: "arrows-merge",
        inputs: &[Input { name: IN, arity: Arity::Many }],
        can_reject: false,
    };

    fn summary(&self) -> String {
        "by field name".into()
    }
}
