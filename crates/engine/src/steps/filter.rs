use arrow::compute::filter_record_batch;
use weft_model::steps::Filter;

use super::Transform;
use crate::{
    execution::Context,
    explain::{self, Failure},
    flow::{Flow, Opened},
};

impl Transform for Filter {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let schema = input.schema.clone();
        let condition = context.condition(&self.condition, &schema, "/condition")?;
        Ok(context.map_rows(input, &schema, move |rows| {
            filter_record_batch(rows, &condition.holds(rows)?).map_err(explain::arrow)
        }))
    }
}
