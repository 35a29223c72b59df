//! What several steps ask of their settings, each with its one message.

use arrow::datatypes::{DataType, Field};
use regex::{Regex, RegexBuilder};
use weft_formats::types::{TEXT, type_of};
use weft_model::{Diagnostic, field::free_name};

use crate::{execution::Context, values::word};

pub fn require_text(field: &Field, setting: &str) -> Result<(), Diagnostic> {
    require(*field.data_type() == TEXT, field, "text", setting)
}

pub fn require_number(field: &Field, setting: &str) -> Result<(), Diagnostic> {
    require(type_of(field.data_type()).is_number(), field, "a number", setting)
}

/// A field of nothing but nulls fits anywhere.
pub fn require(fits: bool, field: &Field, wanted: &str, setting: &str) -> Result<(), Diagnostic> {
    if fits || *field.data_type() == DataType::Null {
        return Ok(());
    }
    let problem = Diagnostic::error(format!("`{}` is {}, not {wanted}", field.name(), word(field.data_type())));
    Err(problem.advise("Choose another field, or use \"Change type\" in a Fields step first.").in_setting(setting))
}

/// The name for a new field. If it is taken, it gets a number, and a note says so.
pub fn new_name(wanted: &str, present: &[Field], context: &Context) -> String {
    let name = free_name(wanted, |name| present.iter().any(|field| field.name() == name));
    if name != wanted {
        context.note(Diagnostic::note(format!("there is already a field `{wanted}`, so the new one is `{name}`")));
    }
    name
}

pub fn regex(pattern: &str, ignore_case: bool, setting: &str) -> Result<Regex, Diagnostic> {
    RegexBuilder::new(pattern).case_insensitive(ignore_case).build().map_err(|error| {
        // The lines before the last draw the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ").trim_end_matches('.');
        Diagnostic::error(format!("this is not a regular expression: {cause}"))
            .advise("Put `\\` before a sign such as `(` that should stand for itself.")
            .in_setting(setting)
    })
}

pub fn missing(what: &str, advice: &str, setting: &str) -> Diagnostic {
    Diagnostic::error(format!("there is no {what}")).advise(advice).in_setting(setting)
}
