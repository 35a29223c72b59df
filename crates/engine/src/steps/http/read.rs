//! Turns replies into rows, each behind the fields of the row that asked for it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use arrow::{
    array::{ArrayRef, AsArray, Int64Array, LargeStringArray, RecordBatch, StringArray, UInt32Array},
    datatypes::{DataType, Fields, Int64Type, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value};
use weft_connectors::{
    secrets::redact,
    web::{Reply, header::CONTENT_TYPE, shown},
};
use weft_formats::{
    read::{Chunk, Extent, Meter, Source, SourceFile},
    types::{JSON, TEXT},
};
use weft_model::{
    Diagnostic,
    account::http::is_credential,
    field::free_name,
    format::{Property, ReadOptions},
    pipeline::OnError,
    steps::{
        Http,
        http::{Method, ReplyAs},
    },
};

use super::fetch::Fetched;
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    flow::{Batches, Flow, Opened, Shape, from_blocking, has_field, with_field},
    rejects::{Failed, take_rows},
    values::{batch_of, field, schema_of},
};

pub struct Reader {
    context: Context,
    /// How to read, with no files yet.
    source: Source,
    reply_as: ReplyAs,
    /// The input's fields that go on.
    kept: SchemaRef,
    /// A request that writes has done its work, even if its reply is just `OK`.
    needs_a_format: bool,
}

/// A reply, and the place of the row that asked for it.
type Answer = (usize, Arc<Reply>);

impl Reader {
    pub fn new(step: &Http, input: &SchemaRef, context: &Context) -> Result<Self, Diagnostic> {
        context.rejects.declare(input);
        let structure = context.structure(step.structure.as_ref())?;
        Ok(Self {
            context: context.clone(),
            source: Source {
                options: step.options.clone(),
                structure,
                properties: vec![Property::FileNumber],
                ..Source::default()
            },
            reply_as: step.reply,
            kept: if step.reply_only { schema_of([]) } else { input.clone() },
            needs_a_format: step.method == Method::Get,
        })
    }

    pub fn options(&self) -> ReadOptions {
        let saved = self.source.structure.as_ref().map(|structure| structure.options.clone()).unwrap_or_default();
        self.source.options.clone().or(saved)
    }

    /// The fields, as far as they are known with no reply.
    pub fn promised(&self) -> Opened {
        let declared = || {
            let inference =
                self.source.structure.as_ref().and(self.source.infer(Extent::Sample, &Meter::default()).ok())?;
            self.fields_of(&inference.schema)
        };
        let schema = if self.reply_as == ReplyAs::Text { Some(self.text_fields()) } else { declared() };
        Opened::without_rows(schema.map_or(Shape::Unknown, Shape::Known))
    }

    pub async fn read(
        self,
        rows: RecordBatch,
        fetched: Vec<(usize, Fetched)>,
        mut failed: Failed,
    ) -> Result<Opened, Failure> {
        let (context, mut answers) = (self.context.clone(), Vec::new());
        for (place, Fetched { pages, notes, is_partial }) in fetched {
            notes.into_iter().for_each(|note| context.note(note));
            context
                .sources
                .sampled
                .lock()
                .extend((is_partial && context.mode == Mode::Preview).then(|| context.step.clone()));
            answers.extend(pages.into_iter().map(|reply| (place, reply)));
        }
        let flow = match self.reply_as {
            ReplyAs::Text => Some(self.texts(&rows, answers)),
            ReplyAs::Rows => self.records(&rows, answers, &mut failed).await?,
        };
        let shape = match &flow {
            Some(flow) => Shape::Known(flow.schema.clone()),
            None => self.promised().shape.schema().cloned().map_or(Shape::Empty, Shape::Known),
        };
        let batches = flow.map_or_else(|| stream::empty().boxed(), |flow| flow.batches);
        // The rejects port takes no rows until the step is open.
        let rejecting = async move {
            failed.sort_by_key(|(place, _)| *place);
            context.reject(&rows, failed).await.map(|()| batches)
        };
        Ok(Opened::new(shape, stream::once(rejecting).try_flatten().map_ok(|batch| (0, batch))))
    }

    /// The kept fields, then these. A name that clashes gets `reply_` before it.
    fn behind_kept(&self, fields: &[arrow::datatypes::FieldRef]) -> SchemaRef {
        fields.iter().fold(self.kept.clone(), |schema, next| {
            let is_taken = |name: &str| has_field(&schema, name) || fields.iter().any(|other| other.name() == name);
            let clashes = has_field(&self.kept, next.name());
            let name =
                if clashes { free_name(&format!("reply_{}", next.name()), is_taken) } else { next.name().clone() };
            with_field(&schema, next.as_ref().clone().with_name(name))
        })
    }

    /// A source's last field is the file's number.
    fn fields_of(&self, read: &SchemaRef) -> Option<SchemaRef> {
        let (_, own) = read.fields().split_last()?;
        (!own.is_empty()).then(|| self.behind_kept(own))
    }

    fn text_fields(&self) -> SchemaRef {
        self.behind_kept(&Fields::from(vec![
            field("status", DataType::Int64),
            field("headers", JSON),
            field("body", TEXT),
        ]))
    }

    fn kept_of(&self, rows: &RecordBatch) -> RecordBatch {
        let none = || rows.project(&[]).expect("no field is out of bounds");
        if self.kept.fields().is_empty() { none() } else { rows.clone() }
    }

    fn texts(&self, rows: &RecordBatch, answers: Vec<Answer>) -> Flow {
        let (schema, kept) = (self.text_fields(), self.kept_of(rows));
        let batches = answers.into_iter().map(move |(place, reply)| {
            let columns = kept.slice(place, 1).columns().iter().cloned().chain(text_columns(&reply)?).collect();
            Ok(batch_of(&schema, columns, 1)?)
        });
        Flow::new(self.text_fields(), from_blocking(batches))
    }

    async fn records(
        &self,
        rows: &RecordBatch,
        answers: Vec<Answer>,
        failed: &mut Failed,
    ) -> Result<Option<Flow>, Failure> {
        let context = &self.context;
        let rejects = context.pipeline().steps[&context.step].on_error == OnError::Reject;
        let mut readable = self.readable(answers, failed);
        if let Some((_, problem)) = failed.first().filter(|_| !rejects) {
            return Err(Failure::Failed(problem.clone()));
        }
        let mut has_sifted = !rejects;
        let (inference, chunks) = loop {
            let gone: HashSet<usize> = failed.iter().map(|(place, _)| *place).collect();
            readable.retain(|((place, _), _)| !gone.contains(place));
            if readable.is_empty() {
                return Ok(None);
            }
            let source = self.source_of(&readable);
            if context.mode == Mode::Preview {
                let read = (source.clone(), readable.iter().map(|((_, reply), _)| reply.clone()).collect());
                context.sources.replies.read.lock().insert((context.job.pipeline.clone(), context.step.clone()), read);
            }
            match context.sources.open(source, false, context).await {
                Err(Failure::Failed(_)) if !has_sifted => failed.extend(self.malformed(&readable).await?),
                opened => break opened?,
            }
            has_sifted = true;
        };
        inference.notes.iter().for_each(|note| context.note(note.clone()));
        let Some(schema) = self.fields_of(&inference.schema) else { return Ok(None) };
        let places: HashMap<String, usize> =
            readable.iter().map(|((place, _), file)| (file.name.clone(), *place)).collect();
        let joiner = Arc::new(Joiner {
            context: context.clone(),
            rows: rows.clone(),
            kept: self.kept_of(rows),
            schema: schema.clone(),
            readable,
            places,
        });
        let batches: Batches = chunks.and_then(move |chunk| joiner.clone().join(chunk)).boxed();
        Ok(Some(Flow { schema, batches }))
    }

    /// The replies that hold something, as files. One in no known format fails its row.
    fn readable(&self, answers: Vec<Answer>, failed: &mut Failed) -> Vec<(Answer, SourceFile)> {
        let (mut readable, chosen, mut unread) = (Vec::new(), self.options().format, 0);
        for (number, (place, reply)) in (1..).zip(answers) {
            match reply.source(chosen, number).filter(|_| !reply.is_blank) {
                Some(file) => readable.push(((place, reply), file)),
                None if reply.is_blank || !self.needs_a_format => unread += 1,
                None if failed.last().is_some_and(|(last, _)| *last == place) => {}
                None => {
                    let problem = Diagnostic::error(format!(
                        "the reply of {} is in no format that Weft can tell",
                        shown(&reply.url)
                    ));
                    failed.push((
                        place,
                        problem.advise("Set the format, or read the reply as status and text to see it."),
                    ));
                }
            }
        }
        if unread > 0 {
            let replies = if unread == 1 { "1 reply".into() } else { format!("{unread} replies") };
            self.context.note(Diagnostic::note(format!("{replies} held no records")));
        }
        readable
    }

    fn source_of(&self, readable: &[(Answer, SourceFile)]) -> Source {
        let mut source =
            Source { files: readable.iter().map(|(_, file)| file.clone()).collect(), ..self.source.clone() };
        let mut encodings = readable.iter().map(|((_, reply), _)| &reply.encoding);
        let declared = encodings.next().filter(|first| encodings.all(|other| other == *first)).cloned().flatten();
        source.options.encoding = self.options().encoding.or(declared);
        source
    }

    /// The rows that have a reply which cannot be parsed, each once.
    async fn malformed(&self, readable: &[(Answer, SourceFile)]) -> Result<Failed, Failure> {
        let of_rows = readable.chunk_by(|a, b| a.0.0 == b.0.0);
        let sources: Vec<(usize, Source)> = of_rows.map(|pages| (pages[0].0.0, self.source_of(pages))).collect();
        let meter = Meter { cancelled: self.context.control.meter.cancelled.clone(), ..Meter::default() };
        let fault = move |(place, source): (usize, Source)| {
            Some((place, with_place(source.infer(Extent::Whole, &meter).err()?)))
        };
        Ok(tokio::task::spawn_blocking(move || sources.into_iter().filter_map(fault).collect()).await?)
    }
}

/// A reject's reason is only the cause, which must then say where in which reply.
fn with_place(mut problem: Diagnostic) -> Diagnostic {
    problem.cause = format!("{}: {}", std::mem::take(&mut problem.place), problem.cause);
    problem
}

struct Joiner {
    context: Context,
    rows: RecordBatch,
    kept: RecordBatch,
    schema: SchemaRef,
    /// Holding the replies keeps their files.
    readable: Vec<(Answer, SourceFile)>,
    /// The place of the row that asked, by the file's name.
    places: HashMap<String, usize>,
}

impl Joiner {
    async fn join(self: Arc<Self>, Chunk { rows, rejects, notes }: Chunk) -> Result<RecordBatch, Failure> {
        notes.into_iter().for_each(|note| self.context.note(note));
        let place_of =
            |problem: &Diagnostic| problem.place.file.as_ref().and_then(|name| self.places.get(name)).copied();
        let misfits: Failed =
            rejects.into_iter().map(|it| (place_of(&it.problem).unwrap_or(0), with_place(it.problem))).collect();
        self.context.reject(&self.rows, misfits).await?;
        let (numbers, own) = rows.columns().split_last().expect("the file's number is a field");
        let numbers = numbers.as_primitive::<Int64Type>().values().iter();
        let asked = UInt32Array::from_iter_values(numbers.map(|number| self.readable[*number as usize - 1].0.0 as u32));
        let columns = take_rows(&self.kept, &asked)?.columns().iter().chain(own).cloned().collect();
        Ok(batch_of(&self.schema, columns, rows.num_rows())?)
    }
}

fn text_columns(reply: &Reply) -> Result<[ArrayRef; 3], Failure> {
    let unreadable = |error| {
        let kind = reply.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("no content type");
        Failure::Failed(Diagnostic::error(format!(
            "the reply of {} ({kind}) cannot be read as text: {error}",
            shown(&reply.url)
        )))
    };
    let body = std::fs::read_to_string(&reply.file).map_err(unreadable)?;
    let public = reply.headers.iter().filter(|(name, _)| !is_credential(name.as_str()));
    let headers: Map<String, Value> = public
        .map(|(name, value)| (name.to_string(), redact(&String::from_utf8_lossy(value.as_bytes())).into()))
        .collect();
    Ok([
        Arc::new(Int64Array::from(vec![i64::from(reply.status.as_u16())])),
        Arc::new(LargeStringArray::from(vec![Value::from(headers).to_string()])),
        Arc::new(StringArray::from(vec![body])),
    ])
}
