use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{AccountName, Expression, RowText, TableName},
};

/// Reads a table or view, in the order of its primary key. With an input, it reads once for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadTable {
    #[schemars(extend("x-required" = true, "x-purpose" = "database"))]
    pub account: AccountName,
    /// Such as `orders`, `sales.orders` or `${table}`.
    #[schemars(extend("x-required" = true))]
    pub table: TableName,
    /// Reads only the rows that have these values.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Only rows where")]
    pub matching: Vec<Match>,
    /// By default, all of them.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub columns: Vec<String>,
    /// Puts the fields of the input's row before those that were read for it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Keep the input's fields")]
    pub keep_input: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    /// Such as `id` or `${key}`.
    #[schemars(extend("x-required" = true))]
    pub column: RowText,
    /// Text is read as the column's type. A value that the column cannot hold matches no row, and nor does null.
    #[schemars(extend("x-required" = true))]
    pub equals: Expression,
}

impl StepSettings for ReadTable {
    const ABOUT: About = About {
        label: "Read table",
        family: Family::Source,
        icon: "database",
        inputs: OPTIONAL_INPUT,
        can_reject: true,
    };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(&self.table, "Choose a table")
    }
}
