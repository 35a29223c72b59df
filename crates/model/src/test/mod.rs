//! A test: a pipeline or mapping, the rows to give it, and the rows or the error to expect.

mod follow;
mod result;
mod row;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    follow::TestedNames,
    result::{Difference, TestResult, Verdict},
    row::{FieldType, FieldTypes, Row, cell_of},
};
use crate::{
    Asset, AssetKind, StepId,
    asset::{FormatVersion, unique_keys},
    is_default,
};

/// Runs a pipeline or mapping on given rows, and compares what comes out. It writes none of their files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft test")]
pub struct Test {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: String,
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The name of the pipeline or mapping.
    pub run: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub environment: Option<String>,
    /// Values as one would type them. A path is relative to the project.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "unique_keys")]
    pub parameters: IndexMap<String, String>,
    /// Rows that take a step's place, by its id. A mapping's source is `source NAME`, and a step of a child pipeline
    /// is `PIPELINE/STEP`.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "unique_keys")]
    pub given: IndexMap<String, Given>,
    /// The rows that must reach a step that writes, or leave any other, by `STEP` or `STEP.PORT`. A mapping's target
    /// is `target NAME`.
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "unique_keys")]
    pub expect: IndexMap<String, Expected>,
    /// The run must fail so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<ExpectedError>,
}

impl Asset for Test {}

impl Test {
    /// A test that gives and expects nothing yet.
    pub fn of(run: impl Into<String>) -> Self {
        Self { schema: AssetKind::Test.schema_link(), run: run.into(), ..Self::default() }
    }

    /// The files of the project that hold its rows.
    pub fn files(&self) -> impl Iterator<Item = &String> {
        let given = self.given.values().filter_map(|given| given.file.as_ref());
        given.chain(self.expect.values().filter_map(|expected| expected.file.as_ref()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Given {
    /// The types of fields. One that is not named here has the type that JSON gives it.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: FieldTypes,
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Vec<Row>,
    /// A file or mask, in place of `rows`. With `fields`, it is one file of JSON Lines.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    /// All fields, in order, with their types. Without it, only values are compared.
    #[serde(skip_serializing_if = "is_default")]
    pub fields: FieldTypes,
    /// Fields that are not compared, such as the time of loading.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub any_order: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Vec<Row>,
    /// A `.jsonl` file of the project, in place of `rows`.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedError {
    /// The step that fails.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<StepId>,
    /// A part of the error's cause.
    pub contains: String,
}
