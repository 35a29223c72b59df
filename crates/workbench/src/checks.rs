//! The problems of the assets that `weft serve` acts on.

use weft_engine::Job;
use weft_model::{AssetId, AssetKind, Diagnostic, Place};

/// The pipelines that they name are checked apart.
pub fn problems_of_served(job: &Job) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for name in job.project.tasks.keys() {
        problems.extend(job.project.task_problems(name));
        problems.extend(misfit_values(job, name));
    }
    problems
}

fn misfit_values(job: &Job, name: &str) -> Vec<Diagnostic> {
    let task = &job.project.tasks[name];
    let Ok(pipeline) = job.project.to_run(&task.pipeline) else { return Vec::new() };
    let misfits = task.parameters.iter().enumerate().filter_map(|(at, given)| {
        let kind = pipeline.parameters.get(&given.name)?.kind;
        let problem = weft_engine::check_parameter(&given.name, kind, &given.value).err()?;
        let place = Place { asset: Some(AssetId::new(AssetKind::Task, name)), ..Place::default() };
        Some(problem.in_setting(format!("/parameters/{at}/value")).at(place))
    });
    misfits.collect()
}
