//! Every change to a pipeline is an [`Edit`], applied here, so that wires, positions and references stay in step.

use serde::{Deserialize, Serialize};

use crate::{Pipeline, Settings, StepId, rename};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    SetSettings { step: StepId, settings: Settings },
}

impl Pipeline {
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::SetSettings { step, settings } => rename::set_settings(self, &step, settings),
        }
    }
}
