use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, StepSettings, or_prompt};
use crate::{is_default, setting::SourcePath};

/// Gives one row for each file that a mask matches, with its name, path, folder, size, time and number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListFiles {
    /// A mask such as `inbox/*.xml`, or a folder.
    #[schemars(title = "Files", extend("x-required" = true))]
    pub path: SourcePath,
    /// Give no rows, and no error, when the mask matches nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_no_match: bool,
}

impl StepSettings for ListFiles {
    const ABOUT: About =
        About { label: "List files", family: Family::Source, icon: "files", inputs: &[], can_reject: false };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        or_prompt(&self.path, "Choose a folder")
    }
}
