//! What the designer and operators ask of the hub, and its answers. Times are in UTC, as `2025-04-03T10:30:00.000Z`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::preview::Page;

/// How far one subscription is with one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventStatus {
    Delayed,
    Processing,
    Error,
    Completed,
    Discarded,
}

/// What can be done about one subscription's event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Lets an event that was completed or discarded wait again.
    Reconsume,
    /// Lets an event that failed wait again.
    Reprocess,
    Discard,
}

impl EventStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Delayed => "delayed",
            Self::Processing => "processing",
            Self::Error => "error",
            Self::Completed => "completed",
            Self::Discarded => "discarded",
        }
    }

    pub fn remedies(self) -> &'static [Remedy] {
        match self {
            Self::Delayed => &[Remedy::Discard],
            Self::Processing => &[],
            Self::Error => &[Remedy::Reprocess, Remedy::Discard],
            Self::Completed | Self::Discarded => &[Remedy::Reconsume],
        }
    }
}

impl Remedy {
    pub fn word(self) -> &'static str {
        match self {
            Self::Reconsume => "reconsume",
            Self::Reprocess => "reprocess",
            Self::Discard => "discard",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub topics: BTreeMap<String, Stock>,
    pub subscriptions: BTreeMap<String, Backlog>,
}

/// What a topic has stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    pub events: u64,
    pub refused: u64,
    pub last_published: Option<String>,
}

/// The events that a subscription has yet to complete.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Backlog {
    pub delayed: u64,
    pub processing: u64,
    pub errors: u64,
    pub waiting_since: Option<String>,
    /// Why the last notification failed, until one succeeds.
    pub notification_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Show {
    #[default]
    All,
    Waiting,
    Errors,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EventQuery {
    pub topic: Option<String>,
    pub subscription: Option<String>,
    pub show: Show,
    /// Only events with a lower id.
    pub before: Option<i64>,
}

impl EventQuery {
    pub const PAGE: usize = 50;
}

/// Events, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventPage {
    pub events: Vec<ListedEvent>,
    pub has_older: bool,
}

/// One publish, with what each subscription has made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedEvent {
    pub id: i64,
    pub topic: String,
    pub publication: String,
    pub published: String,
    /// Why it was refused. Then it holds nothing.
    pub error: Option<String>,
    pub parts: Vec<ListedPart>,
    pub subscribers: Vec<SubscriberEvent>,
}

/// A table's rows, or a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedPart {
    pub name: String,
    /// `None` for a file.
    pub rows: Option<u64>,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubscriberEvent {
    pub subscription: String,
    pub status: EventStatus,
    /// The id of the last consumption that took it.
    pub consumption: Option<i64>,
    pub changed: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Inquiry {
    Overview,
    Events(EventQuery),
    /// The first rows that an event has in one table.
    Rows {
        event: i64,
        topic: String,
        table: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Overview(Overview),
    Events(EventPage),
    Rows(Page),
}

/// What the designer does to the hub, whether or not anything serves it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Publish {
        publication: String,
        body: String,
    },
    PublishFile {
        publication: String,
        path: String,
    },
    /// Completes the oldest waiting event of a subscription by API.
    Consume {
        subscription: String,
    },
    Remedy {
        subscription: String,
        event: i64,
        remedy: Remedy,
    },
}
