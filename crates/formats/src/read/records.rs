//! Record paths: one row for each item of a nested list, with its ancestors' fields. This works on Arrow arrays.

use std::{collections::HashSet, ops::Range};

use arrow::{
    array::{Array, ArrayRef, AsArray, UInt32Array},
    compute::take,
    datatypes::{DataType, Field, Fields},
};
use weft_model::{
    Diagnostic,
    diagnostic::unknown,
    field::{free_name, position_of},
};

use super::{infer::names::VALUE_FIELD, parse::cells::NONE};
use crate::spell::failure;

/// The record path that makes each top-level item, or the whole document, a row.
pub const TOP: &str = ".";
/// About the most that repeated values may add to one batch.
const REPEATED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Records {
    pub path: Vec<String>,
    /// A parent with no items still gives a row, so that its values are not lost.
    keeps_parents: bool,
    /// For each field: its level on the path, and its place in the object there, or `None` for the value itself.
    sources: Vec<(usize, Option<usize>)>,
    pub fields: Fields,
    /// Lists beside the path, which would repeat whole on each row, as their level and name.
    pub left_out: Vec<(usize, String)>,
}

fn item_of(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::List(item) => item.data_type(),
        other => other,
    }
}

fn fields_of(data_type: &DataType) -> &[arrow::datatypes::FieldRef] {
    match data_type {
        DataType::Struct(fields) => fields,
        _ => &[],
    }
}

fn holds_table(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) => item.data_type().is_nested(),
        other => fields_of(other).iter().any(|field| holds_table(field.data_type())),
    }
}

/// The path of each list, outer ones first.
pub fn list_paths(root: &DataType) -> Vec<String> {
    let paths_in = |field: &Field| {
        let inner = list_paths(item_of(field.data_type())).into_iter().map(|path| format!("{}.{path}", field.name()));
        matches!(field.data_type(), DataType::List(_))
            .then(|| field.name().clone())
            .into_iter()
            .chain(inner)
            .collect::<Vec<_>>()
    };
    fields_of(root).iter().flat_map(|field| paths_in(field)).collect()
}

/// The field names in a path as it was typed: with dots or slashes, and perhaps with the root element first.
pub fn resolve(root: &DataType, typed: &str, root_element: Option<&str>) -> Result<Vec<String>, Diagnostic> {
    let bare = typed.replace("[*]", "").replace("[]", "");
    let bare = bare.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with('.')).unwrap_or(&bare);
    let bare = bare.trim_matches(['.', '/']);
    let below_root = root_element.and_then(|name| bare.strip_prefix(name));
    let below_root = below_root.and_then(|rest| rest.strip_prefix(['.', '/']).or(rest.is_empty().then_some("")));
    let found = [Some(typed), Some(bare), below_root].into_iter().flatten().find_map(|path| names_in(root, path));
    found.ok_or_else(|| unknown("list", typed, list_paths(root).iter().map(String::as_str)))
}

/// A name may itself hold dots, so each way to split the path is tried.
fn names_in(parent: &DataType, path: &str) -> Option<Vec<String>> {
    if path.is_empty() {
        return Some(Vec::new());
    }
    let fields = fields_of(parent);
    // A day with no orders has no `order` either.
    if matches!(parent, DataType::Null)
        || (!fields.is_empty() && fields.iter().all(|field| field.name().starts_with('@')))
    {
        return Some(vec![path.to_owned()]);
    }
    let ends = path.match_indices(['.', '/']).map(|(at, _)| at).chain([path.len()]);
    ends.rev().find_map(|end| {
        let field = &fields[position_of(&path[..end], fields.iter().map(|field| field.name().as_str()))?];
        let mut names = names_in(item_of(field.data_type()), path.get(end + 1..).unwrap_or_default())?;
        names.insert(0, field.name().clone());
        Some(names)
    })
}

impl Records {
    /// `is_main` says that the path is the document's main list, beside which all is kept.
    pub fn new(root: &DataType, path: Vec<String>, is_main: bool, keeps_parents: bool) -> Self {
        let mut levels = vec![root];
        for name in &path {
            let field = fields_of(levels[levels.len() - 1]).iter().find(|field| field.name() == name);
            levels.push(field.map_or(&DataType::Null, |field| item_of(field.data_type())));
        }
        let (mut sources, mut fields, mut left_out, mut taken) = (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
        // Inner fields choose their names first, and come last.
        for (level, data_type) in levels.iter().enumerate().rev() {
            let owner = level.checked_sub(1).map(|step| path[step].as_str());
            let mut own: Vec<_> =
                fields_of(data_type).iter().enumerate().map(|(at, field)| (Some(at), Field::clone(field))).collect();
            if level == path.len() && !matches!(data_type, DataType::Struct(_) | DataType::Null) {
                own.push((None, Field::new(owner.unwrap_or(VALUE_FIELD), (*data_type).clone(), true)));
            }
            let names: HashSet<String> = own.iter().map(|(_, field)| field.name().clone()).collect();
            for (place, field) in own.into_iter().rev().filter(|(_, field)| path.get(level) != Some(field.name())) {
                if level < path.len() && !is_main && holds_table(field.data_type()) {
                    left_out.push((level, field.name().clone()));
                    continue;
                }
                let mut name = field.name().clone();
                if taken.contains(&name) {
                    let (sign, bare) = name.strip_prefix('@').map_or(("", &*name), |bare| ("@", bare));
                    let wanted = format!("{sign}{}_{bare}", owner.unwrap_or("parent"));
                    name = free_name(&wanted, |name| taken.contains(name) || names.contains(name));
                }
                taken.insert(name.clone());
                sources.push((level, place));
                fields.push(if path.is_empty() { field } else { field.with_name(name).with_nullable(true) });
            }
        }
        sources.reverse();
        fields.reverse();
        let keeps_parents = keeps_parents && sources.iter().any(|(level, _)| *level < path.len());
        Self { path, keeps_parents, sources, fields: fields.into(), left_out }
    }

    /// The same rows, of a root whose fields have other types.
    pub fn retyped(&self, root: &DataType) -> Self {
        Self::new(root, self.path.clone(), true, self.keeps_parents)
    }

    pub fn note(&self) -> Option<Diagnostic> {
        let names: Vec<String> = self.left_out.iter().rev().map(|(_, name)| format!("`{name}`")).collect();
        let cause = format!("the rows are the items of `{}`, and leave out {}", self.path.join("."), names.join(", "));
        (!names.is_empty()).then(|| Diagnostic::note(cause).advise("Read another list with a record path of its own."))
    }

    /// `positions` has each root's place in its file.
    pub fn rows(&self, roots: ArrayRef, positions: Vec<u32>) -> Rows {
        let all = (0..roots.len() as u32).collect();
        let mut rows =
            Rows { levels: vec![(roots, all)], positions, sources: self.sources.clone(), taken: 0, childless: 0 };
        for name in &self.path {
            rows.descend(name, self.keeps_parents);
        }
        rows
    }
}

pub struct Rows {
    /// The values at each level of the path, and which of them each row has, or `NONE`.
    pub levels: Vec<(ArrayRef, Vec<u32>)>,
    /// Each row's place in its list, from 1, or 0 if it has no item.
    pub positions: Vec<u32>,
    /// The parents that gave no row.
    pub childless: u64,
    sources: Vec<(usize, Option<usize>)>,
    taken: usize,
}

impl Rows {
    fn descend(&mut self, name: &str, keeps_parents: bool) {
        let (parents, picks) = &self.levels[self.levels.len() - 1];
        let absent = || arrow::array::new_null_array(&DataType::Null, parents.len());
        let child =
            parents.as_struct_opt().and_then(|parents| parents.column_by_name(name)).cloned().unwrap_or_else(absent);
        let (list, nulls) = (child.as_list_opt::<i32>(), child.logical_nulls());
        let (mut owners, mut items) = (Vec::new(), Vec::new());
        self.positions.clear();
        for (row, &pick) in picks.iter().enumerate() {
            let range = match list.map(|list| list.value_offsets()) {
                _ if pick == NONE || nulls.as_ref().is_some_and(|nulls| nulls.is_null(pick as usize)) => 0..0,
                Some(offsets) => offsets[pick as usize] as u32..offsets[pick as usize + 1] as u32,
                None => pick..pick + 1,
            };
            self.positions.extend(1..=range.len() as u32);
            if range.is_empty() && keeps_parents {
                self.positions.push(0);
                items.push(NONE);
            }
            self.childless += u64::from(range.is_empty() && !keeps_parents);
            items.extend(range);
            owners.resize(items.len(), row);
        }
        let values = list.map_or(child.clone(), |list| list.values().clone());
        self.keep(&owners);
        self.levels.push((values, items));
    }

    fn keep(&mut self, rows: &[usize]) {
        for (_, picks) in &mut self.levels {
            *picks = rows.iter().map(|row| picks[*row]).collect();
        }
    }

    pub fn retain(&mut self, rows: &[usize]) {
        self.keep(rows);
        self.positions = rows.iter().map(|row| self.positions[*row]).collect();
    }

    /// The columns of the next rows: all that are left, unless their ancestors' values would make too large a batch.
    pub fn next_columns(&mut self) -> Result<(Vec<ArrayRef>, Range<usize>), Diagnostic> {
        let column_of = |(level, place): &(usize, Option<usize>)| {
            let values = &self.levels[*level].0;
            place.map_or(values, |place| values.as_struct().column(place))
        };
        let repeated = self.sources.iter().filter(|(level, _)| level + 1 < self.levels.len()).map(column_of);
        let row_bytes: usize = repeated.map(|column| column.get_buffer_memory_size() / column.len().max(1)).sum();
        let most = (REPEATED_BYTES / row_bytes.max(1)).max(1);
        let range = self.taken..self.positions.len().min(self.taken + most);
        let indices = self.levels.iter().map(|(values, picks)| {
            let picks = &picks[range.clone()];
            let is_all = picks.iter().copied().eq(0..values.len() as u32);
            (!is_all).then(|| picks.iter().map(|pick| (*pick != NONE).then_some(*pick)).collect::<UInt32Array>())
        });
        let indices: Vec<Option<UInt32Array>> = indices.collect();
        let columns = self.sources.iter().map(|source| match &indices[source.0] {
            Some(indices) => take(column_of(source), indices, None).map_err(failure),
            None => Ok(column_of(source).clone()),
        });
        let columns = columns.collect::<Result<_, _>>()?;
        self.taken = range.end;
        Ok((columns, range))
    }

    pub fn is_spent(&self) -> bool {
        self.taken == self.positions.len()
    }
}
