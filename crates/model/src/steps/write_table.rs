use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{AccountName, FieldName, TableName},
};

/// Writes rows to a table, each field to the column of its name. All that a run writes to one database commits
/// together, and only when the run has succeeded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WriteTable {
    #[schemars(extend("x-required" = true, "x-purpose" = "database"))]
    pub account: AccountName,
    /// Such as `orders` or `sales.orders`. A name such as `orders_${year}` writes one table for each value.
    #[schemars(extend("x-required" = true))]
    pub table: TableName,
    #[serde(skip_serializing_if = "is_default")]
    pub mode: WriteMode,
    /// The fields by which a row is found. By default, the table's primary key. A new table gets them as its own.
    #[serde(skip_serializing_if = "is_default")]
    pub keys: Vec<FieldName>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Create it if missing")]
    pub create: bool,
    /// A column that the database fills in. The field of this name is not written: it only tells which rows of the
    /// run's other tables belong to this one, and those get the database's value.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub identity: Option<FieldName>,
    /// The tables that this one refers to, where the database has no foreign key that says so.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub parents: Vec<Parent>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteMode {
    #[default]
    #[schemars(title = "Insert")]
    Insert,
    #[schemars(title = "Update")]
    Update,
    #[schemars(title = "Update or insert")]
    Upsert,
    #[schemars(title = "Delete")]
    Delete,
    #[schemars(title = "Replace all rows")]
    Replace,
}

impl WriteMode {
    pub fn needs_keys(self) -> bool {
        matches!(self, Self::Update | Self::Upsert | Self::Delete)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parent {
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    /// The field holds this table's identity, or else its primary key.
    #[schemars(extend("x-required" = true))]
    pub table: String,
}

impl StepSettings for WriteTable {
    const ABOUT: About =
        About { label: "Write table", family: Family::Target, icon: "database", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        let doing = match self.mode {
            _ if self.table.trim().is_empty() => "",
            WriteMode::Insert => "insert into ",
            WriteMode::Update => "update ",
            WriteMode::Upsert => "upsert into ",
            WriteMode::Delete => "delete from ",
            WriteMode::Replace => "replace ",
        };
        or_prompt(&format!("{doing}{}", self.table), "Choose a table")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
