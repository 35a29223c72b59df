//! A folder whose files are taken as they arrive.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// Takes each file that arrives in a folder, once it is complete, and once only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WatchedFolder {
    /// A folder of the machine that serves, relative to the project. It may use variables.
    #[schemars(extend("x-required" = true))]
    pub folder: String,
    /// A mask such as `*.csv`, or `**/*.xml` to look in subfolders too.
    #[schemars(extend("x-required" = true))]
    pub files: String,
    /// A file is complete once it has not changed for this long, and no program here is writing it.
    #[schemars(title = "Quiet for (seconds)")]
    pub quiet_seconds: u32,
    /// With `.done` here, `a.csv` also waits until there is a file `a.csv.done`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Wait for a marker", extend("x-advanced" = true))]
    pub marker: String,
}

impl Default for WatchedFolder {
    fn default() -> Self {
        Self { folder: "inbox".into(), files: "*".into(), quiet_seconds: 5, marker: String::new() }
    }
}

impl WatchedFolder {
    pub fn mask(&self) -> String {
        format!("{}/{}", self.folder.trim_end_matches(['/', '\\']), self.files)
    }
}
