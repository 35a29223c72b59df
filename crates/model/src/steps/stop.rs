use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, OPTIONAL_INPUT, StepSettings, or_prompt};
use crate::{
    is_default,
    setting::{Condition, RowText},
};

/// Fails the run with a message, as soon as a row comes. With no input, it does so when its turn comes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stop {
    /// It may use the row, as in `order ${id} has no customer`.
    #[schemars(extend("x-required" = true))]
    pub message: RowText,
    /// By default, any row stops the run.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Only if")]
    pub condition: Option<Condition>,
    /// In an HTTP task, the caller gets this status, such as 404, and the message. By default, 500 and no message.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Reply status", extend("x-advanced" = true))]
    pub status: Option<u16>,
}

impl StepSettings for Stop {
    const ABOUT: About =
        About { label: "Stop", family: Family::Flow, icon: "hand-palm", inputs: OPTIONAL_INPUT, can_reject: false };

    fn summary(&self) -> String {
        or_prompt(&self.message, "Write a message")
    }

    fn outputs(&self) -> Vec<String> {
        Vec::new()
    }
}
