//! Values from one type to another. Nothing here changes a value silently.

mod cast;
mod typed;
mod uniting;

use arrow::{
    array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StructArray, UInt32Array, new_null_array},
    compute::{is_null, nullif, take},
    datatypes::{DataType, Field, Schema, SchemaRef},
};
use weft_formats::{spell, types};
use weft_model::Diagnostic;

pub use self::{
    cast::{cast, cast_target},
    typed::typed,
    uniting::{comparable, conform, conform_batch, digits, normal_type, unite, unite_fields},
};

pub fn field(name: impl Into<String>, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

pub fn schema_of(fields: impl IntoIterator<Item = Field>) -> SchemaRef {
    Schema::new(fields.into_iter().collect::<Vec<_>>()).into()
}

/// A batch that keeps its number of rows even with no fields.
pub fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, Diagnostic> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(crate::explain::arrow)
}

/// The values at these places. An unbroken run of places is not copied.
pub fn take_values(values: &ArrayRef, places: &UInt32Array) -> Result<ArrayRef, Diagnostic> {
    let first = places.values().first().copied().unwrap_or(0);
    if places.null_count() == 0 && places.values().iter().copied().eq(first..first + places.len() as u32) {
        return Ok(values.slice(first as usize, places.len()));
    }
    if values.is_empty() {
        return Ok(new_null_array(values.data_type(), places.len()));
    }
    take(values, places, None).map_err(crate::explain::arrow)
}

/// The objects' fields as columns, which are null wherever the object is.
pub fn children_of(objects: &StructArray) -> Result<Vec<ArrayRef>, Diagnostic> {
    objects.columns().iter().map(|child| child_of(objects, child)).collect()
}

pub fn child_of(objects: &StructArray, child: &ArrayRef) -> Result<ArrayRef, Diagnostic> {
    if objects.null_count() == 0 || *child.data_type() == DataType::Null {
        return Ok(child.clone());
    }
    is_null(objects).and_then(|absent| nullif(child, &absent)).map_err(crate::explain::arrow)
}

/// The bytes of these rows alone. A slice, or a batch read back from disk, shares larger buffers than that.
pub fn bytes_of(batch: &RecordBatch) -> usize {
    let own =
        |column: &ArrayRef| column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size());
    batch.columns().iter().map(own).sum()
}

/// What users call a type.
pub fn word(data_type: &DataType) -> &'static str {
    types::type_of(data_type).word()
}

/// One value, short enough for a message.
pub fn quote(values: &dyn Array, row: usize) -> String {
    const LONGEST: usize = 60;
    let text = spell::to_text(&values.slice(row, 1)).map(|text| text.value(0).to_owned()).unwrap_or_default();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
