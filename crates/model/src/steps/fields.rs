use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, counted};
use crate::{
    field::ValueType,
    is_default,
    setting::{Expression, FieldName, NewName},
};

/// Adds, renames, drops, converts and reorders fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    /// Made in this order, so each sees the result of those before it.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Change {
    /// Adds a field, or gives a new value to the one of that name.
    Add {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        name: NewName,
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        value: Expression,
    },
    /// Gives a field another name.
    Rename {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        field: FieldName,
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        to: NewName,
    },
    /// Removes fields.
    Drop {
        #[serde(default)]
        fields: Vec<FieldName>,
    },
    /// Keeps only these fields, in this order.
    Keep {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
    },
    /// Converts a field. A value that would change is a reject.
    #[schemars(title = "Change type")]
    Cast {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        field: FieldName,
        #[serde(default)]
        to: ValueType,
        /// How dates are spelled in the text, such as `DD/MM/YYYY`.
        #[serde(default, skip_serializing_if = "is_default")]
        date_format: Option<String>,
    },
    /// Adds the first day of the month, week or year that a date is in, to group by.
    #[schemars(title = "Month, week or year")]
    Period {
        #[serde(default)]
        #[schemars(title = "Date", extend("x-required" = true))]
        field: FieldName,
        #[serde(default)]
        period: Period,
        /// By default, the period's own, such as `month`.
        #[serde(default, skip_serializing_if = "is_default")]
        name: NewName,
    },
    /// Moves these fields to the front, in this order.
    Reorder {
        #[serde(default)]
        fields: Vec<FieldName>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    Day,
    /// It starts on Monday.
    Week,
    #[default]
    Month,
    Quarter,
    Year,
}

impl Period {
    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl StepSettings for Fields {
    const ABOUT: About =
        About { label: "Fields", family: Family::Transform, icon: "textbox", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        match &self.changes[..] {
            [Change::Add { name, .. }] if !name.is_empty() => format!("adds {name}"),
            changes => counted(changes.len(), "change"),
        }
    }
}
