//! Values as text.

use arrow::array::{Array, LargeStringArray, StringArray};
use weft_model::Diagnostic;

/// Each value as a CSV cell would hold it: ISO dates, every digit, base64 for binary, JSON for objects and lists.
/// A json value that is a string loses its quotes. Null stays null.
pub fn to_text(_values: &dyn Array) -> Result<StringArray, Diagnostic> {
    todo!()
}

/// Each value as JSON text. Null stays null.
pub fn to_json(_values: &dyn Array) -> Result<LargeStringArray, Diagnostic> {
    todo!()
}
