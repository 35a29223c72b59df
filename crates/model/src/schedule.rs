//! When something runs by the clock. The workbench turns this into times.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// Runs at set times. Two runs of one schedule never overlap.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub repeat: Repeat,
    /// Such as `Europe/Paris` or `UTC`. By default, that of the machine that serves.
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_zone: String,
    /// What becomes of times that pass while nothing is serving.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "If a time was missed")]
    pub missed: Missed,
    /// What becomes of times that pass while the last run lasts.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(title = "If still running")]
    pub overlap: Overlap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "every", rename_all = "snake_case", deny_unknown_fields)]
pub enum Repeat {
    /// Always this long apart, whatever the clocks do.
    #[schemars(title = "Every few minutes")]
    Minutes {
        #[serde(default = "quarter_hour")]
        minutes: u32,
    },
    #[schemars(title = "Every day")]
    Day {
        /// Such as `09:00` or `17:30`.
        #[serde(default = "morning")]
        at: String,
    },
    #[schemars(title = "On days of the week")]
    Week {
        #[serde(default = "working_days")]
        days: Vec<Weekday>,
        /// Such as `09:00` or `17:30`.
        #[serde(default = "morning")]
        at: String,
    },
    #[schemars(title = "Every month")]
    Month {
        /// From 1 to 31. A month that is too short uses its last day.
        #[serde(default = "first")]
        day: u32,
        /// Such as `09:00` or `17:30`.
        #[serde(default = "morning")]
        at: String,
    },
    #[schemars(title = "By a cron expression")]
    Cron {
        /// Minute, hour, day, month and weekday, such as `0 8-18 * * MON-FRI`. With six fields, the first is the second.
        #[serde(default = "hourly")]
        expression: String,
    },
}

fn quarter_hour() -> u32 {
    15
}

fn morning() -> String {
    "09:00".into()
}

fn working_days() -> Vec<Weekday> {
    Weekday::ALL[..5].into()
}

fn first() -> u32 {
    1
}

fn hourly() -> String {
    "0 * * * *".into()
}

impl Default for Repeat {
    fn default() -> Self {
        Self::Day { at: morning() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weekday {
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

impl Weekday {
    pub const ALL: [Self; 7] =
        [Self::Monday, Self::Tuesday, Self::Wednesday, Self::Thursday, Self::Friday, Self::Saturday, Self::Sunday];

    pub fn short(self) -> &'static str {
        ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    /// One run makes up for all of them, as soon as serving starts.
    #[default]
    RunOnce,
    /// The next run is at the next time.
    Skip,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    /// The next run is at the first time after it has ended.
    #[default]
    Skip,
    /// One run makes up for all of them, as soon as it has ended.
    RunAfter,
}

impl Schedule {
    pub fn summary(&self) -> String {
        match &self.repeat {
            Repeat::Minutes { minutes: 1 } => "Every minute".into(),
            Repeat::Minutes { minutes } => format!("Every {minutes} minutes"),
            Repeat::Day { at } => format!("Every day at {at}"),
            Repeat::Week { days, at } => {
                format!("{} at {at}", days.iter().map(|day| day.short()).collect::<Vec<_>>().join(", "))
            }
            Repeat::Month { day, at } => format!("Day {day} of each month at {at}"),
            Repeat::Cron { expression } => format!("Cron {expression}"),
        }
    }
}
