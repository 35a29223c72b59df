//! For steps that judge rows themselves, and so know which ones fail and why.

use arrow::{
    array::{BooleanArray, RecordBatch},
    compute::filter_record_batch,
    datatypes::SchemaRef,
};
use futures::TryStreamExt;
use weft_model::Diagnostic;

use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, others, parallel},
    rejects::Failed,
    values::quote,
};

impl Context {
    /// Rejects the rows that `faults` names, in order and once each, and passes on the rest. A reject has the fields
    /// of `shown`, with which the rows start.
    pub fn sift(
        &self,
        input: Flow,
        shown: &SchemaRef,
        faults: impl Fn(&RecordBatch) -> Result<Failed, Failure> + Send + Sync + 'static,
    ) -> Flow {
        self.rejects.declare(shown);
        let (context, shown, mut seen) = (self.clone(), others(shown, &[]), 0);
        let sifted = parallel(input.batches, move |rows| Ok((faults(&rows)?, rows))).and_then(move |(failed, rows)| {
            let mut passes = vec![true; rows.num_rows()];
            failed.iter().for_each(|(place, _)| passes[*place] = false);
            let numbered = |(place, problem): (usize, Diagnostic)| (place, problem.on_row(seen + place as u64 + 1));
            let (context, shown, failed) =
                (context.clone(), rows.project(&shown), failed.into_iter().map(numbered).collect());
            seen += rows.num_rows() as u64;
            async move {
                context.reject(&shown?, failed).await?;
                Ok(filter_record_batch(&rows, &BooleanArray::from(passes))?)
            }
        });
        Flow::new(input.schema, sifted)
    }
}

/// Some of a row's values, for a message: `id = 7, city = Lyon`.
pub fn spell_values(rows: &RecordBatch, places: &[usize], row: usize) -> String {
    let spell = |place: &usize| {
        let value = if is_null(rows, *place, row) { "null".into() } else { quote(rows.column(*place), row) };
        format!("{} = {value}", rows.schema_ref().field(*place).name())
    };
    places.iter().map(spell).collect::<Vec<_>>().join(", ")
}

pub fn is_null(rows: &RecordBatch, place: usize, row: usize) -> bool {
    let column = rows.column(place);
    column.data_type().is_null() || column.is_null(row)
}
