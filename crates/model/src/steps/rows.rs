use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, StepSettings, counted};
use crate::{
    field::ValueType,
    is_default,
    setting::{Expression, NewName},
};

/// Gives rows that are typed in, or one row made of expressions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rows {
    #[schemars(extend("x-required" = true))]
    pub fields: Vec<RowsField>,
    /// One cell for each field that has no expression. With no rows here, the expressions give one row.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-control" = "grid"))]
    pub rows: Vec<Vec<Option<String>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RowsField {
    #[schemars(extend("x-required" = true))]
    pub name: NewName,
    /// By default, what the cells or the expression plainly hold.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: Option<ValueType>,
    /// An expression that gives the value, in place of typed cells.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<Expression>,
}

impl StepSettings for Rows {
    const ABOUT: About = About { label: "Rows", family: Family::Source, icon: "table", inputs: &[], can_reject: false };

    fn summary(&self) -> String {
        let computed_row = self.fields.iter().any(|field| field.value.is_some());
        counted(self.rows.len().max(computed_row.into()), "row")
    }
}
