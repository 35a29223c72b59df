use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{AccountName, Statement},
};

/// Has a database run statements or a procedure, within the run's transaction, and never in a preview. With an input,
/// it runs once for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Execute {
    #[schemars(extend("x-required" = true, "x-purpose" = "database"))]
    pub account: AccountName,
    /// In the database's own SQL. Each `${...}` is sent as a bound value, as in `CALL close_order(${id})`. Between
    /// double quotes, it is the name of a table or column.
    #[schemars(extend("x-required" = true))]
    pub statement: Statement,
    /// Gives the rows that the statement returns. Otherwise the input's rows pass on, with the field `rows_changed`.
    #[serde(skip_serializing_if = "is_default")]
    pub returns_rows: bool,
}

impl StepSettings for Execute {
    const ABOUT: About =
        About { label: "Execute", family: Family::Target, icon: "lightning", inputs: OPTIONAL_INPUT, can_reject: true };

    fn summary(&self) -> String {
        or_prompt(&self.statement, "Write a statement")
    }
}
