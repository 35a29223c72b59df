use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed, or_prompt, sort::Order};
use crate::{
    is_default,
    setting::{FieldName, NewName},
};

/// Adds values that depend on other rows: ranks, running totals, the previous or next value. The rows leave in the
/// order in which they came, whatever order the calculations use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// Made in this order, so each can use the result of those before it.
    #[schemars(extend("x-required" = true))]
    pub calculations: Vec<Calculation>,
    /// Rows that are alike in these fields form a partition. By default, all rows are one.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Start again for each")]
    pub by: Vec<FieldName>,
    /// Nulls come last, and equal rows stay in their order. By default, the order of the input.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "In order of")]
    pub order: Vec<WindowOrder>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WindowOrder {
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    #[serde(skip_serializing_if = "is_default")]
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub enum Calculation {
    /// Counts the rows from 1.
    RowNumber {
        #[serde(default = "row_number")]
        #[schemars(extend("x-required" = true))]
        name: NewName,
    },
    /// Rows that are equal in the order share a rank: 1, 2, 2, 4.
    Rank {
        #[serde(default = "rank")]
        #[schemars(extend("x-required" = true))]
        name: NewName,
        /// Gives 1, 2, 2, 3.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "No gaps")]
        dense: bool,
    },
    /// The sum up to and with this row. Nulls are left out.
    RunningTotal {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        of: FieldName,
        #[serde(default = "running_total")]
        #[schemars(extend("x-required" = true))]
        name: NewName,
    },
    /// The value in the row before, or null in the first.
    #[schemars(title = "Previous value")]
    Previous {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        of: FieldName,
        #[serde(default = "previous")]
        #[schemars(extend("x-required" = true))]
        name: NewName,
    },
    /// The value in the row after, or null in the last.
    #[schemars(title = "Next value")]
    Next {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        of: FieldName,
        #[serde(default = "next")]
        #[schemars(extend("x-required" = true))]
        name: NewName,
    },
    /// Replaces each null with the last value above it.
    FillDown {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        fields: Vec<FieldName>,
    },
}

macro_rules! default_names {
    ($($name:ident),*) => {$(
        fn $name() -> NewName {
            stringify!($name).into()
        }
    )*};
}

default_names!(row_number, rank, running_total, previous, next);

impl StepSettings for Window {
    const ABOUT: About =
        About { label: "Window", family: Family::Analysis, icon: "ranking", inputs: ONE_INPUT, can_reject: false };

    fn summary(&self) -> String {
        use Calculation::*;
        let made = self.calculations.iter().map(|calculation| match calculation {
            RowNumber { name }
            | Rank { name, .. }
            | RunningTotal { name, .. }
            | Previous { name, .. }
            | Next { name, .. } => &**name,
            FillDown { .. } => "fill down",
        });
        or_prompt(&listed(made), "Add a calculation")
    }
}
