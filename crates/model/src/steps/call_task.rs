use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    About, Arity, Family, Input, StepSettings, counted, or_prompt, run_mapping::Argument,
    run_pipeline::USUAL_BATCH_ROWS,
};
use crate::{
    is_default,
    pipeline::IN,
    setting::{AccountName, TaskName},
};

/// Calls an HTTP task of this project, or of another Weft server. It sends rows in batches, with their types, and
/// waits for each. Each call commits on its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallTask {
    /// By default, the task is one of this project's, and needs no server and no token.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Server", extend("x-purpose" = "weft"))]
    pub account: Option<AccountName>,
    #[schemars(extend("x-required" = true))]
    pub task: TaskName,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Rows")]
    pub way: Way,
    /// By default, 10000.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Rows in a batch")]
    pub batch_rows: Option<u64>,
    /// Values for the parameters that the task exposes.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Argument>,
    /// What follows the task's name, which the task reads as `PATH_INFO`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub path: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    #[default]
    #[schemars(title = "Send and receive")]
    Both,
    /// Gives one row for each batch, with the fields `batch`, `rows`, `status` and `milliseconds`.
    #[schemars(title = "Send only")]
    Send,
    #[schemars(title = "Receive only")]
    Receive,
}

impl CallTask {
    pub fn rows_in_a_batch(&self) -> u64 {
        self.batch_rows.unwrap_or(USUAL_BATCH_ROWS)
    }

    pub fn server(&self) -> Option<&str> {
        self.account.as_deref().filter(|name| !name.is_empty())
    }
}

impl StepSettings for CallTask {
    const ABOUT: About =
        About { label: "Call task", family: Family::Flow, icon: "plugs-connected", inputs: &[], can_reject: true };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        let name = or_prompt(&self.task, "Choose a task");
        match self.way {
            Way::Both | Way::Send if !self.task.is_empty() => {
                format!("{name}, {} at a time", counted(self.rows_in_a_batch() as usize, "row"))
            }
            _ => name,
        }
    }

    fn inputs(&self) -> Vec<Input<'_>> {
        Vec::from_iter((self.way != Way::Receive).then_some(Input { name: IN, arity: Arity::One }))
    }
}
