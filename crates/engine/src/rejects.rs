//! What happens to a row that a step cannot process. Steps only say that a batch failed; the rows are found here.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use arrow::{
    array::{ArrayRef, RecordBatch, StringArray, UInt32Array},
    compute::{concat_batches, take_record_batch},
    datatypes::{Schema, SchemaRef},
};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture};
use parking_lot::Mutex;
use weft_formats::types;
use weft_model::{Diagnostic, field::free_name};

use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Items, Shape, has_field, parallel, with_field},
    values::{self, batch_of},
};

type Sink = dyn Fn(RecordBatch) -> BoxFuture<'static, Result<(), Failure>> + Send + Sync;

/// A step's rejects port. The default has none, so that the first failed row stops the run.
#[derive(Clone, Default)]
pub struct Rejects {
    sink: Option<Arc<Sink>>,
    schema: Arc<OnceLock<SchemaRef>>,
    first: Arc<Mutex<Option<Diagnostic>>>,
    /// While it is set, a failed row fails the attempt, because another will follow.
    pub suspended: Arc<AtomicBool>,
}

impl Rejects {
    pub fn to<F>(sink: impl Fn(RecordBatch) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        Self { sink: Some(Arc::new(move |batch| sink(batch).boxed())), ..Self::default() }
    }

    /// Says which fields the failed rows have. The port gets those, then `reject_step` and `reject_reason`.
    pub fn declare(&self, rows: &Schema) {
        let add = |schema: &Schema, name| {
            with_field(schema, values::field(free_name(name, |name| has_field(schema, name)), types::TEXT))
        };
        self.schema.get_or_init(|| add(&add(rows, "reject_step"), "reject_reason"));
    }

    /// The port's fields, or `otherwise` if the step has no rows that could fail.
    pub fn shape(&self, otherwise: &Shape) -> Shape {
        match (self.schema.get(), otherwise) {
            (Some(schema), _) => Shape::Known(schema.clone()),
            (None, Shape::Known(_)) => Shape::Empty,
            (None, other) => other.clone(),
        }
    }

    /// Whether a failed row goes to the port, and so does not stop the run.
    pub fn is_open(&self) -> bool {
        self.sink.is_some() && !self.suspended.load(Relaxed)
    }

    /// Why the first rejected row failed.
    pub fn first(&self) -> Option<Diagnostic> {
        self.first.lock().clone()
    }
}

/// The rows of a batch that failed, by their place in it.
pub type Failed = Vec<(usize, Diagnostic)>;

impl Context {
    /// Sends failed rows to the rejects port, or else fails with the first one's reason.
    pub async fn reject(&self, rows: &RecordBatch, failed: Failed) -> Result<(), Failure> {
        let Some((_, first)) = failed.first() else { return Ok(()) };
        let sink = self.rejects.sink.as_ref().filter(|_| !self.rejects.suspended.load(Relaxed));
        let (Some(sink), Some(schema)) = (sink, self.rejects.schema.get()) else {
            let mut problem = first.clone();
            let remedy = "To go on without such rows, send this step's failed rows to rejects.";
            problem.advice =
                Some(problem.advice.iter().map(String::as_str).chain([remedy]).collect::<Vec<_>>().join(" "));
            return Err(Failure::Failed(problem));
        };
        self.rejects.first.lock().get_or_insert_with(|| first.clone());
        let places = UInt32Array::from_iter_values(failed.iter().map(|(place, _)| *place as u32));
        let steps = StringArray::from_iter_values(failed.iter().map(|_| &self.step.0));
        let reasons = StringArray::from_iter_values(failed.iter().map(|(_, problem)| &problem.cause));
        let mut columns = take_rows(rows, &places)?.columns().to_vec();
        columns.extend([Arc::new(steps) as ArrayRef, Arc::new(reasons)]);
        sink(batch_of(schema, columns, failed.len())?).await
    }

    /// Works on the rows in parallel and in order. `work` gives one batch for each port, and fails if any row does.
    pub fn route_rows(
        &self,
        input: Flow,
        work: impl Fn(&RecordBatch) -> Result<Vec<RecordBatch>, Diagnostic> + Send + Sync + 'static,
    ) -> Items<Vec<RecordBatch>> {
        self.rejects.declare(&input.schema);
        let stops = self.rejects.sink.is_none();
        let worked = parallel(input.batches, move |rows| {
            let (mut parts, mut failed) = (Vec::new(), Failed::new());
            for (range, outcome) in isolate(rows.num_rows(), |range| work(&rows.slice(range.start, range.len()))) {
                match outcome {
                    Ok(ports) => parts.push(ports),
                    Err(problem) => failed.push((range.start, problem)),
                }
                if stops && !failed.is_empty() {
                    break;
                }
            }
            Ok((gather(parts)?, failed, rows))
        });
        let (context, mut seen) = (self.clone(), 0);
        let handled = worked.and_then(move |(ports, failed, rows)| {
            let failed = failed.into_iter().map(|(place, problem)| (place, problem.on_row(seen + place as u64 + 1)));
            let (context, failed) = (context.clone(), failed.collect());
            seen += rows.num_rows() as u64;
            async move { context.reject(&rows, failed).await.map(|()| ports) }
        });
        handled.boxed()
    }

    /// As [`Self::route_rows`], with one port.
    pub fn map_rows(
        &self,
        input: Flow,
        schema: &SchemaRef,
        work: impl Fn(&RecordBatch) -> Result<RecordBatch, Diagnostic> + Send + Sync + 'static,
    ) -> Flow {
        let ports = self.route_rows(input, move |rows| Ok(vec![work(rows)?]));
        Flow::new(schema.clone(), ports.try_filter_map(async |mut ports| Ok(ports.pop())))
    }
}

/// Tries all the rows at once, and halves what fails. Gives, in order, stretches that worked and single rows that did not.
pub fn isolate<T>(
    rows: usize,
    attempt: impl Fn(Range<usize>) -> Result<T, Diagnostic>,
) -> impl Iterator<Item = (Range<usize>, Result<T, Diagnostic>)> {
    let mut pending = Vec::from_iter((rows > 0).then_some(0..rows));
    std::iter::from_fn(move || {
        loop {
            let range = pending.pop()?;
            match attempt(range.clone()) {
                Err(_) if range.len() > 1 => {
                    let middle = range.start + range.len() / 2;
                    pending.extend([middle..range.end, range.start..middle]);
                }
                outcome => return Some((range, outcome)),
            }
        }
    })
}

fn gather(mut parts: Vec<Vec<RecordBatch>>) -> Result<Vec<RecordBatch>, Failure> {
    if parts.len() <= 1 {
        return Ok(parts.pop().unwrap_or_default());
    }
    let port = |index: usize| concat_batches(parts[0][index].schema_ref(), parts.iter().map(|ports| &ports[index]));
    Ok((0..parts[0].len()).map(port).collect::<Result<_, _>>()?)
}

/// The rows at these places, also of a batch with no fields.
pub fn take_rows(rows: &RecordBatch, places: &UInt32Array) -> Result<RecordBatch, Failure> {
    if rows.num_columns() == 0 {
        return Ok(batch_of(rows.schema_ref(), Vec::new(), places.len())?);
    }
    Ok(take_record_batch(rows, places)?)
}
