use futures::{TryStreamExt, stream};
use weft_model::steps::Limit;

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened},
};

impl Transform for Limit {
    fn transform(self, _: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let batches = stream::try_unfold((input.batches, self), async |(mut batches, Limit { rows, skip })| {
            let next = if rows == 0 { None } else { batches.try_next().await? };
            Ok(next.map(|batch| {
                let skipped = skip.min(batch.num_rows() as u64);
                let kept = rows.min(batch.num_rows() as u64 - skipped);
                (
                    batch.slice(skipped as usize, kept as usize),
                    (batches, Limit { rows: rows - kept, skip: skip - skipped }),
                )
            }))
        });
        Ok(Flow::new(input.schema, batches))
    }
}
