//! Rows sorted so that those with equal keys lie together, and marked where the keys change. A step can then stream
//! through a partition of any size.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, BooleanArray, RecordBatch},
    compute::not,
    datatypes::{DataType, Field},
};
use futures::{StreamExt, TryStreamExt, future::ready, stream};
use weft_model::steps::sort::Order;

use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, others, with_column, with_field},
    keys::Keys,
    query::sort,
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
    arrow::array::AsArray::as_boolean(rows.column(place))
}

/// Sorts the rows by partition, then by `order`, then as they came. Adds two fields: the ordinal, and the starts.
pub fn partitioned(rows: Flow, by: &[usize], order: &[(usize, Order)], context: &Context) -> Result<Flow, Failure> {
    let ascending = |place: &usize| (*place, Order::Ascending);
    let mut keys: Vec<_> = by.iter().map(ascending).chain(order.iter().copied()).collect();
    if keys.is_empty() {
        return rows.numbered().with_starts(by);
    }
    keys.push(ascending(&rows.schema.fields().len()));
    sort(rows.numbered(), &keys, context)?.with_starts(by)
}

/// Undoes the sort of [`partitioned`], and keeps the fields at these places.
pub fn in_input_order(rows: Flow, ordinal: usize, kept: Vec<usize>, context: &Context) -> Result<Flow, Failure> {
    let (schema, last) = (rows.schema.project(&kept)?.into(), kept.len());
    let rows = rows.picked([kept, vec![ordinal]].concat())?;
    Ok(sort(rows, &[(last, Order::Ascending)], context)?.trimmed_to(&schema))
}

/// Adds a last field that is true where an earlier row has the same keys. The rows keep their order.
pub fn with_repeats(rows: Flow, keys: &[usize], context: &Context) -> Result<Flow, Failure> {
    let (mut kept, ordinal) = (others(&rows.schema, &[]), rows.schema.fields().len());
    let marked = partitioned(rows, keys, &[], context)?
        .with_scanned(field("#repeats", DataType::Boolean), move |rows, _| {
            Ok(Arc::new(not(marks(rows, ordinal + 1))?))
        });
    kept.push(ordinal + 2);
    in_input_order(marked, ordinal, kept, context)
}
