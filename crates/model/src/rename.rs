//! Renaming a step, field, port, parameter or asset updates what refers to it.

use crate::{Pipeline, Settings, StepId};

pub(crate) fn set_settings(pipeline: &mut Pipeline, id: &StepId, settings: Settings) {
    if let Some(step) = pipeline.steps.get_mut(id) {
        step.settings = settings;
    }
}
