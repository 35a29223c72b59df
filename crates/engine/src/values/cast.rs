//! The conversions that a user asks for.

use std::sync::Arc;

use arrow::{
    array::{Array, ArrayRef, AsArray, LargeStringArray, new_null_array},
    compute::{CastOptions, cast_with_options, kernels::cmp},
    datatypes::DataType,
};
use serde_json::value::RawValue;
use weft_formats::{
    read::parse_column,
    spell::{to_json, to_text},
    types::{self, type_of},
};
use weft_model::{Diagnostic, Type, field::ValueType};

use super::{quote, word};
use crate::explain;

/// The Arrow type for a value that is to become `to`. A number that becomes a decimal keeps its own scale.
pub fn cast_target(from: &DataType, to: ValueType) -> DataType {
    match (to, super::digits(from)) {
        (ValueType::Decimal, Some((precision, scale))) => DataType::Decimal128(precision, scale),
        _ => types::data_type(to),
    }
}

/// Converts the values, or fails on the first that would change.
pub fn cast(values: &ArrayRef, to: &DataType, date_format: Option<&str>) -> Result<ArrayRef, Diagnostic> {
    use Type::*;
    if values.data_type() == to {
        return Ok(values.clone());
    }
    match (type_of(values.data_type()), type_of(to)) {
        (Null, _) => Ok(new_null_array(to, values.len())),
        (_, Text) => Ok(Arc::new(to_text(values)?)),
        (Text, Json) => parse_json(values),
        (_, Json) => Ok(Arc::new(to_json(values)?)),
        (Integer, Date | Timestamp) if date_format.is_some() => parse_column(&to_text(values)?, to, date_format),
        // A float stands for its shortest spelling, which Arrow's multiplication would miss.
        (Text | Json, _) | (Float, Decimal) => parse_column(&to_text(values)?, to, date_format),
        // These ask for less than the value holds.
        (Decimal, Float) | (Timestamp | ZonedTimestamp, Date | Time) => convert(values, to),
        (Integer | Decimal | Float | Boolean, Integer | Decimal | Float)
        | (Integer, Boolean)
        | (Date | Timestamp | ZonedTimestamp, Timestamp | ZonedTimestamp)
        | (Date, Date)
        | (Time, Time)
        | (Binary, Binary) => {
            let converted = convert(values, to)?;
            require_same(values, &arrow::compute::cast(&converted, values.data_type()).map_err(explain::arrow)?, to)?;
            Ok(converted)
        }
        (from, to) => Err(Diagnostic::error(format!("{} cannot become {}", from.word(), to.word()))),
    }
}

pub(super) fn convert(values: &ArrayRef, to: &DataType) -> Result<ArrayRef, Diagnostic> {
    cast_with_options(values, to, &CastOptions { safe: false, ..CastOptions::default() }).map_err(|error| {
        let Ok(lenient) = arrow::compute::cast(values, to) else { return explain::arrow(error) };
        let row = (0..values.len()).find(|row| lenient.is_null(*row) && values.is_valid(*row)).unwrap_or_default();
        Diagnostic::error(format!("{} is out of range for the type {}", quote(values, row), word(to)))
    })
}

/// Fails on the first value that did not survive the way to another type and back.
pub(super) fn require_same(values: &ArrayRef, back: &ArrayRef, to: &DataType) -> Result<(), Diagnostic> {
    let changed = cmp::distinct(values, back).map_err(explain::arrow)?;
    let Some(row) = changed.values().set_indices().next() else { return Ok(()) };
    let problem = Diagnostic::error(format!("{} would change if it became {}", quote(values, row), word(to)));
    Err(if to.is_numeric() { problem.advise("Round it first, with round(), floor() or ceil().") } else { problem })
}

fn parse_json(texts: &ArrayRef) -> Result<ArrayRef, Diagnostic> {
    let parse = |(row, text)| {
        let Some(text) = text else { return Ok(None) };
        match serde_json::from_str::<&RawValue>(text) {
            Ok(value) => Ok(Some(value.get().to_owned()).filter(|json| json != "null")),
            Err(error) => Err(Diagnostic::error(format!("`{}` is not JSON: {error}", quote(texts, row)))),
        }
    };
    let texts = convert(texts, &types::TEXT)?;
    let parsed: Result<LargeStringArray, _> = texts.as_string::<i32>().iter().enumerate().map(parse).collect();
    Ok(Arc::new(parsed?))
}
