//! The problems of the assets that `weft serve` acts on.

use weft_engine::Job;
use weft_model::{
    AssetId, AssetKind, Diagnostic, Place, Project,
    hub::subscription::{Delivery, Runs},
    schedule::Schedule,
    task::Trigger,
};

use crate::timetable::Timetable;

/// The pipelines that they name are checked apart.
pub fn problems_of_served(job: &Job) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for id in job.project.definition_ids().filter(|id| id.kind != AssetKind::Account) {
        problems.extend(job.project.definition_problems(&id));
        let timeless = schedule_of(&job.project, &id).and_then(|schedule| Timetable::of(schedule).err());
        problems.extend(timeless.map(|problem| problem.at(Place { asset: Some(id), ..Place::default() })));
    }
    problems.extend(job.project.tasks.keys().flat_map(|name| misfit_values(job, name)));
    problems
}

fn schedule_of<'a>(project: &'a Project, id: &AssetId) -> Option<&'a Schedule> {
    match id.kind {
        AssetKind::Task if let Trigger::Schedule(schedule) = &project.tasks.get(&id.name)?.trigger => Some(schedule),
        AssetKind::Subscription => match &project.subscriptions.get(&id.name)?.delivery {
            Delivery::Pipeline { runs: Runs::Scheduled { schedule }, .. } => Some(schedule),
            _ => None,
        },
        _ => None,
    }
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
