//! Runs a pipeline: one task for each step, joined by queues. A stage's output lands only if all of its steps succeed.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use futures::{FutureExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use weft_connectors::secrets::redact_problem;
use weft_model::{
    Diagnostic, Place, Port, Project, Settings,
    pipeline::{OnError, REJECTS},
    run::{RunReport, Status, Written},
};

use crate::{
    Control, Job, call,
    execution::{Context, Execution, Mode, block_on},
    explain::Failure,
    expression::Parameters,
    flow::{Batches, Input, Opened, Shape},
    plan::{Plan, Planned, Prepared},
    prepare,
    queue::Outlets,
    rejects::Rejects,
    sources::Sources,
};

/// For each wire, by its place in the pipeline, what its first step has put on it.
type Wires = Arc<Mutex<HashMap<usize, (Shape, Batches)>>>;
type Tasks = JoinSet<Result<(), Failure>>;

/// Runs the job, and blocks until it is over.
pub fn run(job: &Job, control: &Control) -> RunReport {
    let (started, own_job, own_control) = (Instant::now(), job.clone(), control.clone());
    block_on(async move { run_here(&own_job, &own_control).await })
        .unwrap_or_else(|failure| Ended::failed(failure).report(&job.project, &job.pipeline, control, started))
}

/// Runs the job on the calling task, which must be one of [`crate::runtime`]'s. A panic fails the run.
pub async fn run_here(job: &Job, control: &Control) -> RunReport {
    let started = Instant::now();
    let work = async {
        let (plan, parameters, prepared) = match prepare(job) {
            Ok(ready) => ready,
            Err(problems) => return Ended::invalid(problems),
        };
        let sources = Arc::new(Sources::default());
        let start = || Execution::new(job, Mode::Run, parameters.clone(), control, sources.clone());
        let has_paths = !job.from_caller.is_empty() && plan.steps.iter().any(|step| !step.paths.is_empty());
        if let Some(problem) = has_paths.then(|| call::check_paths(&plan, &parameters, &start()).err()).flatten() {
            job.exchange.iter().for_each(|exchange| exchange.refuse(400, "a value cannot be a part of a file's name"));
            return Ended::invalid(vec![problem]);
        }
        execute(start, &plan, &prepared).await
    };
    let ended = AssertUnwindSafe(work).catch_unwind().await;
    let ended = ended.unwrap_or_else(|panic| Ended::failed(Failure::of_panic(&*panic)));
    ended.report(&job.project, &job.pipeline, control, started)
}

fn prepare(job: &Job) -> Result<(Arc<Plan>, Parameters, Prepared), Vec<Diagnostic>> {
    let plan = job.plan().map_err(|problem| vec![problem])?;
    let parameters = Parameters::of(job, &plan.pipeline).map_err(|problem| vec![problem])?;
    let prepared = plan.prepare(&parameters, Mode::Run)?;
    Ok((plan, parameters, prepared))
}

/// Runs the stages in turn. `start` is called again if a source turns out to have other fields than its sample.
pub async fn execute(start: impl Fn() -> Arc<Execution>, plan: &Plan, prepared: &Prepared) -> Ended {
    'again: loop {
        let (execution, wires) = (start(), Wires::default());
        if (plan.commits_early || execution.job.exchange.is_some()) && execution.mode == Mode::Run {
            execution.sources.scan_first();
        }
        let (mut lost, mut result) = (Vec::new(), Ok(()));
        for stage in 0..plan.stages.count {
            result = match run_stage(&execution, plan, prepared, stage, &wires).await {
                Some(Ok(warnings)) => execution.commit(&plan.stages, stage).await.map(|()| lost.extend(warnings)),
                Some(Err(failure)) => Err(failure),
                None => {
                    execution.roll_back(true).await;
                    execution.control.start_again();
                    continue 'again;
                }
            };
            execution.outputs.discard();
            execution.roll_back(false).await;
            if result.is_err() {
                break;
            }
        }
        let is_cancelled = execution.control.token.is_cancelled();
        let result = result.map_err(|failure| if is_cancelled { Failure::Cancelled } else { failure });
        if let Err(Failure::Failed(problem) | Failure::Invalid(problem)) = &result {
            execution.consumed.fail(&redact_problem(problem.clone())).await;
        }
        let has_lost_rows = !lost.is_empty() || execution.has_lost_rows.load(Relaxed);
        let status = result.map(|()| if has_lost_rows { Status::Rejected } else { Status::Done });
        let written = std::mem::take(&mut *execution.landed.lock());
        if status.is_err() && execution.call.is_none() {
            lost.extend(execution.sources.sent.told(&execution.job.pipeline));
        }
        return Ended::new(status, written, [execution.take_notes(), lost].concat());
    }
}

/// Gives a warning for each step whose rejects no wire took, or `None` if the run must start again.
async fn run_stage(
    execution: &Arc<Execution>,
    plan: &Plan,
    prepared: &Prepared,
    stage: usize,
    wires: &Wires,
) -> Option<Result<Vec<Diagnostic>, Failure>> {
    let (control, mut tasks) = (&execution.control, Tasks::new());
    let attempted =
        control.token.run_until_cancelled(attempt(execution, plan, prepared, stage, wires, &mut tasks)).await;
    let result = attempted.unwrap_or(Err(Failure::Cancelled));
    tasks.shutdown().await;
    execution.outputs.wait_for_writers().await;
    if execution.mode != Mode::Run && result.is_ok() {
        return Some(result);
    }
    // Even a failure may only be the doing of a sample: the missing field may come in the last record.
    let verdict = control.token.run_until_cancelled(execution.sources.verify(control)).await;
    match verdict.unwrap_or(Err(Failure::Cancelled)) {
        Ok(false) => None,
        Err(failure) if matches!(result, Ok(_) | Err(Failure::Misfit)) => Some(Err(failure)),
        _ => Some(result),
    }
}

#[derive(Clone)]
pub struct Ended {
    pub status: Status,
    pub written: Vec<Written>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Ended {
    fn new(result: Result<Status, Failure>, written: Vec<Written>, mut diagnostics: Vec<Diagnostic>) -> Self {
        let (status, problem) = match result {
            Ok(status) => (status, None),
            Err(Failure::Invalid(problem)) => (Status::Invalid, Some(problem)),
            Err(Failure::Failed(problem)) => (Status::Failed, Some(problem)),
            Err(Failure::Cancelled) => (Status::Cancelled, None),
            Err(misfit) => {
                (Status::Failed, Some(Diagnostic::error(misfit.to_string()).advise("Run again once it is at rest.")))
            }
        };
        diagnostics.extend(problem);
        Self { status, written, diagnostics }
    }

    fn failed(failure: Failure) -> Self {
        Self::new(Err(failure), Vec::new(), Vec::new())
    }

    pub fn invalid(diagnostics: Vec<Diagnostic>) -> Self {
        Self { status: Status::Invalid, written: Vec::new(), diagnostics }
    }

    pub fn report(self, project: &Project, pipeline: &str, control: &Control, started: Instant) -> RunReport {
        let place = || Place { asset: project.runnable().find(|id| id.name == pipeline), ..Place::default() };
        RunReport {
            pipeline: pipeline.into(),
            status: self.status,
            milliseconds: started.elapsed().as_millis() as u64,
            counts: control.progress().counts,
            written: self.written,
            diagnostics: self.diagnostics.into_iter().map(|problem| redact_problem(problem.at(place()))).collect(),
        }
    }
}

async fn attempt(
    execution: &Arc<Execution>,
    plan: &Plan,
    prepared: &Prepared,
    stage: usize,
    wires: &Wires,
    tasks: &mut Tasks,
) -> Result<Vec<Diagnostic>, Failure> {
    let pipeline = execution.pipeline();
    let mut contexts = Vec::new();
    for Planned { id, ports, turn, .. } in plan.steps.iter().filter(|step| plan.stages.of(&step.id) == stage) {
        execution.databases.begin_turn(Some(*turn), tasks);
        let mut outlets = Outlets::new(execution.stash.clone());
        let leaving = pipeline.wires.iter().enumerate().filter(|(_, wire)| wire.from.step == *id);
        let leaving =
            leaving.filter_map(|(index, wire)| Some((index, ports.iter().position(|port| *port == wire.from.name)?)));
        let leaving: Vec<_> = leaving.map(|(index, port)| (index, port, outlets.connect(port))).collect();
        let counters = ports.iter().map(|port| execution.control.counter(Port::new(id.clone(), port))).collect();
        let outlets = Arc::new(Counted { outlets, counters });

        let rejects =
            if pipeline.steps[id].on_error == OnError::Reject { outlets.rejects() } else { Rejects::default() };
        let context = Context { execution: execution.clone(), step: id.clone(), rejects };
        let inputs = pipeline.input_indices(id).into_iter().filter_map(|index| {
            let (shape, batches) = wires.lock().remove(&index)?;
            Some(Input { shape, batches, name: pipeline.wires[index].from.input_name() })
        });
        let inputs = inputs.collect();
        // A step may read its input before it knows its fields, so others may fail while it opens.
        let opened = match prepared.get(id) {
            Some(None) => prepare::leave_unknown(&context)?,
            settings => tokio::select! {
                opened = Box::pin(prepare::open(settings.cloned().flatten(), &context, inputs)) => opened?,
                Some(failure) = first_failure(tasks) => return Err(failure),
            },
        };
        for (index, port, batches) in leaving {
            let shape = prepare::shape_of(port, ports, &opened, &context);
            if plan.stages.of(&pipeline.wires[index].to.step) == stage {
                wires.lock().insert(index, (shape, batches));
            } else {
                tasks.spawn(keep_for_later(index, shape, batches, wires.clone(), execution.clone()));
            }
        }
        tasks.spawn(drive(opened, outlets, context.clone()));
        contexts.push(context);
    }
    execution.databases.begin_turn(None, tasks);
    first_failure(tasks).await.map_or_else(|| Ok(contexts.iter().filter_map(lost_rejects).collect()), Err)
}

/// Holds the rows of a wire that ends in a later stage.
async fn keep_for_later(
    index: usize,
    shape: Shape,
    batches: Batches,
    wires: Wires,
    execution: Arc<Execution>,
) -> Result<(), Failure> {
    let rows = execution.stash.hold(batches).await?;
    wires.lock().insert(index, (shape, rows.replay()));
    Ok(())
}

async fn first_failure(tasks: &mut Tasks) -> Option<Failure> {
    // A task that panics cancels its readers, and its own error says more than theirs.
    let mut cancelled = None;
    while let Some(ended) = tasks.join_next().await {
        match ended.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(()) => {}
            Err(Failure::Cancelled) => cancelled = Some(Failure::Cancelled),
            Err(failure) => return Some(failure),
        }
    }
    cancelled
}

struct Counted {
    outlets: Outlets,
    counters: Vec<Arc<std::sync::atomic::AtomicU64>>,
}

impl Counted {
    /// The last port. The step's task owns the outlets, so that they close when it ends.
    fn rejects(self: &Arc<Self>) -> Rejects {
        let (outlets, port) = (Arc::downgrade(self), self.counters.len() - 1);
        Rejects::to(move |batch| {
            let outlets = outlets.upgrade();
            async move { outlets.ok_or(Failure::Cancelled)?.send(port, batch).await }
        })
    }

    async fn send(&self, port: usize, batch: arrow::array::RecordBatch) -> Result<(), Failure> {
        self.counters[port].fetch_add(batch.num_rows() as u64, Relaxed);
        if batch.num_rows() == 0 { Ok(()) } else { self.outlets.send(port, batch).await }
    }
}

async fn drive(mut opened: Opened, counted: Arc<Counted>, context: Context) -> Result<(), Failure> {
    let step = &context.pipeline().steps[&context.step];
    // Neither how many rows are rejected nor a watermark must depend on how soon a Limit has had enough.
    let may_end_early =
        step.on_error == OnError::Stop && !matches!(step.settings, Settings::Watermark(_) | Settings::Consume(_));
    let work = async {
        while let Some((port, batch)) = opened.batches.try_next().await? {
            counted.send(port, batch).await?;
            if may_end_early && counted.outlets.is_abandoned() {
                break;
            }
            tokio::task::yield_now().await;
        }
        context.control.finish(&context.step);
        Ok(())
    };
    let outcome =
        work.await.map_err(|failure: Failure| failure.at_run_time().map(|problem| problem.in_step(&context.step)));
    counted.outlets.end(outcome.clone());
    match outcome {
        Err(Failure::Failed(_)) if counted.outlets.is_wired() && may_end_early => Ok(()),
        outcome => outcome,
    }
}

fn lost_rejects(context: &Context) -> Option<Diagnostic> {
    let port = Port::new(context.step.clone(), REJECTS);
    let mut first =
        context.rejects.first().filter(|_| context.pipeline().wires.iter().all(|wire| wire.from != port))?;
    let rows = match context.control.counter(port).load(Relaxed) {
        1 => "1 row was rejected, and no wire took it".into(),
        count => format!("{count} rows were rejected, and no wire took them. The first"),
    };
    first.cause = format!("{rows}: {}", first.cause);
    first.severity = weft_model::Severity::Warning;
    Some(first.advise("Wire the step's rejects port to keep such rows.").in_step(&context.step))
}
