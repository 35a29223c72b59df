//! Changes an array's type without changing a value.

use std::sync::Arc;

use arrow::{
    array::{
        Array, ArrayRef, AsArray, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray, StructArray,
        new_null_array,
    },
    datatypes::{DataType, Field, FieldRef, Fields, Float32Type, Float64Type, SchemaRef, TimeUnit},
};
use weft_model::Diagnostic;

use super::stored::spell_bytes;
use crate::{
    spell::{self, column::cast, failure, in_field},
    types::{self, JSON, MAX_DIGITS},
};

/// Takes fields by name. Those that the rows lack are null.
pub(crate) fn conform_rows(rows: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, Diagnostic> {
    let columns = conform_fields(&rows.clone().into(), schema.fields())?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(failure)
}

fn conform_fields(object: &StructArray, fields: &Fields) -> Result<Vec<ArrayRef>, Diagnostic> {
    let column = |(position, field): (usize, &FieldRef)| {
        let in_place = object.fields().get(position).is_some_and(|own| own.name() == field.name());
        match if in_place { Some(object.column(position)) } else { object.column_by_name(field.name()) } {
            Some(column) => conform(column, field.data_type()).map_err(|problem| in_field(problem, field.name())),
            None => Ok(new_null_array(field.data_type(), object.len())),
        }
    };
    fields.iter().enumerate().map(column).collect()
}

pub(crate) fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    use DataType::*;
    Ok(match (array.data_type(), to) {
        (from, _) if from == to => array.clone(),
        (Null, _) => new_null_array(to, array.len()),
        (Dictionary(_, values), _) => conform(&cast(array, values)?, to)?,
        (RunEndEncoded(_, values), _) => conform(&cast(array, values.data_type())?, to)?,
        (_, LargeUtf8) => Arc::new(spell::to_json(array)?),
        (FixedSizeBinary(_), Utf8) => {
            Arc::new(array.as_fixed_size_binary().iter().map(|bytes| bytes.map(spell_bytes)).collect::<StringArray>())
        }
        (Float16, Float64) => conform(&cast(array, &Float32)?, to)?,
        (Float32, Float64) => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(widen)),
        (_, Utf8) => Arc::new(spell::to_text(array)?),
        (Struct(_), Struct(fields)) => {
            let columns = conform_fields(array.as_struct(), fields)?;
            let object = StructArray::try_new_with_length(fields.clone(), columns, array.nulls().cloned(), array.len());
            Arc::new(object.map_err(failure)?)
        }
        (LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item), _) => {
            conform(&cast(array, &List(item.clone()))?, to)?
        }
        (List(_), List(item)) => {
            let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = conform(&items, item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls).map_err(failure)?)
        }
        (Map(..), List(entry) | Map(entry, _)) => conform_map(array.as_map(), entry, to)?,
        // Arrow's cast would take the ticks of one zone for the wall clock of another.
        (Timestamp(unit, _), Timestamp(_, zone)) => {
            cast(&cast(&cast(array, &Int64)?, &Timestamp(*unit, zone.clone()))?, to)?
        }
        _ => cast(array, to)?,
    })
}

/// The double that is spelled as the single is: 1.1, and not 1.100000023841858.
fn widen(single: f32) -> f64 {
    ryu::Buffer::new().format(single).parse().unwrap_or(single.into())
}

/// Keys and values go by their places, since each program names them differently.
fn conform_map(maps: &MapArray, entry: &FieldRef, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    let DataType::Struct(pair) = entry.data_type() else { unreachable!("a map's entries are objects") };
    let columns = vec![conform(maps.keys(), pair[0].data_type())?, conform(maps.values(), pair[1].data_type())?];
    let entries = StructArray::try_new(pair.clone(), columns, None).map_err(failure)?;
    let (entry, offsets, nulls) = (entry.clone(), maps.offsets().clone(), maps.nulls().cloned());
    Ok(match to {
        DataType::Map(_, sorted) => {
            Arc::new(MapArray::try_new(entry, offsets, entries, nulls, *sorted).map_err(failure)?)
        }
        _ => Arc::new(ListArray::try_new(entry, offsets, Arc::new(entries), nulls).map_err(failure)?),
    })
}

/// The fields of both, each in a type that holds the values of both. `clash` settles types that have none in common.
pub(crate) fn unite_fields(
    first: &Fields,
    second: &Fields,
    clash: &dyn Fn(&DataType, &DataType) -> Result<DataType, Diagnostic>,
) -> Result<Fields, Diagnostic> {
    if first == second {
        return Ok(first.clone());
    }
    let mut united = Vec::new();
    for field in first {
        let other = second.find(field.name()).map_or(&DataType::Null, |(_, other)| other.data_type());
        let data_type = unite(field.data_type(), other, clash).map_err(|problem| in_field(problem, field.name()))?;
        united.push(Field::clone(field).with_data_type(data_type).with_nullable(true));
    }
    let added = second.iter().filter(|field| first.find(field.name()).is_none());
    united.extend(added.map(|field| Field::clone(field).with_nullable(true)));
    Ok(united.into())
}

fn unite(
    first: &DataType,
    second: &DataType,
    clash: &dyn Fn(&DataType, &DataType) -> Result<DataType, Diagnostic>,
) -> Result<DataType, Diagnostic> {
    use DataType::*;
    Ok(match (first, second) {
        _ if first == second => first.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (LargeUtf8, _) | (_, LargeUtf8) => JSON,
        (Struct(first), Struct(second)) => Struct(unite_fields(first, second, clash)?),
        (List(first), List(second)) => types::list_of(unite(first.data_type(), second.data_type(), clash)?),
        (Float16 | Float32 | Float64, Float16 | Float32 | Float64) => Float64,
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        (Time32(_) | Time64(_), Time32(a) | Time64(a)) => {
            let nanoseconds = *a == TimeUnit::Nanosecond || *first == Time64(TimeUnit::Nanosecond);
            Time64(if nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond })
        }
        _ if first.is_integer() && second.is_integer() && ![first, second].contains(&&UInt64) => Int64,
        _ => match digits_of(first).zip(digits_of(second)) {
            // Where the two together claim too many digits, the cast still fails on any value that has them.
            Some(((whole, scale), (other_whole, other_scale))) => {
                let scale = scale.max(other_scale);
                Decimal128((whole.max(other_whole) + scale).min(MAX_DIGITS), scale as i8)
            }
            None => clash(first, second)?,
        },
    })
}

/// How many digits an exact number has before and after its point.
fn digits_of(data_type: &DataType) -> Option<(u8, u8)> {
    match data_type {
        DataType::Decimal128(precision, scale @ 0..) => Some((precision.saturating_sub(*scale as u8), *scale as u8)),
        other => other.is_integer().then_some((20, 0)),
    }
}
