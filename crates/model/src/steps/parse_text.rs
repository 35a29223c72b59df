use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{FieldName, NewName, StructureName},
};

/// Reads the JSON, XML or CSV in a field's text as a tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ParseText {
    #[schemars(extend("x-required" = true))]
    pub field: FieldName,
    pub format: TextFormat,
    /// Without a structure, fields and types are those of all the texts together.
    #[serde(skip_serializing_if = "is_default")]
    pub structure: Option<StructureName>,
    /// By default, the tree takes the text's place.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "New field")]
    pub into: Option<NewName>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextFormat {
    #[default]
    #[schemars(title = "JSON")]
    Json,
    #[schemars(title = "XML")]
    Xml,
    #[schemars(title = "CSV")]
    Csv,
}

impl StepSettings for ParseText {
    const ABOUT: About = About {
        label: "Parse",
        family: Family::Transform,
        icon: "brackets-curly",
        inputs: ONE_INPUT,
        can_reject: true,
    };

    fn summary(&self) -> String {
        or_prompt(&self.field, "Choose a field")
    }
}
