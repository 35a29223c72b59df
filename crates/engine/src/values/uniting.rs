//! The type that holds the values of two others, and the way into it.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StructArray, new_null_array},
    datatypes::{DataType, Fields, SchemaRef},
};
use indexmap::IndexMap;
use weft_formats::{
    spell::to_json,
    types::{self, MAX_DIGITS, type_of},
};
use weft_model::{Diagnostic, Type};

use super::{
    batch_of,
    cast::{cast, convert, require_same},
    field,
};
use crate::explain;

/// The precision and scale of an exact number.
pub fn digits(data_type: &DataType) -> Option<(u8, i8)> {
    match normal_type(data_type) {
        DataType::Int64 => Some((19, 0)),
        DataType::Decimal128(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}

/// The Arrow type in which a wire carries whatever DataFusion computed.
pub fn normal_type(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Struct(fields) => {
            Struct(fields.iter().map(|child| field(child.name(), normal_type(child.data_type()))).collect())
        }
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            types::list_of(normal_type(item.data_type()))
        }
        Dictionary(_, value) => normal_type(value),
        Map(..) => types::JSON,
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => {
            let precision = precision.saturating_add((*scale).min(0).unsigned_abs());
            Decimal128(precision.min(MAX_DIGITS), (*scale).clamp(0, MAX_DIGITS as i8))
        }
        other => match type_of(other) {
            Type::Text => types::TEXT,
            Type::Integer => Int64,
            Type::Float => Float64,
            Type::Date => Date32,
            Type::Time => types::TIME,
            Type::Timestamp => types::TIMESTAMP,
            Type::ZonedTimestamp => types::zoned_timestamp(),
            Type::Binary => Binary,
            _ => other.clone(),
        },
    }
}

/// The type that holds both. Objects unite by field name, and values with nothing in common become json.
pub fn unite(a: &DataType, b: &DataType) -> DataType {
    use DataType::*;
    match (normal_type(a), normal_type(b)) {
        (a, b) if a == b => a,
        (Null, other) | (other, Null) => other,
        (Struct(a), Struct(b)) => Struct(unite_fields([&a, &b])),
        (List(a), List(b)) => types::list_of(unite(a.data_type(), b.data_type())),
        (Float64, number) | (number, Float64) if number.is_numeric() => Float64,
        (Date32, instant @ Timestamp(..)) | (instant @ Timestamp(..), Date32) => instant,
        (a, b) => match (digits(&a), digits(&b)) {
            (Some(a), Some(b)) => {
                let whole = |(precision, scale): (u8, i8)| precision.saturating_sub(scale as u8);
                let scale = a.1.max(b.1);
                Decimal128((whole(a).max(whole(b)) + scale as u8).min(MAX_DIGITS), scale)
            }
            _ => types::JSON,
        },
    }
}

/// Every field, in the order of first appearance.
pub fn unite_fields<'a>(all: impl IntoIterator<Item = &'a Fields>) -> Fields {
    let mut united: IndexMap<&str, DataType> = IndexMap::new();
    for field in all.into_iter().flatten() {
        let so_far = united.entry(field.name()).or_insert(DataType::Null);
        *so_far = unite(so_far, field.data_type());
    }
    united.into_iter().map(|(name, data_type)| field(name, data_type)).collect()
}

/// The type in which two values can be compared. There is none for text and a number: is `007` equal to 7?
pub fn comparable(a: &DataType, b: &DataType) -> Option<DataType> {
    use Type::*;
    match (type_of(a), type_of(b)) {
        (Timestamp, ZonedTimestamp) | (ZonedTimestamp, Timestamp) => Some(types::zoned_timestamp()),
        (Json, _) | (_, Json) => Some(types::JSON),
        _ => Some(unite(a, b)).filter(|united| *united != types::JSON),
    }
}

/// The values in a type that [`unite`] or [`normal_type`] gave for them.
pub fn conform(values: &ArrayRef, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    match (values.data_type(), to) {
        (from, _) if from == to => Ok(values.clone()),
        (DataType::Null, _) => Ok(new_null_array(to, values.len())),
        (DataType::Dictionary(_, inner), _) => conform(&convert(values, inner)?, to),
        (_, &types::JSON) => Ok(Arc::new(to_json(values)?)),
        (DataType::Struct(from), DataType::Struct(fields)) => {
            let object = values.as_struct();
            let children = conform_by_name(from, object.columns(), fields, object.len())?;
            let united =
                StructArray::try_new_with_length(fields.clone(), children, object.nulls().cloned(), object.len());
            Ok(Arc::new(united.map_err(explain::arrow)?))
        }
        (DataType::List(_), DataType::List(item)) => {
            let list = values.as_list::<i32>();
            let items = conform(list.values(), item.data_type())?;
            let united = ListArray::try_new(item.clone(), list.offsets().clone(), items, list.nulls().cloned());
            Ok(Arc::new(united.map_err(explain::arrow)?))
        }
        (_, DataType::List(_)) => convert(values, to),
        (from @ DataType::Decimal128(..), DataType::Float64) => {
            let floats = cast(&cast(values, &types::TEXT, None)?, to, None)?;
            require_same(values, &cast(&floats, from, None)?, to).map(|()| floats)
        }
        _ => cast(values, to, None),
    }
}

/// The rows with these fields. Those that they lack are null.
pub fn conform_batch(rows: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, Diagnostic> {
    let columns = conform_by_name(rows.schema_ref().fields(), rows.columns(), schema.fields(), rows.num_rows())?;
    batch_of(schema, columns, rows.num_rows())
}

fn conform_by_name(from: &Fields, columns: &[ArrayRef], to: &Fields, rows: usize) -> Result<Vec<ArrayRef>, Diagnostic> {
    let by_name: IndexMap<&String, &ArrayRef> = from.iter().map(|field| field.name()).zip(columns).collect();
    to.iter()
        .map(|field| match by_name.get(field.name()) {
            Some(column) => conform(column, field.data_type()),
            None => Ok(new_null_array(field.data_type(), rows)),
        })
        .collect()
}
