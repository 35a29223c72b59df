//! Mappings: any tree to any tree.
//!
//! A target's rows are worked out a batch at a time. A loop turns a *frame*, the columns that its expressions need, into
//! a longer frame with one row for each item; nodes are ordinary expressions on a frame; and the items' values fold back
//! into lists by offsets. Only the outermost loop's sorting and grouping, and the indexing of linked sources, need more
//! than one batch.
//!
//! `scope` tracks what each frame must carry. `formula`, `loops` and `nodes` compile; `evaluate` works on one batch;
//! `stream` and `links` work on all of them.

mod evaluate;
mod formula;
mod generated;
mod links;
mod loops;
mod nodes;
mod plan;
mod scope;
mod stream;

use std::sync::Arc;

use arrow::datatypes::DataType;
use futures::{StreamExt, TryStreamExt, stream::select_all};
use weft_model::{AssetId, Diagnostic, Mapping, Place, steps::RunMapping};

use self::{nodes::Compiler, plan::Program, scope::Scopes};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    flow::{Batches, Input, Opened, Shape},
    queue,
};

pub async fn open(step: RunMapping, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
    let mapping = context.job.project.mapping(&step.mapping).map_err(|problem| problem.in_setting("/mapping"))?;
    require_current_ports(&step, mapping)?;
    let parameters = match step.is_alone {
        true => context.parameters.clone(),
        false => context.parameters.for_child(&mapping.parameters, &step.parameters)?,
    };
    let row_type =
        |input: &Input| input.shape.schema().map_or(DataType::Null, |schema| DataType::Struct(schema.fields().clone()));
    let sources: Vec<(String, DataType)> = step.sources.iter().cloned().zip(inputs.iter().map(row_type)).collect();

    let (mut programs, mut first_error) = (Vec::new(), None);
    for name in &step.targets {
        let target = &mapping.targets[name];
        let mut compiler = Compiler::new(Scopes::new(sources.clone()), &parameters);
        let program = compiler.target(target, &context.job.project, step.is_alone);
        let site = Site { mapping: step.mapping.to_string(), target: name.clone(), is_alone: step.is_alone };
        for problem in compiler.problems.into_iter().map(|problem| site.place(problem)) {
            // Outside a run, a node with a problem is null, so that the rest of the target still shows.
            match &first_error {
                None if problem.is_error() && context.mode == Mode::Run => first_error = Some(problem),
                _ => context.note(problem),
            }
        }
        programs.push((Arc::new(program), site));
    }
    if let Some(problem) = first_error {
        return Err(problem.into());
    }

    let mut feeds = Feeds::new(inputs, programs.iter().map(|(program, _)| &**program), context);
    let mut opened = Opened::without_rows(Shape::Unknown);
    let mut ports = Vec::new();
    for (port, (program, site)) in programs.into_iter().enumerate() {
        let is_off = program.sources_read().any(|source| feeds.is_off[source]);
        opened.port_shapes.push(if is_off { Shape::Off } else { Shape::Known(program.schema.clone()) });
        let rows = stream::rows_of(program, &mut feeds, &site, context);
        ports.push(
            rows.map_ok(move |batch| (port, batch)).map_err(move |failure| failure.map(|problem| site.place(problem))),
        );
    }
    opened.batches = select_all(ports).boxed();
    Ok(opened)
}

fn require_current_ports(step: &RunMapping, mapping: &Mapping) -> Result<(), Diagnostic> {
    let has_all_sources = mapping.sources.keys().all(|name| step.sources.contains(name));
    if has_all_sources && step.targets.iter().all(|name| mapping.targets.contains_key(name)) {
        return Ok(());
    }
    let listed = |names: Vec<&String>| serde_json::json!(names).to_string();
    let (sources, targets) = (listed(mapping.sources.keys().collect()), listed(mapping.targets.keys().collect()));
    Err(Diagnostic::error("this step's ports are not those of its mapping")
        .advise(format!("Choose the mapping again, or set `sources` to {sources} and `targets` to {targets}."))
        .in_setting("/mapping"))
}

/// The target that a problem arose in.
#[derive(Clone)]
struct Site {
    mapping: String,
    target: String,
    is_alone: bool,
}

impl Site {
    fn place(&self, mut problem: Diagnostic) -> Diagnostic {
        // It came from upstream.
        if problem.place.step.is_some() {
            return problem;
        }
        if self.is_alone {
            let (asset, step) = (AssetId::mapping(&self.mapping), Mapping::target_id(&self.target));
            return problem.at(Place { asset: Some(asset), step: Some(step), ..Place::default() });
        }
        problem.cause = format!("in the mapping {}, target {}: {}", self.mapping, self.target, problem.cause);
        (problem.place.setting, problem.place.span, problem.fix) = (None, None, None);
        problem
    }
}

/// Each source's rows, read once and handed to every loop and link that needs them.
struct Feeds {
    copies: Vec<Vec<Batches>>,
    /// What the run calls the step that feeds each source.
    names: Vec<String>,
    is_off: Vec<bool>,
}

impl Feeds {
    fn new<'a>(inputs: Vec<Input>, programs: impl Iterator<Item = &'a Program>, context: &Context) -> Self {
        let mut readers = vec![0; inputs.len()];
        programs.flat_map(Program::sources_read).for_each(|source| readers[source] += 1);
        Self {
            names: inputs.iter().map(|input| input.name.clone()).collect(),
            is_off: inputs.iter().map(|input| matches!(input.shape, Shape::Off)).collect(),
            copies: inputs
                .into_iter()
                .zip(readers)
                .map(|(input, count)| queue::split(input.batches, count, &context.stash))
                .collect(),
        }
    }

    fn take(&mut self, source: usize) -> Batches {
        self.copies[source].pop().expect("each reader of a source was counted")
    }
}
