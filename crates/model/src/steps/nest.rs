use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed};
use crate::{
    is_default,
    setting::{FieldName, NewName},
};

/// Gives one row for each value of the keys, in the order of first appearance, with its rows as a list. A row whose
/// listed fields are all null, as after a left join, adds no item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Nest {
    /// The fields that stay on the row.
    #[schemars(title = "One row for each")]
    pub by: Vec<FieldName>,
    #[schemars(title = "List name", extend("x-required" = true))]
    pub into: NewName,
    /// By default, all the other fields.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Fields in the list")]
    pub fields: Vec<FieldName>,
}

impl Default for Nest {
    fn default() -> Self {
        Self { by: Vec::new(), into: "items".into(), fields: Vec::new() }
    }
}

impl StepSettings for Nest {
    const ABOUT: About = About {
        label: "Nest",
        family: Family::Transform,
        icon: "tree-structure",
        inputs: ONE_INPUT,
        can_reject: false,
    };

    fn summary(&self) -> String {
        if self.by.is_empty() {
            format!("all rows into {}", self.into)
        } else {
            format!("{} by {}", self.into, listed(&self.by))
        }
    }
}
