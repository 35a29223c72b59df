use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, Rows, StepSettings, counted, rows::RowsField};
use crate::{format::ReadOptions, is_default, pipeline::IN, setting::StructureName};

/// Gives the rows that the calling pipeline sends. On the command line, it reads standard input. In the designer, it
/// gives its sample rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineInput {
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Sample fields")]
    pub fields: Vec<RowsField>,
    /// What the step gives in the designer, so that the pipeline previews alone.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Sample rows", extend("x-control" = "grid"))]
    pub rows: Vec<Vec<Option<String>>>,
    /// How to read standard input. The format is JSON Lines unless it is set here or by the structure.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options")]
    pub options: ReadOptions,
    /// The structure of standard input.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub structure: Option<StructureName>,
    /// The caller's port whose rows come here. By default, `in`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub port: String,
}

impl PipelineInput {
    pub fn port(&self) -> &str {
        if self.port.is_empty() { IN } else { &self.port }
    }

    /// Whether a request's body comes here.
    pub fn takes_body(&self) -> bool {
        self.port() == IN
    }

    pub fn sample(&self) -> Rows {
        Rows { fields: self.fields.clone(), rows: self.rows.clone() }
    }
}

impl StepSettings for PipelineInput {
    const ABOUT: About =
        About { label: "Input", family: Family::Source, icon: "sign-in", inputs: &[], can_reject: true };

    fn summary(&self) -> String {
        format!("Port {}, {}", self.port(), counted(self.rows.len(), "sample row"))
    }
}
