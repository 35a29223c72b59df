//! The Run pipeline step: cuts its input into calls, makes them, and gathers what they give.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use weft_model::{
    Diagnostic,
    diagnostic::unknown,
    pipeline::{IN, OnError},
    steps::{RunPipeline, StepSettings, run_pipeline::Repeat},
};

use super::{PortRows, Request, call, gather::Gathered};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::{Compiled, Given, Template, lone_row},
    flow::{Batches, Input, Items, Opened, Shape},
    plan::Plan,
    rejects::take_rows,
    stash::{Spool, Stash},
};

/// A preview makes no more calls than this from one step.
pub const PREVIEW_CALLS: usize = 50;
const MOST_AT_A_TIME: u32 = 256;

pub async fn open(step: RunPipeline, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
    let wires = context.pipeline().inputs_of(&context.step);
    let (mut main, mut shared) = (None, Vec::new());
    for (wire, input) in wires.into_iter().zip(inputs) {
        if wire.to.name == IN {
            main = Some(input);
        } else {
            let rows = context.stash.hold(input.batches).await?;
            shared.push(PortRows { port: wire.to.name.clone(), shape: input.shape, rows });
        }
    }
    let shape = main.as_ref().map(|input| input.shape.clone());
    let schema = shape.as_ref().and_then(Shape::schema).cloned();
    if let (Repeat::EachRow | Repeat::EachBatch, None, Some(shape)) = (step.run, &schema, &shape) {
        return Ok(Opened::without_rows(shape.clone()));
    }
    context.rejects.declare(&schema.clone().unwrap_or_else(|| lone_row().schema()));
    let caller = Arc::new(Caller::new(step, shape, shared, context)?);
    if caller.cannot_be_checked() {
        return Ok(Opened::without_rows(Shape::Unknown));
    }
    let portions = caller.portions(main.map_or_else(|| stream::empty().boxed(), |input| input.batches));
    caller.call_all(portions).await
}

struct Caller {
    step: RunPipeline,
    context: Context,
    name: Template,
    arguments: Vec<Compiled>,
    /// What comes in on the port `in`, if that is wired.
    shape: Option<Shape>,
    /// The rows that every child run gets.
    shared: Vec<PortRows>,
    at_a_time: usize,
}

/// The rows of one call.
#[derive(Clone)]
pub struct Portion {
    pub rows: Spool,
    /// How many rows came before these.
    pub after: u64,
}

impl Caller {
    fn new(step: RunPipeline, shape: Option<Shape>, shared: Vec<PortRows>, context: &Context) -> Result<Self, Failure> {
        let row = shape.as_ref().and_then(Shape::schema).cloned().unwrap_or_else(|| lone_row().schema());
        let require_row = |uses_row: bool, setting: &str| match uses_row && step.run != Repeat::EachRow {
            true => Err(Diagnostic::error("this uses the row, but the child does not run for each row")
                .advise("Run it for each row, or let the child take the value from its Input.")
                .in_setting(setting)),
            false => Ok(()),
        };
        let name = context.template(&step.pipeline, &row, "/pipeline")?;
        require_row(name.uses_row(), "/pipeline")?;
        let mut arguments = Vec::new();
        for (place, argument) in step.parameters.iter().enumerate() {
            let setting = format!("/parameters/{place}/value");
            arguments.push(context.expression(&argument.value, &row, &setting)?);
            require_row(arguments[place].uses_row, &setting)?;
        }
        if step.run == Repeat::EachBatch && step.rows_in_a_batch() == 0 {
            return Err(Diagnostic::error("a batch needs at least one row").in_setting("/batch_rows").into());
        }
        let at_a_time = step.at_a_time.unwrap_or(1);
        if !(1..=MOST_AT_A_TIME).contains(&at_a_time) {
            let problem = Diagnostic::error(format!("from 1 to {MOST_AT_A_TIME} children can run at a time"));
            return Err(problem.in_setting("/at_a_time").into());
        }
        // Within a recursion, each level would multiply the children that are running.
        let is_recursion = context.call.as_ref().is_some_and(|call| call.callers.contains(&context.job.pipeline));
        let at_a_time = if is_recursion || step.run == Repeat::Once { 1 } else { at_a_time as usize };
        let caller = Self { step, context: context.clone(), name, arguments, shape, shared, at_a_time };
        if !caller.name.uses_row() {
            caller.plan(&caller.name.prefix())?;
        }
        Ok(caller)
    }

    /// A check has no rows by which to pick a child or to end a recursion.
    fn cannot_be_checked(&self) -> bool {
        self.context.mode == Mode::Check && (self.name.uses_row() || self.context.chain().contains(&self.name.prefix()))
    }

    /// The child's plan, if the child has the parameters and ports that the step names.
    fn plan(&self, name: &str) -> Result<Arc<Plan>, Diagnostic> {
        let plan = self.context.calls.plan(&self.context.job.project, name).map_err(|mut problem| {
            problem.place.asset = None;
            problem.in_setting("/pipeline")
        })?;
        let lacks = |what: &str, wanted: &str, known: Vec<&str>, setting: String| {
            if known.contains(&wanted) {
                return Ok(());
            }
            let mut problem = unknown(what, wanted, known).in_setting(setting);
            problem.cause += &format!(" in the pipeline {name}");
            Err(problem)
        };
        let child = &plan.pipeline;
        for (place, argument) in self.step.parameters.iter().enumerate() {
            let declared = child.parameters.keys().map(String::as_str).collect();
            lacks("parameter", &argument.name, declared, format!("/parameters/{place}/name"))?;
        }
        // For each row, the parameters may be all that the child needs.
        let sends_rows = self.shape.is_some() && self.step.run != Repeat::EachRow;
        for port in self.shared.iter().map(|input| &*input.port).chain(sends_rows.then_some(IN)) {
            lacks("input port", port, child.input_ports(), "/pipeline".into()).map_err(|problem| {
                problem.advise("Give it an Input step. To only wait for a step, draw an after link.")
            })?;
        }
        for port in &self.step.more_outputs {
            lacks("output port", port, child.output_ports(), "/more_outputs".into())?;
        }
        Ok(plan)
    }

    fn portions(&self, batches: Batches) -> Items<Portion> {
        let stash = self.context.stash.clone();
        match self.step.run {
            Repeat::EachRow if self.context.mode != Mode::Check => cut(batches, 1, stash),
            Repeat::EachBatch if self.context.mode != Mode::Check => cut(batches, self.step.rows_in_a_batch(), stash),
            _ => stream::once(async move { Ok(Portion { rows: stash.hold(batches).await?, after: 0 }) }).boxed(),
        }
    }

    fn request(&self, portion: &Portion) -> Result<Request, Failure> {
        let Self { step, context, .. } = self;
        let row = match portion.rows.0.first() {
            Some(held) if step.run == Repeat::EachRow => held.get()?,
            _ => lone_row(),
        };
        let name = self.name.render(&row, String::push_str).map_err(|problem| problem.in_setting("/pipeline"))?;
        let (name, plan) = (name.value(0).to_owned(), self.plan(name.value(0))?);
        let mut given = Vec::new();
        for (place, (argument, value)) in step.parameters.iter().zip(&self.arguments).enumerate() {
            let is_data = value.uses_row || context.parameters.comes_from_rows(&argument.value);
            let is_unknown = context.mode == Mode::Check && (value.uses_row || !context.parameters.missing.is_empty());
            let value: Option<ArrayRef> = (!is_unknown)
                .then(|| value.evaluate(&row))
                .transpose()
                .map_err(|problem| problem.in_setting(format!("/parameters/{place}/value")))?;
            given.push(Given { name: &argument.name, value, is_data });
        }
        let parameters = context.parameters.for_call(&plan.pipeline.parameters, &given)?;
        let own = self.shape.clone().map(|shape| PortRows { port: IN.into(), shape, rows: portion.rows.clone() });
        let inputs = own.into_iter().chain(self.shared.iter().cloned()).collect();
        Ok(Request { name, plan, parameters, inputs, siblings: self.at_a_time })
    }

    async fn call_one(self: Arc<Self>, portion: Portion) -> (Portion, Result<Vec<PortRows>, Failure>) {
        let context = &self.context;
        let outcome = match self.request(&portion) {
            Ok(request) => context.retrying(&context.step, |_| call(context.clone(), request.clone())).await,
            Err(failure) => Err(failure),
        };
        let outcome = match self.step.run {
            Repeat::EachRow | Repeat::EachBatch if context.mode != Mode::Check => {
                outcome.map_err(|failure| failure.at_run_time().map(|problem| problem.on_row(portion.after + 1)))
            }
            _ => outcome,
        };
        (portion, outcome)
    }

    async fn call_all(self: Arc<Self>, portions: Items<Portion>) -> Result<Opened, Failure> {
        let (context, ports) = (&self.context, self.step.outputs());
        let rejects =
            context.pipeline().steps[&context.step].on_error == OnError::Reject && context.mode != Mode::Check;
        let mut gathered: Vec<Gathered> = ports.iter().map(|_| Gathered::default()).collect();
        let (mut failed, mut count) = (Vec::new(), 0);
        let caller = self.clone();
        let calls = portions.map_ok(move |portion| caller.clone().call_one(portion).map(Ok));
        let mut calls = calls.try_buffered(self.at_a_time).boxed();
        while let Some((portion, outcome)) = calls.try_next().await? {
            count += 1;
            if context.mode == Mode::Preview && count > PREVIEW_CALLS {
                context.sources.sampled.lock().insert(context.step.clone());
                break;
            }
            match outcome {
                Ok(outputs) => outputs.into_iter().try_for_each(|output| {
                    let port = ports.iter().position(|port| *port == output.port);
                    port.map_or(Ok(()), |port| gathered[port].add(output, &context.stash))
                })?,
                // A failure that no row can carry must not vanish.
                Err(Failure::Failed(problem) | Failure::Invalid(problem))
                    if rejects && !context.calls.is_too_deep() && (self.has_no_fields() || portion.rows.rows() > 0) =>
                {
                    failed.push((portion.rows, problem));
                }
                Err(failure) => return Err(failure),
            }
        }
        let mut opened = Opened::without_rows(Shape::Empty);
        let mut streams = vec![reject(failed, self.has_no_fields(), context)];
        for (port, gathered) in gathered.into_iter().enumerate() {
            let (shape, batches) = gathered.finish(Shape::Empty, &context.stash)?;
            opened.port_shapes.push(shape);
            streams.push(batches.map_ok(move |batch| (port, batch)).boxed());
        }
        opened.batches = stream::iter(streams).flatten().boxed();
        Ok(opened)
    }

    fn has_no_fields(&self) -> bool {
        self.shape.as_ref().and_then(Shape::schema).is_none()
    }
}

/// Sends the rows of the children that failed to the rejects port, which takes none until the step is open.
pub fn reject(failed: Vec<(Spool, Diagnostic)>, has_no_fields: bool, context: &Context) -> Items<(usize, RecordBatch)> {
    let context = context.clone();
    let send = async move {
        for (rows, problem) in failed {
            let mut batches = if has_no_fields { stream::iter([Ok(lone_row())]).boxed() } else { rows.replay() };
            while let Some(rows) = batches.try_next().await? {
                context.reject(&rows, (0..rows.num_rows()).map(|row| (row, problem.clone())).collect()).await?;
            }
        }
        Ok(None)
    };
    stream::once(send).try_filter_map(|nothing| std::future::ready(Ok(nothing))).boxed()
}

/// The rows in portions of this size, and then what is left.
pub fn cut(batches: Batches, size: u64, stash: Arc<Stash>) -> Items<Portion> {
    let start = (batches.fuse(), None::<RecordBatch>, 0, stash);
    let portions = stream::try_unfold(start, move |(mut batches, mut rest, after, stash)| async move {
        let (mut held, mut rows) = (Vec::new(), 0);
        while rows < size {
            let batch = match rest.take() {
                Some(batch) => batch,
                None if let Some(batch) = batches.try_next().await? => batch,
                None => break,
            };
            let taken = (size - rows).min(batch.num_rows() as u64) as usize;
            rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
            if taken > 0 {
                held.push(stash.put(part_of(&batch, taken)?)?);
            }
            rows += taken as u64;
        }
        Ok((rows > 0).then(|| (Portion { rows: Spool(Arc::new(held)), after }, (batches, rest, after + rows, stash))))
    });
    portions.boxed()
}

/// The first rows. A few are copied, since a slice would keep the whole batch, and count as all of it.
fn part_of(batch: &RecordBatch, rows: usize) -> Result<RecordBatch, Failure> {
    if rows * 2 > batch.num_rows() {
        return Ok(batch.slice(0, rows));
    }
    take_rows(batch, &(0..rows as u32).collect())
}
