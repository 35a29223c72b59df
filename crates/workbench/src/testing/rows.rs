//! A test's rows, from JSON to Arrow and back, with every digit and their types.

use std::{borrow::Cow, fs::File, path::Path, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, ListArray, RecordBatch, RecordBatchOptions, StringArray, StructArray},
    buffer::{NullBuffer, OffsetBuffer},
    datatypes::{DataType, Field, Schema},
};
use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde_json::value::RawValue;
use weft_formats::{
    parquet,
    read::{Documents, Meter, SourceFile, parse_column},
    spell::to_json,
    types::{self, MAX_DIGITS},
    write::{Target, Writer},
};
use weft_model::{
    Diagnostic, Type,
    field::ValueType,
    format::Format,
    test::{FieldType, FieldTypes, Row},
};

use crate::disk;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub fields: FieldTypes,
    pub rows: Vec<Row>,
}

type Object<'a> = IndexMap<String, &'a RawValue>;

impl Table {
    pub fn of(batch: &RecordBatch) -> Result<Self, Diagnostic> {
        let names = || batch.schema_ref().fields().iter().map(|field| &**field.name());
        let columns = batch.columns().iter().map(|column| to_json(column)).collect::<Result<Vec<_>, _>>()?;
        let row = |index| {
            let values = columns.iter().map(|column| if column.is_null(index) { "null" } else { column.value(index) });
            row_of(names().zip(values))
        };
        let rows = (0..batch.num_rows()).map(row).collect::<Result<_, _>>()?;
        Ok(Self { fields: FieldType::of_all(&types::fields_of(batch.schema_ref().fields())), rows })
    }

    /// Reads Parquet. A step that gets no rows at all may write no file.
    pub fn read(file: &Path) -> Result<Self, Diagnostic> {
        if !file.exists() {
            return Ok(Self::default());
        }
        let source = parquet::Table::open(&SourceFile::local(file, "rows.parquet"), false)?;
        let mut table = Self::of(&RecordBatch::new_empty(source.schema()))?;
        for batch in source.batches(&Meter::default()) {
            table.rows.extend(Self::of(&batch?)?.rows);
        }
        Ok(table)
    }

    /// Writes Parquet.
    pub fn write(&self, file: &Path) -> Result<(), Diagnostic> {
        let rows: Vec<_> = self.rows.iter().map(|row| Some(row.json())).collect();
        let (fields, columns) = members(&rows, &self.fields)?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        let batch =
            RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options).map_err(failure)?;
        let out = File::create(file).map_err(|error| disk::failure("write the file", file, &error))?;
        let target = Target { name: "rows.parquet".into(), options: Default::default(), structure: None };
        let mut writer = Writer::create(&target, Box::new(out), None)?;
        writer.start(None, batch.schema_ref())?;
        match writer.write(&batch)?.into_iter().next() {
            Some(refusal) => Err(refusal.problem.on_row(refusal.row as u64 + 1)),
            None => writer.finish(),
        }
    }

    pub fn without(&self, names: &[String]) -> Self {
        let mut table = self.clone();
        table.fields.retain(|name, _| !names.contains(name));
        for row in table.rows.iter_mut().filter(|_| !names.is_empty()) {
            let object: Object = serde_json::from_str(row.json()).unwrap_or_default();
            let kept = object.iter().filter(|(name, _)| !names.contains(name));
            *row = row_of(kept.map(|(name, value)| (&**name, value.get()))).unwrap_or_else(|_| row.clone());
        }
        table
    }
}

fn row_of<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Result<Row, Diagnostic> {
    // In JSON, a line break can only be space between values.
    let entry =
        |(name, json): (&str, &str)| format!("{}: {}", serde_json::Value::from(name), json.replace(['\n', '\r'], ""));
    serde_json::from_str(&format!("{{{}}}", entries.map(entry).collect::<Vec<_>>().join(", "))).map_err(failure)
}

/// The rows of a project's file of JSON Lines.
pub fn read_lines(project: &Path, file: &str) -> Result<Vec<Row>, Diagnostic> {
    let bytes = disk::read(&project.join(file))?;
    let lines = serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes));
    lines.into_iter().collect::<Result<_, _>>().map_err(|error| {
        Diagnostic::error(format!("this is not JSON Lines: {error}"))
            .advise("Put one object on each line.")
            .in_file(file)
    })
}

fn failure(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

fn parsed<'a, T: Deserialize<'a>>(values: &[Option<&'a str>], what: &str) -> Result<Vec<Option<T>>, Diagnostic> {
    let parse =
        |json: &'a str| serde_json::from_str(json).map_err(|_| Diagnostic::error(format!("{json} is not {what}")));
    values.iter().map(|value| value.map(parse).transpose()).collect()
}

fn present(value: &RawValue) -> Option<&str> {
    Some(value.get()).filter(|json| *json != "null")
}

/// The objects' fields as columns: first those with a declared type, then the others.
fn members(objects: &[Option<&str>], declared: &FieldTypes) -> Result<(Vec<Field>, Vec<ArrayRef>), Diagnostic> {
    let objects: Vec<Option<Object>> = parsed(objects, "an object")?;
    let seen: IndexSet<&String> = objects.iter().flatten().flat_map(IndexMap::keys).collect();
    // Where only some types are declared, the rows tell the order.
    let names: IndexSet<&String> = match seen.iter().all(|name| declared.contains_key(*name)) {
        true => declared.keys().collect(),
        false => seen.into_iter().chain(declared.keys()).collect(),
    };
    let member = |name: &String| {
        let values: Vec<_> = objects.iter().map(|object| present(object.as_ref()?.get(name)?)).collect();
        let values = column(&values, declared.get(name)).map_err(|mut problem| {
            problem.cause = format!("in the given field `{name}`, {}", problem.cause);
            problem
        })?;
        Ok((Field::new(name, values.data_type().clone(), true), values))
    };
    names.into_iter().map(member).collect()
}

fn column(values: &[Option<&str>], declared: Option<&FieldType>) -> Result<ArrayRef, Diagnostic> {
    let nulls = || Some(values.iter().map(Option::is_some).collect::<NullBuffer>());
    match declared {
        Some(FieldType::Object(declared)) => {
            let (fields, columns) = members(values, declared)?;
            Ok(Arc::new(
                StructArray::try_new_with_length(fields.into(), columns, nulls(), values.len()).map_err(failure)?,
            ))
        }
        Some(FieldType::List([item])) => {
            let lists: Vec<Option<Vec<&RawValue>>> = parsed(values, "a list")?;
            let offsets = OffsetBuffer::from_lengths(lists.iter().map(|list| list.as_ref().map_or(0, Vec::len)));
            let items: Vec<_> = lists.iter().flatten().flatten().map(|item| present(item)).collect();
            let items = column(&items, Some(item))?;
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Ok(Arc::new(ListArray::try_new(field, offsets, items, nulls()).map_err(failure)?))
        }
        Some(FieldType::Value(kind)) if let Some(kind) = ValueType::of(*kind) => single_values(values, kind),
        _ => {
            let (texts, mut documents) = (StringArray::from(values.to_vec()), Documents::new(Format::Json, None));
            if texts.null_count() == texts.len() {
                return parse_column(&texts, &DataType::Null, None);
            }
            documents.observe(&texts);
            documents.parse(&texts)
        }
    }
}

fn single_values(values: &[Option<&str>], kind: ValueType) -> Result<ArrayRef, Diagnostic> {
    fn unquoted(json: &str) -> Cow<'_, str> {
        serde_json::from_str::<String>(json).map_or(json.into(), Cow::Owned)
    }
    let text_of = |json| if kind == ValueType::Json { Cow::Borrowed(json) } else { unquoted(json) };
    let texts: StringArray = values.iter().map(|value| value.map(text_of)).collect();
    let data_type = match Type::from(kind) {
        Type::Decimal => DataType::Decimal128(MAX_DIGITS, texts.iter().flatten().map(places).max().unwrap_or(0)),
        _ => types::data_type(kind),
    };
    parse_column(&texts, &data_type, None)
}

/// The places that a number needs as it is spelled: 2 for `1.50`, and 3 for `1e-3`.
fn places(number: &str) -> i8 {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let fraction = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
    fraction.saturating_sub(exponent.parse().unwrap_or(0)).clamp(0, MAX_DIGITS.into()) as i8
}
