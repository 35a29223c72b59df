//! A pipeline that runs many times compiles each expression once. Its parameters, and the time at which the run
//! started, then come as hidden last columns.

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
const MOST_SCHEMA_BYTES: usize = 32 << 20;
/// The names that the clock's values go by, which no parameter can have.
pub const CLOCK: [&str; 2] = ["#now", "#today"];

type Key = (String, SchemaRef, Vec<DataType>);

#[derive(Default)]
pub struct Kept(Mutex<Store>);

#[derive(Default)]
struct Store {
    /// `None` marks an expression that needs its parameters' values in order to be compiled, such as a date's format.
    compiled: HashMap<Key, Option<Compiled>>,
    schema_bytes: usize,
}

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
        let (mut names, mut reads_clock) = (indexmap::IndexSet::new(), false);
        for token in tokens(text) {
            let word = &text[token.span];
            names.extend((token.kind == TokenKind::Parameter).then(|| &word[1..]));
            reads_clock |= is_clock(word);
        }
        let Ok(mut bound) = names.iter().map(|name| parameters.get(name).cloned()).collect::<Result<Vec<_>, _>>()
        else {
            return Compiled::afresh(text, schema, parameters);
        };
        if reads_clock {
            names.extend(CLOCK);
            bound.extend(parameters.clock());
        }
        let bound: Arc<[ScalarValue]> = bound.into();
        let key = (text.to_owned(), schema.clone(), bound.iter().map(ScalarValue::data_type).collect());
        let known = self.0.lock().compiled.get(&key).cloned();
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
        if kept.compiled.len() >= MOST_KEPT || kept.schema_bytes >= MOST_SCHEMA_BYTES {
            *kept = Store::default();
        }
        let (uses_row, width) = (compiled.uses_row, schema.fields().len());
        kept.schema_bytes += schema.fields().size();
        kept.compiled.insert(key, general.map(|general| Compiled { uses_row, width, ..general }));
        Ok(compiled)
    }
}

/// Whether a word may call one of the functions that `mark` ties to the run's start.
fn is_clock(word: &str) -> bool {
    let word = word.trim_matches(['"', '`']);
    ["now", "today", "current_timestamp", "current_date"].iter().any(|name| name.eq_ignore_ascii_case(word))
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
