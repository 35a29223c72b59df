use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringArray},
    datatypes::{DataType, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_connectors::store::AT_ONCE;
use weft_formats::{
    read::{Chunk, Reject, Source, SourceFile},
    types::TEXT,
};
use weft_model::{Diagnostic, Severity, Structure, diagnostic::Fix, location::is_url, steps::ReadFile};

use super::{Open, rows_or_one};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    files::{STANDARD_STREAM, confine, nothing_matches},
    flow::{Flow, Input, Opened, Shape},
    needs::without_unused,
    stores::{Found, lined_up},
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
        read(self, files, structure, context).await
    }
}

pub async fn read(
    step: ReadFile,
    files: Vec<SourceFile>,
    structure: Option<Arc<Structure>>,
    context: &Context,
) -> Result<Opened, Failure> {
    context.rejects.declare(&reject_schema());
    let ReadFile { options, properties, verbatim, structure: name, .. } = step;
    // The reader knows the structure, but not what the project calls it.
    let name_structure = move |mut problem: Diagnostic| {
        if let (Some(Fix::WidenStructure { structure, .. }), Some(name)) = (&mut problem.fix, &name) {
            structure.clone_from(&name.0);
        }
        problem
    };
    let source = Source { files, options, structure, properties, verbatim };
    let (inference, chunks) =
        context.sources.open(source, true, context).await.map_err(|failure| failure.map(&name_structure))?;
    inference.notes.iter().for_each(|note| context.note(name_structure(note.clone())));

    let (reader, context) = (context, context.clone());
    let batches = chunks.and_then(move |Chunk { rows, mut rejects, notes }| {
        notes.into_iter().for_each(|note| context.note(name_structure(note)));
        rejects.iter_mut().for_each(|reject| reject.problem = name_structure(reject.problem.clone()));
        let context = context.clone();
        async move { reject(rejects, &context).await.map(|()| rows) }
    });
    let rows = Flow::new(inference.schema.clone(), batches);
    let mut opened = Opened::from(match reader.needed() {
        Some(names) => without_unused(rows, &names),
        None => rows,
    });
    if inference.schema.fields().is_empty() {
        opened.shape = Shape::Empty;
    }
    Ok(opened)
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
            let mut masks: Vec<String> = masks.iter().flatten().map(String::from).collect();
            for mask in masks.iter_mut().filter(|mask| !template.uses_row() && !mask.is_empty() && !is_url(mask)) {
                *mask = context.mask_of(mask.clone()).await.map_err(Failure::Failed)?;
            }
            let template = &template;
            let search =
                |mask: String| async move { (find(&mask, template, self.allow_no_match, context).await, mask) };
            let mut searches = stream::iter(masks).map(search).buffered(AT_ONCE);
            while let Some((outcome, mask)) = searches.next().await {
                match outcome? {
                    Ok(found) => files.extend(found),
                    Err(problem) if template.uses_row() => missing.push(Reject { problem, record: mask }),
                    // No account serves it, whatever files there are by the time of the run.
                    Err(problem) if context.place(&mask).is_err() => return Err(problem.in_setting("/path").into()),
                    Err(problem) => return report(problem, context).map(|()| None),
                }
            }
        }
        reject(missing, context).await?;
        spooled(lined_up(files), context).await
    }
}

/// What can be read only once is copied to a file first. Only a run may use it up.
async fn spooled(mut files: Vec<SourceFile>, context: &Context) -> Result<Option<Vec<SourceFile>>, Failure> {
    // Several files are the work of a mask, which matches only regular ones.
    if let [file] = &mut files[..]
        && (file.name == STANDARD_STREAM || file.stamp().is_none())
    {
        if context.mode != Mode::Run {
            return Ok(None);
        }
        let (sources, stream) = (context.sources.clone(), file.clone());
        *file = tokio::task::spawn_blocking(move || sources.spool(stream)).await?.map_err(Failure::Failed)?;
    }
    Ok(Some(files))
}

/// The inner error is that of this one path, for which a row may be rejected.
pub async fn find(
    mask: &str,
    template: &Template,
    allow_no_match: bool,
    context: &Context,
) -> Result<Result<Vec<Found>, Diagnostic>, Failure> {
    if template.uses_row()
        && let Err(problem) = confine(&template.prefix(), mask, context)
    {
        return Ok(Err(problem));
    }
    let found = context.files_at(mask).await.map_err(|problem| Failure::Failed(problem.in_setting("/path")))?;
    let may_be_none = allow_no_match || (context.mode == Mode::Check && is_url(mask));
    Ok(found.and_then(|files| if files.is_empty() && !may_be_none { Err(nothing_matches(mask)) } else { Ok(files) }))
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
