use weft_model::steps::Sort;

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Opened, fields_at, others},
    sorting::sort_stably,
    values::{batch_of, field, schema_of},
};

impl Transform for Sort {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let schema = input.schema.clone();
        let mut fields = fields_at(&schema, &others(&schema, &[]));
        let (mut computed, mut keys) = (Vec::new(), Vec::new());
        for (place, key) in self.keys.iter().enumerate() {
            let value = context.expression(&key.by, &schema, &format!("/keys/{place}/by"))?;
            keys.push((value.field_index().unwrap_or(fields.len()), key.order));
            if value.field_index().is_none() {
                fields.push(field("#key", value.data_type.clone()));
                computed.push(value);
            }
        }
        let keyed = schema_of(fields);
        let rows = context.map_rows(input, &keyed.clone(), move |rows| {
            let columns = rows.columns().iter().cloned().map(Ok).chain(computed.iter().map(|key| key.evaluate(rows)));
            batch_of(&keyed, columns.collect::<Result<_, _>>()?, rows.num_rows())
        });
        Ok(sort_stably(rows, &keys, context)?.trimmed_to(&schema))
    }
}
