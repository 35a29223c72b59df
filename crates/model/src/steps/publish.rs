use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{PublicationName, SourcePath, TopicTableName},
};

/// Publishes rows or files to a topic. All that a run gives one publication is one event, and all of a run's events
/// appear together, once its databases and files have committed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Publish {
    #[schemars(extend("x-required" = true))]
    pub publication: PublicationName,
    /// The table that takes the rows, where the topic has several.
    #[serde(skip_serializing_if = "is_default")]
    pub table: TopicTableName,
    /// A file or mask to publish, where the topic holds files. With an input, it is worked out for each row.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Files")]
    pub path: SourcePath,
}

impl StepSettings for Publish {
    const ABOUT: About =
        About { label: "Publish", family: Family::Target, icon: "broadcast", inputs: OPTIONAL_INPUT, can_reject: true };

    fn summary(&self) -> String {
        or_prompt(&format!("{} {}", self.publication, self.table), "Choose a publication")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
