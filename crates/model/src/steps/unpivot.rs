use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed, or_prompt};
use crate::{
    is_default,
    setting::{FieldName, NewName},
};

/// Turns fields into rows, each with one field's name and value. Choose the fields to keep, those to turn, or both.
/// Values whose types have nothing in common become json, so none is changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unpivot {
    /// These are repeated on each row. By default, all that are not turned.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Fields to keep")]
    pub keep: Vec<FieldName>,
    /// By default, all that are not kept.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Fields to turn into rows")]
    pub fields: Vec<FieldName>,
    #[schemars(title = "Field for the names", extend("x-required" = true))]
    pub name: NewName,
    #[schemars(title = "Field for the values", extend("x-required" = true))]
    pub value: NewName,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Leave out null values")]
    pub drop_nulls: bool,
}

impl Default for Unpivot {
    fn default() -> Self {
        Self { keep: Vec::new(), fields: Vec::new(), name: "name".into(), value: "value".into(), drop_nulls: false }
    }
}

impl StepSettings for Unpivot {
    const ABOUT: About = About {
        label: "Unpivot",
        family: Family::Analysis,
        icon: "arrow-elbow-left-down",
        inputs: ONE_INPUT,
        can_reject: true,
    };

    fn summary(&self) -> String {
        if self.fields.is_empty() && !self.keep.is_empty() {
            format!("all but {}", listed(&self.keep))
        } else {
            or_prompt(&listed(&self.fields), "Choose the fields")
        }
    }
}
