//! How rows are checked and stored.
//!
//! A stored table starts with a line that lists its columns, so it outlives any change to the topic. Each other line
//! is a row: its values as JSON, with a tab after each, and nothing for null.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use arrow::{
    array::{Array, LargeStringArray, RecordBatch, StringArray, StringBuilder},
    datatypes::Schema,
};
use weft_formats::{read::Declared, spell::to_json};
use weft_model::{
    Diagnostic,
    diagnostic::unknown,
    field::ValueType,
    hub::{Table, topic::api_name},
};

#[derive(Clone)]
pub struct Layout {
    pub table: Table,
    pub(crate) header: Arc<str>,
    /// Each column's place, by both of its names.
    places: HashMap<String, usize>,
    /// For each column, how to read text and how to read a JSON number.
    readers: Vec<(Declared, Declared)>,
}

impl Layout {
    pub fn of(table: &Table) -> Result<Self, Diagnostic> {
        let (mut places, mut readers) = (HashMap::new(), Vec::new());
        for (place, column) in table.columns.iter().enumerate() {
            places.extend([(api_name(&column.name), place), (column.name.clone(), place)]);
            let of_text = Declared::new(column.kind, column.date_format.as_deref(), column.decimal_mark);
            let of_text = of_text.map_err(|problem| in_field(problem, &column.name))?;
            readers.push((of_text, Declared::new(column.kind, column.date_format.as_deref(), None)?));
        }
        let names: serde_json::Value = table.columns.iter().map(|column| column.stored_name()).collect();
        Ok(Self { table: table.clone(), header: format!("{names}\n").into(), places, readers })
    }

    pub(crate) fn place_of(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.table.columns.iter().map(|column| column.name.as_str());
        self.places.get(name).copied().ok_or_else(|| unknown("column", name, names))
    }

    /// For each column, the field that fills it.
    pub fn sources(&self, fields: &Schema) -> Result<Vec<Option<usize>>, Diagnostic> {
        let mut sources = vec![None; self.table.columns.len()];
        for (index, field) in fields.fields().iter().enumerate() {
            if sources[self.place_of(field.name())?].replace(index).is_some() {
                return Err(given_twice(field.name()));
            }
        }
        Ok(sources)
    }

    /// Each row's line, or the place of the first row that does not fit, and why.
    pub fn lines(&self, rows: &RecordBatch, sources: &[Option<usize>]) -> Result<StringArray, (usize, Diagnostic)> {
        let spelled = sources.iter().map(|source| source.map(|index| to_json(rows.column(index))).transpose());
        let columns: Vec<Option<LargeStringArray>> = spelled.collect::<Result<_, _>>().map_err(|it| (0, it))?;
        let (mut lines, mut line) = (StringBuilder::new(), String::new());
        for row in 0..rows.num_rows() {
            let values = columns.iter().map(|column| Some(column.as_ref().filter(|it| it.is_valid(row))?.value(row)));
            self.spell_row(values, &mut line).map_err(|problem| (row, problem))?;
            lines.append_value(&line);
        }
        Ok(lines.finish())
    }

    /// Takes each column's value as JSON.
    pub(crate) fn spell_row<'a>(
        &self,
        values: impl Iterator<Item = Option<&'a str>>,
        line: &mut String,
    ) -> Result<(), Diagnostic> {
        line.clear();
        for (place, (value, column)) in values.zip(&self.table.columns).enumerate() {
            let stored = value.filter(|json| *json != "null").map(|json| self.stored(place, json)).transpose();
            match stored.map_err(|problem| in_field(problem, &column.name))?.flatten() {
                Some(json) => line.push_str(&json),
                None if column.required => {
                    return Err(in_field(Diagnostic::error("a value is required"), &column.name));
                }
                None => {}
            }
            line.push('\t');
        }
        line.push('\n');
        Ok(())
    }

    fn stored<'a>(&self, place: usize, json: &'a str) -> Result<Option<Cow<'a, str>>, Diagnostic> {
        let (kind, (of_text, of_number)) = (self.table.columns[place].kind, &self.readers[place]);
        let misfit = |what| Diagnostic::error(format!("{what} is not {}", with_article(kind)));
        Ok(match (kind, json.as_bytes().first()) {
            // In JSON, these three can only be white space.
            (ValueType::Json, _) => Some(json.replace(['\t', '\n', '\r'], " ").into()),
            (_, Some(b'{')) => return Err(misfit("an object")),
            (_, Some(b'[')) => return Err(misfit("a list")),
            (ValueType::Text, Some(b'"')) => unquoted(json).map(|_| Some(json.into()))?,
            (ValueType::Text, _) => Some(format!("\"{json}\"").into()),
            (_, Some(b'"')) => of_text.to_json(&unquoted(json)?)?.map(Cow::Owned),
            (ValueType::Binary, _) => return Err(misfit(json)),
            _ => of_number.to_json(json)?.map(Cow::Owned),
        })
    }
}

fn with_article(kind: ValueType) -> String {
    match weft_model::Type::from(kind).word() {
        word @ ("text" | "binary") => word.into(),
        word @ "integer" => format!("an {word}"),
        word => format!("a {word}"),
    }
}

/// A JSON string's content, and any other JSON as it is.
pub(crate) fn unquoted(json: &str) -> Result<Cow<'_, str>, Diagnostic> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(content) if content.contains('\\') => serde_json::from_str(json)
            .map(Cow::Owned)
            .map_err(|_| Diagnostic::error("the text has an escape that stands for no character")),
        content => Ok(content.unwrap_or(json).into()),
    }
}

pub(crate) fn given_twice(name: &str) -> Diagnostic {
    Diagnostic::error(format!("the column `{name}` is given twice"))
}

pub(crate) fn in_field(mut problem: Diagnostic, name: &str) -> Diagnostic {
    problem.cause = format!("in the field `{name}`, {}", problem.cause);
    problem
}
