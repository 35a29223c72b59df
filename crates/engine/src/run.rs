//! Runs a pipeline: one task for each step, joined by queues. Its output lands only if all of them succeed.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use futures::TryStreamExt;
use tokio::task::JoinSet;
use weft_model::{
    Diagnostic, Port, Settings, StepId,
    pipeline::{OnError, REJECTS},
    run::{RunReport, Status, Written},
};

use crate::{
    Control, Job,
    execution::{Context, Execution, Mode, block_on},
    explain::Failure,
    expression::Parameters,
    flow::{Batches, Input, Opened, Shape},
    prepare::{self, counted_ports},
    queue::Outlets,
    rejects::Rejects,
    sources::Sources,
};

/// The settings of each step that is not disabled.
type Prepared = HashMap<StepId, Settings>;

/// Runs the job, and blocks until it is over.
pub fn run(job: &Job, control: &Control) -> RunReport {
    let started = Instant::now();
    let (status, written, diagnostics) = match prepare(job) {
        Ok((parameters, prepared)) => {
            let work = execute(job.clone(), control.clone(), parameters, prepared);
            block_on(work).unwrap_or_else(|failure| outcome(Err(failure), Vec::new(), Vec::new()))
        }
        Err(problems) => (Status::Invalid, Vec::new(), problems),
    };
    let is_known = job.project.runnable().any(|id| id.name == job.pipeline);
    RunReport {
        pipeline: job.pipeline.clone(),
        status,
        milliseconds: started.elapsed().as_millis() as u64,
        counts: control.progress().counts,
        written,
        diagnostics: diagnostics.into_iter().map(|problem| if is_known { job.own(problem) } else { problem }).collect(),
    }
}

/// Finds every mistake that can be found before anything is read.
fn prepare(job: &Job) -> Result<(Parameters, Prepared), Vec<Diagnostic>> {
    let pipeline = job.project.to_run(&job.pipeline).map_err(|problem| vec![problem])?;
    let parameters = Parameters::of(job, &pipeline).map_err(|problem| vec![problem])?;
    if !parameters.missing.is_empty() {
        return Err(parameters.missing.iter().map(|name| Parameters::ask_for(name)).collect());
    }
    let mut problems = pipeline.wiring_problems();
    let mut prepared = Prepared::new();
    for (id, step) in pipeline.steps.iter().filter(|(_, step)| !step.disabled) {
        match prepare::settings_of(step, &parameters) {
            Ok(settings) => _ = prepared.insert(id.clone(), settings),
            Err(found) => problems.extend(found.into_iter().map(|problem| problem.in_step(id))),
        }
    }
    if problems.is_empty() { Ok((parameters, prepared)) } else { Err(problems) }
}

async fn execute(
    job: Job,
    control: Control,
    parameters: Parameters,
    prepared: Prepared,
) -> (Status, Vec<Written>, Vec<Diagnostic>) {
    let sources = Arc::new(Sources::default());
    loop {
        let execution = Execution::new(&job, Mode::Run, parameters.clone(), &control, sources.clone());
        let mut tasks = JoinSet::new();
        let attempted = control.token.run_until_cancelled(attempt(&execution, &prepared, &mut tasks)).await;
        let mut result = attempted.unwrap_or(Err(Failure::Cancelled));
        tasks.shutdown().await;
        execution.outputs.wait_for_writers().await;

        // Even a failure may only be the doing of a sample: the missing field may come in the last record.
        let verdict = control.token.run_until_cancelled(sources.verify(&control)).await;
        match verdict.unwrap_or(Err(Failure::Cancelled)) {
            Ok(true) => {}
            Ok(false) => {
                control.start_again();
                continue;
            }
            Err(failure) if matches!(result, Ok(_) | Err(Failure::Misfit)) => result = Err(failure),
            Err(_) => {}
        }
        let mut written = Vec::new();
        if result.is_ok() {
            let committed;
            (written, committed) = execution.outputs.commit(&control).await;
            result = committed.and(result);
        }
        execution.outputs.discard();
        let result = if control.token.is_cancelled() && result.is_err() { Err(Failure::Cancelled) } else { result };
        return outcome(result, written, execution.take_notes());
    }
}

/// `result` holds a warning for each step whose rejects no wire took.
fn outcome(
    result: Result<Vec<Diagnostic>, Failure>,
    written: Vec<Written>,
    mut notes: Vec<Diagnostic>,
) -> (Status, Vec<Written>, Vec<Diagnostic>) {
    let (status, problems) = match result {
        Ok(lost) => (if lost.is_empty() { Status::Done } else { Status::Rejected }, lost),
        Err(Failure::Invalid(problem)) => (Status::Invalid, vec![problem]),
        Err(Failure::Failed(problem)) => (Status::Failed, vec![problem]),
        Err(Failure::Cancelled) => (Status::Cancelled, Vec::new()),
        Err(misfit) => {
            (Status::Failed, vec![Diagnostic::error(misfit.to_string()).advise("Run again once it is at rest.")])
        }
    };
    notes.extend(problems);
    (status, written, notes)
}

async fn attempt(
    execution: &Arc<Execution>,
    prepared: &Prepared,
    tasks: &mut JoinSet<Result<(), Failure>>,
) -> Result<Vec<Diagnostic>, Failure> {
    let pipeline = execution.pipeline();
    // For each wire, by its place in the pipeline, what its first step has put on it.
    let mut wires: HashMap<usize, (Shape, Batches)> = HashMap::new();
    let mut contexts = Vec::new();
    for id in pipeline.in_order() {
        let step = &pipeline.steps[id];
        let ports = counted_ports(step);
        let mut outlets = Outlets::new(execution.stash.clone());
        let leaving = pipeline.wires.iter().enumerate().filter(|(_, wire)| wire.from.step == *id);
        let leaving =
            leaving.filter_map(|(index, wire)| Some((index, ports.iter().position(|port| *port == wire.from.name)?)));
        let leaving: Vec<_> = leaving.map(|(index, port)| (index, port, outlets.connect(port))).collect();
        let counters = ports.iter().map(|port| execution.control.counter(Port::new(id.clone(), port))).collect();
        let outlets = Arc::new(Counted { outlets, counters });

        let mut rejects = Rejects::default();
        if step.on_error == OnError::Reject {
            // The step's task owns the outlets, so that they close when it ends.
            let (outlets, port) = (Arc::downgrade(&outlets), ports.len() - 1);
            rejects = Rejects::to(move |batch| {
                let outlets = outlets.upgrade();
                async move { outlets.ok_or(Failure::Cancelled)?.send(port, batch).await }
            });
        }
        let context = Context { execution: execution.clone(), step: id.clone(), rejects };
        let inputs = pipeline.input_indices(id).into_iter().filter_map(|index| {
            let (shape, batches) = wires.remove(&index)?;
            Some(Input { shape, batches, name: pipeline.wires[index].from.input_name() })
        });
        let inputs = inputs.collect();
        // A step may read its input before it knows its fields, so others may fail while it opens.
        let opened = tokio::select! {
            opened = prepare::open(prepared.get(id).cloned(), &context, inputs) => opened?,
            Some(failure) = first_failure(tasks) => return Err(failure),
        };
        for (index, port, batches) in leaving {
            wires.insert(index, (prepare::shape_of(port, &ports, &opened, &context), batches));
        }
        tasks.spawn(drive(opened, outlets, context.clone(), step.on_error));
        contexts.push(context);
    }
    first_failure(tasks).await.map_or_else(|| Ok(contexts.iter().filter_map(lost_rejects).collect()), Err)
}

async fn first_failure(tasks: &mut JoinSet<Result<(), Failure>>) -> Option<Failure> {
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
    async fn send(&self, port: usize, batch: arrow::array::RecordBatch) -> Result<(), Failure> {
        self.counters[port].fetch_add(batch.num_rows() as u64, Relaxed);
        if batch.num_rows() == 0 { Ok(()) } else { self.outlets.send(port, batch).await }
    }
}

async fn drive(mut opened: Opened, counted: Arc<Counted>, context: Context, on_error: OnError) -> Result<(), Failure> {
    let work = async {
        while let Some((port, batch)) = opened.batches.try_next().await? {
            counted.send(port, batch).await?;
            // How many rows are rejected must not depend on how soon a Limit has had enough.
            if on_error == OnError::Stop && counted.outlets.is_abandoned() {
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
        Err(Failure::Failed(_)) if counted.outlets.is_wired() && on_error == OnError::Stop => Ok(()),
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
