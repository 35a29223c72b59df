use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, join::JoinKey, listed};
use crate::{is_default, setting::RightFieldName};

/// Adds fields from the one matching row of a second input. Rows come in on the left and the table on the right.
/// Unlike Join, it never multiplies rows. A null key matches nothing, and a name that clashes gets the right input's
/// name before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Lookup {
    #[schemars(title = "Match on", extend("x-required" = true))]
    pub keys: Vec<JoinKey>,
    /// Fields of the right input. By default, all but its keys.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Fields to add")]
    pub fields: Vec<RightFieldName>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "If no row matches")]
    pub no_match: NoMatch,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "If several rows match")]
    pub several: Several,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoMatch {
    #[default]
    #[schemars(title = "Keep the row, with nulls")]
    Keep,
    #[schemars(title = "Leave the row out")]
    Drop,
    /// The row stops the run, or goes to rejects.
    #[schemars(title = "Fail the row")]
    Fail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Several {
    /// The row stops the run, or goes to rejects.
    #[default]
    #[schemars(title = "Fail the row")]
    Fail,
    #[schemars(title = "Take the first")]
    First,
    #[schemars(title = "Take the last")]
    Last,
}

impl StepSettings for Lookup {
    const ABOUT: About = About {
        label: "Lookup",
        family: Family::Analysis,
        icon: "list-magnifying-glass",
        inputs: &[Input { name: "left", arity: Arity::One }, Input { name: "right", arity: Arity::One }],
        can_reject: true,
    };

    fn summary(&self) -> String {
        let keys = listed(self.keys.iter().map(|key| &key.left));
        match (self.keys.is_empty(), self.fields.is_empty()) {
            (true, _) => "Choose the keys".into(),
            (false, true) => format!("by {keys}"),
            (false, false) => format!("{} by {keys}", listed(&self.fields)),
        }
    }
}
