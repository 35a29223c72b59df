use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, RecordBatch, StringArray, UInt32Array},
    compute::{interleave, take_arrays},
    datatypes::{DataType, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_formats::types::TEXT;
use weft_model::{Diagnostic, steps::Unpivot};

use super::{
    Transform,
    demands::{missing, new_name},
};
use crate::{
    execution::Context,
    explain::{self, Failure},
    faults::is_null,
    flow::{BATCH_ROWS, Flow, Opened, columns_at, fields_at, indices_of, others},
    values::{batch_of, conform, field, schema_of, unite},
};

impl Transform for Unpivot {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let (kept, turned) =
            (indices_of(&input.schema, &self.keep, "/keep")?, indices_of(&input.schema, &self.fields, "/fields")?);
        let (kept, turned) = match (kept.is_empty(), turned.is_empty()) {
            (true, _) => (others(&input.schema, &turned), turned),
            (false, true) => (kept.clone(), others(&input.schema, &kept)),
            (false, false) => (kept, turned),
        };
        if turned.is_empty() {
            return Err(missing("field to turn into rows", "Choose those fields, or those to keep.", "/fields").into());
        }
        let united =
            turned.iter().fold(DataType::Null, |all, place| unite(&all, input.schema.field(*place).data_type()));
        let mut fields = fields_at(&input.schema, &kept);
        for (name, data_type) in [(&self.name, TEXT), (&self.value, united.clone())] {
            fields.push(field(new_name(name, &fields, context), data_type));
        }
        let input = in_slices(input, BATCH_ROWS.div_ceil(turned.len()));
        let turning = Turning { kept, turned, united, drop_nulls: self.drop_nulls, schema: schema_of(fields) };
        Ok(context.map_rows(input, &turning.schema.clone(), move |rows| turning.apply(rows)))
    }
}

/// The same rows, in batches of at most this many, for a step that makes much of each.
pub fn in_slices(rows: Flow, most: usize) -> Flow {
    let slices = rows.batches.map_ok(move |batch| {
        let starts = stream::iter((0..batch.num_rows()).step_by(most));
        starts.map(move |start| Ok(batch.slice(start, most.min(batch.num_rows() - start))))
    });
    Flow::new(rows.schema, slices.try_flatten())
}

struct Turning {
    kept: Vec<usize>,
    turned: Vec<usize>,
    united: DataType,
    drop_nulls: bool,
    schema: SchemaRef,
}

impl Turning {
    fn apply(&self, rows: &RecordBatch) -> Result<RecordBatch, Diagnostic> {
        let values = self.turned.iter().map(|place| conform(rows.column(*place), &self.united));
        let values: Vec<ArrayRef> =
            values.collect::<Result<_, _>>().map_err(|problem| problem.in_setting("/fields"))?;
        let cells = (0..rows.num_rows()).flat_map(|row| (0..self.turned.len()).map(move |column| (column, row)));
        let cells: Vec<_> =
            cells.filter(|(column, row)| !(self.drop_nulls && is_null(rows, self.turned[*column], *row))).collect();
        let places = UInt32Array::from_iter_values(cells.iter().map(|(_, row)| *row as u32));
        let names = cells.iter().map(|(column, _)| rows.schema_ref().field(self.turned[*column]).name());
        let values: Vec<&dyn Array> = values.iter().map(AsRef::as_ref).collect();
        let mut columns = take_arrays(&columns_at(rows, &self.kept), &places, None).map_err(explain::arrow)?;
        columns.push(Arc::new(StringArray::from_iter_values(names)));
        columns.push(interleave(&values, &cells).map_err(explain::arrow)?);
        batch_of(&self.schema, columns, cells.len())
    }
}
