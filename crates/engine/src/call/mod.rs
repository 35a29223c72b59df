//! Child runs. A child is an ordinary run that shares its caller's memory budget and cancellation, takes its Input's
//! rows from the caller, and leaves its Output's rows for it.

mod confine;
mod gather;
mod step;
mod task;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use futures::{FutureExt, future::BoxFuture};
use indexmap::IndexMap;
use parking_lot::Mutex;
use weft_model::{
    Diagnostic, Place, Project, StepId,
    child::ChildRun,
    run::{Status, Written},
};

pub use self::{confine::check_paths, gather::Gathered, step::open, task::open as open_task};
use crate::{
    Control, Exchange, Job, Plans,
    commit::Effect,
    execution::{Context, Execution, Mode},
    explain::Failure,
    expression::Parameters,
    flow::Shape,
    outputs::Unwritten,
    plan::Plan,
    run::{Ended, execute},
    stash::Spool,
};

/// How deeply calls may nest.
const MOST_DEPTH: usize = 64;
/// Starts the cause of a problem that arose in a child.
const IN_CHILD: &str = "in pipeline ";

/// What all the calls of one run share.
pub struct Calls {
    pub exchange: Option<Arc<Exchange>>,
    plans: Arc<Plans>,
    started: AtomicU64,
    too_deep: AtomicBool,
}

impl Calls {
    pub fn new(job: &Job) -> Self {
        Self {
            exchange: job.exchange.clone(),
            plans: job.plans.clone().unwrap_or_default(),
            started: 0.into(),
            too_deep: false.into(),
        }
    }

    /// From then on nothing is rejected or tried again, or each of the levels would multiply the work.
    pub fn is_too_deep(&self) -> bool {
        self.too_deep.load(Relaxed)
    }

    fn plan(&self, project: &Project, name: &str) -> Result<Arc<Plan>, Diagnostic> {
        self.plans.of(project, name)
    }
}

/// The rows on one port of a child.
#[derive(Clone)]
pub struct PortRows {
    pub port: String,
    pub shape: Shape,
    pub rows: Spool,
}

/// A child run's tie to its caller.
pub struct Call {
    id: u64,
    /// The pipelines that are running, from the top one to the caller.
    callers: Vec<String>,
    pub inputs: Vec<PortRows>,
    /// By the place of each Output step. A run that starts again replaces them.
    pub outputs: Mutex<IndexMap<usize, PortRows>>,
    /// The watermarks that advance with the caller's.
    pub handed_up: Mutex<Vec<Effect>>,
    pub would_write: Arc<Mutex<Vec<Unwritten>>>,
}

/// One child run that is to be made.
#[derive(Clone)]
pub struct Request {
    pub name: String,
    pub plan: Arc<Plan>,
    pub parameters: Parameters,
    inputs: Vec<PortRows>,
    /// How many children share the memory for indexing rows.
    pub siblings: usize,
}

/// Cancels a child whose caller no longer waits for it.
struct Leash(Control);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Execution {
    /// The pipelines that are running, from the top one to this.
    fn chain(&self) -> Vec<String> {
        self.call.iter().flat_map(|call| &call.callers).chain([&self.job.pipeline]).cloned().collect()
    }
}

/// Runs the child on a task of its own, so that deep calls need no deep stack. Gives the rows of its Output steps.
fn call(context: Context, request: Request) -> BoxFuture<'static, Result<Vec<PortRows>, Failure>> {
    let work = async move {
        let callers = context.chain();
        if callers.len() > MOST_DEPTH {
            context.calls.too_deep.store(true, Relaxed);
            return Err(Failure::Failed(too_deep(callers, request.name)));
        }
        let leash = Leash(context.control.for_child());
        // The caller does not end before the child has taken back its files, and told which had landed.
        let writing = context.outputs.enter().await;
        let child = run_child(context, request, callers, leash.0.clone());
        tokio::spawn(child.inspect(move |_| drop(writing))).await?
    };
    work.boxed()
}

async fn run_child(
    context: Context,
    request: Request,
    callers: Vec<String>,
    control: Control,
) -> Result<Vec<PortRows>, Failure> {
    let (Request { name, plan, parameters, .. }, inputs) = (&request, request.inputs.clone());
    let (started, clock) = (chrono::Utc::now().timestamp_millis(), Instant::now());
    let id = context.calls.started.fetch_add(1, Relaxed) + 1;
    let call = Arc::new(Call {
        id,
        callers,
        inputs,
        outputs: Mutex::default(),
        handed_up: Mutex::default(),
        would_write: Arc::default(),
    });
    let sources = Arc::new(context.sources.for_child());
    let start = || context.for_child(&request, &control, sources.clone(), call.clone());
    let prepared = plan.prepare(parameters, context.mode).and_then(|prepared| {
        confine::check_paths(plan, parameters, &context).map(|()| prepared).map_err(|problem| vec![problem])
    });
    let ended = match prepared {
        Ok(prepared) => execute(start, plan, &prepared).await,
        Err(problems) => Ended::invalid(problems),
    };
    if context.mode == Mode::Run {
        control.tell(|| ChildRun {
            id,
            parent: context.call.as_ref().map(|call| call.id),
            step: context.step.clone(),
            parameters: parameters.spelled(plan.pipeline.parameters.keys()),
            started,
            report: ended.clone().report(&context.job.project, name, &control, clock),
        });
    } else {
        context.sources.sampled.lock().extend((!sources.sampled.lock().is_empty()).then(|| context.step.clone()));
        let mut files = std::mem::take(&mut *call.would_write.lock());
        files.iter_mut().for_each(|file| file.written.step = context.step.clone());
        context.outputs.would_write.lock().extend(files);
    }
    take_over(ended, name, &context)?;
    context.after_success(std::mem::take(&mut *call.handed_up.lock()));
    let mut outputs = std::mem::take(&mut *call.outputs.lock());
    outputs.sort_keys();
    Ok(outputs.into_values().collect())
}

/// Makes what the child wrote and said the caller's own.
fn take_over(ended: Ended, name: &str, context: &Context) -> Result<(), Failure> {
    let Ended { status, written, diagnostics } = ended;
    let as_own = |written| Written { step: context.step.clone(), ..written };
    context.landed.lock().extend(written.into_iter().map(as_own));
    let has_failed = matches!(status, Status::Failed | Status::Invalid);
    let mut failure = None;
    for problem in diagnostics {
        let problem = as_callers(problem, name, &context.step, &context.calls);
        match problem.is_error() && has_failed {
            true => _ = failure.get_or_insert(problem),
            false => context.add_note(problem),
        }
    }
    context.has_lost_rows.fetch_or(status == Status::Rejected, Relaxed);
    match (status, failure) {
        (Status::Cancelled, _) => Err(Failure::Cancelled),
        (Status::Invalid, Some(problem)) => Err(Failure::Invalid(problem)),
        (_, Some(problem)) => Err(Failure::Failed(problem)),
        (_, None) => Ok(()),
    }
}

/// The problem's place is the calling step, and its cause says where in the innermost child it arose.
fn as_callers(mut problem: Diagnostic, child: &str, step: &StepId, calls: &Calls) -> Diagnostic {
    let place = Place { asset: None, ..std::mem::take(&mut problem.place) }.to_string();
    let names_its_pipeline = problem.cause.starts_with(IN_CHILD) || (calls.is_too_deep() && problem.is_error());
    if !names_its_pipeline {
        let comma = if place.is_empty() { "" } else { ", " };
        problem.cause = format!("{IN_CHILD}{child}{comma}{place}: {}", problem.cause);
    }
    problem.fix = None;
    problem.in_step(step)
}

fn too_deep(mut chain: Vec<String>, child: String) -> Diagnostic {
    chain.push(child);
    let links = chain.chunk_by(PartialEq::eq).map(|same| match same.len() {
        1 => same[0].clone(),
        times => format!("{} ({times} times)", same[0]),
    });
    let chain = links.collect::<Vec<_>>().join(" -> ");
    Diagnostic::error(format!("calls nest more than {MOST_DEPTH} deep: {chain}"))
        .advise("Let the calls end: run the child for each row, behind a Filter that finally lets no row through.")
}
