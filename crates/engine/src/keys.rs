//! Finding the rows that have equal keys, in memory.

use std::{hash::BuildHasher, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, BooleanArray, RecordBatch},
    buffer::NullBuffer,
    datatypes::DataType,
    row::{RowConverter, Rows, SortField},
};
use foldhash::fast::{FixedState, RandomState};
use hashbrown::{HashTable, hash_table::Entry};

use crate::{explain::Failure, values::conform};

/// Turns the key fields of rows into bytes that are equal when the keys are.
pub struct Keys {
    indices: Vec<usize>,
    types: Vec<DataType>,
    converter: RowConverter,
}

impl Keys {
    /// Each key is the index of a field, and the type in which it is compared.
    pub fn new(keys: impl IntoIterator<Item = (usize, DataType)>) -> Result<Arc<Self>, Failure> {
        let (indices, types): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let encoded = if types.is_empty() { &[DataType::Boolean][..] } else { &types };
        let converter = RowConverter::new(encoded.iter().cloned().map(SortField::new).collect())?;
        Ok(Arc::new(Self { indices, types, converter }))
    }

    pub fn of_fields(schema: &arrow::datatypes::Schema, indices: &[usize]) -> Result<Arc<Self>, Failure> {
        Self::new(indices.iter().map(|index| (*index, schema.field(*index).data_type().clone())))
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<Rows, Failure> {
        let columns = self.indices.iter().zip(&self.types).map(|(index, to)| conform(batch.column(*index), to));
        let mut columns: Vec<ArrayRef> = columns.collect::<Result<_, _>>()?;
        if columns.is_empty() {
            // With no keys, all rows are alike.
            columns.push(Arc::new(BooleanArray::new_null(batch.num_rows())));
        }
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// Marks the rows in which any key is null.
    fn nulls(&self, batch: &RecordBatch) -> Option<NullBuffer> {
        let each = self.indices.iter().map(|index| batch.column(*index).logical_nulls());
        each.fold(None, |all, one| NullBuffer::union(all.as_ref(), one.as_ref()))
    }
}

/// The same part for the same key, in every run.
pub fn part_of(key: &[u8], parts: usize) -> usize {
    (FixedState::default().hash_one(key) % parts as u64) as usize
}

/// Numbers distinct keys from 0, in the order in which they first appear.
pub struct KeySet {
    table: HashTable<u32>,
    hasher: RandomState,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl KeySet {
    pub fn new() -> Self {
        Self { table: HashTable::new(), hasher: RandomState::default(), bytes: Vec::new(), ends: vec![0] }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + self.len() * 16
    }

    pub fn find(&self, key: &[u8]) -> Option<u32> {
        self.table.find(self.hasher.hash_one(key), |number| stored(&self.bytes, &self.ends, *number) == key).copied()
    }

    /// The key's number, and whether it is new.
    pub fn insert(&mut self, key: &[u8]) -> (u32, bool) {
        let Self { table, hasher, bytes, ends } = self;
        let is_it = |number: &u32| stored(bytes, ends, *number) == key;
        match table.entry(hasher.hash_one(key), is_it, |number| hasher.hash_one(stored(bytes, ends, *number))) {
            Entry::Occupied(known) => (*known.get(), false),
            Entry::Vacant(free) => {
                let number = *free.insert(ends.len() as u32 - 1).get();
                bytes.extend_from_slice(key);
                ends.push(bytes.len());
                (number, true)
            }
        }
    }
}

fn stored<'a>(bytes: &'a [u8], ends: &[usize], number: u32) -> &'a [u8] {
    &bytes[ends[number as usize]..ends[number as usize + 1]]
}

/// The rows of one batch, gathered by key.
pub struct Groups {
    pub keys: KeySet,
    /// The group of each row.
    pub of_row: Vec<u32>,
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Groups {
    pub fn of(encoded: &Rows) -> Self {
        let mut keys = KeySet::new();
        let of_row: Vec<u32> = encoded.iter().map(|key| keys.insert(key.as_ref()).0).collect();
        let mut starts = vec![0; keys.len() + 1];
        of_row.iter().for_each(|group| starts[*group as usize + 1] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let (mut next, mut rows) = (starts.clone(), vec![0; of_row.len()]);
        for (row, group) in of_row.iter().enumerate() {
            rows[next[*group as usize] as usize] = row as u32;
            next[*group as usize] += 1;
        }
        Self { keys, of_row, starts, rows }
    }

    /// For each row, the group with its key. A null key matches nothing.
    pub fn find(&self, keys: &Keys, rows: &RecordBatch) -> Result<Vec<Option<u32>>, Failure> {
        let (encoded, nulls) = (keys.encode(rows)?, keys.nulls(rows));
        let has_key = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        Ok(encoded.iter().enumerate().map(|(row, key)| self.keys.find(key.as_ref()).filter(|_| has_key(row))).collect())
    }

    /// A group's rows, in their order.
    pub fn rows_of(&self, group: u32) -> &[u32] {
        &self.rows[self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize]
    }
}
