//! Settings that are read outside any run.

use weft_model::{Diagnostic, Pipeline};

use crate::{
    Job,
    expression::{Parameters, Template},
};

/// The text with its `${...}` worked out from the variables of the job's environment.
pub fn with_variables(job: &Job, text: &str) -> Result<String, Diagnostic> {
    let job = Job { parameters: Default::default(), ..job.clone() };
    Template::resolve(text, &Parameters::of(&job, &Pipeline::default())?)
}
