//! Each input as a set of related tables: its rows, and the items of each list within them.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, Int64Array, RecordBatch},
    datatypes::{DataType, Field, SchemaRef},
};
use futures::StreamExt;
use weft_model::{
    expression::{tokens, unquote},
    field::free_name,
};

use crate::{
    explain::Failure,
    flow::{Batches, Input},
    steps::flatten::{Items, item_fields},
    values::{batch_of, child_of, field, schema_of},
};

/// The name by which a query knows its first input, whatever feeds it.
const FIRST_INPUT: &str = "input";
const ID: &str = "_id";
const PARENT: &str = "_parent";
const POSITION: &str = "_position";

#[derive(Clone)]
pub struct View {
    pub name: String,
    pub input: usize,
    pub schema: SchemaRef,
    /// For each list on the way down, the indices that lead to it through the objects of the table above.
    descents: Vec<Vec<usize>>,
    has_id: bool,
    has_position: bool,
}

/// `_id` and `_position` exist only for a query that names them, so that `SELECT *` gives the rows as they are.
pub fn views_of(inputs: &[Input], query: &str) -> Vec<View> {
    let mentions =
        |name: &str| tokens(query).into_iter().any(|token| unquote(&query[token.span]).eq_ignore_ascii_case(name));
    let (has_id, has_position) = (mentions(ID), mentions(POSITION));
    let named = inputs.iter().map(|input| &*input.name).enumerate().chain(inputs.first().map(|_| (0, FIRST_INPUT)));
    let mut pending: Vec<(View, Vec<Field>)> = named
        .map(|(input, name)| {
            let schema = inputs[input].shape.schema().cloned().unwrap_or_else(|| schema_of([]));
            let fields = schema.fields().iter().map(|field| Field::clone(field)).collect();
            (View { name: name.into(), input, schema, descents: Vec::new(), has_id, has_position }, fields)
        })
        .collect();
    let mut views: Vec<View> = Vec::new();
    while !pending.is_empty() {
        for (mut view, fields) in std::mem::take(&mut pending) {
            view.name = free_name(&view.name, |name| views.iter().any(|other| other.name == name));
            for (name, path, item) in lists_in(&fields, &view.name, &[]) {
                let descents = view.descents.iter().cloned().chain([path]).collect();
                pending.push((View { name, descents, ..view.clone() }, item_fields("value", &item)));
            }
            let is_taken = |name: &str| fields.iter().any(|field| field.name() == name);
            let keys = view.keys([ID, PARENT, POSITION]).map(|key| field(free_name(key, is_taken), DataType::Int64));
            view.schema = schema_of(keys.chain(fields.iter().cloned()));
            views.push(view);
        }
    }
    views
}

/// The lists among these fields and in their objects: each one's table name, path and item type.
fn lists_in(fields: &[Field], prefix: &str, path: &[usize]) -> Vec<(String, Vec<usize>, DataType)> {
    let found = fields.iter().enumerate().flat_map(|(index, field)| {
        let (name, path) = (format!("{prefix}_{}", field.name()), [path, &[index]].concat());
        match field.data_type() {
            DataType::List(item) => vec![(name, path, item.data_type().clone())],
            object @ DataType::Struct(_) => lists_in(&item_fields("", object), &name, &path),
            _ => Vec::new(),
        }
    });
    found.collect()
}

impl View {
    /// Those of the id, the parent's id and the position that this table has.
    fn keys<T>(&self, [id, parent, position]: [T; 3]) -> impl Iterator<Item = T> + use<T> {
        let is_list = !self.descents.is_empty();
        [self.has_id.then_some(id), is_list.then_some(parent), (is_list && self.has_position).then_some(position)]
            .into_iter()
            .flatten()
    }

    /// This table's rows, from its input's. At each level they are numbered from 1 in the order of the input.
    pub fn rows(&self, input: Batches) -> Batches {
        let view = self.clone();
        let mut first_ids = vec![1; self.descents.len() + 1];
        input.map(move |batch| view.descend(&batch?, &mut first_ids)).boxed()
    }

    fn descend(&self, batch: &RecordBatch, first_ids: &mut [i64]) -> Result<RecordBatch, Failure> {
        let (mut columns, mut count) = (batch.columns().to_vec(), batch.num_rows());
        let (mut parents, mut positions) = (Int64Array::new_null(0), Int64Array::new_null(0));
        for (path, first_id) in self.descents.iter().zip(&mut *first_ids) {
            let within =
                |objects: ArrayRef, index: &usize| child_of(objects.as_struct(), objects.as_struct().column(*index));
            let items = Items::of(&path[1..].iter().try_fold(columns[path[0]].clone(), within)?, false);
            parents = items.rows.unary(|row| *first_id + i64::from(row));
            *first_id += count as i64;
            (columns, count) = (items.columns()?, items.rows.len());
            positions = items.positions;
        }
        let first_id = &mut first_ids[self.descents.len()];
        let ids = Int64Array::from_iter_values(*first_id..*first_id + count as i64);
        *first_id += count as i64;
        let keys = self.keys([ids, parents, positions]).map(|key| Arc::new(key) as ArrayRef);
        Ok(batch_of(&self.schema, keys.chain(columns).collect(), count)?)
    }
}
