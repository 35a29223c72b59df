use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, Int64Array, NullBufferBuilder, RecordBatch, UInt32Array},
    compute::take_arrays,
    datatypes::{DataType, Field, SchemaRef},
};
use futures::{StreamExt, TryStreamExt, stream};
use weft_model::{Diagnostic, field::free_name, steps::Flatten};

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{BATCH_ROWS, Flow, Opened, columns_at, fields_at, index_of, others, parallel},
    values::{batch_of, children_of, field, schema_of, take_values, word},
};

impl Transform for Flatten {
    fn transform(self, _: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        let index = index_of(&input.schema, &self.field, "/field")?;
        let flattened = input.schema.field(index);
        let item = match flattened.data_type() {
            DataType::List(item) => item.data_type(),
            other @ (DataType::Struct(_) | DataType::Null) => other,
            other => {
                let problem =
                    Diagnostic::error(format!("`{}` is {}, not a list or an object", self.field, word(other)));
                return Err(problem
                    .advise("If it holds a tree as text or json, use a Parse step first.")
                    .in_setting("/field")
                    .into());
            }
        };
        let kept = others(&input.schema, &[index]);
        let position = self.position.as_ref().filter(|name| !name.is_empty());
        let lifted =
            position.map(|name| field(&**name, DataType::Int64)).into_iter().chain(item_fields(flattened.name(), item));
        let mut fields = fields_at(&input.schema, &kept);
        let lifted = without_clashes(lifted.collect(), &fields, flattened.name());
        fields.splice(index..index, lifted);
        let flattening = Flattening { index, kept, has_position: position.is_some(), schema: schema_of(fields) };

        let pieces = input.batches.map_ok(move |rows| {
            let items = Items::of(rows.column(index), !self.drop_empty);
            let starts = (0..items.rows.len()).step_by(BATCH_ROWS);
            stream::iter(starts).map(move |start| Ok((rows.clone(), items.slice(start))))
        });
        let schema = flattening.schema.clone();
        Ok(Flow::new(schema, parallel(pieces.try_flatten(), move |(rows, items)| flattening.apply(&rows, items))))
    }
}

/// An object's fields, or one field of this name for any other item.
pub fn item_fields(name: &str, item: &DataType) -> Vec<Field> {
    match item {
        DataType::Struct(fields) => fields.iter().map(|field| Field::clone(field)).collect(),
        other => vec![field(name, other.clone())],
    }
}

/// The added fields, each with `prefix_` before a name that is taken.
pub fn without_clashes(added: Vec<Field>, present: &[Field], prefix: &str) -> Vec<Field> {
    let mut named: Vec<Field> = Vec::new();
    for field in &added {
        let is_taken = |name: &str| present.iter().chain(&named).any(|other| other.name() == name);
        let is_wanted = |name: &str| is_taken(name) || added.iter().any(|other| other.name() == name);
        let name = if is_taken(field.name()) {
            free_name(&format!("{prefix}_{}", field.name()), is_wanted)
        } else {
            field.name().clone()
        };
        named.push(field.clone().with_name(name));
    }
    named
}

/// The items of a column of lists, one after the other. Any other column counts as lists of one item.
pub struct Items {
    /// The row of each item.
    pub rows: UInt32Array,
    /// Its place in its list, from 1. It is null for the stand-in of an empty list.
    pub positions: Int64Array,
    /// Its place among `values`.
    pub places: UInt32Array,
    pub values: ArrayRef,
}

impl Items {
    pub fn of(column: &ArrayRef, keep_empty: bool) -> Self {
        let list = column.as_list_opt::<i32>();
        let nulls = column.logical_nulls();
        let room = list.map_or(column.len(), |list| (list.offsets()[list.len()] - list.offsets()[0]) as usize);
        let (mut rows, mut positions, mut places) =
            (Vec::with_capacity(room), Vec::with_capacity(room), Vec::with_capacity(room));
        let mut is_item = NullBufferBuilder::new(room);
        for row in 0..column.len() {
            let span = match list {
                _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => 0..0,
                Some(list) => list.offsets()[row] as u32..list.offsets()[row + 1] as u32,
                None => row as u32..row as u32 + 1,
            };
            let is_stand_in = span.is_empty() && keep_empty;
            let span = if is_stand_in { 0..1 } else { span };
            rows.extend(std::iter::repeat_n(row as u32, span.len()));
            positions.extend(1..=span.len() as i64);
            if is_stand_in {
                is_item.append_null()
            } else {
                is_item.append_n_non_nulls(span.len())
            }
            places.extend(span);
        }
        let is_item = is_item.finish();
        let (positions, places) =
            (Int64Array::new(positions.into(), is_item.clone()), UInt32Array::new(places.into(), is_item));
        let values = list.map_or(column, |list| list.values()).clone();
        Self { rows: rows.into(), positions, places, values }
    }

    fn slice(&self, start: usize) -> Self {
        let length = BATCH_ROWS.min(self.rows.len() - start);
        let (rows, positions) = (self.rows.slice(start, length), self.positions.slice(start, length));
        Self { rows, positions, places: self.places.slice(start, length), values: self.values.clone() }
    }

    /// The columns that [`item_fields`] describes.
    pub fn columns(&self) -> Result<Vec<ArrayRef>, Failure> {
        let items = take_values(&self.values, &self.places)?;
        Ok(if let Some(objects) = items.as_struct_opt() { children_of(objects)? } else { vec![items] })
    }
}

struct Flattening {
    index: usize,
    kept: Vec<usize>,
    has_position: bool,
    schema: SchemaRef,
}

impl Flattening {
    fn apply(&self, rows: &RecordBatch, items: Items) -> Result<RecordBatch, Failure> {
        let mut columns = take_arrays(&columns_at(rows, &self.kept), &items.rows, None)?;
        let position = self.has_position.then(|| Arc::new(items.positions.clone()) as ArrayRef);
        columns.splice(self.index..self.index, position.into_iter().chain(items.columns()?));
        Ok(batch_of(&self.schema, columns, items.rows.len())?)
    }
}
