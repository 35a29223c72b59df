//! What can be asked of a database, in no system's words.

use weft_model::catalogue::{Column, Table};

use super::Value;

/// SQL in the dialect, with its placeholders numbered from 1 in the order in which they stand.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub text: String,
    pub values: Vec<Value<'static>>,
}

impl Statement {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    pub fn with_texts(text: impl Into<String>, values: &[&str]) -> Self {
        Self { text: text.into(), values: values.iter().map(|value| Value::Text(value.to_string().into())).collect() }
    }
}

/// Some of a table's rows and columns, in the table's stable order.
#[derive(Clone, Debug)]
pub struct Selection<'a> {
    pub table: &'a Table,
    /// At least one, unless the table takes any fields.
    pub columns: Vec<&'a Column>,
    /// A row must pass them all.
    pub tests: Vec<Test<'a>>,
    pub limit: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Test<'a> {
    pub column: &'a Column,
    pub comparison: Comparison,
    /// Of the column's type, and never null. `Equal` may have several, of which one must match, or none.
    pub values: Vec<Value<'static>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    IsNull,
    IsNotNull,
}

/// How a database's answer to a [`Test`] stands to Weft's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    Same,
    /// It passes every row that Weft would, and maybe more, as with text that is compared ignoring case.
    Wider,
    Differs,
}

/// Where a batch's fields go. Each has the type of its column already, but a decimal keeps its own scale, and one too
/// long for Weft comes as json.
#[derive(Clone, Debug)]
pub struct Target {
    pub table: Table,
    /// One for each field, in order. To update or delete, the keys come last.
    pub columns: Vec<Column>,
    /// How many of the last columns find a row.
    pub keys: usize,
}

impl Target {
    /// The columns that get values, and those that find the row.
    pub fn split(&self) -> (&[Column], &[Column]) {
        self.columns.split_at(self.columns.len() - self.keys)
    }
}
