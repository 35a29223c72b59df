//! Lineage, with the fields that a check finds.

use weft_engine::Job;
use weft_model::{Diagnostic, lineage::Graph};

pub fn graph(job: &Job) -> Result<Graph, Diagnostic> {
    job.project.to_run(&job.pipeline)?;
    let check = |name: &str| {
        let parameters = if name == job.pipeline { job.parameters.clone() } else { Default::default() };
        weft_engine::check(&Job { pipeline: name.into(), parameters, ..job.clone() })
    };
    Graph::of(&job.project, &job.pipeline, &check).ok_or_else(|| Diagnostic::error("there is nothing to trace"))
}
