//! Answers the reverse wizard and the structure editor. Reversing reads whole files, so each inquiry has a thread.

use std::{
    collections::HashMap,
    io::Read,
    mem::{Discriminant, discriminant},
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
};

use weft_engine::{Control, Job, Previewer};
use weft_formats::{
    read::{Meter, SourceFile},
    reverse::{self, Change, Revised},
    schema,
};
use weft_model::{
    Diagnostic, Pipeline, Port, Project, Step, Structure,
    format::{Format, ReadOptions},
    message::{Answer, Event, PAGE_ROWS, Question},
    pipeline::{OUT, OnError},
    reversing::{Finding, Glance, Inquiry, NodeChange, Recipe},
};

use super::{Emit, guarded};
use crate::reverse::{Ingredients, again};

const EXCERPT_BYTES: u64 = 4096;

/// Stops its inquiry when it is dropped.
#[derive(Default)]
struct Leash(Meter, Control);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Relaxed);
        self.1.cancel();
    }
}

#[derive(Default)]
pub struct Inquiries(HashMap<Discriminant<Inquiry>, Leash>);

impl Inquiries {
    /// Cancels any older inquiry of the same kind.
    pub fn ask(&mut self, inquiry: Inquiry, job: Job, emit: Emit) {
        let leash = Leash::default();
        let (meter, control) = (leash.0.clone(), leash.1.clone());
        self.0.insert(discriminant(&inquiry), leash);
        thread::spawn(move || {
            let answer = guarded(|| answer(&inquiry, &job, &meter, &control)).flatten().map(Answer::Structure);
            if !meter.cancelled.load(Relaxed) {
                emit(Event::Answered { question: Question::Structure(Box::new(inquiry)), answer });
            }
        });
    }
}

fn answer(inquiry: &Inquiry, job: &Job, meter: &Meter, control: &Control) -> Result<Finding, Diagnostic> {
    match inquiry {
        Inquiry::Glance(recipe) => glance(job, recipe).map(Finding::Glance),
        Inquiry::Reverse(recipe) => crate::reverse::reverse(job, recipe, meter).map(Finding::Reversed),
        Inquiry::Rows { name, structure } => rows(job, name.as_deref(), structure, control),
        Inquiry::Again(structure) => again(job, structure, meter).map(revised),
        Inquiry::Widen { structure, recipe } => {
            reverse::widen(structure, &Ingredients::gather(job, recipe)?.samples, meter).map(revised)
        }
    }
}

fn revised(Revised { structure, changes }: Revised) -> Finding {
    let change = |Change { path, before, after, kept }| NodeChange { path, before, after, kept };
    Finding::Revised { structure: Arc::new(structure), changes: changes.into_iter().map(change).collect() }
}

fn glance(job: &Job, recipe: &Recipe) -> Result<Glance, Diagnostic> {
    let Ingredients { schema, mut samples, .. } = Ingredients::gather(job, recipe)?;
    // A sheet or a path that is wrong must not hide the right ones.
    samples.options = ReadOptions { records: None, sheet: None, ..samples.options };
    let Some(first) = schema.as_ref().or(samples.files.first()) else { return Ok(Glance::default()) };
    let format = samples.options.format.or(Format::of_file(&first.name)).filter(|_| schema.is_none());
    let is_tree = matches!(format, Some(Format::Json | Format::Jsonl | Format::Xml | Format::Parquet));
    Ok(Glance {
        count: samples.files.len() + usize::from(schema.is_some()),
        name: first.name.clone(),
        excerpt: excerpt(first),
        roots: schema.as_ref().map(|file| schema::roots(&file.path)).transpose()?.unwrap_or_default(),
        sheets: (format == Some(Format::Excel)).then(|| samples.sheets().ok()).flatten().unwrap_or_default(),
        record_paths: is_tree.then(|| samples.record_paths().ok()).flatten().unwrap_or_default(),
    })
}

fn excerpt(file: &SourceFile) -> Option<String> {
    let mut start = Vec::new();
    file.open().ok()?.take(EXCERPT_BYTES).read_to_end(&mut start).ok()?;
    (!start.contains(&0)).then(|| String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').into())
}

/// Previews a Read file, so that the rows are those that a pipeline would get.
fn rows(job: &Job, name: Option<&str>, structure: &Structure, control: &Control) -> Result<Finding, Diagnostic> {
    const NAME: &str = "sample";
    let (mut pipeline, mut project) = (Pipeline::default(), Project::clone(&job.project));
    pipeline.steps.insert(NAME.into(), Step { on_error: OnError::Reject, ..structure.reader(name.unwrap_or(NAME)) });
    project.pipelines.insert(NAME.into(), pipeline);
    project.structures.insert(name.unwrap_or(NAME).into(), structure.clone());
    let job = Job { project: Arc::new(project), pipeline: NAME.into(), ..job.clone() };
    let no_pins =
        tempfile::tempdir().map_err(|error| crate::disk::failure("make a temporary folder", &job.folder, &error))?;
    let preview = Previewer::default().preview(&job, no_pins.path(), control);
    let preview = preview.ok_or_else(|| Diagnostic::note("the preview was cancelled"))?;
    let page = preview.page(&Port::new(NAME, OUT), 0, PAGE_ROWS).unwrap_or_default();
    let mut problems = preview.summary.diagnostics;
    for problem in &mut problems {
        // The pipeline is not the user's.
        (problem.place.asset, problem.place.step) = (None, None);
        problem.fix.take_if(|_| name.is_none());
    }
    Ok(Finding::Rows { page, problems })
}
