use std::sync::Arc;

use arrow::{
    array::{BooleanArray, RecordBatch},
    compute::filter_record_batch,
    datatypes::SchemaRef,
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weft_model::steps::Distinct;

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Batches, Flow, Opened, indices_of, others, parallel},
    keys::{KeySet, Keys},
    scatter::{parts_for, scatter},
    sorting::restore_order,
    stash::{Held, Spool},
};

impl Transform for Distinct {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let schema = input.schema.clone();
        let compared = if self.by.is_empty() { others(&schema, &[]) } else { indices_of(&schema, &self.by, "/by")? };
        let keys = Keys::of_fields(&schema, &compared)?;

        // Rows stream through while their keys fit in memory. After that, rows with new keys wait for the end.
        let waiting = Arc::new(Mutex::new(Vec::<Held>::new()));
        let (encoder, put_aside, context) = (keys.clone(), waiting.clone(), context.clone());
        let (mut seen, stash, allowance) = (KeySet::new(), context.stash.clone(), context.allowance);
        let encoded = parallel(input.batches, move |batch| Ok((encoder.encode(&batch)?, batch)));
        let streamed = encoded.map(move |item| {
            let (encoded, batch) = item?;
            if seen.memory() <= allowance {
                return firsts(&batch, &encoded, &mut seen);
            }
            let is_new: BooleanArray = encoded.iter().map(|key| seen.find(key.as_ref()).is_none()).collect();
            put_aside.lock().push(stash.put(filter_record_batch(&batch, &is_new)?)?);
            Ok(batch.slice(0, 0))
        });
        let rest = Flow::later(schema.clone(), async move {
            let waiting = Spool(Arc::new(std::mem::take(&mut *waiting.lock())));
            distinct_in_parts(waiting, &input.schema, keys, &context).await
        });
        Ok(Flow::new(schema, streamed.chain(rest.batches)))
    }
}

fn firsts(batch: &RecordBatch, encoded: &arrow::row::Rows, seen: &mut KeySet) -> Result<RecordBatch, Failure> {
    let is_first: BooleanArray = encoded.iter().map(|key| seen.insert(key.as_ref()).1).collect();
    Ok(filter_record_batch(batch, &is_first)?)
}

async fn distinct_in_parts(
    rows: Spool,
    schema: &SchemaRef,
    keys: Arc<Keys>,
    context: &Context,
) -> Result<Batches, Failure> {
    if rows.0.is_empty() {
        return Ok(stream::empty().boxed());
    }
    let parts = parts_for(&rows, context);
    let numbered = Flow::new(schema.clone(), rows.replay()).numbered();
    let numbered_schema = numbered.schema.clone();
    let parts = scatter(numbered, keys.clone(), parts, context).await?;
    let kept = stream::iter(parts).flat_map(move |part| {
        let (keys, mut seen) = (keys.clone(), KeySet::new());
        part.replay().and_then(move |batch| {
            std::future::ready(keys.encode(&batch).and_then(|encoded| firsts(&batch, &encoded, &mut seen)))
        })
    });
    restore_order(Flow::new(numbered_schema, kept), schema, context)
}
