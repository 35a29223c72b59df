//! Every run of a server goes through here, whatever started it.

use std::{pin::pin, sync::Arc, time::Instant};

use tokio_util::sync::CancellationToken;
use weft_engine::Job;
use weft_model::{
    Diagnostic,
    run::{RunReport, Status},
};
use weft_workbench::history::Opening;

use crate::{Loaded, Shared};

pub struct Run {
    pub loaded: Arc<Loaded>,
    pub job: Job,
    pub id: String,
    pub task: Option<String>,
    pub cancel: CancellationToken,
    /// Cancels the run too, but as a failure.
    pub overdue: CancellationToken,
    /// The parameters whose values stay out of the history.
    pub unrecorded: Vec<String>,
}

pub struct Finished {
    pub id: String,
    pub report: RunReport,
}

impl Run {
    pub fn new(loaded: Arc<Loaded>, job: Job) -> Self {
        let (id, cancel, overdue) = (new_id(), CancellationToken::new(), CancellationToken::new());
        Self { loaded, job, id, task: None, cancel, overdue, unrecorded: Vec::new() }
    }

    fn opening(&self) -> Opening {
        let mut job = self.job.clone();
        job.parameters.retain(|name, _| !self.unrecorded.contains(name));
        Opening { id: self.id.clone(), task: self.task.clone(), job }
    }
}

fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Shared {
    /// Starts the run at once. It goes on even if the future is dropped.
    pub fn run(self: &Arc<Self>, run: Run) -> impl Future<Output = Finished> + Send + use<> {
        let (id, pipeline) = (run.id.clone(), run.job.pipeline.clone());
        let running = self.work.spawn(self.clone().see_through(run));
        async move {
            let fault = |panic| Diagnostic::error(format!("a fault in Weft: {panic}"));
            let report = running.await.unwrap_or_else(|panic| RunReport::refused(&pipeline, fault(panic)));
            Finished { id, report }
        }
    }

    async fn see_through(self: Arc<Self>, run: Run) -> RunReport {
        let (started, (number, control)) = (Instant::now(), self.journal.begin(run.opening()));
        self.metrics.running.inc();
        let mut report = {
            let mut running = pin!(weft_engine::run_here(&run.job, &control));
            let ended = tokio::select! {
                biased;
                () = run.cancel.cancelled() => None,
                report = &mut running => Some(report),
                () = run.overdue.cancelled() => None,
                () = self.ending.cancelled() => None,
            };
            match ended {
                Some(report) => report,
                None => {
                    control.cancel();
                    running.await
                }
            }
        };
        if report.status == Status::Cancelled && run.overdue.is_cancelled() {
            let problem = Diagnostic::error("the run took longer than its time limit");
            report.diagnostics.push(problem.advise("Raise the limit in the task."));
            report.status = Status::Failed;
        }
        self.metrics.running.dec();
        self.metrics.count_run(run.task.as_deref().unwrap_or_default(), report.status, started.elapsed().as_secs_f64());
        self.journal.end(number, report.clone());
        if matches!(report.status, Status::Failed | Status::Invalid) {
            let finished = Finished { id: run.id.clone(), report: report.clone() };
            for problem in report.diagnostics.iter().filter(|problem| problem.is_error()) {
                self.say(format_args!("error: run {}: {problem}", run.id));
            }
            after_failure(&self, &run, &finished);
        }
        report
    }
}

/// Called when a run has failed, unless its caller was at fault.
fn after_failure(_shared: &Arc<Shared>, _run: &Run, _finished: &Finished) {}
