//! A pipeline with a trigger.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
}
