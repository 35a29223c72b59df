use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, http::Pair};
use crate::{
    format::WriteOptions,
    is_default,
    pipeline::OUT,
    setting::{Expression, StructureName},
};

/// Hands rows to the calling pipeline. In an HTTP task they are the reply, and else they go to standard output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PipelineOutput {
    /// How to write standard output. The format is JSON Lines unless it is set here or by the structure.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options")]
    pub options: WriteOptions,
    /// The structure of standard output.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub structure: Option<StructureName>,
    /// The caller's port from which the rows leave. By default, `out`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub port: String,
    /// The status of the reply to an HTTP request, such as `201`. It may use the first row. By default, 200.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Reply status", extend("x-advanced" = true))]
    pub status: Option<Expression>,
    /// Their values may use the first row.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Reply headers", extend("x-advanced" = true))]
    pub headers: Vec<Pair>,
}

impl PipelineOutput {
    pub fn port(&self) -> &str {
        if self.port.is_empty() { OUT } else { &self.port }
    }

    /// Whether its rows are the reply to a request.
    pub fn is_reply(&self) -> bool {
        self.port() == OUT
    }
}

impl StepSettings for PipelineOutput {
    const ABOUT: About =
        About { label: "Output", family: Family::Target, icon: "sign-out", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        format!("Port {}", self.port())
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
