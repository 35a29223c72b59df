//! A request and its reply, as a run sees them: a body for Input, and a stream of bytes from Output.

use std::{
    io::{self, BufReader, Write},
    sync::Arc,
};

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use weft_formats::{
    ipc::{Decoder, Encoder},
    read::SourceFile,
    spell::to_text,
    write::{Target, Writer},
};
use weft_model::{
    Diagnostic, StepId,
    format::{Format, WriteOptions},
    steps::PipelineOutput,
    task::http::is_header_name,
};

use crate::{
    execution::Context,
    explain::Failure,
    expression::{
        Compiled, lone_row,
        slots::{Slots, as_it_is},
    },
    flow::{Flow, Opened, Shape, from_blocking},
};

/// Fewer rows than this are not worth another thread.
const FEW_ROWS: usize = 64;
/// The server sets these itself.
const RESERVED_HEADERS: [&str; 5] =
    ["content-length", "content-encoding", "transfer-encoding", "connection", "weft-run"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spelling {
    Text(Format),
    Arrow,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub file: SourceFile,
    pub spelling: Spelling,
    pub encoding: Option<String>,
    /// The most bytes that an Arrow stream may unpack to.
    pub limit: u64,
}

#[derive(Clone, Debug)]
pub struct Head {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub spelling: Spelling,
}

pub enum Piece {
    Head(Head),
    Bytes(Vec<u8>),
}

#[derive(Debug)]
pub struct Exchange {
    pub(crate) body: Option<Body>,
    /// What the caller asks for. Otherwise the Output step decides, and by default it is JSON.
    wanted: Option<Spelling>,
    pieces: mpsc::Sender<Piece>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    replier: Option<StepId>,
    /// The whole reply of the first Output that had no rows.
    empty: Option<(Head, Vec<u8>)>,
    refusal: Option<(u16, String)>,
}

impl Exchange {
    /// The pieces are a head and then bytes. They are a whole reply only if the run succeeds.
    pub fn new(body: Option<Body>, wanted: Option<Spelling>) -> (Arc<Self>, mpsc::Receiver<Piece>) {
        let (pieces, receiver) = mpsc::channel(2);
        (Arc::new(Self { body, wanted, pieces, state: Mutex::default() }), receiver)
    }

    /// The reply where the run has given no piece. `None` if it has no Output.
    pub fn empty_reply(&self) -> Option<(Head, Vec<u8>)> {
        self.state.lock().empty.take()
    }

    /// The status and the message that a Stop step has for the caller.
    pub fn refusal(&self) -> Option<(u16, String)> {
        self.state.lock().refusal.clone()
    }

    pub(crate) fn refuse(&self, status: u16, message: &str) {
        self.state.lock().refusal.get_or_insert_with(|| (status, message.into()));
    }

    pub(crate) fn reply(
        self: Arc<Self>,
        step: PipelineOutput,
        heading: Heading,
        rows: Flow,
        context: &Context,
    ) -> Result<Opened, Failure> {
        let spelling = self.wanted.unwrap_or(Spelling::Text(step.options.format.unwrap_or(Format::Json)));
        let (structure, buffer) = (context.structure(step.structure.as_ref())?, Buffer::default());
        let speller = match spelling {
            Spelling::Arrow => Speller::Arrow(Box::new(Encoder::new(&rows.schema, true)?)),
            Spelling::Text(format) => {
                let target = Target {
                    name: "the reply".into(),
                    options: WriteOptions { format: Some(format), ..step.options },
                    structure,
                };
                let mut writer = Writer::create(&target, Box::new(buffer.clone()), None)?;
                writer.start(None, &rows.schema)?.into_iter().for_each(|note| context.note(note));
                Speller::Text(writer, buffer)
            }
        };
        context.rejects.declare(&rows.schema);
        let replier = Replier {
            exchange: self,
            context: context.clone(),
            heading,
            spelling,
            speller: Some(speller),
            has_begun: false,
        };
        let sent = stream::try_unfold((replier, rows.batches), async |(mut replier, mut batches)| {
            match batches.try_next().await? {
                Some(rows) => replier.add(&rows).await.map(|()| Some(((0, rows), (replier, batches)))),
                None => replier.finish().await.map(|()| None),
            }
        });
        Ok(Opened::new(Shape::Known(rows.schema), sent))
    }
}

/// An Output step's status and headers.
#[derive(Default)]
pub struct Heading {
    status: Option<Compiled>,
    headers: Vec<(String, Slots)>,
}

impl Heading {
    pub fn new(step: &PipelineOutput, schema: Option<&SchemaRef>, context: &Context) -> Result<Self, Diagnostic> {
        let fields = schema.cloned().unwrap_or_else(|| lone_row().schema());
        let status = step
            .status
            .as_ref()
            .filter(|status| !status.trim().is_empty())
            .map(|status| context.expression(status, &fields, "/status"));
        let header = |(place, pair): (usize, &weft_model::steps::http::Pair)| {
            if !is_header_name(&pair.name) || RESERVED_HEADERS.contains(&&*pair.name.to_lowercase()) {
                return Err(Diagnostic::error(format!("a pipeline cannot set the header `{}`", pair.name))
                    .in_setting(format!("/headers/{place}/name")));
            }
            Ok((pair.name.clone(), context.slots(&pair.value, &fields, &format!("/headers/{place}/value"))?))
        };
        let headers = step.headers.iter().enumerate().map(header);
        Ok(match schema {
            Some(_) => Self { status: status.transpose()?, headers: headers.collect::<Result<_, _>>()? },
            // With no rows, what uses the row is left out.
            None => Self { status: status.and_then(Result::ok), headers: headers.flatten().collect() },
        })
    }

    fn head(&self, row: Option<&RecordBatch>, spelling: Spelling) -> Result<Head, Diagnostic> {
        let (lone, mut head) = (lone_row(), Head { status: 200, headers: Vec::new(), spelling });
        let row_for = |uses_row: bool| if uses_row { row } else { Some(&lone) };
        if let Some((status, row)) = self.status.as_ref().and_then(|status| Some((status, row_for(status.uses_row)?))) {
            let text = to_text(&status.evaluate(row)?)?.iter().flatten().next().unwrap_or("200").to_owned();
            let wrong = || Diagnostic::error(format!("{text} is no status from 200 to 599")).in_setting("/status");
            head.status = text.parse().ok().filter(|status| (200..=599).contains(status)).ok_or_else(wrong)?;
        }
        for (name, value) in &self.headers {
            let Some(value) = row_for(value.uses_row()).map(|row| value.optional(row, as_it_is)).transpose()?.flatten()
            else {
                continue;
            };
            if value.contains(|letter: char| letter.is_control() && letter != '\t') {
                return Err(Diagnostic::error(format!(
                    "the header `{name}` would hold a line break or another control character"
                )));
            }
            head.headers.push((name.clone(), value));
        }
        Ok(head)
    }
}

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Speller {
    Text(Writer, Buffer),
    Arrow(Box<Encoder>),
}

impl Speller {
    /// Gives the next bytes, and the rows that the format cannot hold.
    fn write(&mut self, rows: &RecordBatch) -> Result<(Vec<u8>, crate::rejects::Failed), Diagnostic> {
        match self {
            Self::Arrow(encoder) => Ok((encoder.write(rows)?, Vec::new())),
            Self::Text(writer, buffer) => {
                let refused = writer.write(rows)?.into_iter().map(|refusal| (refusal.row, refusal.problem)).collect();
                Ok((std::mem::take(&mut buffer.0.lock()), refused))
            }
        }
    }

    fn finish(self) -> Result<Vec<u8>, Diagnostic> {
        match self {
            Self::Arrow(encoder) => encoder.finish(),
            Self::Text(writer, buffer) => writer.finish().map(|()| std::mem::take(&mut *buffer.0.lock())),
        }
    }
}

struct Replier {
    exchange: Arc<Exchange>,
    context: Context,
    heading: Heading,
    spelling: Spelling,
    /// Away while another thread uses it.
    speller: Option<Speller>,
    has_begun: bool,
}

impl Replier {
    /// Waits while the caller is slow, which holds the whole run back.
    async fn send(&mut self, piece: Piece) -> Result<(), Failure> {
        self.exchange.pieces.send(piece).await.map_err(|_| Failure::Cancelled)
    }

    async fn add(&mut self, rows: &RecordBatch) -> Result<(), Failure> {
        if rows.num_rows() == 0 {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            if let Some(other) = self.exchange.state.lock().replier.replace(self.context.step.clone()) {
                let problem = Diagnostic::error(format!("the step {other} gives rows for the reply too"));
                return Err(problem.advise("Put the rows together with a Union.").into());
            }
            self.send(Piece::Head(self.heading.head(Some(&rows.slice(0, 1)), self.spelling)?)).await?;
        }
        let (mut speller, own) = (self.speller.take().ok_or(Failure::Cancelled)?, rows.clone());
        let write = move || (speller.write(&own), speller);
        let (written, speller) =
            if rows.num_rows() < FEW_ROWS { write() } else { tokio::task::spawn_blocking(write).await? };
        self.speller = Some(speller);
        let (bytes, refused) = written?;
        self.context.reject(rows, refused).await?;
        self.send(Piece::Bytes(bytes)).await
    }

    async fn finish(mut self) -> Result<(), Failure> {
        let bytes = self.speller.take().ok_or(Failure::Cancelled)?.finish()?;
        if self.has_begun {
            return self.send(Piece::Bytes(bytes)).await;
        }
        let head = self.heading.head(None, self.spelling)?;
        self.exchange.state.lock().empty.get_or_insert((head, bytes));
        Ok(())
    }
}

pub async fn read_arrow(file: SourceFile, limit: u64) -> Result<Opened, Failure> {
    let name = file.name.clone();
    let open =
        move || Decoder::new(BufReader::new(file.open().map_err(|error| Diagnostic::error(error.to_string()))?), limit);
    let failed = move |problem: Diagnostic| Failure::Failed(problem.in_file(&name));
    let decoder = tokio::task::spawn_blocking(open).await?.map_err(&failed)?;
    Ok(Flow::new(decoder.schema(), from_blocking(decoder.map(move |rows| rows.map_err(&failed))).boxed()).into())
}
