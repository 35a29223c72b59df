//! Input and Output: a caller's rows, a request and its reply, or else standard input and output.

use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt, stream};
use weft_formats::read::TOP;
use weft_model::{
    Diagnostic, Port,
    format::{Format, ReadOptions},
    pipeline::{IN, OUT},
    setting::StructureName,
    steps::{PipelineInput, PipelineOutput, ReadFile, WriteFile},
};

use super::{Open, only, read_file};
use crate::{
    call::PortRows,
    exchange::{self, Body, Heading, Spelling},
    execution::{Context, Mode},
    explain::Failure,
    files::STANDARD_STREAM,
    flow::{Flow, Input, Opened, Shape},
    values::schema_of,
};

impl Open for PipelineInput {
    async fn open(self, context: &Context, _: Vec<Input>) -> Result<Opened, Failure> {
        if let Some(call) = &context.call {
            return Ok(match call.inputs.iter().find(|input| input.port == self.port()) {
                Some(input) => Opened::new(input.shape.clone(), input.rows.clone().replay().map_ok(|rows| (0, rows))),
                None => Opened::without_rows(Shape::Empty),
            });
        }
        if let Some(exchange) = &context.job.exchange {
            return match exchange.body.clone().filter(|_| self.takes_body()) {
                None => Ok(Opened::without_rows(Shape::Empty)),
                Some(Body { file, spelling: Spelling::Arrow, limit, .. }) => exchange::read_arrow(file, limit).await,
                Some(Body { file, spelling: Spelling::Text(format), encoding, .. }) => {
                    let is_plain_json = format == Format::Json && self.structure.is_none();
                    let options = ReadOptions {
                        format: Some(format),
                        encoding: encoding.or(self.options.encoding.clone()),
                        // What a row is must not depend on which lists one caller happens to send.
                        records: self.options.records.clone().or(is_plain_json.then(|| TOP.into())),
                        ..self.options
                    };
                    let structure = context.structure(self.structure.as_ref())?;
                    read_file::read(ReadFile { options, ..ReadFile::default() }, vec![file], structure, context).await
                }
            };
        }
        match context.mode {
            Mode::Run if context.job.uses_samples && self.fields.is_empty() => {
                Err(Diagnostic::error("the step has no sample rows")
                    .advise("Type some, or run the pipeline that calls this one.")
                    .into())
            }
            Mode::Run if context.job.uses_samples => self.sample().open(context, Vec::new()).await,
            Mode::Run if self.port() != IN => {
                let problem = Diagnostic::error("only the port `in` can read standard input");
                Err(problem.advise("Run the pipeline that calls this one.").in_setting("/port").into())
            }
            Mode::Run => {
                let Self { mut options, structure, .. } = self;
                options.format = Some(format_of(options.format, structure.as_ref(), context)?);
                let read = ReadFile { path: STANDARD_STREAM.into(), options, structure, ..ReadFile::default() };
                read.open(context, Vec::new()).await
            }
            _ if self.fields.is_empty() => Ok(Opened::without_rows(Shape::Unknown)),
            _ => self.sample().open(context, Vec::new()).await,
        }
    }
}

impl Open for PipelineOutput {
    async fn open(self, context: &Context, mut inputs: Vec<Input>) -> Result<Opened, Failure> {
        let known = inputs.first().and_then(|input| input.shape.schema());
        let heading = Heading::new(&self, known, context)?;
        if let Some(exchange) = context.job.exchange.clone() {
            let rows = only(inputs).unwrap_or_else(|_| Flow::of(schema_of([]), Vec::new()));
            return if self.is_reply() { exchange.reply(self, heading, rows, context) } else { Ok(rows.into()) };
        }
        let Some(call) = context.call.clone() else {
            let Self { mut options, structure, .. } = self;
            options.format = Some(format_of(options.format, structure.as_ref(), context)?);
            let write = WriteFile { path: STANDARD_STREAM.into(), options, structure, ..WriteFile::default() };
            return write.open(context, inputs).await;
        };
        let Some(Input { shape, batches, .. }) = inputs.pop() else { return Ok(Opened::without_rows(Shape::Unknown)) };
        let place = context.pipeline().steps.get_index_of(&context.step).unwrap_or_default();
        let (stash, port, own_shape) = (context.stash.clone(), self.port().into(), shape.clone());
        let counter = context.control.counter(Port::new(context.step.clone(), OUT));
        let keep = async move {
            let rows = stash.hold(batches).await?;
            counter.fetch_add(rows.rows(), Relaxed);
            call.outputs.lock().insert(place, PortRows { port, shape, rows });
            Ok::<_, Failure>(stream::empty())
        };
        Ok(Opened::new(own_shape, stream::once(keep).try_flatten().boxed()))
    }
}

fn format_of(set: Option<Format>, structure: Option<&StructureName>, context: &Context) -> Result<Format, Diagnostic> {
    let of_structure = context.structure(structure)?.and_then(|structure| structure.options.format);
    Ok(set.or(of_structure).unwrap_or(Format::Jsonl))
}
