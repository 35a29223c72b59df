use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, listed};
use crate::{is_default, setting::FieldName};

/// Finds the rows that were added, changed or removed between two inputs. Each gets `change`, which says which, and
/// the list `changed_fields`. Rows come in the new input's order, and then the removed ones, with their old values.
/// Null equals null here, also in a key. A row that repeats a key of its input fails. A field that only one input has
/// is not compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compare {
    /// The fields that tell which row is which. Both inputs must have them.
    #[schemars(extend("x-required" = true))]
    pub key: Vec<FieldName>,
    /// A difference in these fields is no change.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Fields to ignore")]
    pub ignore: Vec<FieldName>,
    /// Each compared field is followed by its old value, with `old_` before its name.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Add the old values")]
    pub old_values: bool,
    /// Their `change` is `unchanged`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Keep unchanged rows")]
    pub unchanged: bool,
}

impl Compare {
    /// The name of the field that holds another's old value.
    pub fn old_name(name: &str) -> String {
        format!("old_{name}")
    }
}

impl StepSettings for Compare {
    const ABOUT: About = About {
        label: "Compare",
        family: Family::Analysis,
        icon: "git-diff",
        inputs: &[Input { name: "old", arity: Arity::One }, Input { name: "new", arity: Arity::One }],
        can_reject: true,
    };

    fn summary(&self) -> String {
        if self.key.is_empty() { "Choose the key".into() } else { format!("by {}", listed(&self.key)) }
    }
}
