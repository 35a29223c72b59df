//! What checking and previewing tell the designer.

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Field, Port, StepId, Type, run::Written};

/// What leaves one output port. A step that writes shows under `out` what it would write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PortSummary {
    pub port: Port,
    /// `None` where fields are known only at run time, or where a problem hides them.
    pub fields: Option<Vec<Field>>,
    /// `None` if no rows were computed.
    pub rows: Option<u64>,
    /// The rows come from a part of some source.
    pub sampled: bool,
}

/// The answer for a whole pipeline, however unfinished it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub ports: Vec<PortSummary>,
    pub diagnostics: Vec<Diagnostic>,
    pub would_write: Vec<Written>,
    /// The steps whose pinned rows were used.
    pub pinned: Vec<StepId>,
    /// The name and value of each watermark of the environment.
    pub watermarks: Vec<(String, String)>,
    pub milliseconds: u64,
}

impl Summary {
    pub fn port(&self, port: &Port) -> Option<&PortSummary> {
        self.ports.iter().find(|summary| summary.port == *port)
    }
}

/// A value on its way to the screen. Numbers travel as text, so that they keep every digit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Null,
    Text(String),
    Number(String),
    /// A boolean, date, time, timestamp or binary value.
    Other(String),
    Object(Vec<(String, Cell)>),
    /// The first items, and how many there are in all.
    List(Vec<Cell>, usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bar {
    pub label: String,
    pub count: u64,
    /// The least and the greatest value in it, in full. A bar of list lengths has none.
    pub values: Option<(String, String)>,
}

/// A field's values over all previewed rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub nulls: u64,
    pub distinct: Option<u64>,
    /// The least and the greatest value. For a list, its shortest and longest length.
    pub range: Option<(String, String)>,
    /// Ranges of numbers, dates and list lengths, or the most frequent of other values.
    pub histogram: Vec<Bar>,
}

/// Some of a port's previewed rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub fields: Vec<Field>,
    /// One for each field.
    pub profiles: Vec<Profile>,
    /// The place of the first of `rows`, from 0.
    pub offset: usize,
    pub rows: Vec<Vec<Cell>>,
    /// How many rows can be paged through.
    pub available: usize,
}

/// An expression, tried on the previewed rows that reach a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    #[serde(rename = "type")]
    pub kind: Type,
    /// The value for the chosen row, if there is such a row.
    pub value: Option<Cell>,
    /// For a condition, the number of rows for which it is true.
    pub matches: Option<u64>,
    pub rows: u64,
}

/// A function, as the expression editor offers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionHelp {
    pub name: String,
    pub syntax: String,
    pub description: String,
}

/// The start of a file that a step would write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    /// Its place among the step's files, from 0, and how many those are.
    pub index: usize,
    pub count: usize,
    /// `None` for a format that is not text.
    pub text: Option<String>,
    /// How many rows the text shows, and how many the file would have.
    pub shown: u64,
    pub rows: u64,
}
