//! A value that was typed into a setting, to stand beside those of a field.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, StringArray},
    datatypes::DataType,
};
use weft_formats::types::MAX_DIGITS;
use weft_model::Diagnostic;

use super::{cast, quote};

/// The text as one value of the field's type. A number keeps its own digits, so its type may be another kind of
/// number. Beside a field of nothing but nulls, it is what it plainly spells.
pub fn typed(text: &str, beside: &DataType) -> Result<ArrayRef, Diagnostic> {
    let spelled: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let read = |to: &DataType| cast(&spelled, to, None);
    let scale = text.trim().split_once('.').map_or(0, |(_, fraction)| fraction.len().min(MAX_DIGITS.into()));
    let decimal = DataType::Decimal128(MAX_DIGITS, scale as i8);
    let value = match beside {
        DataType::Int64 | DataType::Decimal128(..) => read(&DataType::Int64).or_else(|_| read(&decimal))?,
        DataType::Null => [DataType::Int64, decimal, DataType::Date32, DataType::Boolean]
            .iter()
            .find_map(|to| read(to).ok().filter(|value| value.is_valid(0) && quote(value, 0) == text))
            .unwrap_or_else(|| spelled.clone()),
        other => read(other)?,
    };
    if value.is_null(0) { Err(Diagnostic::error("there is no value")) } else { Ok(value) }
}
