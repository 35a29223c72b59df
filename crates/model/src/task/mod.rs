//! A pipeline with a trigger.

mod check;
pub mod http;
pub mod protocol;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::http::Http;
use crate::{asset::FormatVersion, is_default, setting::PipelineName};

/// A pipeline with a trigger: an HTTP endpoint, a schedule or a watched folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft task")]
pub struct Task {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[schemars(extend("x-required" = true))]
    pub pipeline: PipelineName,
    /// Values for the pipeline's parameters, in place of their defaults.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<ParameterValue>,
    pub trigger: Trigger,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ParameterValue {
    #[schemars(extend("x-required" = true))]
    pub name: String,
    /// As one would type it.
    pub value: String,
}

/// What starts a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Trigger {
    #[schemars(title = "HTTP request")]
    Http(Http),
}

impl Default for Trigger {
    fn default() -> Self {
        Self::Http(Http::default())
    }
}

impl Task {
    pub fn http(&self) -> Option<&Http> {
        match &self.trigger {
            Trigger::Http(http) => Some(http),
        }
    }

    /// The values that the task itself gives to parameters.
    pub fn parameter_values(&self) -> IndexMap<String, String> {
        self.parameters.iter().map(|given| (given.name.clone(), given.value.clone())).collect()
    }
}
