//! What the steps of one run, preview or check share.

use std::{
    num::NonZero,
    ops::Deref,
    sync::{Arc, LazyLock, OnceLock, atomic::AtomicBool},
};

use arrow::datatypes::SchemaRef;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use weft_model::{Diagnostic, Pipeline, Place, StepId, Structure, run::Written, setting::StructureName};

use crate::{
    Control, Exchange, Job,
    call::{Call, Calls, Request},
    commit::Effects,
    databases::Databases,
    explain::Failure,
    expression::{Compiled, Parameters, Template, slots::Slots},
    hub::Consumed,
    needs::Needs,
    outputs::Outputs,
    rejects::Rejects,
    sources::Sources,
    stash::Stash,
    stores::Stores,
};

const DEFAULT_MEMORY: usize = 2 << 30;
const LEAST_MEMORY: usize = 64 << 20;
const LEAST_ALLOWANCE: usize = 1 << 20;
/// Planning recurses over expressions and nested types.
const STACK_BYTES: usize = 16 << 20;

pub static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// The engine's threads. A server shares them, so that a request need not change threads.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.thread_name("weft-engine").thread_stack_size(STACK_BYTES).enable_all();
        builder.build().expect("the system can start threads")
    });
    &RUNTIME
}

/// Does the work on the engine's own threads, and waits for it.
pub fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<T, Failure> {
    Ok(futures::executor::block_on(runtime().spawn(work))?)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Sources give their fields and no rows.
    Check,
    /// Sources give their first rows, and nothing is written.
    Preview,
    Run,
}

pub struct Execution {
    pub job: Job,
    pipeline: Arc<Pipeline>,
    pub needs: Arc<Needs>,
    pub mode: Mode,
    pub parameters: Parameters,
    pub control: Control,
    pub sources: Arc<Sources>,
    pub outputs: Outputs,
    pub databases: Databases,
    pub consumed: Consumed,
    /// Worked out when the first URL is met.
    pub stores: OnceLock<Stores>,
    /// Holds rows that must wait, within a quarter of the memory budget.
    pub stash: Arc<Stash>,
    /// What DataFusion's sorts, groups and joins share: three eighths of the budget.
    pub pool_bytes: usize,
    /// The bytes of rows that one step may index in memory. It takes about twice that.
    pub allowance: usize,
    pub calls: Arc<Calls>,
    /// Present in a child run.
    pub call: Option<Arc<Call>>,
    /// What is left to do after success.
    pub effects: Mutex<Effects>,
    /// The files that have landed, a child's too.
    pub landed: Mutex<Vec<Written>>,
    /// Whether a child rejected rows that no wire took.
    pub has_lost_rows: AtomicBool,
    /// Each once, however many children said it.
    notes: Mutex<IndexMap<String, Diagnostic>>,
}

impl Execution {
    pub fn new(job: &Job, mode: Mode, parameters: Parameters, control: &Control, sources: Arc<Sources>) -> Arc<Self> {
        let budget = job.memory.unwrap_or(DEFAULT_MEMORY).max(LEAST_MEMORY);
        let plan = job.plans.as_ref().and_then(|_| job.plan().ok());
        let pool_bytes = budget / 8 * 3;
        Arc::new(Self {
            job: job.clone(),
            pipeline: match &plan {
                Some(plan) => plan.pipeline.clone(),
                None => job.project.to_run(&job.pipeline).unwrap_or_default().into_owned().into(),
            },
            needs: plan.map(|plan| plan.needs.clone()).unwrap_or_default(),
            mode,
            parameters,
            control: control.clone(),
            sources,
            outputs: Outputs::default(),
            databases: Databases::default(),
            consumed: Consumed::default(),
            stash: Stash::new(budget / 4),
            pool_bytes,
            // Arrow's offsets are 32 bits, so one batch cannot grow with the budget for ever.
            allowance: (budget / 8).min(1 << 30),
            calls: Arc::new(Calls::new(job)),
            call: None,
            stores: OnceLock::new(),
            effects: Mutex::default(),
            landed: Mutex::default(),
            has_lost_rows: AtomicBool::new(false),
            notes: Mutex::default(),
        })
    }

    /// A child run, within this one's memory budget.
    pub fn for_child(&self, request: &Request, control: &Control, sources: Arc<Sources>, call: Arc<Call>) -> Arc<Self> {
        Arc::new(Self {
            job: Job { pipeline: request.name.clone(), exchange: None, ..self.job.clone() },
            pipeline: request.plan.pipeline.clone(),
            needs: request.plan.needs.clone(),
            mode: self.mode,
            parameters: request.parameters.clone(),
            control: control.clone(),
            sources,
            outputs: Outputs::previewing_into(call.would_write.clone()),
            databases: self.databases.for_child(),
            consumed: Consumed::default(),
            stash: self.stash.clone(),
            pool_bytes: self.pool_bytes / request.siblings,
            allowance: (self.allowance / request.siblings).max(LEAST_ALLOWANCE),
            calls: self.calls.clone(),
            call: Some(call),
            stores: OnceLock::new(),
            effects: Mutex::default(),
            landed: Mutex::default(),
            has_lost_rows: AtomicBool::new(false),
            notes: Mutex::default(),
        })
    }

    pub fn add_note(&self, note: Diagnostic) {
        self.notes.lock().entry(note.to_string()).or_insert(note);
    }

    /// The request that the top run answers.
    pub fn exchange(&self) -> Option<&Arc<Exchange>> {
        self.calls.exchange.as_ref()
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    /// The notes so far, in the order of the steps.
    pub fn take_notes(&self) -> Vec<Diagnostic> {
        let mut notes: Vec<Diagnostic> = std::mem::take(&mut *self.notes.lock()).into_values().collect();
        notes.sort_by_key(|note| note.place.step.as_ref().and_then(|step| self.pipeline().steps.get_index_of(step)));
        notes
    }
}

impl Job {
    /// Says which pipeline a problem is in.
    pub(crate) fn own(&self, problem: Diagnostic) -> Diagnostic {
        problem.at(Place { asset: self.project.runnable().find(|id| id.name == self.pipeline), ..Place::default() })
    }
}

/// One step's view of the execution.
#[derive(Clone)]
pub struct Context {
    pub execution: Arc<Execution>,
    pub step: StepId,
    pub rejects: Rejects,
}

impl Deref for Context {
    type Target = Execution;

    fn deref(&self) -> &Execution {
        &self.execution
    }
}

impl Context {
    pub fn note(&self, note: Diagnostic) {
        self.add_note(note.in_step(&self.step));
    }

    /// Whether something may have been written before this step starts, which a preview does not write.
    pub fn waits(&self) -> bool {
        self.pipeline().stages().of(&self.step) > 0
    }

    pub fn expression(&self, text: &str, schema: &SchemaRef, setting: &str) -> Result<Compiled, Diagnostic> {
        Compiled::new(text, schema, &self.parameters).map_err(|problem| problem.in_setting(setting))
    }

    pub fn condition(&self, text: &str, schema: &SchemaRef, setting: &str) -> Result<Compiled, Diagnostic> {
        Compiled::condition(text, schema, &self.parameters).map_err(|problem| problem.in_setting(setting))
    }

    pub fn template(&self, text: &str, schema: &SchemaRef, setting: &str) -> Result<Template, Diagnostic> {
        Template::new(text, schema, &self.parameters).map_err(|problem| problem.in_setting(setting))
    }

    pub fn slots(&self, text: &str, schema: &SchemaRef, setting: &str) -> Result<Slots, Diagnostic> {
        let slots = Slots::new(text, schema, &self.parameters).map_err(|problem| problem.in_setting(setting))?;
        Ok(slots.in_setting(setting))
    }

    pub fn structure(&self, name: Option<&StructureName>) -> Result<Option<Arc<Structure>>, Diagnostic> {
        let named = name.filter(|name| !name.is_empty()).map(|name| self.job.project.structure(name));
        Ok(named.transpose().map_err(|problem| problem.in_setting("/structure"))?.cloned().map(Arc::new))
    }
}
