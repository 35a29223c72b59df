use arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, stream};
use weft_model::steps::Union;

use super::{Open, no_rows};
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Input, Opened, parallel},
    values::{conform_batch, unite_fields},
};

impl Open for Union {
    async fn open(self, _: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let without_rows = no_rows(&inputs);
        let flows: Vec<Flow> = inputs.into_iter().filter_map(Input::into_flow).collect();
        if flows.is_empty() {
            return Ok(Opened::without_rows(without_rows));
        }
        let schema = SchemaRef::new(Schema::new(unite_fields(flows.iter().map(|flow| flow.schema.fields()))));
        let united = schema.clone();
        let batches = stream::iter(flows).flat_map(|flow| flow.batches);
        Ok(Flow::new(schema, parallel(batches, move |batch| Ok(conform_batch(&batch, &united)?))).into())
    }
}
