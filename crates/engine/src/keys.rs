//! Finding the rows that have equal keys, in memory.

use std::{hash::BuildHasher, num::NonZero, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch},
    buffer::NullBuffer,
    compute::{max, min},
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

    /// The keys, if each is one integer.
    fn integers(&self, batch: &RecordBatch) -> Result<Option<Int64Array>, Failure> {
        let ([index], [to @ DataType::Int64]) = (&self.indices[..], &self.types[..]) else { return Ok(None) };
        Ok(Some(conform(batch.column(*index), to)?.as_primitive().clone()))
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
    table: HashTable<Known>,
    hasher: RandomState,
    /// The keys that are too long for their entry.
    long_keys: Vec<u8>,
}

/// A short key lies in the table itself, which spares each lookup a second trip to memory.
#[derive(Clone, Copy)]
struct Known {
    /// The key padded with zeros, since no encoded key is the start of another. For a long key, its hash and place.
    head: [u64; 2],
    number: u32,
    is_long: bool,
}

impl KeySet {
    pub fn new() -> Self {
        Self { table: HashTable::new(), hasher: RandomState::default(), long_keys: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn memory(&self) -> usize {
        self.long_keys.len() + self.table.capacity() * size_of::<Known>()
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Option<u32> {
        let wanted = self.entry_for(key);
        self.table
            .find(wanted.hash(&self.hasher), |known| known.is(&wanted, key, &self.long_keys))
            .map(|known| known.number)
    }

    /// The key's number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, key: &[u8]) -> (u32, bool) {
        let wanted = self.entry_for(key);
        let Self { table, hasher, long_keys } = self;
        match table.entry(wanted.hash(hasher), |known| known.is(&wanted, key, long_keys), |known| known.hash(hasher)) {
            Entry::Occupied(known) => (known.get().number, false),
            Entry::Vacant(free) => {
                free.insert(wanted);
                if wanted.is_long {
                    long_keys.extend_from_slice(key);
                }
                (wanted.number, true)
            }
        }
    }

    /// The entry that the key would get if it were new.
    #[inline]
    fn entry_for(&self, key: &[u8]) -> Known {
        let word = |bytes: &[u8]| match bytes.first_chunk() {
            Some(whole) => u64::from_le_bytes(*whole),
            None => bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        let is_long = key.len() > 16;
        let head = match is_long {
            true => [self.hasher.hash_one(key), self.long_keys.len() as u64],
            false => [word(key), word(&key[key.len().min(8)..])],
        };
        Known { head, number: self.len() as u32, is_long }
    }
}

impl Known {
    #[inline]
    fn hash(&self, hasher: &RandomState) -> u64 {
        if self.is_long { self.head[0] } else { hasher.hash_one((self.head[0], self.head[1])) }
    }

    #[inline]
    fn is(&self, wanted: &Self, key: &[u8], long_keys: &[u8]) -> bool {
        self.head[0] == wanted.head[0]
            && self.is_long == wanted.is_long
            && if self.is_long {
                long_keys[self.head[1] as usize..].starts_with(key)
            } else {
                self.head[1] == wanted.head[1]
            }
    }
}

/// The rows of one batch, gathered by key.
pub struct Groups {
    finder: Finder,
    /// The group of each row.
    pub of_row: Vec<u32>,
    starts: Vec<u32>,
    rows: Vec<u32>,
}

enum Finder {
    Hashed(KeySet),
    /// Integers that lie close together, as ids do, need no hash. This has the group of each from the least on.
    Dense {
        least: i64,
        groups: Vec<Option<NonZero<u32>>>,
    },
}

impl Finder {
    /// Numbers the rows' keys in the order in which they first appear.
    fn of(keys: &Keys, rows: &RecordBatch) -> Result<(Self, Vec<u32>), Failure> {
        if let Some(integers) = keys.integers(rows)?.filter(|integers| integers.null_count() == 0)
            && let Some((least, most)) = min(&integers).zip(max(&integers))
            && most.abs_diff(least) < 6 * integers.len() as u64
        {
            let (mut groups, mut count) = (vec![None; most.abs_diff(least) as usize + 1], 0);
            let number = |key: &i64| {
                let group = &mut groups[key.abs_diff(least) as usize];
                count += u32::from(group.is_none());
                *group = group.or(NonZero::new(count));
                group.map_or(0, |from_one| from_one.get() - 1)
            };
            let of_row = integers.values().iter().map(number).collect();
            return Ok((Self::Dense { least, groups }, of_row));
        }
        let mut set = KeySet::new();
        let of_row = keys.encode(rows)?.iter().map(|key| set.insert(key.as_ref()).0).collect();
        Ok((Self::Hashed(set), of_row))
    }
}

impl Groups {
    pub fn of(keys: &Keys, rows: &RecordBatch) -> Result<Self, Failure> {
        let (finder, of_row) = Finder::of(keys, rows)?;
        let mut starts = vec![0; of_row.iter().max().map_or(1, |last| *last as usize + 2)];
        of_row.iter().for_each(|group| starts[*group as usize + 1] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let (mut next, mut rows) = (starts.clone(), vec![0; of_row.len()]);
        for (row, group) in of_row.iter().enumerate() {
            rows[next[*group as usize] as usize] = row as u32;
            next[*group as usize] += 1;
        }
        Ok(Self { finder, of_row, starts, rows })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// For each row, the group with its key. A null key matches nothing.
    pub fn find(&self, keys: &Keys, rows: &RecordBatch) -> Result<Vec<Option<u32>>, Failure> {
        let mut found: Vec<_> = match &self.finder {
            Finder::Hashed(set) => keys.encode(rows)?.iter().map(|key| set.find(key.as_ref())).collect(),
            Finder::Dense { least, groups } => {
                let group_of =
                    |key: &i64| Some((*groups.get(usize::try_from(key.checked_sub(*least)?).ok()?)?)?.get() - 1);
                keys.integers(rows)?.iter().flat_map(|integers| integers.values()).map(group_of).collect()
            }
        };
        if let Some(nulls) = keys.nulls(rows) {
            found.iter_mut().zip(&nulls).filter(|(_, has_key)| !has_key).for_each(|(group, _)| *group = None);
        }
        Ok(found)
    }

    /// The rows of the group that [`Self::find`] gave. Where no key repeats, a group's number is its row's.
    #[inline]
    pub fn partners<'a>(&'a self, group: &'a Option<u32>) -> &'a [u32] {
        match group {
            Some(group) if self.count() < self.rows.len() => self.rows_of(*group),
            one_or_none => one_or_none.as_slice(),
        }
    }

    /// A group's rows, in their order.
    pub fn rows_of(&self, group: u32) -> &[u32] {
        &self.rows[self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize]
    }
}
