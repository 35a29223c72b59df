//! A pipeline with a trigger.

mod check;
pub mod http;
pub mod protocol;
pub mod trial;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::check::problems;
pub use self::http::Http;
use crate::{
    asset::FormatVersion, is_default, schedule::Schedule, setting::PipelineName, watched_folder::WatchedFolder,
};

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
    /// A pipeline to run when a run fails. Of the text parameters `task`, `run` and `error`, it gets those it has.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "On failure, run")]
    pub on_failure: Option<PipelineName>,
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
    Schedule(Schedule),
    #[schemars(title = "Watched folder")]
    Folder(Folder),
}

/// Runs the pipeline once for each file that arrives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Folder {
    pub watch: WatchedFolder,
    /// The pipeline's parameter that gets the file's path.
    #[schemars(title = "Path parameter", extend("x-required" = true))]
    pub parameter: String,
}

/// What the pipeline that runs on failure is told.
pub const FAILURE_PARAMETERS: [&str; 3] = ["task", "run", "error"];

impl Default for Trigger {
    fn default() -> Self {
        Self::Http(Http::default())
    }
}

impl Task {
    pub fn http(&self) -> Option<&Http> {
        match &self.trigger {
            Trigger::Http(http) => Some(http),
            _ => None,
        }
    }

    /// The values that the task itself gives to parameters.
    pub fn parameter_values(&self) -> IndexMap<String, String> {
        self.parameters.iter().map(|given| (given.name.clone(), given.value.clone())).collect()
    }
}
