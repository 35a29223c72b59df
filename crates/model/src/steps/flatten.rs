use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{FieldName, NewName},
};

/// Gives one row for each item of a list, or lifts an object's fields into the row. A name that clashes gets the
/// flattened field's name before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Flatten {
    /// A list or an object.
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    /// A field for each item's place in its list, from 1.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Position field")]
    pub position: Option<NewName>,
    /// By default such a row stays, with nulls.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Drop rows whose list is empty")]
    pub drop_empty: bool,
}

impl StepSettings for Flatten {
    const ABOUT: About =
        About { label: "Flatten", family: Family::Transform, icon: "rows", inputs: ONE_INPUT, can_reject: false };

    fn summary(&self) -> String {
        or_prompt(&self.field, "Choose a list")
    }
}
