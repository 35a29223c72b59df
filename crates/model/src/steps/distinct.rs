use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, listed, or_prompt};
use crate::{is_default, setting::FieldName};

/// Keeps the first of the rows that are alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Distinct {
    /// The fields to compare. By default, all of them.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Compare")]
    pub by: Vec<FieldName>,
}

impl StepSettings for Distinct {
    const ABOUT: About = About {
        label: "Distinct",
        family: Family::Transform,
        icon: "fingerprint",
        inputs: ONE_INPUT,
        can_reject: false,
    };

    fn summary(&self) -> String {
        or_prompt(&listed(&self.by), "whole rows")
    }
}
