use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, file_name, or_prompt};
use crate::{
    is_default,
    setting::{SourcePath, TargetPath},
};

/// Moves files, once the run has succeeded and its output has landed. With an input, each row names a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MoveFile {
    /// A file, a mask, or a name from the row such as `${file_path}`.
    #[schemars(title = "File", extend("x-required" = true))]
    pub path: SourcePath,
    /// A folder, such as `archive/`, or a file's new path, such as `archive/${today()}_${file_name}`. A folder that
    /// does not exist yet must end with `/`.
    #[schemars(extend("x-required" = true))]
    pub to: TargetPath,
    /// Replace a file that is there already. By default, that stops the run before anything lands.
    #[serde(skip_serializing_if = "is_default")]
    pub replace: bool,
    /// Do nothing, and give no error, when there is no such file.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Allow no match", extend("x-advanced" = true))]
    pub allow_no_match: bool,
}

impl StepSettings for MoveFile {
    const ABOUT: About = About {
        label: "Move file",
        family: Family::Target,
        icon: "folder-simple-plus",
        inputs: OPTIONAL_INPUT,
        can_reject: true,
    };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        match self.to.is_empty() {
            true => or_prompt(file_name(&self.path), "Choose a file"),
            false => format!("{} to {}", file_name(&self.path), self.to),
        }
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
