//! How Join, Nest and Distinct work on more rows than fit in memory.
//!
//! The rows are numbered and scattered by key into parts that do fit. The step works on each part as it would on a
//! small input, and sorting by the numbers restores the order.

use std::sync::Arc;

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::concat_batches,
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
    Ok(concat_batches(schema, &part.load()?)?)
}
