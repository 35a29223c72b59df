use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, ListArray, RecordBatch, StructArray, UInt32Array},
    buffer::{BooleanBuffer, OffsetBuffer},
    compute::take_arrays,
    datatypes::{DataType, Fields, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_formats::types::list_of;
use weft_model::{Diagnostic, steps::Nest};

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{BATCH_ROWS, Batches, Flow, Opened, columns_at, fields_at, indices_of, others, parallel, with_field},
    keys::{Groups, Keys},
    scatter::{gather, parts_for, scatter},
    sorting::restore_order,
    values::{batch_of, field, schema_of},
};

impl Transform for Nest {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let by = indices_of(&input.schema, &self.by, "/by")?;
        let listed = if self.fields.is_empty() {
            others(&input.schema, &by)
        } else {
            indices_of(&input.schema, &self.fields, "/fields")?
        };
        let mut fields = fields_at(&input.schema, &by);
        if listed.is_empty() {
            let problem = Diagnostic::error("no field is left for the list").advise("Keep fewer fields on the row.");
            return Err(problem.in_setting("/by").into());
        }
        if fields.iter().any(|field| field.name() == &*self.into) {
            let problem = Diagnostic::error(format!("there is already a field `{}`", self.into));
            return Err(problem.advise("Choose another name.").in_setting("/into").into());
        }
        let item = Fields::from(fields_at(&input.schema, &listed));
        fields.push(field(&*self.into, list_of(DataType::Struct(item.clone()))));
        let nesting = Nesting {
            keys: Keys::of_fields(&input.schema, &by)?,
            by,
            listed,
            item,
            ordinal: None,
            schema: schema_of(fields),
        };
        Ok(Flow::later(nesting.schema.clone(), nesting.run(input, context.clone())))
    }
}

#[derive(Clone)]
struct Nesting {
    keys: Arc<Keys>,
    by: Vec<usize>,
    listed: Vec<usize>,
    item: Fields,
    /// Where the rows are numbered, the index of that field. Each group then ends with its first row's number.
    ordinal: Option<usize>,
    schema: SchemaRef,
}

impl Nesting {
    async fn run(self, input: Flow, context: Context) -> Result<Batches, Failure> {
        let rows = context.stash.hold(input.batches).await?;
        let parts = parts_for(&rows, &context);
        if parts == 1 {
            return self.nest(gather(rows, &input.schema)?);
        }
        let numbered = Flow::new(input.schema.clone(), rows.replay()).numbered();
        let (numbered_schema, ordinal) = (numbered.schema.clone(), input.schema.fields().len());
        let schema = with_field(&self.schema, numbered_schema.field(ordinal).clone());
        let in_parts = Self { ordinal: Some(ordinal), schema: schema.clone(), ..self.clone() };
        let parts = scatter(numbered, self.keys, parts, &context).await?;
        let nested = stream::iter(parts).map(move |part| in_parts.clone().nest(gather(part, &numbered_schema)?));
        restore_order(Flow::new(schema, nested.try_flatten()), &self.schema, &context)
    }

    fn nest(self, rows: RecordBatch) -> Result<Batches, Failure> {
        let groups = Groups::of(&self.keys, &rows)?;
        let count = groups.count() as u32;
        let step = (BATCH_ROWS as u64 * u64::from(count) / rows.num_rows().max(1) as u64).max(1) as u32;
        let items = columns_at(&rows, &self.listed);
        let has_value = |column: &ArrayRef| {
            column.logical_nulls().map_or(BooleanBuffer::new_set(column.len()), |nulls| nulls.into_inner())
        };
        let is_item =
            items.iter().map(has_value).fold(BooleanBuffer::new_unset(rows.num_rows()), |any, one| &any | &one);
        let starts = stream::iter((0..count).step_by(step as usize).map(Ok));
        Ok(parallel(starts, move |start| {
            let (mut firsts, mut members, mut ends) = (Vec::new(), Vec::<u32>::new(), vec![0]);
            for group in (start..count.min(start + step)).map(|group| groups.rows_of(group)) {
                firsts.push(group[0]);
                members.extend(group.iter().filter(|row| is_item.value(**row as usize)));
                ends.push(members.len() as i32);
            }
            let (firsts, members) = (UInt32Array::from(firsts), UInt32Array::from(members));
            let objects = StructArray::try_new(self.item.clone(), take_arrays(&items, &members, None)?, None)?;
            let item = Arc::new(field("item", objects.data_type().clone()));
            let list = ListArray::try_new(item, OffsetBuffer::new(ends.into()), Arc::new(objects), None)?;
            let mut columns = take_arrays(&columns_at(&rows, &self.by), &firsts, None)?;
            columns.push(Arc::new(list));
            columns.extend(take_arrays(&columns_at(&rows, self.ordinal.as_slice()), &firsts, None)?);
            Ok(batch_of(&self.schema, columns, firsts.len())?)
        }))
    }
}
