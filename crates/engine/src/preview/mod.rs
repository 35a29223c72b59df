//! Checks and previews: the steps of a run, opened one after the other on bounded rows, writing nothing. A problem in
//! one step leaves the others to answer.

mod cells;
mod document;
mod inspect;
mod pins;
mod profile;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Instant,
};

use arrow::{array::RecordBatch, compute::concat_batches};
use futures::{StreamExt, TryStreamExt, stream};
use indexmap::IndexMap;
use parking_lot::Mutex;
use weft_formats::{
    read::{Extent, Meter, Source, SourceFile},
    types::fields_of,
};
use weft_model::{
    Diagnostic, Port, Severity, Step, StepId,
    pipeline::OnError,
    preview::{PortSummary, Profile, Summary},
};

pub use self::pins::unpin;
use crate::{
    Control, Job,
    execution::{Context, Execution, Mode, block_on},
    explain::Failure,
    expression::Parameters,
    flow::{Input, Shape},
    prepare::{self, counted_ports},
    rejects::Rejects,
    sources::Sources,
};

/// A step that multiplies rows is stopped after this many.
const MOST_ROWS: usize = 100_000;

/// The fields on every wire and every diagnostic. It reads local files to learn their fields, and writes nothing.
pub fn check(job: &Job) -> Summary {
    let (sources, control) = (Arc::<Sources>::default(), Control::default());
    let summary = look(job, Mode::Check, None, &control, &sources).summary;
    // A field that seems unknown may lie beyond the sample.
    let is_doubtful = summary.diagnostics.iter().any(Diagnostic::is_error);
    let verified = sources.clone();
    if is_doubtful && matches!(block_on(async move { verified.verify(&Control::default()).await }), Ok(Ok(false))) {
        return look(job, Mode::Check, None, &control, &sources).summary;
    }
    summary
}

/// Keeps the samples of sources from one preview to the next.
#[derive(Default)]
pub struct Previewer {
    sources: Arc<Sources>,
}

impl Previewer {
    /// Blocks. `None` if it was cancelled. A step whose rows are pinned in the folder `pins` gives those.
    pub fn preview(&self, job: &Job, pins: &Path, control: &Control) -> Option<Preview> {
        let preview = look(job, Mode::Preview, Some(pins.into()), control, &self.sources);
        (!control.token.is_cancelled()).then_some(preview)
    }

    /// Sends an HTTP step's first request, whatever its method, and pins what it gives.
    pub fn send_once(&self, job: &Job, pins: &Path, step: &StepId) -> Result<(), Diagnostic> {
        unpin(step, pins)?;
        *self.sources.replies.to_send.lock() = Some(step.clone());
        let preview = look(job, Mode::Preview, Some(pins.into()), &Control::default(), &self.sources);
        self.sources.replies.to_send.lock().take();
        let failure = preview
            .summary
            .diagnostics
            .iter()
            .find(|problem| problem.is_error() && problem.place.step.as_ref() == Some(step));
        failure.cloned().map_or_else(|| preview.pin(step, pins), Err)
    }

    /// The first reply that an HTTP step has previewed.
    pub fn reply_of(&self, pipeline: &str, step: &StepId) -> Option<SourceFile> {
        self.sources.replies.last_read(pipeline, step)?.files.into_iter().next()
    }

    pub fn forget_replies(&self) {
        self.sources.replies.forget();
    }
}

/// The rows at every port.
pub struct Preview {
    pub summary: Summary,
    job: Job,
    pipeline: weft_model::Pipeline,
    unwritten: Vec<crate::outputs::Unwritten>,
    parameters: Option<Parameters>,
    ports: IndexMap<Port, Captured>,
}

/// What left one port.
struct Captured {
    shape: Shape,
    /// `None` if they could not be worked out.
    rows: Option<RecordBatch>,
    sampled: bool,
    profiles: OnceLock<Vec<Profile>>,
}

impl Captured {
    fn new(shape: Shape, rows: Option<RecordBatch>, sampled: bool) -> Self {
        Self { shape, rows, sampled, profiles: OnceLock::new() }
    }
}

fn look(job: &Job, mode: Mode, pins: Option<PathBuf>, control: &Control, sources: &Arc<Sources>) -> Preview {
    let started = Instant::now();
    let blank = |job: &Job| Preview {
        summary: Summary::default(),
        job: job.clone(),
        pipeline: Default::default(),
        unwritten: Vec::new(),
        parameters: None,
        ports: IndexMap::new(),
    };
    let parameters = job
        .project
        .to_run(&job.pipeline)
        .and_then(|pipeline| Parameters::of(job, &pipeline).map_err(|problem| job.own(problem)));
    let looked = parameters.map_err(Failure::from).and_then(|parameters| {
        let mut preview = Preview { parameters: Some(parameters.clone()), ..blank(job) };
        let execution = Execution::new(job, mode, parameters, control, sources.clone());
        block_on(async move {
            execution.control.token.run_until_cancelled(preview.fill(&execution, pins.as_deref())).await;
            preview
        })
    });
    let mut preview = looked.unwrap_or_else(|failure| {
        let mut preview = blank(job);
        preview.summary.diagnostics.push(problem_of(failure));
        preview
    });
    preview.summary.milliseconds = started.elapsed().as_millis() as u64;
    preview
}

fn problem_of(failure: Failure) -> Diagnostic {
    match failure {
        Failure::Invalid(problem) | Failure::Failed(problem) => problem,
        other => Diagnostic::error(other.to_string()),
    }
}

impl Preview {
    async fn fill(&mut self, execution: &Arc<Execution>, pins: Option<&Path>) {
        let pipeline = execution.pipeline();
        self.pipeline = pipeline.clone();
        let mut problems = pipeline.wiring_problems();
        let miswired: Vec<StepId> = problems.iter().filter_map(|problem| problem.place.step.clone()).collect();
        let unset = execution.parameters.missing.iter().filter(|_| execution.mode == Mode::Preview);
        problems.extend(unset.map(|name| Parameters::ask_for(name)));
        let ordered = pipeline.in_order();
        let on_cycles = pipeline.steps.keys().filter(|id| !ordered.contains(id));
        for id in ordered.iter().copied().chain(on_cycles) {
            let step = &pipeline.steps[id];
            let ports = counted_ports(step);
            let pinned = pins.and_then(|pins| pins::load(id, &ports, pins));
            self.summary.pinned.extend(pinned.is_some().then(|| id.clone()));
            let (captured, found) = match pinned {
                Some(captured) => (captured, Vec::new()),
                None => self.capture(execution, id, step, miswired.contains(id)).await,
            };
            problems.extend(found.into_iter().map(|problem| problem.in_step(id)));
            let captured = if captured.is_empty() { Vec::from_iter(promised(step, &self.job)) } else { captured };
            let unknown = std::iter::repeat_with(|| Captured::new(Shape::Unknown, None, false));
            self.ports.extend(
                ports.into_iter().map(|name| Port::new(id.clone(), name)).zip(captured.into_iter().chain(unknown)),
            );
        }
        problems.extend(execution.take_notes());
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
        self.summary.diagnostics = problems.into_iter().map(|problem| self.job.own(problem)).collect();
        self.unwritten = std::mem::take(&mut execution.outputs.would_write.lock());
        self.summary.would_write = self.unwritten.iter().map(|file| file.written.clone()).collect();
        // A Watermark step reports a file that cannot be read.
        let marks = crate::Watermarks::of(&self.job).all().unwrap_or_default();
        self.summary.watermarks = marks.into_iter().map(|(name, mark)| (name, mark.value)).collect();
        self.summary.ports =
            self.ports.iter().map(|(port, captured)| summarise(port, captured, execution.mode)).collect();
    }

    /// What feeds a step, in the order of its ports. `None` stands for a wire from nowhere.
    fn feeders(&self, id: &StepId) -> Vec<(String, Option<&Captured>)> {
        self.pipeline
            .inputs_of(id)
            .into_iter()
            .map(|wire| (wire.from.input_name(), self.ports.get(&wire.from)))
            .collect()
    }

    fn inputs_of(&self, id: &StepId) -> Vec<Input> {
        let input = |(name, captured): (String, Option<&Captured>)| Input {
            name,
            shape: captured.map_or(Shape::Unknown, |captured| captured.shape.clone()),
            batches: stream::iter(captured.and_then(|captured| captured.rows.clone()).map(Ok)).boxed(),
        };
        self.feeders(id).into_iter().map(input).collect()
    }

    /// What leaves each of a step's ports, as far as it can be told, and the step's problems.
    async fn capture(
        &self,
        execution: &Arc<Execution>,
        id: &StepId,
        step: &Step,
        is_miswired: bool,
    ) -> (Vec<Captured>, Vec<Diagnostic>) {
        let settings = (!step.disabled).then(|| prepare::settings_of(step, &execution.parameters)).transpose();
        let lacks_parameter = execution.parameters.is_missing_for(step);
        let settings = match settings {
            _ if lacks_parameter => return Default::default(),
            Err(problems) => return (Vec::new(), problems),
            Ok(_) if is_miswired => return Default::default(),
            Ok(settings) => settings,
        };
        let ports = counted_ports(step);
        let batches = Arc::new(Mutex::new(vec![Vec::new(); ports.len()]));
        let rejected = batches.clone();
        let rejects = match step.on_error {
            OnError::Stop => Rejects::default(),
            OnError::Reject => Rejects::to(move |batch| {
                rejected.lock().last_mut().into_iter().for_each(|port| port.push(batch.clone()));
                std::future::ready(Ok(()))
            }),
        };
        let context = Context { execution: execution.clone(), step: id.clone(), rejects };
        execution.sources.sampled.lock().remove(id);
        let mut opened = match prepare::open(settings, &context, self.inputs_of(id)).await {
            Ok(opened) => opened,
            Err(failure) => return (Vec::new(), vec![self.soften(problem_of(failure), id)]),
        };
        let feeders: Vec<&Captured> = self.feeders(id).into_iter().filter_map(|(_, captured)| captured).collect();
        let mut has_rows = execution.mode == Mode::Preview && feeders.iter().all(|captured| captured.rows.is_some());
        let mut sampled =
            feeders.iter().any(|captured| captured.sampled) || execution.sources.sampled.lock().contains(id);
        let (mut problems, mut count) = (Vec::new(), 0);
        while has_rows {
            match opened.batches.try_next().await {
                Ok(Some(_)) if count >= MOST_ROWS => sampled = true,
                Ok(Some((port, batch))) => {
                    count += batch.num_rows();
                    batches.lock()[port].push(batch);
                    continue;
                }
                Ok(None) => {}
                Err(failure) => {
                    problems.push(problem_of(failure));
                    has_rows = false;
                }
            }
            break;
        }
        problems.extend(context.rejects.first().map(|mut first| {
            first.cause = format!("some rows are rejected. The first: {}", first.cause);
            first.severity = Severity::Warning;
            first
        }));
        let batches = std::mem::take(&mut *batches.lock());
        let captured = batches.into_iter().enumerate().map(|(port, batches)| {
            let shape = prepare::shape_of(port, &ports, &opened, &context);
            let rows = match &shape {
                Shape::Known(schema) => concat_batches(schema, &batches).ok(),
                Shape::Empty | Shape::Off => Some(RecordBatch::new_empty(crate::values::schema_of([]))),
                Shape::Unknown => None,
            };
            Captured::new(shape, rows.filter(|_| has_rows), sampled)
        });
        (captured.collect(), problems)
    }

    /// A preview sees only the start of a large source, so a field that it lacks may yet come.
    fn soften(&self, mut problem: Diagnostic, id: &StepId) -> Diagnostic {
        let is_sampled = self.feeders(id).iter().any(|(_, captured)| captured.is_some_and(|captured| captured.sampled));
        if is_sampled && problem.cause.starts_with("there is no field") {
            problem.cause += " in the previewed rows";
        }
        problem
    }
}

/// The fields that a reader's structure promises, while it has no file to read.
fn promised(step: &Step, job: &Job) -> Option<Captured> {
    let weft_model::Settings::ReadFile(read) = &step.settings else { return None };
    let structure = Some(Arc::new(job.project.structures.get(&**read.structure.as_ref()?)?.clone()));
    let (options, properties) = (read.options.clone(), read.properties.clone());
    let source = Source { structure, options, properties, ..Source::default() };
    let schema = source.infer(Extent::Sample, &Meter::default()).ok()?.schema;
    (!schema.fields().is_empty()).then(|| Captured::new(Shape::Known(schema), None, false))
}

fn summarise(port: &Port, captured: &Captured, mode: Mode) -> PortSummary {
    PortSummary {
        port: port.clone(),
        fields: captured.shape.schema().map(|schema| fields_of(schema.fields())),
        rows: captured.rows.as_ref().filter(|_| mode == Mode::Preview).map(|rows| rows.num_rows() as u64),
        sampled: captured.sampled,
    }
}
