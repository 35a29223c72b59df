//! Text whose `${...}` are kept apart from what was typed around them, so that each value can be escaped for its place.

use std::ops::Range;

use arrow::{
    array::{Array, ArrayRef, RecordBatch},
    datatypes::SchemaRef,
};
use weft_formats::spell::to_text;
use weft_model::{
    Diagnostic,
    expression::{Piece, pieces},
};

use super::{Compiled, Parameters};

pub enum Slot {
    Plain(String),
    Value { value: Compiled, written: String, span: Range<usize> },
}

pub struct Slots {
    pub(super) slots: Vec<Slot>,
    /// The setting that a problem is in.
    setting: Option<String>,
}

/// Adds a value to the text so far, or says why it cannot stand there.
pub type Escape = fn(&mut String, &str) -> Result<(), Diagnostic>;

impl Slots {
    pub fn new(text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Self, Diagnostic> {
        let slot = |piece| match piece {
            Piece::Plain(span) => Ok(Slot::Plain(text[span].into())),
            Piece::Embedded(span) => embedded(text, span, schema, parameters),
        };
        Ok(Self { slots: pieces(text).into_iter().map(slot).collect::<Result<_, _>>()?, setting: None })
    }

    pub fn in_setting(self, setting: &str) -> Self {
        Self { setting: Some(setting.into()), ..self }
    }

    pub fn uses_row(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Value { value, .. } if value.uses_row))
    }

    /// The expression, if the text is nothing but one.
    pub fn lone(&self) -> Option<&Compiled> {
        if let [Slot::Value { value, .. }] = &self.slots[..] { Some(value) } else { None }
    }

    /// The text for a batch of one row. `push` gets the text so far, a value, and how that was written.
    pub fn fill(
        &self,
        row: &RecordBatch,
        push: impl Fn(&mut String, &ArrayRef, &str) -> Result<(), Diagnostic>,
    ) -> Result<String, Diagnostic> {
        let mut text = String::new();
        for slot in &self.slots {
            match slot {
                Slot::Plain(plain) => text += plain,
                Slot::Value { value, written, .. } => {
                    value
                        .evaluate(row)
                        .and_then(|value| push(&mut text, &value, written))
                        .map_err(|it| self.own(it))?;
                }
            }
        }
        Ok(text)
    }

    /// As [`Self::fill`], with each value as text. A null is an error.
    pub fn text(&self, row: &RecordBatch, escape: Escape) -> Result<String, Diagnostic> {
        self.fill(row, |text, value, written| escape(text, &required_text(value, written)?))
    }

    /// As [`Self::text`], but a lone value is taken as it is, and may be null.
    pub fn optional(&self, row: &RecordBatch, escape: Escape) -> Result<Option<String>, Diagnostic> {
        let Some(value) = self.lone() else { return self.text(row, escape).map(Some) };
        let texts = value.evaluate(row).and_then(|value| to_text(&value)).map_err(|problem| self.own(problem))?;
        Ok(texts.iter().flatten().next().map(String::from))
    }

    pub fn own(&self, problem: Diagnostic) -> Diagnostic {
        problem.at(weft_model::Place { setting: self.setting.clone(), ..Default::default() })
    }
}

fn embedded(text: &str, span: Range<usize>, schema: &SchemaRef, parameters: &Parameters) -> Result<Slot, Diagnostic> {
    let written = &text[span.clone()];
    // A parameter wins over a field, so that a new column in the data cannot redirect a file.
    let is_parameter = parameters.has_exactly(written.trim());
    let sql = if is_parameter { format!("${}", written.trim()) } else { written.into() };
    match Compiled::new(&sql, schema, parameters) {
        Ok(value) => Ok(Slot::Value { value, written: written.into(), span }),
        Err(mut problem) => {
            let within = problem.place.span.take().filter(|within| within.end <= span.len());
            Err(problem.in_span(Some(within.map_or(span.clone(), |at| span.start + at.start..span.start + at.end))))
        }
    }
}

pub(super) fn is_null(written: &str) -> Diagnostic {
    Diagnostic::error(format!("`${{{written}}}` is null"))
        .advise(format!("Give it a value, or write `${{coalesce({written}, 'none')}}`."))
}

pub fn required_text(value: &dyn Array, written: &str) -> Result<String, Diagnostic> {
    to_text(value)?.iter().flatten().next().map(String::from).ok_or_else(|| is_null(written))
}

pub fn as_it_is(text: &mut String, value: &str) -> Result<(), Diagnostic> {
    text.push_str(value);
    Ok(())
}

/// For XML and HTML.
pub fn as_markup(text: &mut String, value: &str) -> Result<(), Diagnostic> {
    for c in value.chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' => *text += &format!("&#{};", u32::from(c)),
            _ => text.push(c),
        }
    }
    Ok(())
}
