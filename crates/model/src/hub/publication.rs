use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    asset::FormatVersion,
    format::ReadOptions,
    is_default,
    setting::{ApplicationName, TopicName, TopicTableName},
    watched_folder::WatchedFolder,
};

/// A way by which data reaches a topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft publication")]
pub struct Publication {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The system that publishes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub application: Option<ApplicationName>,
    #[schemars(extend("x-required" = true))]
    pub topic: TopicName,
    #[serde(default)]
    #[schemars(title = "Published")]
    pub source: Source,
    /// The name under which the hub knows it. Renaming it in the designer sets this, so that its events stay.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub stored_as: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub enum Source {
    /// Each call is one event.
    #[default]
    #[schemars(title = "By API")]
    Api,
    /// Each run of a pipeline whose Publish steps name this publication is one event.
    #[schemars(title = "By a Publish step")]
    Pipeline,
    /// Each file that arrives is one event.
    #[schemars(title = "From a watched folder")]
    Folder(Box<FolderSource>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FolderSource {
    pub watch: WatchedFolder,
    /// The table that takes each file's rows, where the topic has several.
    #[serde(skip_serializing_if = "is_default")]
    pub table: TopicTableName,
    /// How to read each file, where the topic holds tables.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Format options", extend("x-advanced" = true))]
    pub options: ReadOptions,
}

impl Source {
    /// What follows "published".
    pub fn words(&self) -> &'static str {
        match self {
            Self::Api => "by API",
            Self::Pipeline => "by a pipeline",
            Self::Folder(_) => "from a folder",
        }
    }
}
