//! A run's dealings with the hub: what it has taken, and what it publishes and acknowledges when it commits.

use std::sync::Arc;

use indexmap::IndexMap;
use tokio::sync::OnceCell;
use weft_hub::{Consumption, Fault, Hub, Outcome, Publisher, Sealed, Submission, Subscriber};
use weft_model::{Diagnostic, Kind, Settings, StepId, run::Written};

use crate::{
    Job,
    commit::{Effect, Effects},
    execution::Execution,
    explain::Failure,
    prepare,
};

/// The most events that a run takes, unless its step says otherwise.
pub const USUAL_EVENTS: u32 = 100_000;

/// One step's part of an event.
pub struct Publishing {
    pub publication: String,
    pub publisher: Arc<Publisher>,
    pub content: Sealed,
}

/// The events of all of a run's Consume steps.
#[derive(Default)]
pub struct Consumed(OnceCell<(Arc<Hub>, Vec<Arc<Consumption>>)>);

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.problem)
    }
}

impl Job {
    pub fn hub(&self) -> Result<Arc<Hub>, Diagnostic> {
        let absent = || Diagnostic::error("a test has no hub").advise("Give this step rows, under `given`.");
        self.environment_folder().map(|folder| Hub::at(&folder)).ok_or_else(absent)
    }
}

impl Execution {
    /// The first step to ask takes for all, so that events that were published together are consumed together.
    pub async fn consumption_of(&self, subscription: &str) -> Result<Option<Arc<Consumption>>, Failure> {
        let take = async || {
            let mut wanted: IndexMap<String, u32> = IndexMap::new();
            for step in
                self.pipeline().steps.values().filter(|step| !step.disabled && step.settings.kind() == Kind::Consume)
            {
                if let Ok(Settings::Consume(step)) = prepare::settings_of(step, &self.parameters) {
                    let most = wanted.entry(step.subscription.0).or_insert(u32::MAX);
                    *most = step.most_events.unwrap_or(USUAL_EVENTS).min(*most);
                }
            }
            let (hub, mut all) = (self.job.hub()?, Vec::new());
            for (name, most) in wanted {
                let subscriber = Subscriber::of(&self.job.project, &name)?;
                all.extend((!subscriber.settings.paused).then_some((subscriber, most as usize)));
            }
            let taken = hub.take_together(all).await?;
            Ok::<_, Failure>((hub, taken.into_iter().map(Arc::new).collect()))
        };
        let (_, all) = self.consumed.0.get_or_try_init(take).await?;
        Ok(all.iter().find(|consumption| consumption.subscriber.name == subscription).cloned())
    }
}

impl Consumed {
    /// If this cannot be noted, the events wait again all the same.
    pub async fn fail(&self, problem: &Diagnostic) {
        let Some((hub, all)) = self.0.get() else { return };
        for consumption in all {
            _ = hub.settle(consumption.subscriber.clone(), consumption.id, Outcome::Failed(problem.to_string())).await;
        }
    }
}

/// Publishes and acknowledges in one transaction, and gives back the other effects.
pub async fn commit(execution: &Execution, due: Effects) -> Result<Effects, Failure> {
    let (mut others, mut consumed) = (Effects::new(), Vec::new());
    let mut events: IndexMap<String, (StepId, Submission)> = IndexMap::new();
    for (step, effect) in due {
        match effect {
            Effect::Acknowledge(consumption) => consumed.push(consumption),
            Effect::Publish(publishing) => {
                let Publishing { publication, publisher, content } = *publishing;
                let new = || (step, Submission { publisher, contents: Vec::new(), key: None });
                events.entry(publication).or_insert_with(new).1.contents.push(content);
            }
            other => others.push((step, other)),
        }
    }
    if events.is_empty() && consumed.is_empty() {
        return Ok(others);
    }
    let hub = execution.job.hub()?;
    if !events.is_empty() {
        hub.register(&execution.job.project).await?;
    }
    let (names, submissions): (Vec<_>, _) =
        events.into_iter().map(|(name, (step, submission))| ((name, step), submission)).unzip();
    for ((name, step), receipt) in names.into_iter().zip(hub.commit(submissions, consumed).await?) {
        execution.landed.lock().push(Written::elsewhere(
            step,
            format_args!("event {} of `{name}`", receipt.event),
            receipt.rows,
        ));
    }
    Ok(others)
}
