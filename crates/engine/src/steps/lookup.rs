//! The right input is cut down to one row for each key, which says whether there were more, and is then joined.

use std::sync::Arc;

use arrow::{
    array::RecordBatch,
    compute::{and, filter_record_batch},
    datatypes::DataType,
};
use futures::StreamExt;
use indexmap::IndexSet;
use weft_model::{
    Diagnostic,
    steps::{
        Join, Lookup,
        join::JoinType,
        lookup::{NoMatch, Several},
    },
};

use super::{Open, join, no_rows};
use crate::{
    execution::Context,
    explain::Failure,
    faults::{is_null, spell_values},
    flow::{Flow, Input, Opened, Shape, index_of, others},
    partitions::{marks, partitioned},
    values::{field, schema_of},
};

impl Open for Lookup {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let without_rows = no_rows(&inputs);
        let Ok([left, right]) = <[Input; 2]>::try_from(inputs) else { return Ok(Opened::without_rows(Shape::Unknown)) };
        let Some(left) = left.into_flow() else { return Ok(Opened::without_rows(without_rows)) };
        let (table_name, shown) = (right.name.clone(), left.schema.clone());
        let keys =
            self.keys.iter().enumerate().map(|(at, key)| index_of(&shown, &key.left, &format!("/keys/{at}/left")));
        let keys: Vec<usize> = keys.collect::<Result<_, _>>()?;
        let table = one_for_each_key(&self, right.into_flow().unwrap_or_else(|| empty_table(&self)), context)?;
        let joined = join(&Join { kind: JoinType::Left, keys: self.keys.clone() }, left, table, &table_name, context)?;

        // This last field is null where no row matches.
        let is_alone = joined.schema.fields().len() - 1;
        let result = joined.schema.project(&others(&joined.schema, &[is_alone]))?.into();
        let (no_match, several) = (self.no_match, self.several);
        let fault = move |rows: &RecordBatch, row: usize| {
            let (found, advice, setting) = match is_null(rows, is_alone, row) {
                true if no_match == NoMatch::Fail => ("no row", "Add it there, or keep such rows.", "/no_match"),
                false if several == Several::Fail && !marks(rows, is_alone).value(row) => {
                    ("more than one row", "Match on more fields, or take the first or the last.", "/several")
                }
                _ => return None,
            };
            let cause = format!("{found} of `{table_name}` matches {}", spell_values(rows, &keys, row));
            Some((row, Diagnostic::error(cause).advise(advice).in_setting(setting)))
        };
        let sound = context
            .sift(joined, &shown, move |rows| Ok((0..rows.num_rows()).filter_map(|row| fault(rows, row)).collect()));
        let kept = sound.batches.map(move |rows| match (rows?, no_match) {
            (rows, NoMatch::Drop) => {
                Ok(filter_record_batch(&rows, &arrow::compute::is_not_null(rows.column(is_alone))?)?)
            }
            (rows, _) => Ok(rows),
        });
        Ok(Flow::new(sound.schema, kept).trimmed_to(&result).into())
    }
}

/// Stands in for a right input whose fields are unknown, so that later steps still find those that are added.
fn empty_table(step: &Lookup) -> Flow {
    let names: IndexSet<&str> =
        step.keys.iter().map(|key| &key.right).chain(&step.fields).map(|name| &**name).collect();
    Flow::of(schema_of(names.into_iter().map(|name| field(name, DataType::Null))), Vec::new())
}

/// The keys, the fields to add, and a last field that is true if no other row had those keys.
fn one_for_each_key(step: &Lookup, table: Flow, context: &Context) -> Result<Flow, Failure> {
    let keys =
        step.keys.iter().enumerate().map(|(at, key)| index_of(&table.schema, &key.right, &format!("/keys/{at}/right")));
    let mut wanted: IndexSet<usize> = keys.collect::<Result<_, _>>()?;
    let keys: Vec<usize> = (0..wanted.len()).collect();
    for (at, name) in step.fields.iter().enumerate() {
        wanted.insert(index_of(&table.schema, name, &format!("/fields/{at}"))?);
    }
    if step.fields.is_empty() {
        wanted.extend(others(&table.schema, &[]));
    }
    let width = wanted.len();
    let (starts, ends) = (width + 1, width + 2);
    let marked = partitioned(table.picked(wanted.into_iter().collect())?, &keys, &[], context)?
        .with_ends()
        .with_scanned(field("#alone", DataType::Boolean), move |rows, _| {
            Ok(Arc::new(and(marks(rows, starts), marks(rows, ends))?))
        });
    let taken = if step.several == Several::Last { ends } else { starts };
    let batches =
        marked.batches.map(move |rows| rows.and_then(|rows| Ok(filter_record_batch(&rows, marks(&rows, taken))?)));
    Flow::new(marked.schema, batches).picked((0..width).chain([ends + 1]).collect())
}
