use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stored_name;
use crate::{
    Diagnostic, Field, Structure,
    asset::FormatVersion,
    diagnostic::unknown,
    field::{ValueType, free_name},
    format::DecimalMark,
    is_default,
    naming::row_node,
};

const WEEK: u32 = 7;

/// Tables or files that are published once, and kept until each subscription has consumed them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft topic")]
pub struct Topic {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub holds: Holds,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub tables: Vec<Table>,
    /// How long an event stays once every subscription has consumed it. Until then it can be consumed again.
    #[serde(default = "week")]
    #[schemars(title = "Keep consumed data (days)")]
    pub consumed_days: u32,
    /// An event that is older is dropped although it still waits. By default, it waits for ever.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "Keep unconsumed data (days)")]
    pub unconsumed_days: Option<u32>,
    /// The name under which the hub knows it. Renaming it in the designer sets this, so that its events stay.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub stored_as: String,
}

fn week() -> u32 {
    WEEK
}

impl Default for Topic {
    fn default() -> Self {
        Self {
            schema: String::new(),
            version: FormatVersion::default(),
            description: String::new(),
            holds: Holds::Tables,
            tables: Vec::new(),
            consumed_days: WEEK,
            unconsumed_days: None,
            stored_as: String::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Holds {
    /// Rows, which are checked against their table's columns.
    #[default]
    Tables,
    /// Files of any kind, stored as they are.
    Files,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    /// The name that stored events have for it, if it has been renamed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stored_as: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type", default)]
    pub kind: ValueType,
    /// A row without a value here is refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    /// How text may spell a date, such as `DD/MM/YYYY`. ISO form is always taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub date_format: Option<String>,
    /// How text spells a number, which may then have thousands separators.
    #[serde(default, skip_serializing_if = "is_default")]
    pub decimal_mark: Option<DecimalMark>,
    /// The name that stored events have for it, if it has been renamed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stored_as: String,
}

/// A name as the compatible API gives it. Either spelling is accepted.
pub fn api_name(name: &str) -> String {
    name.replace(' ', "_")
}

impl Topic {
    pub fn holds_files(&self) -> bool {
        self.holds == Holds::Files
    }

    /// The table of this name. With no name, the only one.
    pub fn table(&self, name: &str) -> Result<&Table, Diagnostic> {
        let names = || self.tables.iter().map(|table| table.name.as_str());
        match &self.tables[..] {
            [] => Err(Diagnostic::error("the topic has no table").advise("Give it one.")),
            [only] if name.is_empty() => Ok(only),
            _ if name.is_empty() => Err(Diagnostic::error("the topic has several tables")
                .advise(format!("Choose one of: {}.", names().collect::<Vec<_>>().join(", ")))),
            tables => {
                let found = tables.iter().find(|table| table.name == name || api_name(&table.name) == name);
                found.ok_or_else(|| unknown("table", name, names()))
            }
        }
    }
}

impl Table {
    /// The table for a structure's rows, which have these fields. Whatever nests is kept as json.
    pub fn reversed(name: String, structure: &Structure, fields: &[Field]) -> Self {
        let nodes = structure.fields_of(row_node(structure, false));
        let mut columns: Vec<Column> = Vec::new();
        for field in fields {
            let node = nodes.iter().find(|(name, _)| *name == field.name).map(|(_, node)| node);
            let is_taken = |name: &str| columns.iter().any(|other| api_name(&other.name) == api_name(name));
            let otherwise = if field.kind.is_nested() { ValueType::Json } else { ValueType::Text };
            columns.push(Column {
                name: free_name(&field.name, is_taken),
                kind: ValueType::of(field.kind).unwrap_or(otherwise),
                date_format: node.and_then(|node| node.date_format.clone()),
                decimal_mark: node.and_then(|node| node.decimal_mark),
                ..Column::default()
            });
        }
        Self { name, columns, stored_as: String::new() }
    }

    pub fn stored_name(&self) -> &str {
        stored_name(&self.name, &self.stored_as)
    }
}

impl Column {
    pub fn stored_name(&self) -> &str {
        stored_name(&self.name, &self.stored_as)
    }
}
