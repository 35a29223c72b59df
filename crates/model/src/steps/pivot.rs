use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, group::Aggregate};
use crate::{is_default, setting::FieldName};

/// Turns the values of one field into fields of their own, as a cross table does. Rows and new fields come in the
/// order in which they first appear, and a cell with no rows is null. The new fields, at most 2,000, are known only
/// once the rows have been read. A null gives the field `(null)`, and empty text `(empty)`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pivot {
    /// By default, all other fields.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "One row for each")]
    pub by: Vec<FieldName>,
    /// Each value of this field becomes the name of a new field.
    #[schemars(title = "One field for each", extend("x-required" = true))]
    pub names: FieldName,
    /// The field whose values fill the cells.
    #[schemars(title = "Values from", extend("x-required" = true))]
    pub values: FieldName,
    /// How the values of one cell are combined. By default, one value in each cell, and a second stops the run.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Option<Aggregate>,
}

impl StepSettings for Pivot {
    const ABOUT: About = About {
        label: "Pivot",
        family: Family::Analysis,
        icon: "arrow-elbow-up-right",
        inputs: ONE_INPUT,
        can_reject: false,
    };

    fn summary(&self) -> String {
        if self.names.is_empty() || self.values.is_empty() {
            "Choose the fields".into()
        } else {
            format!("{} by {}", self.values, self.names)
        }
    }
}
