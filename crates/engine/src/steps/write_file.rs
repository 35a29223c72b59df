use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, BooleanArray, RecordBatch},
    compute::{filter_record_batch, partition},
    datatypes::SchemaRef,
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weft_formats::{
    types::TEXT,
    write::{Target, Writer},
};
use weft_model::{
    Diagnostic,
    format::Format,
    mapping::NAME_PART,
    run::Written,
    steps::{WriteFile, sort::Order, write_file::Existing},
};

use super::{Open, only};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::{Part, Template},
    files::push_to_name,
    flow::{Flow, Input, Items, Opened, Shape, with_field},
    outputs::{Destination, Sheet, Unwritten},
    rejects::Failed,
    sorting::sort_stably,
    values::{batch_of, field, schema_of},
};

/// How many of a file's rows a preview spells out.
const SHOWN_ROWS: usize = 20;

impl Open for WriteFile {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let (input, is_known) = match only(inputs) {
            Ok(input) => (input, true),
            // With no rows, the file must not go on showing those of an earlier run.
            Err(Shape::Empty) => (Flow::of(schema_of([]), Vec::new()), false),
            Err(other) => return Ok(Opened::without_rows(other)),
        };
        let schema = input.schema.clone();
        let sheet = context.template(self.sheet.as_deref().unwrap_or_default(), &schema, "/sheet");
        let (path, sheet) = match (context.template(&self.path, &schema, "/path"), sheet) {
            (Ok(path), Ok(sheet)) => (path, sheet),
            (Err(_), _) | (_, Err(_)) if !is_known => return Ok(Opened::without_rows(Shape::Empty)),
            (Err(problem), _) | (_, Err(problem)) => return Err(problem.into()),
        };
        let structure = context.structure(self.structure.as_ref())?;
        let target = Target { name: outline(&path), options: self.options, structure };
        if !path.uses_row() {
            context.place(&target.name).map_err(|problem| problem.in_setting("/path"))?;
        }
        let is_workbook = target.format().map_err(|problem| problem.in_setting("/path"))? == Format::Excel;
        let sheet = if is_workbook { sheet } else { Template { parts: Vec::new() } };
        let schema = written_fields(&schema);
        let shape = if is_known { Shape::Known(schema.clone()) } else { Shape::Empty };
        context.rejects.declare(&schema);

        let sink = Sink {
            context: context.clone(),
            target,
            existing: self.existing,
            is_workbook,
            schema,
            open: None,
            seen: 0,
        };
        let batches = sink.drain(by_name(input, path, sheet, context)?);
        Ok(Opened::new(shape, batches.map_ok(|batch| (0, batch))))
    }
}

/// A mapping adds the parts of a file's name as last fields.
fn written_fields(input: &SchemaRef) -> SchemaRef {
    schema_of(
        input.fields().iter().take_while(|field| !field.name().starts_with(NAME_PART)).map(|field| (**field).clone()),
    )
}

/// The path with `_` for each part that comes from the row, which is enough to tell the format.
fn outline(path: &Template) -> String {
    path.parts.iter().map(|part| if let Part::Fixed(text) = part { text } else { "_" }).collect()
}

/// A file and, in a workbook, a sheet.
#[derive(Clone, PartialEq)]
struct Name {
    path: String,
    sheet: String,
}

/// The rows in stretches that go to one place each. All the stretches for one place come together.
fn by_name(
    input: Flow,
    path: Template,
    sheet: Template,
    context: &Context,
) -> Result<Items<(Name, RecordBatch)>, Failure> {
    let schema = written_fields(&input.schema);
    if !path.uses_row() && !sheet.uses_row() {
        let name = Name { path: path.prefix(), sheet: sheet.prefix() };
        let even_if_empty = stream::iter([Ok(RecordBatch::new_empty(schema.clone()))]);
        return Ok(even_if_empty
            .chain(input.trimmed_to(&schema).batches)
            .map_ok(move |rows| (name.clone(), rows))
            .boxed());
    }
    let width = schema.fields().len();
    let named = with_field(&with_field(&schema, field("#path", TEXT)), field("#sheet", TEXT));
    let rows = context.map_rows(input, &named.clone(), move |rows| {
        let names: [ArrayRef; 2] =
            [Arc::new(path.render(rows, push_to_name)?), Arc::new(sheet.render(rows, String::push_str)?)];
        batch_of(&named, rows.columns()[..width].iter().cloned().chain(names).collect(), rows.num_rows())
    });
    let sorted = sort_stably(rows, &[(width, Order::Ascending), (width + 1, Order::Ascending)], context)?;
    let stretches = sorted.batches.map(move |rows| {
        let rows = rows?;
        let (columns, names) = rows.columns().split_at(width);
        let plain = batch_of(&schema, columns.to_vec(), rows.num_rows())?;
        let text = |column: usize, row: usize| names[column].as_string::<i32>().value(row).to_owned();
        let stretches = partition(names)?.ranges().into_iter().map(|range| {
            Ok((
                Name { path: text(0, range.start), sheet: text(1, range.start) },
                plain.slice(range.start, range.len()),
            ))
        });
        Ok::<_, Failure>(stream::iter(stretches.collect::<Vec<_>>()))
    });
    Ok(stretches.try_flatten().boxed())
}

struct Sink {
    context: Context,
    target: Target,
    existing: Existing,
    is_workbook: bool,
    schema: SchemaRef,
    open: Option<OpenFile>,
    /// How many rows have come so far.
    seen: u64,
}

struct OpenFile {
    name: Name,
    destination: Destination,
    rows: u64,
    body: Body,
}

enum Body {
    File(Box<Writer>),
    Sheet(Sheet),
    /// A preview keeps the first rows.
    Shown(Vec<RecordBatch>),
}

impl Sink {
    /// Writes the rows, and gives those that were written.
    fn drain(self, stretches: Items<(Name, RecordBatch)>) -> Items<RecordBatch> {
        let context = self.context.clone();
        let sink = Arc::new(Mutex::new(self));
        let all = stretches.map_ok(Some).chain(stream::iter([Ok(None)]));
        let written = all.try_filter_map(move |stretch| {
            let (sink, context) = (sink.clone(), context.clone());
            async move {
                let rows = stretch.as_ref().map(|(_, rows)| rows.clone());
                let writing = context.outputs.enter().await;
                let work = move || {
                    let (mut sink, _writing) = (sink.lock(), writing);
                    match stretch {
                        Some((name, rows)) => sink.write(name, &rows),
                        None => sink.close().map(|()| Failed::new()),
                    }
                };
                let refused = tokio::task::spawn_blocking(work).await??;
                let Some(rows) = rows else { return Ok(None) };
                let mut is_written = vec![true; rows.num_rows()];
                refused.iter().for_each(|(row, _)| is_written[*row] = false);
                context.reject(&rows, refused).await?;
                Ok(Some(filter_record_batch(&rows, &BooleanArray::from(is_written))?))
            }
        });
        written.boxed()
    }

    fn write(&mut self, name: Name, rows: &RecordBatch) -> Result<Failed, Failure> {
        let mut file = match self.open.take_if(|open| open.name == name) {
            Some(file) => file,
            None => self.close().and_then(|()| self.start(name))?,
        };
        if self.target.options.document && file.rows + rows.num_rows() as u64 > 1 {
            let problem = Diagnostic::error("two rows claim this file, and each is a document of its own");
            return Err(file
                .destination
                .refused(problem.advise("Put a field that tells them apart in the name, as `${id}`.")));
        }
        let refusals = match &mut file.body {
            Body::File(writer) => writer.write(rows).map_err(|problem| file.destination.refused(problem))?,
            Body::Sheet(sheet) => {
                self.context.stash.put(rows.clone()).map(|held| sheet.batches.push(held)).map(|()| Vec::new())?
            }
            Body::Shown(shown) => {
                shown.push(rows.slice(0, rows.num_rows().min(SHOWN_ROWS.saturating_sub(file.rows as usize))));
                Vec::new()
            }
        };
        let place = |refusal: weft_formats::write::Refusal| {
            (refusal.row, refusal.problem.in_file(&file.name.path).on_row(self.seen + refusal.row as u64 + 1))
        };
        let refused: Failed = refusals.into_iter().map(place).collect();
        file.rows += (rows.num_rows() - refused.len()) as u64;
        self.seen += rows.num_rows() as u64;
        self.open = Some(file);
        Ok(refused)
    }

    fn start(&self, name: Name) -> Result<OpenFile, Failure> {
        let context = &self.context;
        let target = Target { name: name.path.clone(), ..self.target.clone() };
        let existing = if context.mode == Mode::Run { self.existing } else { Existing::Replace };
        let destination = Destination::new(context, target, existing).map_err(Failure::Failed)?;
        let body = if context.mode != Mode::Run {
            Body::Shown(Vec::new())
        } else if self.is_workbook {
            Body::Sheet(Sheet {
                order: context.pipeline().steps.get_index_of(&context.step).unwrap_or_default(),
                step: context.step.clone(),
                name: Some(name.sheet.clone()).filter(|name| !name.is_empty()),
                schema: self.schema.clone(),
                batches: Vec::new(),
            })
        } else {
            let mut writer = context.outputs.create(&destination)?;
            let notes = writer.start(None, &self.schema).map_err(|problem| destination.refused(problem))?;
            notes.into_iter().for_each(|note| context.note(note));
            Body::File(Box::new(writer))
        };
        Ok(OpenFile { name, destination, rows: 0, body })
    }

    fn close(&mut self) -> Result<(), Failure> {
        let Some(OpenFile { name, destination, rows, body }) = self.open.take() else { return Ok(()) };
        let outputs = &self.context.outputs;
        match body {
            Body::File(writer) => writer.finish().map_err(|problem| destination.refused(problem))?,
            Body::Sheet(sheet) => outputs.add_sheet(&destination, sheet)?,
            Body::Shown(shown) => {
                let written = Written { step: destination.step.clone(), path: name.path, rows };
                outputs.would_write.lock().push(Unwritten { written, target: destination.target.clone(), shown });
            }
        }
        outputs.count(&destination, rows);
        Ok(())
    }
}
