use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray},
    datatypes::{DataType, SchemaRef},
};
use futures::TryStreamExt;
use weft_formats::{
    read::{Chunk, Reject, Source, SourceFile},
    types::TEXT,
};
use weft_model::{Diagnostic, Severity, diagnostic::Fix, steps::ReadFile};

use super::{Open, rows_or_one};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    files::{STANDARD_STREAM, confine, matching_files, nothing_matches},
    flow::{Flow, Input, Opened, Shape},
    needs::without_unused,
    values::{batch_of, field, schema_of},
};

impl Open for ReadFile {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let structure = context.structure(self.structure.as_ref())?;
        let rows = match rows_or_one(inputs) {
            Ok(rows) => rows,
            Err(shape) => return Ok(Opened::without_rows(shape)),
        };
        context.rejects.declare(&reject_schema());
        let files = match self.files(rows, context).await? {
            Some(files) if !files.is_empty() => files,
            Some(_) if context.mode != Mode::Check => return Ok(Opened::without_rows(Shape::Empty)),
            _ => return Ok(Opened::without_rows(Shape::Unknown)),
        };
        let Self { options, properties, verbatim, structure: name, .. } = self;
        // The reader knows the structure, but not what the project calls it.
        let name_structure = move |mut problem: Diagnostic| {
            if let (Some(Fix::WidenStructure { structure, .. }), Some(name)) = (&mut problem.fix, &name) {
                structure.clone_from(&name.0);
            }
            problem
        };
        let source = Source { files, options, structure, properties, verbatim };
        let (inference, chunks) =
            context.sources.open(source, context).await.map_err(|failure| failure.map(&name_structure))?;
        inference.notes.iter().for_each(|note| context.note(name_structure(note.clone())));

        let (reader, context) = (context, context.clone());
        let batches = chunks.and_then(move |Chunk { rows, mut rejects, notes }| {
            notes.into_iter().for_each(|note| context.note(name_structure(note)));
            rejects.iter_mut().for_each(|reject| reject.problem = name_structure(reject.problem.clone()));
            let context = context.clone();
            async move { reject(rejects, &context).await.map(|()| rows) }
        });
        let rows = Flow::new(inference.schema.clone(), batches);
        let mut opened = Opened::from(match reader.mode {
            Mode::Run => without_unused(rows, &reader.step, reader.pipeline()),
            _ => rows,
        });
        if inference.schema.fields().is_empty() {
            opened.shape = Shape::Empty;
        }
        Ok(opened)
    }
}

trait FindFiles {
    /// The files that the rows name, or `None` where a check or preview cannot tell.
    async fn files(&self, rows: Flow, context: &Context) -> Result<Option<Vec<SourceFile>>, Failure>;
}

impl FindFiles for ReadFile {
    async fn files(&self, mut rows: Flow, context: &Context) -> Result<Option<Vec<SourceFile>>, Failure> {
        let template = context.template(&self.path, &rows.schema, "/path")?;
        if !template.uses_row() && template.prefix() == STANDARD_STREAM {
            return spooled(vec![SourceFile::local(STANDARD_STREAM, STANDARD_STREAM)], context).await;
        }
        let (mut files, mut missing) = (Vec::new(), Vec::new());
        while let Some(batch) = rows.batches.try_next().await? {
            let masks = template
                .render(&batch, String::push_str)
                .map_err(|problem| Failure::Failed(problem.in_setting("/path")))?;
            for mask in masks.iter().flatten() {
                match find(mask, &template, self.allow_no_match, context) {
                    Ok(found) => files.extend(found),
                    Err(problem) if template.uses_row() => missing.push(Reject { problem, record: mask.into() }),
                    Err(problem) => return report(problem, context).map(|()| None),
                }
            }
        }
        reject(missing, context).await?;
        spooled(files, context).await
    }
}

/// What can be read only once is copied to a file first. Only a run may use it up.
async fn spooled(mut files: Vec<SourceFile>, context: &Context) -> Result<Option<Vec<SourceFile>>, Failure> {
    // Several files are the work of a mask, which matches only regular ones.
    if let [file] = &mut files[..]
        && (file.name == STANDARD_STREAM || !file.path.is_file())
    {
        if context.mode != Mode::Run {
            return Ok(None);
        }
        let (sources, stream) = (context.sources.clone(), file.clone());
        *file = tokio::task::spawn_blocking(move || sources.spool(stream)).await?.map_err(Failure::Failed)?;
    }
    Ok(Some(files))
}

pub fn find(
    mask: &str,
    template: &Template,
    allow_no_match: bool,
    context: &Context,
) -> Result<Vec<SourceFile>, Diagnostic> {
    let folder = &context.job.folder;
    if template.uses_row() {
        confine(&template.prefix(), mask, context)?;
    }
    let files = matching_files(folder, mask)?;
    if files.is_empty() && !allow_no_match { Err(nothing_matches(mask)) } else { Ok(files) }
}

pub fn report_missing(mask: &str, context: &Context) -> Result<(), Failure> {
    report(nothing_matches(mask), context)
}

/// A file that is missing at the time of a check, or that an earlier stage writes, may well be there for the run.
fn report(problem: Diagnostic, context: &Context) -> Result<(), Failure> {
    let mut problem = problem.in_setting("/path");
    if context.mode == Mode::Run || (context.mode == Mode::Preview && !context.waits()) {
        return Err(Failure::Failed(problem));
    }
    problem.severity = Severity::Warning;
    context.note(problem);
    Ok(())
}

fn reject_schema() -> SchemaRef {
    schema_of([field("file", TEXT), field("line", DataType::Int64), field("record", TEXT)])
}

async fn reject(rejects: Vec<Reject>, context: &Context) -> Result<(), Failure> {
    if rejects.is_empty() {
        return Ok(());
    }
    let files: StringArray = rejects.iter().map(|reject| reject.problem.place.file.as_deref()).collect();
    let lines: Int64Array = rejects.iter().map(|reject| reject.problem.place.line.map(|line| line as i64)).collect();
    let records = StringArray::from_iter_values(rejects.iter().map(|reject| &reject.record));
    let columns: Vec<ArrayRef> = vec![Arc::new(files), Arc::new(lines), Arc::new(records)];
    let rows: RecordBatch = batch_of(&reject_schema(), columns, rejects.len())?;
    context.reject(&rows, rejects.into_iter().map(|reject| reject.problem).enumerate().collect()).await
}
