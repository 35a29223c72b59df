//! Text that embeds expressions as `${...}`.

use arrow::{
    array::{Array, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use weft_formats::spell::to_text;
use weft_model::{
    Diagnostic,
    expression::{Piece, pieces},
};

use super::{Compiled, Parameters, lone_row};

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
        let part = |piece| match piece {
            Piece::Plain(span) => Ok(Part::Fixed(text[span].into())),
            Piece::Embedded(span) => embedded(&text[span.clone()], schema, parameters).map_err(|mut problem| {
                let within = problem.place.span.take().filter(|within| within.end <= span.len());
                problem.in_span(Some(within.map_or(span.clone(), |at| span.start + at.start..span.start + at.end)))
            }),
        };
        Ok(Self { parts: pieces(text).into_iter().map(part).collect::<Result<_, _>>()? })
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

fn embedded(written: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Part, Diagnostic> {
    // A parameter wins over a field, so that a new column in the data cannot redirect a file.
    let is_parameter = parameters.has_exactly(written.trim());
    let text = if is_parameter { format!("${}", written.trim()) } else { written.into() };
    let value = Compiled::new(&text, schema, parameters)?;
    if value.uses_row {
        return Ok(Part::FromRow { value, written: written.into() });
    }
    Ok(Part::Fixed(spelled(&value, written, &lone_row())?.value(0).into()))
}

fn spelled(value: &Compiled, written: &str, rows: &RecordBatch) -> Result<StringArray, Diagnostic> {
    let texts = to_text(&value.evaluate(rows)?)?;
    if texts.null_count() > 0 {
        return Err(Diagnostic::error(format!("`${{{written}}}` is null"))
            .advise(format!("Give it a value, or write `${{coalesce({written}, 'none')}}`.")));
    }
    Ok(texts)
}
