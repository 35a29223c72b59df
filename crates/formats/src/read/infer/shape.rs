//! All that inference knows of a path and of those below it. The shapes of blocks and files merge into one.

use std::ops::Range;

use indexmap::IndexMap;

use super::values::{Style, Values};
use crate::read::parse::cells::{Cells, Column, Key, Kind, MOST_NAMES, NONE, Tie};

#[derive(Clone, Debug, Default)]
pub struct Shape {
    kinds: u16,
    /// Some values stand in a JSON array, or are the rows of a table.
    pub listed: bool,
    /// Some stand in none.
    pub single: bool,
    pub repeated: bool,
    pub crowded: bool,
    pub values: Values,
    pub count: u64,
    pub bytes: u64,
    pub children: IndexMap<Key, Shape>,
}

impl Shape {
    /// Only what lies in `body` is counted, since the text around it comes again with each block.
    pub fn of(cells: &Cells, column: u32, body: &Range<usize>, style: &Style) -> Self {
        let column = cells.column(column);
        let Column { single, repeated, .. } = *column;
        let mut shape = Self { listed: !column.lists.is_empty(), single, repeated, ..Self::default() };
        let (start, end) = (body.start as u32, body.end as u32);
        for cell in &column.cells {
            shape.kinds |= 1 << cell.kind as u16;
            shape.count += u64::from((start..=end).contains(&cell.start));
            shape.bytes += u64::from(cell.end.min(end).saturating_sub(cell.start.max(start)));
        }
        let contents = |kind| column.cells.iter().filter(move |cell| cell.kind == kind).map(|cell| cells.content(cell));
        if shape.has(Kind::Number) {
            shape.values.add_numbers(contents(Kind::Number));
        }
        for kind in [Kind::Plain, Kind::Label, Kind::String] {
            if shape.has(kind)
                && (kind != Kind::String || style.strings)
                && let Some(last) = shape.values.add_texts(contents(kind), style)
            {
                let singles = column.cells.iter().filter(|cell| cell.kind.is_scalar());
                shape.values.explain(singles.map(|cell| cells.content(cell)), last, style);
            }
        }
        shape.crowded = shape.has_too_many(column.children.len());
        for child in in_written_order(cells, column) {
            let key = &cells.column(child).key;
            if !shape.crowded || key.tie != Tie::Child {
                shape.children.insert(key.clone(), Self::of(cells, child, body, style));
            }
        }
        shape
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.kinds & (1 << kind as u16) != 0
    }

    /// Whether every value that is not null is of one of these kinds.
    pub fn has_only(&self, kinds: &[Kind]) -> bool {
        kinds.iter().chain([&Kind::Null]).fold(self.kinds, |left, kind| left & !(1 << *kind as u16)) == 0
    }

    fn has_too_many(&self, names: usize) -> bool {
        names > MOST_NAMES && !self.has(Kind::Row)
    }

    pub fn merge(&mut self, other: &Self) {
        self.kinds |= other.kinds;
        self.listed |= other.listed;
        self.single |= other.single;
        self.repeated |= other.repeated;
        self.values.merge(&other.values);
        self.count += other.count;
        self.bytes += other.bytes;
        for (index, (key, child)) in other.children.iter().enumerate() {
            if let Some(known) = self.children.get_mut(key) {
                known.merge(child);
                continue;
            }
            // The order of elements matters in XML, so a new one goes before the one that it preceded.
            let mut later = other.children.keys().skip(index).filter(|later| later.tie == key.tie);
            let place = other.has(Kind::Element).then(|| later.find_map(|later| self.children.get_index_of(later)));
            self.children.shift_insert(place.flatten().unwrap_or(self.children.len()), key.clone(), child.clone());
        }
        self.crowded |= other.crowded || self.has_too_many(self.children.len());
        if self.crowded {
            self.children.retain(|key, _| key.tie != Tie::Child);
        }
    }

    pub fn any(&self, holds: &impl Fn(&Self) -> bool) -> bool {
        holds(self) || self.children.values().any(|child| child.any(holds))
    }
}

/// Children in the order of their first appearance, but for an optional element, which goes where it stood.
fn in_written_order(cells: &Cells, column: &Column) -> Vec<u32> {
    let mut ordered: Vec<u32> = Vec::with_capacity(column.children.len());
    for &child in &column.children {
        let mut later = (child, cells.column(child).follower);
        while later.1 != NONE && later.1 > later.0 && column.children.len() <= 1000 {
            later = (later.1, cells.column(later.1).follower);
        }
        // An element that is followed by an older one in a parent's first occurrence is part of a cycle: a, b, a, b.
        let first_parent = |id: u32| cells.column(id).cells.first().map(|cell| cell.parent);
        let is_optional = later.1 < child && first_parent(later.1) != first_parent(child);
        let place = is_optional.then(|| ordered.iter().position(|known| *known == later.1)).flatten();
        ordered.insert(place.unwrap_or(ordered.len()), child);
    }
    ordered
}
