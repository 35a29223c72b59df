use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed, or_prompt};
use crate::{is_default, setting::Expression};

/// Sorts rows. Rows with equal keys keep their order, and nulls come last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sort {
    #[schemars(title = "Sort by", extend("x-required" = true))]
    pub keys: Vec<SortKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SortKey {
    /// A field or an expression.
    #[schemars(extend("x-required" = true, "x-control" = "field_or_expression"))]
    pub by: Expression,
    #[serde(skip_serializing_if = "is_default")]
    pub order: Order,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Ascending,
    Descending,
}

impl StepSettings for Sort {
    const ABOUT: About =
        About { label: "Sort", family: Family::Transform, icon: "sort-ascending", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        let keys = self.keys.iter().map(|key| match key.order {
            Order::Ascending => key.by.to_string(),
            Order::Descending => format!("{} (descending)", key.by),
        });
        or_prompt(&listed(keys), "Choose the keys")
    }
}
