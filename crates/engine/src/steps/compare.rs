//! Each input's key and row are packed into two objects, and those are joined in full. An object is never null, so a
//! key that holds nulls still finds its partner.

use std::sync::Arc;

use arrow::{
    array::{
        Array, ArrayRef, AsArray, BooleanArray, ListBuilder, RecordBatch, StringArray, StringBuilder, StructArray,
    },
    compute::{filter_record_batch, interleave},
    datatypes::{DataType, Schema, SchemaRef},
};
use weft_formats::types::{TEXT, list_of};
use weft_model::{
    Diagnostic,
    steps::{
        Compare, Join,
        join::{JoinKey, JoinType},
    },
};

use super::{Open, demands::new_name, join, no_rows};
use crate::{
    execution::Context,
    explain::Failure,
    faults::spell_values,
    flow::{Flow, Input, Opened, Shape, fields_at, has_field, indices_of, others, parallel},
    keys::Keys,
    partitions::{marks, with_repeats},
    values::{batch_of, children_of, comparable, conform, conform_batch, field, schema_of, unite_fields, word},
};

impl Open for Compare {
    async fn open(self, context: &Context, inputs: Vec<Input>) -> Result<Opened, Failure> {
        let without_rows = no_rows(&inputs);
        let Ok([old, new]) = <[Input; 2]>::try_from(inputs) else { return Ok(Opened::without_rows(Shape::Unknown)) };
        let none_like = |other: &Flow| Flow::of(other.schema.clone(), Vec::new());
        let (old, new) = match (old.into_flow(), new.into_flow(), &without_rows) {
            (Some(old), Some(new), _) => (old, new),
            // An input that is switched off says nothing of what was added or removed.
            (None, None, _) | (_, _, Shape::Off) => return Ok(Opened::without_rows(without_rows)),
            (None, Some(new), _) => (none_like(&new), new),
            (Some(old), None, _) => {
                let new = none_like(&old);
                (old, new)
            }
        };
        let comparing = Comparing::new(&self, &old.schema, &new.schema, context)?;
        let on_key = Join { kind: JoinType::Full, keys: vec![JoinKey { left: "key".into(), right: "key".into() }] };
        let (old, new) = (comparing.packed(old, "old", context)?, comparing.packed(new, "new", context)?);
        let pairs = join(&on_key, new, old, "old", context)?;
        Ok(Flow::new(comparing.schema.clone(), parallel(pairs.batches, move |pairs| comparing.apply(&pairs))).into())
    }
}

struct Comparing {
    /// The fields of both inputs, to which the places below refer.
    united: SchemaRef,
    key: Vec<usize>,
    compared: Vec<usize>,
    old_values: bool,
    unchanged: bool,
    schema: SchemaRef,
}

impl Comparing {
    fn new(step: &Compare, old: &Schema, new: &Schema, context: &Context) -> Result<Self, Failure> {
        let all = Schema::new(unite_fields([new.fields(), old.fields()]));
        let (key, ignored) = (indices_of(&all, &step.key, "/key")?, indices_of(&all, &step.ignore, "/ignore")?);
        let (mut united, mut compared) = (fields_at(&all, &others(&all, &[])), Vec::new());
        for (place, both) in
            united.iter_mut().enumerate().filter(|(place, _)| key.contains(place) || !ignored.contains(place))
        {
            let (name, is_key) = (both.name().clone(), key.contains(&place));
            let (Ok(was), Ok(is)) = (old.field_with_name(&name), new.field_with_name(&name)) else {
                let cause =
                    format!("only the {} input has `{name}`", if has_field(old, &name) { "old" } else { "new" });
                if is_key {
                    return Err(Diagnostic::error(cause)
                        .advise("Give the key one name in both, with a Fields step.")
                        .in_setting("/key")
                        .into());
                }
                context.note(
                    Diagnostic::warning(cause + ", so it is not compared")
                        .advise("Give it one name in both, or ignore it.")
                        .in_setting("/ignore"),
                );
                continue;
            };
            let (was, is) = (was.data_type(), is.data_type());
            both.set_data_type(comparable(was, is).ok_or_else(|| {
                Diagnostic::error(format!("`{name}` is {} in the old input, and {} in the new", word(was), word(is)))
                    .advise("Give both one type, with \"Change type\" in a Fields step.")
                    .in_setting(if is_key { "/key" } else { "/ignore" })
            })?);
            compared.extend((!is_key).then_some(place));
        }
        let mut fields = united.clone();
        for place in compared.iter().rev().filter(|_| step.old_values) {
            let name = new_name(&Compare::old_name(united[*place].name()), &fields, context);
            fields.insert(place + 1, united[*place].clone().with_name(name));
        }
        for (name, data_type) in [("changed_fields", list_of(TEXT)), ("change", TEXT)] {
            fields.insert(0, field(new_name(name, &fields, context), data_type));
        }
        let (old_values, unchanged) = (step.old_values, step.unchanged);
        Ok(Self { united: schema_of(united), key, compared, old_values, unchanged, schema: schema_of(fields) })
    }

    /// Rejects the rows that repeat a key, and gives the rest as two objects: `key`, and the row.
    fn packed(&self, rows: Flow, side: &'static str, context: &Context) -> Result<Flow, Failure> {
        let (united, key, repeats) = (self.united.clone(), self.key.clone(), self.united.fields().len());
        let rows = Flow::new(united.clone(), parallel(rows.batches, move |rows| Ok(conform_batch(&rows, &united)?)));
        let rows = context.sift(with_repeats(rows, &self.key, context), &self.united, move |rows| {
            let fault = |row| {
                let cause = format!("the {side} input has an earlier row with {}", spell_values(rows, &key, row));
                (
                    row,
                    Diagnostic::error(cause).advise("Add fields to the key, or use Distinct first.").in_setting("/key"),
                )
            };
            Ok(marks(rows, repeats).values().set_indices().map(fault).collect())
        });
        let parts = [self.key.clone(), others(&self.united, &[])];
        let object = |places: &[usize]| DataType::Struct(fields_at(&self.united, places).into());
        let schema = schema_of([field("key", object(&parts[0])), field(side, object(&parts[1]))]);
        Ok(Flow::new(
            schema.clone(),
            parallel(rows.batches, move |rows| {
                let objects =
                    parts.iter().map(|places| Ok(Arc::new(StructArray::from(rows.project(places)?)) as ArrayRef));
                Ok(batch_of(&schema, objects.collect::<Result<_, Failure>>()?, rows.num_rows())?)
            }),
        ))
    }

    /// Each pair has the key, the new row and the old one. A row is null if its input lacks the key.
    fn apply(&self, pairs: &RecordBatch) -> Result<RecordBatch, Failure> {
        let (count, is, was) = (pairs.num_rows(), pairs.column(1).as_struct(), pairs.column(2).as_struct());
        let (new, old) =
            (batch_of(&self.united, children_of(is)?, count)?, batch_of(&self.united, children_of(was)?, count)?);
        let mut changed = vec![Vec::new(); count];
        for place in &self.compared {
            let values = Keys::of_fields(&self.united, &[*place])?;
            let (a, b) = (values.encode(&new)?, values.encode(&old)?);
            let differing =
                (0..count).filter(|row| is.is_valid(*row) && was.is_valid(*row) && a.row(*row) != b.row(*row));
            differing.for_each(|row| changed[row].push(Some(self.united.field(*place).name())));
        }
        let changes = StringArray::from_iter_values((0..count).map(|row| match () {
            _ if was.is_null(row) => "added",
            _ if is.is_null(row) => "removed",
            _ if changed[row].is_empty() => "unchanged",
            _ => "changed",
        }));
        let kept: BooleanArray = changes.iter().map(|change| self.unchanged || change != Some("unchanged")).collect();
        let mut lists = ListBuilder::new(StringBuilder::new());
        lists.extend(changed.into_iter().map(Some));
        let mut columns =
            vec![Arc::new(changes) as ArrayRef, conform(&(Arc::new(lists.finish()) as ArrayRef), &list_of(TEXT))?];
        let sides: Vec<_> = (0..count).map(|row| (usize::from(is.is_null(row)), row)).collect();
        for (place, (new, old)) in new.columns().iter().zip(old.columns()).enumerate() {
            columns.push(interleave(&[new, old], &sides)?);
            columns.extend((self.old_values && self.compared.contains(&place)).then(|| old.clone()));
        }
        Ok(filter_record_batch(&batch_of(&self.schema, columns, count)?, &kept)?)
    }
}
