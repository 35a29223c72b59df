//! What works in the background: schedules, watched folders and the hub's deliveries. All of it starts anew with each
//! version of the project, and a run that is under way goes on to its end.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use weft_engine::Gate;
use weft_model::{AssetId, Diagnostic, Place, run::Status, task::Trigger};

use crate::{
    Loaded, Run, Shared, hub,
    triggers::{Arrival, Outcome, follow_schedule, watch_folder},
};

/// One asset's work, for one version of the project.
#[derive(Clone)]
pub struct Service {
    pub shared: Arc<Shared>,
    pub loaded: Arc<Loaded>,
    pub id: AssetId,
    pub stop: CancellationToken,
}

pub async fn keep_up(shared: Arc<Shared>) {
    let mut reloads = shared.reloads();
    while !shared.stopping.is_cancelled() {
        let (loaded, stop) = (reloads.borrow_and_update().clone(), shared.stopping.child_token());
        for id in loaded.project.definition_ids() {
            shared
                .work
                .spawn(Service { shared: shared.clone(), loaded: loaded.clone(), id, stop: stop.clone() }.work());
        }
        shared.stopping.run_until_cancelled(reloads.changed()).await;
        stop.cancel();
    }
}

impl Service {
    async fn work(self) {
        use weft_model::AssetKind::*;
        let worked = match self.id.kind {
            Task => self.trigger().await,
            Publication => hub::take_files(&self).await,
            Subscription => hub::deliver(&self).await,
            Topic => hub::expire(&self).await,
            _ => Ok(()),
        };
        worked.unwrap_or_else(|problem| self.tell(problem));
    }

    pub fn tell(&self, problem: Diagnostic) {
        let severity = format!("{:?}", problem.severity).to_lowercase();
        self.shared.say(format_args!(
            "{severity}: {}",
            problem.at(Place { asset: Some(self.id.clone()), ..Place::default() })
        ));
    }

    async fn trigger(&self) -> Result<(), Diagnostic> {
        let (Self { shared, loaded, id, stop }, job) = (self, self.loaded.job(""));
        match &loaded.project.tasks[&id.name].trigger {
            Trigger::Http(_) => Ok(()),
            Trigger::Schedule(schedule) => {
                follow_schedule(&job, id, schedule, stop, || async {
                    _ = shared.run(Run::of_task(loaded, &id.name)).await
                })
                .await
            }
            Trigger::Folder(folder) => {
                watch_folder(
                    &job,
                    id,
                    &folder.watch,
                    stop,
                    |problem| self.tell(problem),
                    |arrival| self.take(arrival, &folder.parameter),
                )
                .await
            }
        }
    }

    async fn take(&self, arrival: Arrival, parameter: &str) -> Outcome {
        let mut run = Run::of_task(&self.loaded, &self.id.name);
        run.job.parameters.insert(parameter.into(), arrival.name.clone());
        run.job.gate = Some(Gate(Arc::new(move || arrival.landing())));
        match self.shared.run(run).await.report.status {
            Status::Done | Status::Rejected => Outcome::Done,
            Status::Failed | Status::Invalid => Outcome::Failed,
            Status::Cancelled => Outcome::Stopped,
        }
    }
}
