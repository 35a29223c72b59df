use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt, parse_text::TextFormat};
use crate::{
    is_default,
    setting::{FieldName, NewName, StructureName},
};

/// Writes a field's tree, or the whole row, as JSON, XML or CSV text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FormatText {
    /// By default, the whole row.
    #[serde(skip_serializing_if = "is_default")]
    pub field: Option<FieldName>,
    pub format: TextFormat,
    /// Gives the order, namespaces and formats to write in.
    #[serde(skip_serializing_if = "is_default")]
    pub structure: Option<StructureName>,
    /// By default, the text takes the tree's place, or is named `text`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "New field")]
    pub into: Option<NewName>,
}

impl StepSettings for FormatText {
    const ABOUT: About =
        About { label: "Format", family: Family::Transform, icon: "text-aa", inputs: ONE_INPUT, can_reject: true };

    fn summary(&self) -> String {
        or_prompt(self.field.as_deref().unwrap_or_default(), "the whole row")
    }
}
