//! How Join, Nest and Distinct work on more rows than fit in memory.
//!
//! The rows are numbered and scattered by key into parts that do fit. The step works on each part as it would on a
//! small input, and sorting by the numbers restores the order.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, RecordBatch, UInt32Array, new_empty_array},
    compute::concat,
    datatypes::SchemaRef,
};
use futures::TryStreamExt;

use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, parallel},
    keys::{Keys, part_of},
    rejects::take_rows,
    stash::{Held, Spool},
    values::batch_of,
};

/// Into how many parts these rows must go. One means that they fit.
pub fn parts_for(rows: &Spool, context: &Context) -> usize {
    if rows.bytes() <= context.allowance { 1 } else { rows.bytes().div_ceil(context.allowance) * 2 }
}

/// Rows with equal keys come to lie in the same part, in their order.
pub async fn scatter(rows: Flow, keys: Arc<Keys>, parts: usize, context: &Context) -> Result<Vec<Spool>, Failure> {
    let stash = context.stash.clone();
    let mut scattered = parallel(rows.batches, move |batch| {
        let mut places = vec![Vec::new(); parts];
        for (row, key) in keys.encode(&batch)?.iter().enumerate() {
            places[part_of(key.as_ref(), parts)].push(row as u32);
        }
        let filled = places.into_iter().enumerate().filter(|(_, places)| !places.is_empty());
        let pieces =
            filled.map(|(part, places)| Ok((part, stash.put(take_rows(&batch, &UInt32Array::from(places))?)?)));
        pieces.collect::<Result<Vec<_>, Failure>>()
    });
    let mut all: Vec<Vec<Held>> = std::iter::repeat_with(Vec::new).take(parts).collect();
    while let Some(pieces) = scattered.try_next().await? {
        pieces.into_iter().for_each(|(part, piece)| all[part].push(piece));
    }
    Ok(all.into_iter().map(|pieces| Spool(Arc::new(pieces))).collect())
}

/// The rows of one part as one batch.
pub fn gather(part: Spool, schema: &SchemaRef) -> Result<RecordBatch, Failure> {
    let batches = part.load()?;
    drop(part);
    let count = batches.iter().map(RecordBatch::num_rows).sum();
    let mut pieces: Vec<Vec<ArrayRef>> = vec![Vec::new(); schema.fields().len()];
    for batch in batches {
        pieces.iter_mut().zip(batch.columns()).for_each(|(pieces, column)| pieces.push(column.clone()));
    }
    // Each field's pieces are let go as soon as they are joined, so the rows are never held twice.
    let columns = pieces.into_iter().zip(schema.fields()).map(|(pieces, field)| match &pieces[..] {
        [] => Ok(new_empty_array(field.data_type())),
        pieces => concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>()),
    });
    Ok(batch_of(schema, columns.collect::<Result<_, _>>()?, count)?)
}
