use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt};
use crate::{is_default, setting::FieldName};

/// Keeps the rows whose field is above the highest value of earlier runs. That value is remembered for each
/// environment, and advances only when the run has succeeded and its output has landed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watermark {
    /// What the value is kept under, in the whole project. A child that serves several sources needs a name for each,
    /// such as `load_${table}`.
    #[schemars(extend("x-required" = true))]
    pub name: String,
    /// A field that only grows, such as an id or the time of a change.
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    /// Stands for the highest value while none is remembered. By default, the first run takes every row.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Start above")]
    pub start: Option<String>,
}

/// What a Watermark step remembers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// As one would type it.
    pub value: String,
    #[serde(rename = "type")]
    pub kind: crate::Type,
}

impl StepSettings for Watermark {
    const ABOUT: About = About {
        label: "Watermark",
        family: Family::Flow,
        icon: "bookmark-simple",
        inputs: ONE_INPUT,
        can_reject: true,
    };

    fn summary(&self) -> String {
        or_prompt(&self.field, "Choose a field")
    }
}
