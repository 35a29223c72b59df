//! Rows as documents.

use arrow::{
    array::{Array, AsArray, RecordBatch},
    datatypes::DataType,
};
use indexmap::IndexMap;
use mongodb::bson::{Binary, Bson, DateTime, Document, doc, oid::ObjectId, spec::BinarySubtype};
use serde_json::value::RawValue;

use super::{ID, commands::plain};
use crate::database::{Fault, Result, Target, Value};

/// MongoDB's own limit is 100.
const MOST_DEPTH: usize = 128;

pub fn of(target: &Target, rows: &RecordBatch) -> Result<Vec<Document>> {
    (0..rows.num_rows()).map(|row| one(target, rows, row)).collect()
}

pub fn one(target: &Target, rows: &RecordBatch, row: usize) -> Result<Document> {
    let mut document = Document::new();
    for (column, cells) in target.columns.iter().zip(rows.columns()) {
        match (plain(&column.name)?, nested(cells, row)?) {
            (ID, Bson::Null) => None,
            (ID, Bson::String(text)) if let Some(id) = object_id(&text) => document.insert(ID, id),
            (name, value) => document.insert(name, value),
        };
    }
    Ok(document)
}

/// An ObjectId is read as its 24 digits, so such a text stands for one.
fn object_id(text: &str) -> Option<ObjectId> {
    ObjectId::parse_str(text).ok().filter(|id| id.to_hex() == text)
}

/// The operator keeps an object from being taken for a condition.
pub fn equal_to(value: Bson) -> Bson {
    let other = match &value {
        Bson::String(text) => object_id(text).map(Bson::ObjectId),
        Bson::ObjectId(id) => Some(id.to_hex().into()),
        _ => None,
    };
    other.map_or_else(|| doc! { "$eq": &value }, |other| doc! { "$in": [&value, other] }).into()
}

fn nested(cells: &dyn Array, row: usize) -> Result<Bson> {
    match cells.data_type() {
        data_type if data_type.is_nested() && cells.is_null(row) => Ok(Bson::Null),
        DataType::Struct(fields) => {
            let members = fields.iter().zip(cells.as_struct().columns());
            members
                .map(|(field, cells)| Ok((field.name().clone(), nested(cells, row)?)))
                .collect::<Result<_>>()
                .map(Bson::Document)
        }
        DataType::List(_) => {
            let items = cells.as_list::<i32>().value(row);
            (0..items.len()).map(|item| nested(&items, item)).collect::<Result<_>>().map(Bson::Array)
        }
        _ => bson_of(&Value::at(cells, row)),
    }
}

pub fn bson_of(value: &Value) -> Result<Bson> {
    Ok(match value {
        Value::Null => Bson::Null,
        Value::Text(_) | Value::Time(_) => value.to_string().into(),
        Value::Integer(number) => Bson::Int64(*number),
        Value::Decimal(..) => decimal(&value.to_string())?,
        Value::Float(number) => Bson::Double(*number),
        Value::Boolean(truth) => Bson::Boolean(*truth),
        Value::Date(days) => DateTime::from_millis(i64::from(*days) * 86_400_000).into(),
        Value::Timestamp(micros) | Value::Zoned(micros) if micros % 1000 == 0 => {
            DateTime::from_millis(micros / 1000).into()
        }
        Value::Timestamp(_) | Value::Zoned(_) => {
            return Err(Fault::Row(format!(
                "{value} is finer than MongoDB's milliseconds: cut it with date_trunc(), or cast it to text"
            )));
        }
        Value::Binary(bytes) => Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }.into(),
        Value::Json(json) => parse_json(json)?,
    })
}

fn decimal(text: &str) -> Result<Bson> {
    text.parse().map(Bson::Decimal128).map_err(|_| Fault::Row(format!("{text} has more digits than MongoDB's 34")))
}

/// A number keeps every digit.
pub fn parse_json(json: &str) -> Result<Bson> {
    parse_within(json.trim(), MOST_DEPTH)
}

fn parse_within(json: &str, depth: usize) -> Result<Bson> {
    let wrong = |error: serde_json::Error| Fault::Row(error.to_string());
    let depth = depth.checked_sub(1).ok_or_else(|| Fault::Row("a value nests too deeply for MongoDB".into()))?;
    Ok(match json.as_bytes().first() {
        Some(b'{') => {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(json).map_err(wrong)?;
            Bson::Document(
                members
                    .into_iter()
                    .map(|(key, value)| Ok((key, parse_within(value.get(), depth)?)))
                    .collect::<Result<_>>()?,
            )
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json).map_err(wrong)?;
            Bson::Array(items.into_iter().map(|item| parse_within(item.get(), depth)).collect::<Result<_>>()?)
        }
        Some(b'"') => Bson::String(serde_json::from_str(json).map_err(wrong)?),
        Some(b'n') => Bson::Null,
        Some(b't' | b'f') => Bson::Boolean(json == "true"),
        _ => match json.parse::<i64>() {
            Ok(number) => number.try_into().map_or(Bson::Int64(number), Bson::Int32),
            Err(_) => decimal(json)?,
        },
    })
}
