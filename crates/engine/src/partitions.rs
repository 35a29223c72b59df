//! Rows sorted so that those with equal keys lie together, and marked where the keys change. A step can then stream
//! through a partition of any size.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch},
    datatypes::{DataType, Field, UInt64Type},
};
use futures::{StreamExt, TryStreamExt, future::ready, stream};
use weft_model::steps::sort::Order;

use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, with_column, with_field},
    keys::Keys,
    sorting::sort_stably,
    values::field,
};

impl Flow {
    /// Adds a last field, which `make` works out from each batch in turn and the one after it. Neither is empty.
    pub fn with_scanned(
        self,
        last: Field,
        mut make: impl FnMut(&RecordBatch, Option<&RecordBatch>) -> Result<ArrayRef, Failure> + Send + 'static,
    ) -> Self {
        let schema = with_field(&self.schema, last);
        let (extended, mut waiting) = (schema.clone(), None);
        let filled = self.batches.try_filter(|batch| ready(batch.num_rows() > 0));
        let batches = filled.map_ok(Some).chain(stream::iter([Ok(None)])).map(move |next| {
            let Some(batch) = std::mem::replace(&mut waiting, next?) else { return Ok(None) };
            Ok(Some(with_column(&batch, &extended, make(&batch, waiting.as_ref())?)?))
        });
        Self::new(schema, batches.filter_map(|batch: Result<_, Failure>| ready(batch.transpose())))
    }

    /// Adds a last field that is true where a row's keys are not those of the row before.
    pub fn with_starts(self, keys: &[usize]) -> Result<Self, Failure> {
        let (keys, mut before) = (Keys::of_fields(&self.schema, keys)?, None);
        Ok(self.with_scanned(field("#starts", DataType::Boolean), move |rows, _| {
            let encoded = keys.encode(rows)?;
            let starts = (0..rows.num_rows()).map(|row| match row {
                0 => before.as_ref() != Some(&encoded.row(0).owned()),
                _ => encoded.row(row) != encoded.row(row - 1),
            });
            let starts: BooleanArray = starts.collect();
            before = Some(encoded.row(rows.num_rows() - 1).owned());
            Ok(Arc::new(starts))
        }))
    }

    /// After [`Self::with_starts`], adds a last field that is true on the last row of each partition.
    pub fn with_ends(self) -> Self {
        let starts = self.schema.fields().len() - 1;
        self.with_scanned(field("#ends", DataType::Boolean), move |rows, next| {
            let last = next.is_none_or(|next| marks(next, starts).value(0));
            Ok(Arc::new(marks(rows, starts).values().iter().skip(1).chain([last]).collect::<BooleanArray>()))
        })
    }

    /// Keeps the fields at these places, in this order.
    pub fn picked(self, places: Vec<usize>) -> Result<Self, Failure> {
        let schema = self.schema.project(&places)?.into();
        Ok(Self::new(schema, self.batches.map(move |batch| Ok(batch?.project(&places)?))))
    }
}

/// A field of true and false, with no nulls.
pub fn marks(rows: &RecordBatch, place: usize) -> &BooleanArray {
    rows.column(place).as_boolean()
}

/// Sorts the rows by partition, then by `order`, then as they came. Adds two fields: the ordinal, and the starts.
pub fn partitioned(rows: Flow, by: &[usize], order: &[(usize, Order)], context: &Context) -> Result<Flow, Failure> {
    let ascending = |place: &usize| (*place, Order::Ascending);
    let mut keys: Vec<_> = by.iter().map(ascending).chain(order.iter().copied()).collect();
    if keys.is_empty() {
        return rows.numbered().with_starts(by);
    }
    keys.push(ascending(&rows.schema.fields().len()));
    sort_stably(rows.numbered(), &keys, context)?.with_starts(by)
}

/// Undoes the sort of [`partitioned`], and keeps the fields at these places.
pub fn in_input_order(rows: Flow, ordinal: usize, kept: Vec<usize>, context: &Context) -> Result<Flow, Failure> {
    let (schema, last) = (rows.schema.project(&kept)?.into(), kept.len());
    let rows = rows.picked([kept, vec![ordinal]].concat())?;
    Ok(sort_stably(rows, &[(last, Order::Ascending)], context)?.trimmed_to(&schema))
}

/// Adds a last field that is true where an earlier row has the same keys. Only the keys are sorted, while the rows wait.
pub fn with_repeats(rows: Flow, keys: &[usize], context: &Context) -> Flow {
    let (keys, context) = (keys.to_vec(), context.clone());
    let repeats = field("#repeats", DataType::Boolean);
    Flow::later(with_field(&rows.schema, repeats.clone()), async move {
        let held = context.stash.hold(rows.batches).await?;
        let keyed = Flow::new(rows.schema.clone(), held.clone().replay()).picked(keys.clone())?;
        let mut sorted = partitioned(keyed, &Vec::from_iter(0..keys.len()), &[], &context)?.batches;
        let mut by_ordinal = BooleanBufferBuilder::new(0);
        while let Some(batch) = sorted.try_next().await? {
            let ordinals = batch.column(keys.len()).as_primitive::<UInt64Type>().values();
            for (ordinal, starts) in ordinals.iter().zip(marks(&batch, keys.len() + 1).values()) {
                by_ordinal.resize(by_ordinal.len().max(*ordinal as usize + 1));
                by_ordinal.set_bit(*ordinal as usize, !starts);
            }
        }
        let (all, mut given) = (BooleanArray::from(by_ordinal.finish()), 0);
        let marked = Flow::new(rows.schema, held.replay()).with_scanned(repeats, move |rows, _| {
            given += rows.num_rows();
            Ok(Arc::new(all.slice(given - rows.num_rows(), rows.num_rows())))
        });
        Ok(marked.batches)
    })
}
