//! Rows on their way along a wire.
//!
//! A wire is one stream of batches, in order. Work on the batches is spread over the cores and gathered in the same
//! order, so rows need an ordinal only inside the steps that reorder them.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, UInt64Array},
    datatypes::{DataType, Field, Schema, SchemaRef},
};
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use weft_model::{
    Diagnostic, diagnostic::Fix, diagnostic::closest, diagnostic::unknown, field::position_of, setting::FieldName,
};

use crate::{
    execution::CORES,
    explain::Failure,
    values::{self, batch_of},
};

/// How many rows a step puts in a batch that it makes.
pub const BATCH_ROWS: usize = 8192;

pub type Items<T> = BoxStream<'static, Result<T, Failure>>;
pub type Batches = Items<RecordBatch>;

/// What is known of a port's fields.
#[derive(Clone, Debug)]
pub enum Shape {
    Known(SchemaRef),
    /// No rows come, so the fields stay unknown.
    Empty,
    /// As `Empty`, because a step was disabled. Nothing is written from here.
    Off,
    /// Only in a check or preview: the fields are known late, or a problem hides them.
    Unknown,
}

impl Shape {
    pub fn schema(&self) -> Option<&SchemaRef> {
        if let Self::Known(schema) = self { Some(schema) } else { None }
    }
}

/// One input wire of a step.
pub struct Input {
    pub shape: Shape,
    pub batches: Batches,
    /// What the step calls it: the id of the step that it comes from.
    pub name: String,
}

impl Input {
    pub fn into_flow(self) -> Option<Flow> {
        self.shape.schema().map(|schema| Flow { schema: schema.clone(), batches: self.batches })
    }
}

/// Rows whose fields are known.
pub struct Flow {
    pub schema: SchemaRef,
    pub batches: Batches,
}

/// A step that is ready to give rows.
pub struct Opened {
    /// The fields of every output port but `rejects`.
    pub shape: Shape,
    /// Where the ports differ, the fields of each.
    pub port_shapes: Vec<Shape>,
    /// Each batch, with the index of its port.
    pub batches: Items<(usize, RecordBatch)>,
}

impl Opened {
    pub fn new(
        shape: Shape,
        batches: impl Stream<Item = Result<(usize, RecordBatch), Failure>> + Send + 'static,
    ) -> Self {
        Self { shape, port_shapes: Vec::new(), batches: batches.boxed() }
    }

    pub fn without_rows(shape: Shape) -> Self {
        Self::new(shape, stream::empty())
    }
}

impl From<Flow> for Opened {
    fn from(flow: Flow) -> Self {
        Self::new(Shape::Known(flow.schema), flow.batches.map_ok(|batch| (0, batch)))
    }
}

impl Flow {
    pub fn new(schema: SchemaRef, batches: impl Stream<Item = Result<RecordBatch, Failure>> + Send + 'static) -> Self {
        Self { schema, batches: batches.boxed() }
    }

    /// Rows that take some waiting before the first can be given.
    pub fn later(schema: SchemaRef, batches: impl Future<Output = Result<Batches, Failure>> + Send + 'static) -> Self {
        Self::new(schema, stream::once(batches).try_flatten())
    }

    pub fn of(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        Self::new(schema, stream::iter(batches.into_iter().map(Ok)))
    }

    /// Adds a last field that counts the rows, from which their order can be restored.
    pub fn numbered(self) -> Self {
        let schema = with_field(&self.schema, values::field("#ordinal", DataType::UInt64));
        let (numbered, mut next) = (schema.clone(), 0);
        let batches = self.batches.map(move |batch| {
            let (batch, first) = (batch?, next);
            next += batch.num_rows() as u64;
            Ok(with_column(&batch, &numbered, Arc::new(UInt64Array::from_iter_values(first..next)))?)
        });
        Self::new(schema, batches)
    }

    /// Keeps the first fields, under the names that `schema` gives them.
    pub fn trimmed_to(self, schema: &SchemaRef) -> Self {
        let trimmed = schema.clone();
        let batches = self.batches.map(move |batch| {
            let batch = batch?;
            let columns = batch
                .columns()
                .iter()
                .zip(trimmed.fields())
                .map(|(column, field)| values::conform(column, field.data_type()));
            Ok(batch_of(&trimmed, columns.collect::<Result<_, _>>()?, batch.num_rows())?)
        });
        Self::new(schema.clone(), batches)
    }
}

/// Works on several items at once, on all cores, and gives the results in the order of the items.
pub fn parallel<T: Send + 'static, U: Send + 'static>(
    items: impl Stream<Item = Result<T, Failure>> + Send + 'static,
    work: impl Fn(T) -> Result<U, Failure> + Send + Sync + 'static,
) -> Items<U> {
    let work = Arc::new(work);
    let started = items.map(move |item| {
        let work = work.clone();
        async move { tokio::spawn(async move { work(item?) }).await? }
    });
    started.buffered(*CORES).boxed()
}

/// Draws from an iterator that blocks, on a thread of its own, a little ahead of the stream's reader.
pub fn from_blocking<T: Send + 'static>(
    mut items: impl Iterator<Item = Result<T, Failure>> + Send + 'static,
) -> Items<T> {
    let start = async move {
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let thread = tokio::task::spawn_blocking(move || items.try_for_each(|item| sender.blocking_send(item)).is_ok());
        let received = stream::unfold(receiver, async |mut receiver| Some((receiver.recv().await?, receiver)));
        // Without this, a panic would look like the end of the rows.
        received.chain(stream::once(thread).filter_map(async |ended| ended.err().map(|panic| Err(panic.into()))))
    };
    stream::once(start).flatten().boxed()
}

pub fn with_field(schema: &Schema, last: Field) -> SchemaRef {
    values::schema_of(schema.fields().iter().map(|field| Field::clone(field)).chain([last]))
}

pub fn with_column(batch: &RecordBatch, schema: &SchemaRef, last: ArrayRef) -> Result<RecordBatch, Diagnostic> {
    batch_of(schema, batch.columns().iter().cloned().chain([last]).collect(), batch.num_rows())
}

pub fn has_field(schema: &Schema, name: &str) -> bool {
    schema.fields().iter().any(|field| field.name() == name)
}

/// The index of the field that a setting names: the exact name, else the one name that matches ignoring case.
pub fn index_of(schema: &Schema, name: &str, setting: &str) -> Result<usize, Diagnostic> {
    let names = schema.fields().iter().map(|field| &**field.name());
    position_of(name, names.clone()).ok_or_else(|| {
        let mut problem = unknown("field", name, names.clone()).in_setting(setting);
        problem.fix = closest(name, names).map(|meant| Fix::Replace(meant.into()));
        problem
    })
}

/// The indices of the fields in a list setting, each once.
pub fn indices_of(schema: &Schema, names: &[FieldName], setting: &str) -> Result<Vec<usize>, Diagnostic> {
    let indices = names.iter().enumerate().map(|(place, name)| index_of(schema, name, &format!("{setting}/{place}")));
    Ok(indices.collect::<Result<indexmap::IndexSet<_>, _>>()?.into_iter().collect())
}

/// The indices that are not among `chosen`.
pub fn others(schema: &Schema, chosen: &[usize]) -> Vec<usize> {
    (0..schema.fields().len()).filter(|index| !chosen.contains(index)).collect()
}

pub fn columns_at(batch: &RecordBatch, indices: &[usize]) -> Vec<ArrayRef> {
    indices.iter().map(|index| batch.column(*index).clone()).collect()
}

pub fn fields_at(schema: &Schema, indices: &[usize]) -> Vec<Field> {
    indices.iter().map(|index| schema.field(*index).clone()).collect()
}
