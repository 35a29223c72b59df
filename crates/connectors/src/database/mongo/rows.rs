//! Documents as rows. A field whose values are all documents, or all arrays, keeps its nesting.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, ListArray, RecordBatch, RecordBatchOptions, StructArray},
    buffer::{NullBuffer, OffsetBuffer},
    datatypes::{DataType, Field, Fields, Schema},
};
use indexmap::IndexSet;
use mongodb::bson::{Bson, spec::BinarySubtype};

use crate::database::{Result, Value, array_of, sql::listed};

/// An object with more keys than this has data for keys, and becomes json.
const MOST_KEYS: usize = 1000;

pub fn batch_of(documents: &[Bson]) -> Result<RecordBatch> {
    let documents: Vec<&Bson> = documents.iter().collect();
    let (fields, columns) = members(&documents, keys_of(&documents))?;
    let options = RecordBatchOptions::new().with_row_count(Some(documents.len()));
    Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), columns, &options)?)
}

fn keys_of<'a>(documents: &[&'a Bson]) -> IndexSet<&'a String> {
    documents.iter().filter_map(|value| value.as_document()).flat_map(|document| document.keys()).collect()
}

fn members(documents: &[&Bson], keys: IndexSet<&String>) -> Result<(Fields, Vec<ArrayRef>)> {
    let member = |key: &String| {
        let values = column(&Vec::from_iter(
            documents.iter().map(|value| value.as_document().and_then(|it| it.get(key)).unwrap_or(&Bson::Null)),
        ))?;
        Ok((Field::new(key, values.data_type().clone(), true), values))
    };
    let (fields, columns): (Vec<_>, _) = keys.into_iter().map(member).collect::<Result<_>>()?;
    Ok((fields.into(), columns))
}

fn column(values: &[&Bson]) -> Result<ArrayRef> {
    let present = || values.iter().filter(|value| ***value != Bson::Null);
    let are_all = |is_it: fn(&Bson) -> bool| present().next().is_some() && present().all(|value| is_it(value));
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|value| **value != Bson::Null)));
    let keys = keys_of(values);
    if are_all(|value| value.as_document().is_some()) && (1..=MOST_KEYS).contains(&keys.len()) {
        let (fields, columns) = members(values, keys)?;
        return Ok(Arc::new(StructArray::try_new(fields, columns, nulls())?));
    }
    if are_all(|value| value.as_array().is_some()) {
        let items = column(&Vec::from_iter(values.iter().filter_map(|value| value.as_array()).flatten()))?;
        let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.as_array().map_or(0, Vec::len)));
        let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        return Ok(Arc::new(ListArray::try_new(item, offsets, items, nulls())?));
    }
    Ok(array_of(&Vec::from_iter(values.iter().map(|value| value_of(value))), &DataType::Null))
}

pub fn value_of(value: &Bson) -> Value<'_> {
    let text = |text: String| Value::Text(text.into());
    match value {
        Bson::Null | Bson::Undefined => Value::Null,
        Bson::String(string) => Value::Text(string.into()),
        Bson::Int32(number) => Value::Integer((*number).into()),
        Bson::Int64(number) => Value::Integer(*number),
        Bson::Double(number) => Value::Float(*number),
        Bson::Boolean(truth) => Value::Boolean(*truth),
        Bson::Decimal128(number) => {
            plain_number(&number.to_string()).unwrap_or_else(|| Value::json_or_text(&number.to_string()).into_owned())
        }
        Bson::DateTime(at) if let Some(micros) = at.timestamp_millis().checked_mul(1000) => Value::Zoned(micros),
        Bson::ObjectId(id) => text(id.to_hex()),
        Bson::Binary(binary)
            if binary.subtype == BinarySubtype::Uuid
                && let Ok(id) = uuid::Uuid::from_slice(&binary.bytes) =>
        {
            text(id.to_string())
        }
        Bson::Binary(binary) => Value::Binary(binary.bytes.as_slice().into()),
        Bson::Array(items) => {
            Value::Json(format!("[{}]", listed(items.iter().map(|item| value_of(item).to_json()), ",")).into())
        }
        Bson::Document(members) => {
            let member = |(key, value): (&String, _)| {
                format!("{}:{}", serde_json::Value::from(&**key), value_of(value).to_json())
            };
            Value::Json(format!("{{{}}}", listed(members.iter().map(member), ",")).into())
        }
        other => text(other.to_string()),
    }
}

/// A small decimal is spelled with an exponent, as in `1E-8`.
fn plain_number(text: &str) -> Option<Value<'static>> {
    let (mantissa, exponent) = text.split_once('E').unwrap_or((text, "0"));
    let Value::Decimal(digits, scale) = Value::number(mantissa)? else { return None };
    match i32::from(scale) - exponent.parse::<i32>().ok()? {
        scale @ 0..=38 => Some(Value::Decimal(digits, scale as u8)),
        zeros => Value::number(&digits.checked_mul(10_i128.checked_pow((-zeros).try_into().ok()?)?)?.to_string()),
    }
}
