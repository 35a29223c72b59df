//! Text that embeds expressions as `${...}`.

use arrow::{
    array::{Array, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use weft_formats::spell::to_text;
use weft_model::Diagnostic;

use super::{
    Compiled, Parameters, lone_row,
    slots::{Slot, Slots, is_null},
};

#[derive(Clone)]
pub enum Part {
    /// Plain text, or the value of an expression that does not use the row.
    Fixed(String),
    FromRow {
        value: Compiled,
        written: String,
    },
}

#[derive(Clone)]
pub struct Template {
    pub parts: Vec<Part>,
}

impl Template {
    pub fn new(text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Self, Diagnostic> {
        let part = |slot| match slot {
            Slot::Plain(text) => Ok(Part::Fixed(text)),
            Slot::Value { value, written, .. } if value.uses_row => Ok(Part::FromRow { value, written }),
            Slot::Value { value, written, span } => match spelled(&value, &written, &lone_row()) {
                Ok(texts) => Ok(Part::Fixed(texts.value(0).into())),
                Err(problem) => Err(problem.in_span(Some(span))),
            },
        };
        Ok(Self { parts: Slots::new(text, schema, parameters)?.slots.into_iter().map(part).collect::<Result<_, _>>()? })
    }

    /// The text of a setting that cannot use the row.
    pub fn resolve(text: &str, parameters: &Parameters) -> Result<String, Diagnostic> {
        Ok(Self::new(text, &lone_row().schema(), parameters)?.prefix())
    }

    pub fn uses_row(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::FromRow { .. }))
    }

    /// The text up to the first part that uses the row.
    pub fn prefix(&self) -> String {
        self.parts.iter().map_while(|part| if let Part::Fixed(text) = part { Some(&**text) } else { None }).collect()
    }

    /// The text for each row. `push` adds a value that came from the row.
    pub fn render(&self, rows: &RecordBatch, push: fn(&mut String, &str)) -> Result<StringArray, Diagnostic> {
        let mut texts = vec![String::new(); rows.num_rows()];
        for part in &self.parts {
            match part {
                Part::Fixed(fixed) => texts.iter_mut().for_each(|text| *text += fixed),
                Part::FromRow { value, written } => {
                    let values = spelled(value, written, rows)?;
                    texts.iter_mut().zip(values.iter().flatten()).for_each(|(text, value)| push(text, value));
                }
            }
        }
        Ok(texts.into())
    }
}

fn spelled(value: &Compiled, written: &str, rows: &RecordBatch) -> Result<StringArray, Diagnostic> {
    let texts = to_text(&value.evaluate(rows)?)?;
    if texts.null_count() > 0 {
        return Err(is_null(written));
    }
    Ok(texts)
}
