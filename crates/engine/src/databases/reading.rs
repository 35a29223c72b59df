//! Asks a database once for each row of a step's input, and unites the answers.

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::concat_batches,
    datatypes::{Fields, Schema, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use weft_connectors::{
    Access,
    database::{self, Fault, Gather, Part, Session, Transaction},
};
use weft_model::{Diagnostic, Severity, field::free_name};

use super::{failed, refused::Refused, transactions::Lease};
use crate::{
    execution::{Context, Mode},
    explain::Failure,
    expression::Template,
    flow::{BATCH_ROWS, Flow, Opened, Shape, has_field},
    rejects::take_rows,
    sources::PREVIEW_ROWS,
    stash::{Held, Stash},
    values::{batch_of, bytes_of, conform_batch, field, schema_of, unite_fields},
};

/// A preview asks for no more of its input's rows than this.
const PREVIEW_ASKS: u64 = 200;
/// Rows that must wait go to disk beyond this, so that reading takes flat memory.
const HELD_BYTES: usize = 16 << 20;

/// How far a step's own SQL can be trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Conduct {
    /// The SQL is Weft's, and only reads.
    Reads,
    /// Whatever it changes is taken back.
    MustNotWrite,
    Writes,
}

/// What a step has a database do for one row.
pub trait Ask: Send + 'static {
    const CONDUCT: Conduct;

    /// Gives the number of rows that were changed. [`Fault::Row`] makes the row a reject.
    fn ask(
        &mut self,
        session: &mut Session,
        row: &RecordBatch,
        answer: Gather,
    ) -> impl Future<Output = database::Result<u64>> + Send;
}

pub struct Reader<A> {
    pub ask: A,
    pub account: Template,
    /// Whether the input's fields come before those that were read.
    pub keeps_input: bool,
}

impl<A: Ask> Reader<A> {
    pub async fn open(self, context: &Context, input: Flow) -> Result<Opened, Failure> {
        context.rejects.declare(&input.schema);
        if context.mode == Mode::Check {
            return Ok(Opened::without_rows(Shape::Unknown));
        }
        let is_alone = context.pipeline().wires_into(&context.step).next().is_none();
        let read = if is_alone && context.mode == Mode::Run && A::CONDUCT != Conduct::Writes {
            self.stream(context).await
        } else {
            self.ask_for_each(context, input).await
        };
        match read {
            // An earlier stage, which a preview does not run, may well make the table.
            Err(Failure::Failed(mut problem)) if context.mode == Mode::Preview && context.waits() => {
                problem.severity = Severity::Warning;
                context.note(problem);
                Ok(Opened::without_rows(Shape::Unknown))
            }
            other => other,
        }
    }

    /// Gives the rows as they come, where their fields are settled and nothing could be waiting for the reading to end.
    async fn stream(mut self, context: &Context) -> Result<Opened, Failure> {
        let access = context.database(&self.account.prefix())?;
        let mut lease = Self::begin(context, &access).await?;
        let may_stream = lease.transaction().is_none() && !context.may_write_to(&access);
        let (sender, mut parts) = mpsc::channel(1);
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let asked = self.ask.ask(&mut lease, &lone_row(), Gather::new(sender)).await;
            match asked {
                Ok(_) => Self::end(lease).await,
                Err(fault) => Err(fault),
            }
            .map_err(|fault| failed(fault, &access))
        }));
        let ending = stream::once(task).filter_map(async |ended| ended.unwrap_or_else(|panic| Err(panic.into())).err().map(Err));
        let first = parts.recv().await;
        let settled = first.as_ref().filter(|first| first.is_settled && may_stream).map(|first| first.rows.schema());
        let parts = stream::iter(first).chain(stream::poll_fn(move |waker| parts.poll_recv(waker)));
        let mut batches = parts.map(|part: Part| Ok(part.rows)).chain(ending).boxed();
        if let Some(schema) = settled.filter(|schema| !schema.fields().is_empty()) {
            return Ok(Flow::new(schema, batches).into());
        }
        let mut answers = Answers::new();
        while let Some(rows) = batches.try_next().await? {
            answers.add(rows)?;
        }
        answers.open(Refused::default(), context)
    }

    async fn ask_for_each(mut self, context: &Context, mut input: Flow) -> Result<Opened, Failure> {
        let (mut answers, mut refused, mut seen) = (Answers::new(), Refused::default(), 0);
        let mut leases: HashMap<String, Access> = HashMap::new();
        let mut current: Option<(Access, Lease)> = None;
        'rows: while let Some(rows) = input.batches.try_next().await? {
            let mut failures = Vec::new();
            for place in 0..rows.num_rows() {
                if context.mode == Mode::Preview && (seen + place as u64 >= PREVIEW_ASKS || answers.count > PREVIEW_ROWS) {
                    context.sources.sampled.lock().insert(context.step.clone());
                    refused.add(context, &rows, failures, seen).await?;
                    break 'rows;
                }
                let row = rows.slice(place, 1);
                let access = self.account.render(&row, String::push_str).and_then(|names| {
                    let name = names.value(0);
                    leases.get(name).cloned().map_or_else(|| context.database(name), Ok)
                });
                let outcome = match access {
                    Ok(access) => {
                        leases.entry(access.name.clone()).or_insert_with(|| access.clone());
                        if let Some((other, lease)) = current.take_if(|(other, _)| other.name != access.name) {
                            Self::end(lease).await.map_err(|fault| failed(fault, &other))?;
                        }
                        let lease = match current.take() {
                            Some((_, lease)) => lease,
                            None => Self::begin(context, &access).await?,
                        };
                        let (outcome, lease) = self.ask_once(context, lease, &row, &mut answers).await?;
                        current = lease.map(|lease| (access, lease));
                        outcome
                    }
                    Err(problem) if self.account.uses_row() => Err(problem),
                    Err(problem) => return Err(problem.into()),
                };
                failures.extend(outcome.err().map(|problem| (place, problem)));
                if !failures.is_empty() && !context.rejects.is_open() {
                    break;
                }
            }
            refused.add(context, &rows, failures, seen).await?;
            seen += rows.num_rows() as u64;
        }
        if let Some((access, lease)) = current {
            Self::end(lease).await.map_err(|fault| failed(fault, &access))?;
        }
        answers.open(refused, context)
    }
}
