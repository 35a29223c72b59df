//! Values in a column's type. One that would change on the way is an error.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray},
    compute::cast as reinterpret,
    datatypes::{DataType, Int64Type},
};
use weft_connectors::database::{Dialect, Value, array_of};
use weft_formats::{
    spell::{to_json, to_text},
    types::{self, MAX_DIGITS, type_of},
};
use weft_model::{Diagnostic, Type, catalogue::Column, field::ValueType};

use crate::{
    explain,
    values::{cast, quote},
};

pub fn convert(values: &ArrayRef, column: &Column, dialect: &dyn Dialect) -> Result<ArrayRef, Diagnostic> {
    if dialect.is_schemaless() || (dialect.takes_any_type(column) && !values.data_type().is_nested()) {
        return Ok(values.clone());
    }
    let (from, to) = (type_of(values.data_type()), types::data_type(column.kind));
    let converted = match column.kind {
        _ if from == Type::Null => return cast(values, &to, None),
        ValueType::Decimal => return decimals(values, column.scale),
        _ => cast(values, &to, None)?,
    };
    let changes =
        |row| Diagnostic::error(format!("{} would change if it became {}", quote(values, row), column.native));
    if matches!(from, Type::Timestamp | Type::ZonedTimestamp)
        && !matches!(to, DataType::Timestamp(..))
        && to.is_temporal()
    {
        let back = reinterpret(&converted, values.data_type()).map_err(|_| changes(0))?;
        if let Some(row) = (0..values.len()).find(|row| Value::at(&back, *row) != Value::at(values, *row)) {
            return Err(changes(row).advise("Cast it first."));
        }
    }
    if let Some(places @ 0..6) = column.scale.filter(|_| to.is_temporal() && column.kind != ValueType::Date) {
        let micros = reinterpret(&converted, &DataType::Int64).map_err(explain::arrow)?;
        let is_finer =
            |micros: Option<i64>| micros.is_some_and(|micros| micros % 10_i64.pow(6 - u32::from(places)) != 0);
        if let Some(row) = micros.as_primitive::<Int64Type>().iter().position(is_finer) {
            return Err(changes(row).advise("Cut it first, with date_trunc()."));
        }
    }
    Ok(converted)
}

/// Each keeps its own places, of which the column may have a limit.
fn decimals(values: &ArrayRef, most_places: Option<u8>) -> Result<ArrayRef, Diagnostic> {
    let whole = DataType::Decimal128(MAX_DIGITS, 0);
    let exact = match values.data_type() {
        DataType::Decimal128(..) => values.clone(),
        DataType::Int64 | DataType::Boolean => cast(values, &whole, None)?,
        _ => {
            let texts = to_text(values)?;
            let number = |text: Option<&str>| text.map_or(Some(Value::Null), |text| Value::number(text.trim()));
            match texts.iter().map(number).collect::<Option<Vec<_>>>() {
                Some(numbers) => array_of(&numbers, &whole),
                None => cast(values, &types::data_type(ValueType::Decimal), None)?,
            }
        }
    };
    match (exact.data_type(), most_places) {
        (DataType::Decimal128(_, own), Some(most)) if *own as u8 > most => {
            cast(&exact, &DataType::Decimal128(MAX_DIGITS, most as i8), None).map_err(|mut problem| {
                problem.cause += &format!(" with {most} places");
                problem
            })
        }
        (DataType::LargeUtf8, Some(most)) => {
            let places =
                |number: &str| number.split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len());
            match exact.as_string::<i64>().iter().flatten().find(|number| places(number) > most.into()) {
                Some(number) => Err(Diagnostic::error(format!("{number} has more than {most} places"))),
                None => Ok(exact),
            }
        }
        _ => Ok(exact),
    }
}

/// One value to compare with the column, unless it is null or the column cannot hold it.
pub fn value_for(values: &ArrayRef, row: usize, column: &Column, dialect: &dyn Dialect) -> Option<Value<'static>> {
    let converted = convert(&values.slice(row, 1), column, dialect).ok()?;
    let value =
        if dialect.is_schemaless() { bound(&converted, 0).ok()? } else { Value::at(&converted, 0).into_owned() };
    Some(value).filter(|value| *value != Value::Null)
}

/// A value to bind. An object or list is json, and json that holds a single value is that value.
pub fn bound(values: &ArrayRef, row: usize) -> Result<Value<'static>, Diagnostic> {
    let one = values.slice(row, 1);
    let one: ArrayRef = if one.data_type().is_nested() { Arc::new(to_json(&one)?) } else { one };
    let value = Value::at(&one, 0).into_owned();
    let Value::Json(json) = &value else { return Ok(value) };
    let plain = (serde_json::from_str::<String>(json).ok().map(|text| Value::Text(text.into())))
        .or_else(|| json.parse().ok().map(Value::Boolean))
        .or_else(|| json.parse().ok().map(Value::Integer))
        .or_else(|| Value::number(json));
    Ok(plain.unwrap_or(value))
}
