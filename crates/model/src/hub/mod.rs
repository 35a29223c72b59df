//! The hub's assets, and what the hub tells of its events.

mod check;
pub mod protocol;
pub mod publication;
pub mod report;
mod stored;
pub mod subscription;
pub mod topic;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::check::problems;
pub use self::{
    publication::Publication,
    stored::{renamed_store, stored_name},
    subscription::Subscription,
    topic::{Column, Table, Topic},
};
use crate::{asset::FormatVersion, is_default};

/// A system that publishes or subscribes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft application")]
pub struct Application {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    #[schemars(extend("x-hidden" = true))]
    pub schema: String,
    #[schemars(extend("x-hidden" = true))]
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
}
