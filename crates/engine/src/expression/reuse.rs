//! A child that runs many times compiles each expression once. Its parameters then come as hidden last columns.

use std::{collections::HashMap, sync::Arc};

use arrow::{
    array::{RecordBatch, new_null_array},
    datatypes::{DataType, Field, SchemaRef},
};
use datafusion::common::ScalarValue;
use parking_lot::Mutex;
use weft_model::{
    Diagnostic,
    expression::{TokenKind, tokens},
};

use super::{Compiled, Parameters};
use crate::{explain, values};

/// Where every call has other fields, keeping more would only fill the memory.
const MOST_KEPT: usize = 4096;

type Key = (String, SchemaRef, Vec<DataType>);

/// `None` marks an expression that needs its parameters' values in order to be compiled, such as a date's format.
#[derive(Default)]
pub struct Kept(Mutex<HashMap<Key, Option<Compiled>>>);

impl std::fmt::Debug for Kept {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Kept")
    }
}

/// The name of a parameter's hidden column.
pub fn column_of(parameter: &str) -> String {
    format!("#${parameter}")
}

impl Kept {
    pub fn compile(&self, text: &str, schema: &SchemaRef, parameters: &Parameters) -> Result<Compiled, Diagnostic> {
        let named = tokens(text).into_iter().filter(|token| token.kind == TokenKind::Parameter);
        let names: indexmap::IndexSet<&str> = named.map(|token| &text[token.span][1..]).collect();
        let Ok(bound) = names.iter().map(|name| parameters.get(name).cloned()).collect::<Result<Arc<[_]>, _>>() else {
            return Compiled::afresh(text, schema, parameters);
        };
        let key = (text.to_owned(), schema.clone(), bound.iter().map(ScalarValue::data_type).collect());
        let known = self.0.lock().get(&key).cloned();
        match known {
            Some(Some(kept)) => return Ok(Compiled { bound, ..kept }),
            Some(None) => return Compiled::afresh(text, schema, parameters),
            None => {}
        }
        let compiled = Compiled::afresh(text, schema, parameters)?;
        let hidden = names.iter().zip(&key.2).map(|(name, kind)| values::field(column_of(name), kind.clone()));
        let wide = values::schema_of(schema.fields().iter().map(|field| Field::clone(field)).chain(hidden));
        let general = match names.is_empty() {
            true => Some(compiled.clone()),
            false => Compiled::afresh(text, &wide, parameters).ok().filter(|it| it.data_type == compiled.data_type),
        };
        let mut kept = self.0.lock();
        if kept.len() < MOST_KEPT {
            let (uses_row, width) = (compiled.uses_row, schema.fields().len());
            kept.insert(key, general.map(|general| Compiled { uses_row, width, ..general }));
        }
        Ok(compiled)
    }
}

/// The rows' first fields, and then each value as a column.
pub fn widen(rows: &RecordBatch, width: usize, bound: &[ScalarValue]) -> Result<RecordBatch, Diagnostic> {
    // An expression that uses no field is also evaluated on a row that has none.
    let own =
        |index| rows.columns().get(index).cloned().unwrap_or_else(|| new_null_array(&DataType::Null, rows.num_rows()));
    let mut columns: Vec<_> = (0..width).map(own).collect();
    for value in bound {
        columns.push(value.to_array_of_size(rows.num_rows()).map_err(explain::datafusion)?);
    }
    let schema = values::schema_of(columns.iter().map(|column| values::field("", column.data_type().clone())));
    values::batch_of(&schema, columns, rows.num_rows())
}
