use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, counted};
use crate::{is_default, setting::FieldName};

/// Passes on the rows that keep every rule. Any other row stops the run, or goes to rejects with all of its reasons.
/// A null breaks no rule but "Not null".
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// Each rule sees all of the input, also the rows that break another.
    #[schemars(extend("x-required" = true))]
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "rule", rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// Each of the fields has a value.
    NotNull {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
    },
    /// No earlier row has the same values in all of the fields. The first of those that are alike passes.
    Unique {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
    },
    /// A number, date or time lies between two limits, or on one.
    Range {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
        /// Such as `0` or `2025-01-31`. By default, no limit.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "At least")]
        min: String,
        /// By default, no limit.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "At most")]
        max: String,
    },
    /// The whole value, as text, has a certain form.
    Pattern {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        field: FieldName,
        #[serde(default)]
        #[schemars(title = "Must be")]
        is: Pattern,
        /// Such as `[A-Z]{2}-\d+`.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Regular expression", extend("x-when" = {"is": "regex"}))]
        regex: String,
    },
    /// The input has neither too few rows nor too many. This always stops the run, and a preview does not check it.
    RowCount {
        /// By default, no limit.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "At least")]
        min: Option<u64>,
        /// By default, no limit.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "At most")]
        max: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    #[default]
    Digits,
    Letters,
    #[schemars(title = "Letters, digits")]
    LettersOrDigits,
    Email,
    /// It holds more than white space.
    NotBlank,
    /// It matches a regular expression.
    Regex,
}

impl StepSettings for Check {
    const ABOUT: About =
        About { label: "Check", family: Family::Analysis, icon: "list-checks", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        if self.rules.is_empty() { "Add a rule".into() } else { counted(self.rules.len(), "rule") }
    }
}
