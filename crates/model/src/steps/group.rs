use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, counted, listed};
use crate::{
    is_default,
    setting::{Expression, FieldName, NewName},
};

/// Gives one row for each value of the keys, with its totals, sorted by the keys. With no keys it gives one row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Group {
    #[schemars(title = "Group by")]
    pub by: Vec<FieldName>,
    pub totals: Vec<Total>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Total {
    pub function: Aggregate,
    /// A field or an expression. Nulls are left out of a total; a count of nothing counts rows.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-control" = "field_or_expression"))]
    pub of: Expression,
    /// By default, the function and the field, such as `sum_amount`.
    #[serde(skip_serializing_if = "is_default")]
    pub name: NewName,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Aggregate {
    #[default]
    Sum,
    Count,
    CountDistinct,
    Average,
    #[schemars(title = "Smallest")]
    Min,
    #[schemars(title = "Largest")]
    Max,
    First,
    Last,
    /// The values as a list, in the order of their rows.
    List,
}

impl StepSettings for Group {
    const ABOUT: About =
        About { label: "Group", family: Family::Transform, icon: "sigma", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        if self.by.is_empty() { counted(self.totals.len(), "total") } else { format!("by {}", listed(&self.by)) }
    }
}
