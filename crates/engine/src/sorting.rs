//! A stable sort of any number of rows: runs are sorted in memory, put in the stash, and merged.
//!
//! DataFusion's sort is not stable, and gives up where wide rows meet a small memory budget.

use std::{cmp::Ordering, sync::Arc};

use arrow::{
    array::RecordBatch,
    compute::{SortOptions, interleave_record_batch},
    datatypes::SchemaRef,
    row::{RowConverter, Rows, SortField},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_model::steps::sort::Order;

use crate::{
    execution::{CORES, Context},
    explain::Failure,
    flow::{BATCH_ROWS, Batches, Flow, Items, columns_at, from_blocking, parallel},
    stash::Held,
    values::bytes_of,
};

/// A merge holds one piece of every run, so pieces are this much smaller than runs.
const PIECES_IN_RUN: usize = 64;

/// Sorts by the fields at these places, with nulls last. Equal rows keep their order.
pub fn sort_stably(rows: Flow, keys: &[(usize, Order)], context: &Context) -> Result<Flow, Failure> {
    let fields = keys.iter().map(|(place, order)| (rows.schema.field(*place).data_type(), *order));
    let sorter = Arc::new(Sorter { places: keys.iter().map(|key| key.0).collect(), converter: converter_for(fields)? });
    let (run_bytes, stash) = (context.allowance / *CORES, context.stash.clone());
    let sorted = async move {
        let mut runs = in_runs(rows.batches, run_bytes).peekable();
        let Some(first) = runs.try_next().await? else { return Ok(stream::empty().boxed()) };
        if std::pin::Pin::new(&mut runs).peek().await.is_none() {
            let order = sorter.order_of(&first)?;
            let starts = stream::iter((0..order.len()).step_by(BATCH_ROWS).map(Ok));
            return Ok(parallel(starts, move |start| pick(&first, &order[start..order.len().min(start + BATCH_ROWS)])));
        }
        let run_sorter = sorter.clone();
        let held = parallel(stream::iter([Ok(first)]).chain(runs), move |run| {
            let order = run_sorter.order_of(&run)?;
            order.chunks(order.len().div_ceil(PIECES_IN_RUN)).map(|piece| stash.put(pick(&run, piece)?)).collect()
        });
        let mut merge = Merge::new(held.try_collect().await?, sorter)?;
        Ok(from_blocking(std::iter::from_fn(move || merge.next_batch().transpose())))
    };
    Ok(Flow::later(rows.schema, sorted))
}

/// Sorts by the ordinals that follow the fields of `schema`, and drops them.
pub fn restore_order(rows: Flow, schema: &SchemaRef, context: &Context) -> Result<Batches, Failure> {
    let ordinals = (schema.fields().len()..rows.schema.fields().len()).map(|place| (place, Order::Ascending));
    Ok(sort_stably(rows, &ordinals.collect::<Vec<_>>(), context)?.trimmed_to(schema).batches)
}

/// Encodes keys as bytes that compare as the keys do, with nulls last.
pub fn converter_for<'a>(
    keys: impl Iterator<Item = (&'a arrow::datatypes::DataType, Order)>,
) -> Result<RowConverter, Failure> {
    let fields = keys.map(|(data_type, order)| {
        SortField::new_with_options(
            data_type.clone(),
            SortOptions { descending: order == Order::Descending, nulls_first: false },
        )
    });
    Ok(RowConverter::new(fields.collect())?)
}

/// Gathers batches that have rows into runs of about this size.
fn in_runs(batches: Batches, run_bytes: usize) -> Items<Vec<RecordBatch>> {
    let runs = stream::try_unfold(batches.fuse(), move |mut batches| async move {
        let (mut run, mut bytes) = (Vec::new(), 0);
        while bytes < run_bytes
            && let Some(batch) = batches.try_next().await?
        {
            if batch.num_rows() > 0 {
                bytes += bytes_of(&batch);
                run.push(batch);
            }
        }
        Ok((!run.is_empty()).then_some((run, batches)))
    });
    runs.boxed()
}

/// The rows at these places: a batch, and a row of it.
fn pick(batches: &[RecordBatch], places: &[(usize, usize)]) -> Result<RecordBatch, Failure> {
    Ok(interleave_record_batch(&batches.iter().collect::<Vec<_>>(), places)?)
}

struct Sorter {
    places: Vec<usize>,
    converter: RowConverter,
}

impl Sorter {
    fn keys_of(&self, batch: &RecordBatch) -> Result<Rows, Failure> {
        Ok(self.converter.convert_columns(&columns_at(batch, &self.places))?)
    }

    fn order_of(&self, run: &[RecordBatch]) -> Result<Vec<(usize, usize)>, Failure> {
        let keys = run.iter().map(|batch| self.keys_of(batch)).collect::<Result<Vec<_>, _>>()?;
        // The first bytes of each key lie beside its place, and settle most comparisons.
        let head = |key: &[u8]| {
            let mut padded = [0; 24];
            padded.iter_mut().zip(key).for_each(|(to, from)| *to = *from);
            [0, 1, 2].map(|word| u64::from_be_bytes(padded.as_chunks().0[word]))
        };
        let each = keys
            .iter()
            .zip(0..)
            .flat_map(|(keys, batch)| keys.iter().zip(0..).map(move |(key, row)| (head(key.as_ref()), batch, row)));
        let mut order: Vec<([u64; 3], u32, u32)> = each.collect();
        let key = |(_, batch, row): &([u64; 3], u32, u32)| keys[*batch as usize].row(*row as usize);
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| key(a).cmp(&key(b))).then_with(|| a.cmp(b)));
        Ok(order.into_iter().map(|(_, batch, row)| (batch as usize, row as usize)).collect())
    }
}

/// A place in one sorted run.
struct Cursor {
    rest: std::vec::IntoIter<Held>,
    batch: RecordBatch,
    keys: Rows,
    row: usize,
}

struct Merge {
    sorter: Arc<Sorter>,
    cursors: Vec<Cursor>,
    /// The cursors that have rows left, with the one whose row comes next at the end.
    queue: Vec<usize>,
}

impl Merge {
    fn new(runs: Vec<Vec<Held>>, sorter: Arc<Sorter>) -> Result<Self, Failure> {
        let mut merge = Self { sorter, cursors: Vec::new(), queue: Vec::new() };
        for mut rest in runs.into_iter().map(Vec::into_iter) {
            let Some(batch) = rest.next().map(|held| held.get()).transpose()? else { continue };
            merge.cursors.push(Cursor { rest, keys: merge.sorter.keys_of(&batch)?, batch, row: 0 });
            merge.enqueue(merge.cursors.len() - 1);
        }
        Ok(merge)
    }

    fn enqueue(&mut self, run: usize) {
        let key = |run: usize| (self.cursors[run].keys.row(self.cursors[run].row), run);
        let place = self.queue.partition_point(|other| key(*other).cmp(&key(run)) == Ordering::Greater);
        self.queue.insert(place, run);
    }

    /// The rows up to the end of some run's piece.
    fn next_batch(&mut self) -> Result<Option<RecordBatch>, Failure> {
        let mut places = Vec::new();
        while places.len() < BATCH_ROWS
            && let Some(run) = self.queue.pop()
        {
            places.push((run, self.cursors[run].row));
            self.cursors[run].row += 1;
            if self.cursors[run].row == self.cursors[run].batch.num_rows() {
                let merged = self.pick(&places)?;
                if let Some(batch) = self.cursors[run].rest.next().map(|held| held.get()).transpose()? {
                    let cursor = &mut self.cursors[run];
                    (cursor.keys, cursor.batch, cursor.row) = (self.sorter.keys_of(&batch)?, batch, 0);
                    self.enqueue(run);
                }
                return Ok(Some(merged));
            }
            self.enqueue(run);
        }
        (!places.is_empty()).then(|| self.pick(&places)).transpose()
    }

    fn pick(&self, places: &[(usize, usize)]) -> Result<RecordBatch, Failure> {
        Ok(interleave_record_batch(&self.cursors.iter().map(|cursor| &cursor.batch).collect::<Vec<_>>(), places)?)
    }
}
