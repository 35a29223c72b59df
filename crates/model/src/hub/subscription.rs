use chrono::{NaiveDate, NaiveTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Diagnostic,
    asset::FormatVersion,
    format::Format,
    is_default,
    schedule::Schedule,
    setting::{AccountName, ApplicationName, PipelineName, TopicName},
};

/// A way by which a topic's data reaches one consumer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft subscription")]
pub struct Subscription {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The system that subscribes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub application: Option<ApplicationName>,
    #[schemars(extend("x-required" = true))]
    pub topic: TopicName,
    #[serde(default)]
    #[schemars(title = "Consumed")]
    pub delivery: Delivery,
    /// Nothing is consumed, and its events wait.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// It also gets the stored events that were published before it existed.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "Ask for earlier data")]
    pub earlier: bool,
    /// The first day of that data in UTC, such as `2025-04-03`. By default, all that is stored.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "Published since", extend("x-when" = { "earlier": true }))]
    pub since: String,
    /// The name under which the hub knows it. Renaming it in the designer sets this, so that its events stay.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub stored_as: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "snake_case", deny_unknown_fields)]
pub enum Delivery {
    /// The application calls for its data.
    #[schemars(title = "By API")]
    Api {
        /// It gets a POST for each event that is ready, again and again until it answers with success.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Notification URL")]
        notification_url: String,
        /// An HTTP account whose credentials go with each notification.
        #[serde(default, skip_serializing_if = "is_default")]
        #[schemars(title = "Notification account", extend("x-purpose" = "http", "x-advanced" = true))]
        notification_account: Option<AccountName>,
    },
    /// A pipeline's Consume step gives the rows. They count as consumed once the run has committed.
    #[schemars(title = "By a pipeline")]
    Pipeline {
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        pipeline: PipelineName,
        #[serde(default)]
        runs: Runs,
    },
    /// Each event's files, or its tables as files, appear in a folder.
    #[schemars(title = "Into a folder")]
    Folder {
        /// A folder of the machine that serves, relative to the project. It may use variables.
        #[serde(default)]
        #[schemars(extend("x-required" = true))]
        folder: String,
        /// What tables are written as. By default, CSV.
        #[serde(default, skip_serializing_if = "is_default")]
        format: Option<Format>,
    },
}

impl Default for Delivery {
    fn default() -> Self {
        Self::Api { notification_url: String::new(), notification_account: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "when", rename_all = "snake_case", deny_unknown_fields)]
pub enum Runs {
    /// As soon as an event waits.
    #[default]
    OnArrival,
    /// At set times, if an event waits.
    #[schemars(title = "On a schedule")]
    Scheduled {
        #[serde(default)]
        schedule: Schedule,
    },
    /// Only when you run the pipeline.
    ByHand,
}

impl Delivery {
    pub fn is_api(&self) -> bool {
        matches!(self, Self::Api { .. })
    }

    /// What follows "consumed".
    pub fn words(&self) -> &'static str {
        match self {
            Self::Api { .. } => "by API",
            Self::Pipeline { .. } => "by a pipeline",
            Self::Folder { .. } => "into a folder",
        }
    }
}

impl Subscription {
    /// From when it wants earlier events, in milliseconds since 1970.
    pub fn earliest(&self) -> Result<Option<i64>, Diagnostic> {
        if !self.earlier || self.since.trim().is_empty() {
            return Ok(self.earlier.then_some(0));
        }
        let day: NaiveDate = self.since.trim().parse().map_err(|_| {
            let problem = Diagnostic::error(format!("`{}` is not a date", self.since));
            problem.advise("Write it as YYYY-MM-DD.").in_setting("/since")
        })?;
        Ok(Some(day.and_time(NaiveTime::MIN).and_utc().timestamp_millis()))
    }
}
