use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{AccountName, Statement},
};

/// Has a database run a query, which cannot change it. With an input, it runs once for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    #[schemars(extend("x-required" = true, "x-purpose" = "database"))]
    pub account: AccountName,
    /// In the database's own SQL. Each `${...}` is sent as a bound value, as in `WHERE id = ${customer_id}`. Between
    /// double quotes, it is the name of a table or column.
    #[schemars(extend("x-required" = true))]
    pub query: Statement,
    /// Puts the fields of the input's row before those that were read for it.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Keep the input's fields")]
    pub keep_input: bool,
}

impl StepSettings for Query {
    const ABOUT: About =
        About { label: "Query", family: Family::Source, icon: "file-sql", inputs: OPTIONAL_INPUT, can_reject: true };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(&self.query, "Write a query")
    }
}
