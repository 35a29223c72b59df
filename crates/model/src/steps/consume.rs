use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{SubscriptionName, TopicTableName},
};

/// Gives the rows that wait for a subscription, oldest first, or one row for each file. Their events are acknowledged,
/// with those of the run's other Consume steps, once the run has committed. A preview consumes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Consume {
    #[schemars(extend("x-required" = true))]
    pub subscription: SubscriptionName,
    /// The table whose rows it gives, where the topic has several.
    #[serde(skip_serializing_if = "is_default")]
    pub table: TopicTableName,
    /// Adds the fields `event_id` and `event_published`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Add each row's event")]
    pub event_fields: bool,
    /// The most events that one run takes. By default, 100,000.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub most_events: Option<u32>,
}

impl StepSettings for Consume {
    const ABOUT: About =
        About { label: "Consume", family: Family::Source, icon: "tray-arrow-down", inputs: &[], can_reject: false };

    fn summary(&self) -> String {
        or_prompt(&format!("{} {}", self.subscription, self.table), "Choose a subscription")
    }
}
