use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, file_name, or_prompt};
use crate::{is_default, setting::SourcePath};

/// Deletes files, once the run has succeeded and its output has landed. With an input, each row names a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeleteFile {
    /// A file, a mask, or a name from the row such as `${file_path}`.
    #[schemars(title = "File", extend("x-required" = true))]
    pub path: SourcePath,
    /// Do nothing, and give no error, when there is no such file.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Allow no match", extend("x-advanced" = true))]
    pub allow_no_match: bool,
}

impl StepSettings for DeleteFile {
    const ABOUT: About =
        About { label: "Delete file", family: Family::Target, icon: "trash", inputs: OPTIONAL_INPUT, can_reject: true };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(file_name(&self.path), "Choose a file")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
