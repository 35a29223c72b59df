//! Asks a database once for each row of a step's input, and unites the answers.

use std::{collections::HashMap, sync::Arc};

use arrow::array::{RecordBatch, UInt32Array};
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
    call::Gathered,
    execution::{Context, Mode},
    explain::Failure,
    expression::{Template, lone_row},
    flow::{Flow, Opened, Shape, has_field, with_column, with_field},
    rejects::take_rows,
    sources::PREVIEW_ROWS,
    stash::Stash,
    values::field,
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
        let ending =
            stream::once(task).filter_map(async |ended| ended.unwrap_or_else(|panic| Err(panic.into())).err().map(Err));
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
        let mut accounts: HashMap<String, Access> = HashMap::new();
        let mut current: Option<(Access, Lease)> = None;
        'rows: while let Some(rows) = input.batches.try_next().await? {
            let mut failures = Vec::new();
            for place in 0..rows.num_rows() {
                if context.mode == Mode::Preview
                    && (seen + place as u64 >= PREVIEW_ASKS || answers.count > PREVIEW_ROWS)
                {
                    context.sources.sampled.lock().insert(context.step.clone());
                    refused.add(context, &rows, failures, seen).await?;
                    break 'rows;
                }
                let row = rows.slice(place, 1);
                let access = self.account.render(&row, String::push_str).and_then(|names| {
                    let name = names.value(0);
                    accounts.get(name).cloned().map_or_else(|| context.database(name), Ok)
                });
                let outcome = match access {
                    Ok(access) => {
                        accounts.entry(access.name.clone()).or_insert_with(|| access.clone());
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

    async fn begin(context: &Context, access: &Access) -> Result<Lease, Failure> {
        let begun = async {
            if A::CONDUCT == Conduct::Writes {
                return context.databases.for_writing(access).await;
            }
            let mut lease = context.databases.for_reading(access).await?;
            if lease.transaction().is_some() {
                lease.transaction_step(Transaction::Mark).await?;
            } else if A::CONDUCT == Conduct::MustNotWrite {
                lease.transaction_step(Transaction::BeginReading).await?;
            }
            Ok(lease)
        };
        begun.await.map_err(|fault| failed(fault, access))
    }

    async fn end(mut lease: Lease) -> database::Result<()> {
        match (A::CONDUCT, lease.transaction().is_some()) {
            (Conduct::Writes, _) | (Conduct::Reads, false) => {}
            (_, true) => lease.transaction_step(Transaction::Undo).await?,
            (Conduct::MustNotWrite, false) => lease.transaction_step(Transaction::Rollback).await?,
        }
        lease.give_back();
        Ok(())
    }

    /// The inner error is this row's own. The connection is given back unless it can go on as it is.
    async fn ask_once(
        &mut self,
        context: &Context,
        mut lease: Lease,
        row: &RecordBatch,
        answers: &mut Answers,
    ) -> Result<(Result<(), Diagnostic>, Option<Lease>), Failure> {
        let (access, is_guarded) = (lease.access.clone(), A::CONDUCT == Conduct::Writes && context.rejects.is_open());
        let told = |fault| failed(fault, &access);
        if is_guarded {
            lease.transaction_step(Transaction::Mark).await.map_err(told)?;
        }
        let (sender, mut parts) = mpsc::channel::<Part>(1);
        let (keeps_input, stash, mut count) = (self.keeps_input, answers.stash.clone(), answers.count);
        let receive = async move {
            let mut held = Vec::new();
            while let Some(Part { rows, .. }) = parts.recv().await {
                count += rows.num_rows();
                held.push(stash.put(if keeps_input { beside(row, &rows)? } else { rows })?);
                if context.mode == Mode::Preview && count > PREVIEW_ROWS {
                    context.sources.sampled.lock().insert(context.step.clone());
                    break;
                }
            }
            Ok::<_, Failure>(held)
        };
        let (asked, held) = tokio::join!(self.ask.ask(&mut lease, row, Gather::new(sender)), receive);
        let lease = match asked {
            Ok(changed) => {
                if is_guarded {
                    lease.transaction_step(Transaction::Keep).await.map_err(told)?;
                }
                if let Some(transaction) = lease.transaction().filter(|_| A::CONDUCT == Conduct::Writes) {
                    let mut done = transaction.done.lock();
                    done.has_run_scripts = true;
                    done.count(&context.step, format!("database `{}`", access.name), changed);
                }
                Some(lease)
            }
            Err(Fault::Abandoned) => None,
            Err(fault @ Fault::Row(_)) => {
                if is_guarded {
                    lease.transaction_step(Transaction::Undo).await.map_err(|_| told(fault.clone()))?;
                }
                Self::end(lease).await.map_err(told)?;
                return Ok((Err(fault.tell(&access)), None));
            }
            Err(fault) => return Err(told(fault)),
        };
        held?.into_iter().try_for_each(|rows| answers.hold(rows))?;
        Ok((Ok(()), lease))
    }
}

/// The rows that were read, each after the fields of the row that asked for it.
fn beside(row: &RecordBatch, read: &RecordBatch) -> Result<RecordBatch, Failure> {
    let mut both = take_rows(row, &UInt32Array::from_value(0, read.num_rows()))?;
    for (own, values) in read.schema_ref().fields().iter().zip(read.columns()) {
        let name = free_name(own.name(), |name| has_field(both.schema_ref(), name));
        both =
            with_column(&both, &with_field(both.schema_ref(), field(name, own.data_type().clone())), values.clone())?;
    }
    Ok(both)
}

/// Rows whose fields are known only when the last has come.
struct Answers {
    stash: Arc<Stash>,
    gathered: Gathered,
    count: usize,
}

impl Answers {
    fn new() -> Self {
        Self { stash: Stash::new(HELD_BYTES), gathered: Gathered::default(), count: 0 }
    }

    fn add(&mut self, rows: RecordBatch) -> Result<(), Failure> {
        self.hold(self.stash.put(rows)?)
    }

    fn hold(&mut self, rows: crate::stash::Held) -> Result<(), Failure> {
        self.count += rows.rows;
        if rows.schema.fields().is_empty() { Ok(()) } else { self.gathered.add_rows(rows, &self.stash) }
    }

    fn open(self, refused: Refused, context: &Context) -> Result<Opened, Failure> {
        let (shape, batches) = self.gathered.finish(Shape::Empty, &self.stash)?;
        Ok(Opened::new(shape, refused.send(context).chain(batches).map_ok(|rows| (0, rows))))
    }
}
