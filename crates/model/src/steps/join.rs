use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, listed};
use crate::setting::{FieldName, RightFieldName};

/// Pairs the rows of two inputs whose keys are equal. A null key matches nothing. The key appears once, and another
/// name that clashes gets the right input's name before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Join {
    #[serde(rename = "type")]
    #[schemars(title = "Keep")]
    pub kind: JoinType,
    #[schemars(title = "Match on", extend("x-required" = true))]
    pub keys: Vec<JoinKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JoinKey {
    #[schemars(extend("x-required" = true))]
    pub left: FieldName,
    #[schemars(extend("x-required" = true))]
    pub right: RightFieldName,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JoinType {
    #[default]
    #[schemars(title = "Rows that match (inner)")]
    Inner,
    #[schemars(title = "Every left row (left)")]
    Left,
    #[schemars(title = "Every right row (right)")]
    Right,
    #[schemars(title = "Every row of both (full)")]
    Full,
    #[schemars(title = "Left rows with a match (semi)")]
    Semi,
    #[schemars(title = "Left rows with no match (anti)")]
    Anti,
}

impl StepSettings for Join {
    const ABOUT: About = About {
        label: "Join",
        family: Family::Transform,
        icon: "git-merge",
        inputs: &[Input { name: "left", arity: Arity::One }, Input { name: "right", arity: Arity::One }],
        can_reject: false,
    };

    fn summary(&self) -> String {
        let kind = format!("{:?}", self.kind).to_lowercase();
        if self.keys.is_empty() {
            "Choose the keys".into()
        } else {
            format!("{kind}, on {}", listed(self.keys.iter().map(|key| &key.left)))
        }
    }
}
