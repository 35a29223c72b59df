use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed, or_prompt};
use crate::{is_default, setting::FieldName};

/// Tidies values where they stand: trims, changes case, replaces text and fills nulls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Clean {
    /// Done in this order, so each sees the result of those before it.
    #[schemars(extend("x-required" = true))]
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Removes white space from both ends, non-breaking spaces too.
    Trim {
        /// By default, all text fields.
        #[serde(default, skip_serializing_if = "is_default")]
        fields: Vec<FieldName>,
        /// Each run of white space within the text becomes one space.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Also shrink spaces within")]
        within: bool,
    },
    /// Makes letters small or capital.
    #[schemars(title = "Change case")]
    Case {
        /// By default, all text fields.
        #[serde(default, skip_serializing_if = "is_default")]
        fields: Vec<FieldName>,
        #[serde(default)]
        to: Case,
    },
    /// Replaces every match in the text.
    Replace {
        /// By default, all text fields.
        #[serde(default, skip_serializing_if = "is_default")]
        fields: Vec<FieldName>,
        #[serde(default)]
        find: String,
        /// By default, nothing. After a regular expression, `$1` stands for its first group.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Replace with")]
        with: String,
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Match")]
        matching: Matching,
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_case: bool,
    },
    /// Text that is empty or only white space becomes null.
    #[schemars(title = "Blank to null")]
    BlankToNull {
        /// By default, all text fields.
        #[serde(default, skip_serializing_if = "is_default")]
        fields: Vec<FieldName>,
    },
    /// Puts a value in the place of each null.
    FillNulls {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
        /// It must fit each field's type, as `0` or `2025-01-31` might. By default, empty text.
        #[serde(default, skip_serializing_if = "is_default")]
        with: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Case {
    #[default]
    #[schemars(title = "lower case")]
    Lower,
    #[schemars(title = "UPPER CASE")]
    Upper,
    /// A capital starts each word.
    #[schemars(title = "Title Case")]
    Title,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matching {
    #[default]
    Anywhere,
    #[schemars(title = "Whole value")]
    Whole,
    /// The text to find is a regular expression.
    Regex,
}

impl StepSettings for Clean {
    const ABOUT: About =
        About { label: "Clean", family: Family::Analysis, icon: "broom", inputs: ONE_INPUT, can_reject: false };

    fn summary(&self) -> String {
        let words = self.actions.iter().map(|action| match action {
            Action::Trim { .. } => "trim",
            Action::Case { .. } => "case",
            Action::Replace { .. } => "replace",
            Action::BlankToNull { .. } => "blank to null",
            Action::FillNulls { .. } => "fill nulls",
        });
        or_prompt(&listed(words), "Add an action")
    }
}
