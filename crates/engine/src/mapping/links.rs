//! The rows of linked and looked-up sources, by key.
//!
//! A source that fits in memory is indexed once. For one that does not, each batch is first worked out as far as the
//! link, to learn its keys; a Join, which spills, fetches the rows for those; and each batch gets an index of its own.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, UInt64Array},
    compute::partition,
    datatypes::{DataType, Field, SchemaRef, UInt64Type},
};
use futures::TryStreamExt;
use weft_model::{
    Diagnostic,
    steps::{
        Join,
        join::{JoinKey, JoinType},
    },
};

use super::plan::LinkPlan;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Flow, Items, others},
    keys::{Groups, KeySet, Keys},
    rejects::take_rows,
    scatter::gather,
    stash::{Held, Spool},
    steps::join,
    values::{batch_of, field, quote, schema_of},
};

pub struct Index {
    /// The linked level's slots, and then the keys.
    pub rows: RecordBatch,
    keys: Arc<Keys>,
    key_schema: SchemaRef,
    groups: Groups,
    matched: Vec<AtomicBool>,
}

pub fn key_fields(types: &[DataType]) -> impl Iterator<Item = Field> {
    types.iter().enumerate().map(|(place, data_type)| field(format!("key {place}"), data_type.clone()))
}

impl Index {
    pub fn new(rows: RecordBatch, key_types: &[DataType]) -> Result<Self, Failure> {
        let key_schema = schema_of(key_fields(key_types));
        let keys = Keys::of_fields(&key_schema, &others(&key_schema, &[]))?;
        let own_keys = rows.project(&Vec::from_iter(rows.num_columns() - key_types.len()..rows.num_columns()))?;
        let groups = Groups::of(&keys, &own_keys)?;
        let matched = std::iter::repeat_with(AtomicBool::default).take(groups.count()).collect();
        Ok(Self { rows, keys, key_schema, groups, matched })
    }

    /// Pairs each of `count` rows with its partners. For a lookup, each row has one partner or null.
    pub fn find(
        &self,
        keys: Vec<ArrayRef>,
        count: usize,
        lookup: Option<&LinkPlan>,
    ) -> Result<(UInt32Array, UInt32Array), Failure> {
        let keys = batch_of(&self.key_schema, keys, count)?;
        let (mut rows, mut partners) = (Vec::with_capacity(count), UInt32Array::builder(count));
        for (row, group) in self.groups.find(&self.keys, &keys)?.into_iter().enumerate() {
            group.inspect(|group| self.matched[*group as usize].store(true, Relaxed));
            match (self.groups.partners(&group), lookup) {
                ([], Some(_)) => partners.append_null(),
                (several @ [_, _, ..], Some(plan)) => {
                    let key: Vec<String> = keys.columns().iter().map(|key| quote(key, row)).collect();
                    let problem = Diagnostic::error(format!(
                        "{} rows of `{}` have the key {}",
                        several.len(),
                        plan.path,
                        key.join(", ")
                    ));
                    return Err(problem
                        .advise("A lookup needs one. Add a key that tells them apart, or use a linked list.")
                        .in_setting(&plan.setting)
                        .into());
                }
                (found, _) => {
                    rows.extend(std::iter::repeat_n(row as u32, found.len()));
                    partners.append_slice(found);
                }
            }
        }
        Ok((rows.into(), partners.finish()))
    }

    /// The rows that no parent has asked for.
    fn orphans(&self) -> Orphans {
        let lonely =
            self.groups.of_row.iter().enumerate().filter(|(_, group)| !self.matched[**group as usize].load(Relaxed));
        let keys = &self.rows.columns()[self.rows.num_columns() - self.key_schema.fields().len()..];
        let mut orphans = Orphans::default();
        lonely.for_each(|(row, _)| orphans.add(keys, row));
        orphans
    }
}

#[derive(Clone, Default)]
pub struct Orphans {
    pub count: u64,
    pub first_key: Option<String>,
}

impl Orphans {
    fn add(&mut self, keys: &[ArrayRef], row: usize) {
        self.count += 1;
        let spell = |key: &ArrayRef| {
            if key.logical_nulls().is_some_and(|nulls| nulls.is_null(row)) { "null".into() } else { quote(key, row) }
        };
        self.first_key.get_or_insert_with(|| keys.iter().map(spell).collect::<Vec<_>>().join(", "));
    }
}

/// What one link can look up.
#[derive(Clone)]
pub enum Lookups {
    Whole(Arc<Index>),
    /// For each batch, the rows with its keys, after a field with the batch's number and the keys.
    Fetched {
        batches: Vec<Spool>,
        schema: SchemaRef,
        orphans: Orphans,
    },
}

impl Lookups {
    pub fn index_for(&self, batch: usize, plan: &LinkPlan) -> Result<Arc<Index>, Failure> {
        match self {
            Self::Whole(index) => Ok(index.clone()),
            Self::Fetched { batches, schema, .. } => {
                let rows = gather(batches.get(batch).cloned().unwrap_or_default(), schema)?;
                let keys = 1..=plan.key_types.len();
                let slots_then_keys: Vec<usize> = (keys.end() + 1..rows.num_columns()).chain(keys).collect();
                Ok(Arc::new(Index::new(rows.project(&slots_then_keys)?, &plan.key_types)?))
            }
        }
    }

    pub fn orphans(&self) -> Orphans {
        match self {
            Self::Whole(index) => index.orphans(),
            Self::Fetched { orphans, .. } => orphans.clone(),
        }
    }
}

/// A batch's number and its keys, each once.
pub fn wanted_by(batch: usize, keys: Vec<ArrayRef>, count: usize, plan: &LinkPlan) -> Result<RecordBatch, Failure> {
    let schema = wanted_schema(plan);
    let numbers: ArrayRef = Arc::new(UInt64Array::from_value(batch as u64, count));
    let wanted = batch_of(&schema, [vec![numbers], keys].concat(), count)?;
    let (encoded, mut seen) = (Keys::of_fields(&schema, &others(&schema, &[]))?.encode(&wanted)?, KeySet::new());
    let firsts = encoded.iter().zip(0..).filter(|(key, _)| seen.insert(key.as_ref()).1).map(|(_, row)| row);
    take_rows(&wanted, &UInt32Array::from_iter_values(firsts.collect::<Vec<_>>()))
}

fn wanted_schema(plan: &LinkPlan) -> SchemaRef {
    schema_of([field("batch", DataType::UInt64)].into_iter().chain(key_fields(&plan.key_types)))
}

/// Joins the keys that the batches want with the linked source's rows.
pub async fn fetch(
    wanted: Items<RecordBatch>,
    rows: Flow,
    plan: &LinkPlan,
    context: &Context,
) -> Result<Lookups, Failure> {
    let pair = |key: Field| JoinKey { left: key.name().as_str().into(), right: key.name().as_str().into() };
    let step = Join { kind: JoinType::Right, keys: key_fields(&plan.key_types).map(pair).collect() };
    let mut joined = join(&step, Flow::new(wanted_schema(plan), wanted), rows, "linked", context)?;
    let (mut batches, mut orphans) = (Vec::<Vec<Held>>::new(), Orphans::default());
    while let Some(rows) = joined.batches.try_next().await? {
        for range in partition(&rows.columns()[..1])?.ranges() {
            let numbers = rows.column(0).as_primitive::<UInt64Type>();
            if numbers.is_null(range.start) {
                range.for_each(|row| orphans.add(&rows.columns()[1..=plan.key_types.len()], row));
                continue;
            }
            let batch = numbers.value(range.start) as usize;
            batches.resize_with(batches.len().max(batch + 1), Vec::new);
            let stretch = take_rows(&rows, &UInt32Array::from_iter_values(range.start as u32..range.end as u32))?;
            batches[batch].push(context.stash.put(stretch)?);
        }
    }
    Ok(Lookups::Fetched {
        batches: batches.into_iter().map(|held| Spool(Arc::new(held))).collect(),
        schema: joined.schema,
        orphans,
    })
}
