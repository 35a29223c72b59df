//! The Call task step. A task of this project runs as a child, and another server's is called over HTTP.

use std::{
    fs::File,
    io::BufReader,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_connectors::web::{Called, Tasks};
use weft_formats::{
    ipc::{Decoder, Encoder},
    spell::to_text,
};
use weft_model::{
    Diagnostic, Port,
    account::Purpose,
    child::ChildRun,
    diagnostic::unknown,
    pipeline::{IN, OUT},
    run::{PortCount, RunReport, Status},
    steps::{CallTask, call_task::Way},
    task::{
        http::{PATH_INFO, REQUEST_METHOD},
        protocol::RunReply,
    },
};

use super::{
    Gathered, PortRows, Request, call,
    step::{PREVIEW_CALLS, Portion, cut, reject},
};
use crate::{
    Job,
    execution::{Context, Mode},
    explain::Failure,
    expression::{Parameters, lone_row},
    flow::{Input, Opened, Shape},
    sent::Sending,
    stash::Spool,
};

const MOST_REPLY_BYTES: u64 = 64 << 30;

pub async fn open(step: CallTask, context: &Context, mut inputs: Vec<Input>) -> Result<Opened, Failure> {
    if step.rows_in_a_batch() == 0 {
        return Err(Diagnostic::error("a batch needs at least one row").in_setting("/batch_rows").into());
    }
    let (callee, input) = (Callee::of(&step, context).await?, inputs.pop());
    let schema = input.as_ref().and_then(|input| input.shape.schema().cloned());
    let mut portions = match input {
        Some(input) if schema.is_none() => return Ok(Opened::without_rows(input.shape)),
        Some(input) => cut(input.batches, step.rows_in_a_batch(), context.stash.clone()),
        None => stream::iter([Ok(Portion { rows: Spool::default(), after: 0 })]).boxed(),
    };
    context.rejects.declare(&schema.clone().unwrap_or_else(|| lone_row().schema()));
    let sends = step.server().is_some() && step.way != Way::Receive;
    if sends && context.job.only_gets {
        return Err(Diagnostic::error("a test sends no rows to another server")
            .advise("Give this step rows, under `given`.")
            .into());
    }
    if context.mode == Mode::Check || (sends && context.mode == Mode::Preview) {
        if context.mode == Mode::Preview {
            context.note(Diagnostic::note("a preview sends no rows to another server"));
        }
        return Ok(Opened::without_rows(Shape::Unknown));
    }

    let (mut gathered, mut failed, mut number) = (Gathered::default(), Vec::new(), 0);
    while let Some(portion) = portions.try_next().await? {
        number += 1;
        if context.mode == Mode::Preview && number > PREVIEW_CALLS {
            context.sources.sampled.lock().insert(context.step.clone());
            break;
        }
        let started = Instant::now();
        match callee.call(&step, schema.as_ref(), &portion, context).await {
            Ok((status, _)) if step.way == Way::Send => {
                gathered
                    .add_rows(context.stash.put(status_row(number, &portion, status, started)?)?, &context.stash)?;
            }
            Ok((_, outputs)) => outputs.into_iter().try_for_each(|output| gathered.add(output, &context.stash))?,
            Err(Failure::Failed(problem)) if context.rejects.is_open() && !context.calls.is_too_deep() => {
                failed.push((portion.rows, problem))
            }
            Err(failure) if schema.is_some() => return Err(failure.map(|problem| problem.on_row(portion.after + 1))),
            Err(failure) => return Err(failure),
        }
    }
    let (shape, batches) = gathered.finish(Shape::Empty, &context.stash)?;
    Ok(Opened::new(shape, reject(failed, schema.is_none(), context).chain(batches.map_ok(|rows| (0, rows)))))
}

fn status_row(number: usize, portion: &Portion, status: Status, started: Instant) -> Result<RecordBatch, Failure> {
    let count = |count: u64| Arc::new(Int64Array::from(vec![count as i64])) as ArrayRef;
    let status: ArrayRef = Arc::new(StringArray::from(vec![if status == Status::Done { "done" } else { "rejected" }]));
    let fields = [
        ("batch", count(number as u64)),
        ("rows", count(portion.rows.rows())),
        ("status", status),
        ("milliseconds", count(started.elapsed().as_millis() as u64)),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(fields.map(|(name, values)| (name, values, true)))?)
}

enum Callee {
    Here(Request),
    There(Box<Tasks>, Vec<(String, String)>),
    /// A check connects to nothing.
    Unknown,
}

impl Callee {
    async fn of(step: &CallTask, context: &Context) -> Result<Self, Failure> {
        let mut arguments = Vec::new();
        for (place, argument) in step.parameters.iter().enumerate() {
            let value =
                context.expression(&argument.value, lone_row().schema_ref(), &format!("/parameters/{place}/value"))?;
            let texts = to_text(&value.evaluate(&lone_row())?)?;
            arguments.extend(texts.iter().flatten().map(|text| (argument.name.clone(), text.to_owned())));
        }
        let Some(server) = step.server() else { return Ok(Self::Here(local_request(step, arguments, context)?)) };
        let access = context.account(server, Purpose::Weft).map_err(|problem| problem.in_setting("/account"))?;
        if context.mode == Mode::Check {
            return Ok(Self::Unknown);
        }
        Ok(Self::There(Box::new(Tasks::open(&access).await.map_err(Failure::Failed)?), arguments))
    }

    async fn call(
        &self,
        step: &CallTask,
        schema: Option<&SchemaRef>,
        portion: &Portion,
        context: &Context,
    ) -> Result<(Status, Vec<PortRows>), Failure> {
        match self {
            Self::Here(request) => {
                let input = schema.map(|schema| PortRows {
                    port: IN.into(),
                    shape: Shape::Known(schema.clone()),
                    rows: portion.rows.clone(),
                });
                let request = Request { inputs: input.into_iter().collect(), ..request.clone() };
                let had_lost_rows = context.has_lost_rows.swap(false, Relaxed);
                let outputs = context.retrying(&context.step, |_| call(context.clone(), request.clone())).await;
                let status = if context.has_lost_rows.fetch_or(had_lost_rows, Relaxed) {
                    Status::Rejected
                } else {
                    Status::Done
                };
                Ok((status, outputs?.into_iter().filter(|output| output.port == OUT).collect()))
            }
            Self::There(tasks, arguments) => {
                let (started, clock) = (chrono::Utc::now().timestamp_millis(), Instant::now());
                let called = call_server(
                    tasks,
                    step,
                    arguments,
                    schema.map(|schema| encoded(schema, portion)).transpose()?,
                    portion,
                    context,
                )
                .await;
                let (run, outcome) = match called {
                    Ok(called) => (Some(called.run.clone()), read_reply(called, context).await),
                    Err(failure) => (None, Err(failure)),
                };
                let report = report_of(step, portion, run, &outcome, clock);
                let (id, parent) =
                    (context.calls.started.fetch_add(1, Relaxed) + 1, context.call.as_ref().map(|call| call.id));
                let parameters = arguments.iter().cloned().collect();
                context.control.tell(|| ChildRun {
                    id,
                    parent,
                    step: context.step.clone(),
                    parameters,
                    started,
                    report,
                });
                outcome
            }
            Self::Unknown => Ok((Status::Done, Vec::new())),
        }
    }
}

/// The child gets what a request would give it, and nothing of the caller's own parameters.
fn local_request(step: &CallTask, arguments: Vec<(String, String)>, context: &Context) -> Result<Request, Diagnostic> {
    let project = &context.job.project;
    let refuse = |cause: String| Diagnostic::error(cause).advise("Choose another task.").in_setting("/task");
    let task = project.task(&step.task).map_err(|problem| problem.in_setting("/task"))?;
    let plan = context.calls.plan(project, &task.pipeline).map_err(|problem| problem.in_setting("/task"))?;
    let listed = project
        .listed_task(&step.task)
        .ok_or_else(|| refuse(format!("the task `{}` answers no HTTP request", step.task)))?;
    if step.way != Way::Receive && !listed.takes_rows {
        return Err(refuse(format!("the task `{}` takes no rows, since its pipeline has no Input", step.task)));
    }
    let exposed = || listed.parameters.iter().map(|parameter| &*parameter.name);
    if let Some(place) = step.parameters.iter().position(|argument| exposed().all(|name| name != argument.name)) {
        return Err(unknown("exposed parameter", &step.parameters[place].name, exposed())
            .in_setting(format!("/parameters/{place}/name")));
    }
    let method = if step.way == Way::Receive { "GET" } else { "POST" };
    let mut parameters = task.parameter_values();
    let from_caller = exposed().chain([PATH_INFO]).map(String::from).collect();
    parameters.extend(arguments);
    parameters
        .extend([(PATH_INFO.into(), step.path.trim_start_matches('/').into()), (REQUEST_METHOD.into(), method.into())]);
    let parameters = Parameters::of(
        &Job { from_caller, parameters, plans: Some(context.calls.plans.clone()), ..context.job.clone() },
        &plan.pipeline,
    )?;
    Ok(Request { name: task.pipeline.0.clone(), plan, parameters, inputs: Vec::new(), siblings: 1 })
}

fn encoded(schema: &SchemaRef, portion: &Portion) -> Result<bytes::Bytes, Failure> {
    let (mut encoder, mut bytes) = (Encoder::new(schema, true)?, Vec::new());
    for held in portion.rows.0.iter() {
        bytes.extend(encoder.write(&held.get()?)?);
    }
    bytes.extend(encoder.finish()?);
    Ok(bytes.into())
}

/// Rows that the server may have taken are never sent again.
async fn call_server(
    tasks: &Tasks,
    step: &CallTask,
    arguments: &[(String, String)],
    rows: Option<bytes::Bytes>,
    portion: &Portion,
    context: &Context,
) -> Result<Called, Failure> {
    let (has_effects, mut waits) = (rows.is_some(), context.retry_of(&context.step).waits());
    loop {
        let row = has_effects.then_some(portion.after + 1);
        let receipt = context.sending(Sending { noun: "call", what: &|| step.task.0.clone(), row, has_effects });
        let unanswered = match tasks.call(&step.task, &step.path, arguments, rows.clone()).await {
            Ok(called) => {
                receipt.answered("done");
                return Ok(called);
            }
            Err(unanswered) => unanswered,
        };
        if !unanswered.was_sent {
            receipt.withdraw();
        }
        match waits.next().filter(|_| unanswered.is_passing && !(has_effects && unanswered.was_sent)) {
            Some(wait) => tokio::time::sleep(wait).await,
            None => return Err(Failure::Failed(unanswered.problem)),
        }
    }
}

async fn read_reply(called: Called, context: &Context) -> Result<(Status, Vec<PortRows>), Failure> {
    let stash = context.stash.clone();
    let read = move || {
        let reply = File::open(called.reply.path())
            .map_err(|error| Diagnostic::error(format!("the reply cannot be read: {error}")))?;
        if !called.has_rows {
            return Ok((
                serde_json::from_reader(reply).map_or(Status::Done, |reply: RunReply| reply.status),
                Vec::new(),
            ));
        }
        let decoder = Decoder::new(BufReader::new(reply), MOST_REPLY_BYTES)?;
        let shape = if decoder.schema().fields().is_empty() { Shape::Empty } else { Shape::Known(decoder.schema()) };
        let rows = decoder.map(|rows| stash.put(rows?)).collect::<Result<_, _>>()?;
        Ok((Status::Done, vec![PortRows { port: OUT.into(), shape, rows: Spool(Arc::new(rows)) }]))
    };
    let (status, outputs) = tokio::task::spawn_blocking(read).await?.map_err(Failure::at_run_time)?;
    context.has_lost_rows.fetch_or(status == Status::Rejected, Relaxed);
    Ok((status, outputs))
}

/// How the history shows a call of another server.
fn report_of(
    step: &CallTask,
    portion: &Portion,
    run: Option<String>,
    outcome: &Result<(Status, Vec<PortRows>), Failure>,
    started: Instant,
) -> RunReport {
    let received = outcome.iter().flat_map(|(_, outputs)| outputs).map(|output| output.rows.rows()).sum();
    let note = run.map(|run| Diagnostic::note(format!("its id on that server is {run}")));
    RunReport {
        pipeline: format!("{} on {}", step.task, step.server().unwrap_or_default()),
        status: outcome.as_ref().map_or(Status::Failed, |(status, _)| *status),
        milliseconds: started.elapsed().as_millis() as u64,
        counts: [("sent", portion.rows.rows()), ("received", received)]
            .map(|(what, rows)| PortCount { port: Port::new(what, OUT), rows })
            .into(),
        written: Vec::new(),
        diagnostics: note
            .into_iter()
            .chain(outcome.as_ref().err().map(|failure| Diagnostic::error(failure.to_string())))
            .collect(),
    }
}
