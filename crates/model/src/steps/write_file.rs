use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, file_name, or_prompt};
use crate::{
    format::WriteOptions,
    is_default,
    setting::{RowText, StructureName, TargetPath},
};

/// Writes rows to a file. The file appears whole, and only when the run has succeeded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WriteFile {
    /// A file, or `-` for standard output. A name such as `invoice_${id}.xml` writes one file for each value.
    #[schemars(title = "File", extend("x-required" = true))]
    pub path: TargetPath,
    /// The workbook's sheet. Steps that name one workbook and different sheets share it, and so can `${...}`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-formats" = ["excel"]))]
    pub sheet: Option<RowText>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "If the file exists")]
    pub existing: Existing,
    /// Gives the order, namespaces, widths and formats to write in.
    #[serde(skip_serializing_if = "is_default")]
    pub structure: Option<StructureName>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options")]
    pub options: WriteOptions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Existing {
    #[default]
    #[schemars(title = "Replace it")]
    Replace,
    #[schemars(title = "Add to its end")]
    Append,
    #[schemars(title = "Stop the run")]
    Fail,
}

impl StepSettings for WriteFile {
    const ABOUT: About = About {
        label: "Write file",
        family: Family::Target,
        icon: "file-arrow-up",
        inputs: ONE_INPUT,
        can_reject: true,
    };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(file_name(&self.path), "Choose a file")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
