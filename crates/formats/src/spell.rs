//! Values as text.

pub(crate) mod column;
pub mod date_format;
pub(crate) mod json;
pub(crate) mod scalar;

use std::sync::Arc;

use arrow::{
    array::{Array, AsArray, GenericStringArray, LargeStringArray, OffsetSizeTrait, StringArray},
    buffer::OffsetBuffer,
};
use weft_model::Diagnostic;

use self::column::{Column, Guide};

/// Each value as a CSV cell would hold it: ISO dates, every digit, base64 for binary, JSON for objects and lists.
/// A json value that is a string loses its quotes. Null stays null.
pub fn to_text(values: &dyn Array) -> Result<StringArray, Diagnostic> {
    if let Some(texts) = values.as_string_opt::<i32>() {
        return Ok(texts.clone());
    }
    let column = Column::new(values, &Guide::default())?;
    collect(values, |row, out| column.write_text(row, out))
}

/// Each value as JSON text. Null stays null.
pub fn to_json(values: &dyn Array) -> Result<LargeStringArray, Diagnostic> {
    if let Some(documents) = values.as_string_opt::<i64>() {
        return Ok(documents.clone());
    }
    let column = Column::new(values, &Guide::default())?;
    collect(values, |row, out| column.write_json(row, out))
}

/// The text that `spell` writes for each value that is not null.
pub(crate) fn collect<O: OffsetSizeTrait>(
    values: &dyn Array,
    mut spell: impl FnMut(usize, &mut Vec<u8>) -> Result<(), Diagnostic>,
) -> Result<GenericStringArray<O>, Diagnostic> {
    let nulls = values.logical_nulls();
    let (mut bytes, mut offsets) = (Vec::new(), Vec::with_capacity(values.len() + 1));
    offsets.push(O::usize_as(0));
    for row in 0..values.len() {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            spell(row, &mut bytes)?;
        }
        offsets.push(O::from_usize(bytes.len()).ok_or_else(|| Diagnostic::error("the texts take more than 2 GiB"))?);
    }
    GenericStringArray::try_new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls).map_err(failure)
}

/// A library's error, in its own words.
pub(crate) fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

/// Names the field that a problem is about. Called at each level of a tree, it builds the field's path.
pub(crate) fn in_field(mut problem: Diagnostic, name: &str) -> Diagnostic {
    problem.cause = match problem.cause.strip_prefix("in the field `") {
        Some(inner) => format!("in the field `{name}.{inner}"),
        None => format!("in the field `{name}`, {}", problem.cause),
    };
    problem
}

/// How single values are spelled, where it is not the default.
#[derive(Clone, Debug, Default)]
pub(crate) struct Style {
    pub date_format: Option<Arc<date_format::DateFormat>>,
    pub decimal_comma: bool,
    /// The fewest places of a decimal.
    pub scale: Option<u8>,
    /// `scale` is also the most places.
    pub fixed_scale: bool,
}
