use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, file_name, or_prompt};
use crate::{
    format::{Property, ReadOptions},
    is_default,
    setting::{SourcePath, StructureName},
};

/// Reads rows from a file, or from every file that a mask matches. With an input, it reads once for each row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadFile {
    /// A file, a local folder, or a mask such as `inbox/order_*.xml` or `**/*.csv`. Files are read in the order of their names.
    #[schemars(title = "File", extend("x-required" = true))]
    pub path: SourcePath,
    /// Without a structure, fields and types are those of the whole input.
    #[serde(skip_serializing_if = "is_default")]
    pub structure: Option<StructureName>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options")]
    pub options: ReadOptions,
    /// Fields that tell where each row came from.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Add fields")]
    pub properties: Vec<Property>,
    /// Give no rows, and no error, when the mask matches nothing.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Allow no match", extend("x-advanced" = true))]
    pub allow_no_match: bool,
    /// Carry the file's shape and each value's spelling, for a Write file of the same format.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Keep as spelled", extend("x-advanced" = true))]
    pub verbatim: bool,
}

impl StepSettings for ReadFile {
    const ABOUT: About = About {
        label: "Read file",
        family: Family::Source,
        icon: "file-arrow-down",
        inputs: OPTIONAL_INPUT,
        can_reject: true,
    };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(file_name(&self.path), "Choose a file")
    }
}
