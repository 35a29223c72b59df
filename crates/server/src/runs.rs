//! Every run of a server goes through here, whatever started it.

use std::{pin::pin, sync::Arc, time::Instant};

use axum::http::StatusCode;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use weft_engine::Job;
use weft_formats::ipc::TOO_LARGE;
use weft_model::{
    Diagnostic,
    run::{RunReport, Status},
    task::FAILURE_PARAMETERS,
};
use weft_workbench::history::Opening;

use crate::{ApiError, Loaded, Shared, body::BODY_NAME};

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

    /// A run of a task's pipeline, with the task's own values.
    pub(crate) fn of_task(loaded: &Arc<Loaded>, name: &str) -> Self {
        let task = &loaded.project.tasks[name];
        let job = Job { parameters: task.parameter_values(), ..loaded.job(&task.pipeline) };
        Self { task: Some(name.into()), ..Self::new(loaded.clone(), job) }
    }

    /// It belongs to no task, so its own failure starts nothing.
    fn after_failure(&self, error: String) -> Option<Self> {
        let (project, task) = (&self.loaded.project, self.task.clone()?);
        let mut job = self.loaded.job(project.tasks.get(&task)?.on_failure.as_deref().filter(|name| !name.is_empty())?);
        let declared = project.to_run(&job.pipeline).ok()?;
        let told = FAILURE_PARAMETERS.map(String::from).into_iter().zip([task, self.id.clone(), error]);
        job.parameters = told.filter(|(name, _)| declared.parameters.contains_key(name)).collect();
        Some(Self::new(self.loaded.clone(), job))
    }

    fn opening(&self) -> Opening {
        let mut job = Job { exchange: None, gate: None, ..self.job.clone() };
        job.parameters.retain(|name, _| !self.unrecorded.contains(name));
        Opening { id: self.id.clone(), task: self.task.clone(), job }
    }
}

pub(crate) fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Shared {
    /// Starts the run at once. It goes on even if the future is dropped.
    pub fn run(self: &Arc<Self>, run: Run) -> impl Future<Output = Finished> + Send + use<> {
        let (id, pipeline) = (run.id.clone(), run.job.pipeline.clone());
        let running = self.start(run);
        async move {
            let fault = |panic| Diagnostic::error(format!("a fault in Weft: {panic}"));
            let report = running.await.unwrap_or_else(|panic| RunReport::refused(&pipeline, fault(panic)));
            Finished { id, report }
        }
    }

    fn start(self: &Arc<Self>, run: Run) -> JoinHandle<RunReport> {
        self.work.spawn(self.clone().see_through(run))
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
        if matches!(report.status, Status::Failed | Status::Invalid) && callers_fault(&run.job, &report).is_none() {
            let errors = Vec::from_iter(
                report.diagnostics.iter().filter(|problem| problem.is_error()).map(Diagnostic::to_string),
            );
            errors.iter().for_each(|problem| self.say(format_args!("error: run {}: {problem}", run.id)));
            if let Some(handler) = run.after_failure(errors.join("\n")) {
                self.start(handler);
            }
        }
        report
    }
}

/// What to tell the caller of a run that failed through the request's fault, or that a Stop step has refused.
pub(crate) fn callers_fault(job: &Job, report: &RunReport) -> Option<ApiError> {
    let exchange = job.exchange.as_ref()?;
    if let Some((status, message)) = exchange.refusal().filter(|(status, _)| *status < 500) {
        return Some(ApiError::new(StatusCode::from_u16(status).ok()?, message));
    }
    let is_in_body = |problem: &&Diagnostic| problem.is_error() && problem.place.file.as_deref() == Some(BODY_NAME);
    let problem = report.diagnostics.iter().find(is_in_body)?;
    let line = problem.place.line.map(|line| format!(", line {line}")).unwrap_or_default();
    let status =
        if problem.cause.starts_with(TOO_LARGE) { StatusCode::PAYLOAD_TOO_LARGE } else { StatusCode::BAD_REQUEST };
    Some(ApiError::new(status, format!("{BODY_NAME}{line}: {}", problem.cause)))
}
