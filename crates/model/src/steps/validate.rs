use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, file_name, or_prompt};
use crate::{
    is_default,
    setting::{FieldName, SourcePath},
};

/// Passes on the rows that are valid for an XSD or a JSON Schema. Any other row fails, with the reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Validate {
    /// An XSD or a JSON Schema file.
    #[schemars(extend("x-required" = true))]
    pub schema: SourcePath,
    /// A field that holds a document, as text or as a tree. By default, the whole row is the document.
    #[serde(skip_serializing_if = "is_default")]
    pub field: Option<FieldName>,
}

impl StepSettings for Validate {
    const ABOUT: About =
        About { label: "Validate", family: Family::Flow, icon: "seal-check", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        or_prompt(file_name(&self.schema), "Choose a schema")
    }
}
