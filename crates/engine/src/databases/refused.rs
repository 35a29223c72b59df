//! Rejects that wait until their step is done with the database, so that no later step can hold it up.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, RecordBatch, StringArray, UInt32Array, UInt64Array},
    datatypes::UInt64Type,
};
use futures::{StreamExt, stream};
use weft_model::Diagnostic;

use crate::{
    execution::Context,
    explain::Failure,
    flow::Batches,
    rejects::{Failed, take_rows},
    stash::Held,
};

/// Rows, and beside them their numbers and reasons.
#[derive(Default)]
pub struct Refused(Vec<(Held, Held)>);

impl Refused {
    /// Fails where the step has no rejects port. `seen` rows came before these.
    pub async fn add(
        &mut self,
        context: &Context,
        rows: &RecordBatch,
        mut failed: Failed,
        seen: u64,
    ) -> Result<(), Failure> {
        failed.sort_by_key(|(place, _)| *place);
        let number = |place: usize| seen + place as u64 + 1;
        if failed.is_empty() || !context.rejects.is_open() {
            let is_input = rows.num_columns() > 0;
            let numbered = |(place, problem): (usize, Diagnostic)| {
                (place, if is_input { problem.on_row(number(place)) } else { problem })
            };
            return context.reject(rows, failed.into_iter().map(numbered).collect()).await;
        }
        let places = UInt32Array::from_iter_values(failed.iter().map(|(place, _)| *place as u32));
        let numbers: ArrayRef = Arc::new(UInt64Array::from_iter_values(failed.iter().map(|(place, _)| number(*place))));
        let causes: ArrayRef =
            Arc::new(StringArray::from_iter_values(failed.iter().map(|(_, problem)| &problem.cause)));
        let reasons = RecordBatch::try_from_iter([("number", numbers), ("cause", causes)])?;
        self.0.push((context.stash.put(take_rows(rows, &places)?)?, context.stash.put(reasons)?));
        Ok(())
    }

    /// Sends them to the rejects port as it is read, and gives no rows itself.
    pub fn send(self, context: &Context) -> Batches {
        let context = context.clone();
        let sending = async move {
            for (rows, reasons) in self.0 {
                let reasons = reasons.get()?;
                let numbers = reasons.column(0).as_primitive::<UInt64Type>().values();
                let causes = reasons.column(1).as_string::<i32>().iter().flatten();
                let failed = causes.zip(numbers).map(|(cause, number)| Diagnostic::error(cause).on_row(*number));
                let failed = failed.enumerate().collect();
                context.reject(&rows.get()?, failed).await?;
            }
            Ok(())
        };
        stream::once(sending).filter_map(async |sent| sent.err().map(Err)).boxed()
    }
}
