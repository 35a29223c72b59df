//! Where the rows stand in a document, and what stands around them.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use arrow::{
    array::{Array, ArrayRef, ListArray, StructArray, new_null_array},
    buffer::OffsetBuffer,
    datatypes::{Field, FieldRef, Schema},
};
use weft_model::{
    Diagnostic, Structure, Type,
    structure::{Node, Role},
};

use super::text::{Frame, SpellRow};
use crate::spell::{column::Guide, failure};

/// Stands where the rows go. Neither XML nor JSON can hold it.
pub(super) const HOLE: char = '\0';

pub(super) struct Nesting {
    /// The fields that lead from the root to a row. With none, the row is the root.
    pub path: Vec<String>,
    /// For each field, how far down the path it belongs.
    levels: Vec<usize>,
    /// The document around the rows. Where it holds fields of theirs, the first row gives it.
    around: Arc<OnceLock<String>>,
}

/// A way from the root to one of its descendants: the guide to each node on it, and the fields that lead on.
#[derive(Clone)]
struct Way<'a> {
    guides: Vec<Guide<'a>>,
    path: Vec<String>,
}

impl Nesting {
    /// All fields stand at the end of the path.
    pub fn at(path: Vec<String>, schema: &Schema) -> Self {
        Self { levels: vec![path.len(); schema.fields().len()], path, around: Arc::default() }
    }

    /// Rows are the items of the list that `chosen` or the structure names. Otherwise they go to the list, or the
    /// root, that has places for the most fields, its ancestors' included.
    pub fn within(structure: &Structure, chosen: Option<&str>, schema: &Schema) -> Self {
        let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let ways = ways_from(Guide { place: Some((structure, &structure.root)), ..Guide::default() });
        let chosen = chosen.or(structure.options.records.as_deref());
        let is_chosen = |way: &&Way| {
            chosen.is_some_and(|name| way.path.join(".") == name || way.path.last().is_some_and(|last| last == name))
        };
        let merit = |way: &&Way| {
            let levels = way.levels(&names);
            let has_own = levels.contains(&Some(way.path.len()));
            let has_outer = levels.iter().flatten().any(|level| *level < way.path.len());
            // Without any fields, a list is the better guess, since it can be empty.
            (levels.iter().flatten().count(), has_own && !has_outer, names.is_empty() && way.repeats())
        };
        let possible = ways.iter().filter(|way| way.path.is_empty() || way.repeats());
        let way = ways.iter().find(is_chosen).or_else(|| possible.rev().max_by_key(merit)).expect("the root is a way");
        let levels = way.levels(&names).into_iter().map(|level| level.unwrap_or(way.path.len())).collect();
        Self { levels, ..Self::at(way.path.clone(), schema) }
    }

    /// Whether some fields belong to what stands around the rows.
    pub fn has_outer_fields(&self) -> bool {
        self.levels.iter().any(|level| *level < self.path.len())
    }

    /// The guide to the root, and to each node on the path.
    pub fn guides<'a>(&self, root: Guide<'a>) -> Vec<Guide<'a>> {
        let mut guides = vec![root];
        for name in &self.path {
            let outer = &guides[guides.len() - 1];
            guides.push(outer.at(outer.arrange([name.as_str()])[0].1));
        }
        guides
    }

    /// The fields that belong so far down the path, and then `inner`.
    fn level(&self, level: usize, rows: &StructArray, inner: Option<ArrayRef>) -> Result<StructArray, Diagnostic> {
        let all = rows.fields().iter().cloned().zip(rows.columns().iter().cloned()).zip(&self.levels);
        let own = all.filter(|(_, own)| **own == level).map(|(field, _)| field);
        let inner = inner.map(|inner| (Field::new(&self.path[level], inner.data_type().clone(), true).into(), inner));
        let (fields, columns): (Vec<FieldRef>, _) = own.chain(inner).unzip();
        StructArray::try_new_with_length(fields.into(), columns, None, rows.len()).map_err(failure)
    }

    /// The rows without the fields that stand around them.
    pub fn own_fields(&self, rows: &StructArray) -> Result<StructArray, Diagnostic> {
        self.level(self.path.len(), rows, None)
    }

    /// For each row, a document that has `inner` at the end of the path. Where `is_list` says so for a step of the
    /// path, that step is a list of one item.
    pub fn wrap(
        &self,
        rows: &StructArray,
        inner: ArrayRef,
        is_list: impl Fn(usize) -> bool,
    ) -> Result<ArrayRef, Diagnostic> {
        (0..self.path.len()).rev().try_fold(inner, |mut inner, level| {
            if is_list(level) {
                let item = Field::new_list_field(inner.data_type().clone(), true).into();
                inner = Arc::new(ListArray::new(item, OffsetBuffer::from_repeated_length(1, rows.len()), inner, None));
            }
            Ok(Arc::new(self.level(level, rows, Some(inner))?) as ArrayRef)
        })
    }

    /// `blank` is the document around a row of nulls.
    pub fn frame(&self, blank: &str) -> Frame {
        let (before, after) = blank.split_once(HOLE).unwrap_or((blank, ""));
        let late = self.has_outer_fields().then(|| self.around.clone());
        Frame { before: before.into(), after: after.into(), late, ..Frame::default() }
    }

    /// Refuses the rows that would have another document around them than the first has.
    pub fn guard(
        &self,
        rows: usize,
        around: impl Fn(usize) -> Result<String, Diagnostic> + Sync + 'static,
        spell_row: SpellRow,
    ) -> SpellRow {
        if !self.has_outer_fields() {
            return spell_row;
        }
        if self.around.get().is_none()
            && let Some(first) =
                (0..rows).find_map(|row| spell_row(row, &mut Vec::new()).and_then(|()| around(row)).ok())
        {
            self.around.get_or_init(|| first);
        }
        let expected = self.around.clone();
        Box::new(move |row, out| {
            spell_row(row, out)?;
            if Some(&around(row)?) == expected.get() {
                return Ok(());
            }
            Err(Diagnostic::error("the fields that stand outside the list differ from those of the first row")
                .advise("Put such a field in the file's name, as in order_${id}.xml, or nest the rows first."))
        })
    }
}

/// One row of nulls.
pub(super) fn blank_row(schema: &Schema) -> Result<StructArray, Diagnostic> {
    let columns = schema.fields().iter().map(|field| new_null_array(field.data_type(), 1)).collect();
    let fields = schema.fields().iter().map(|field| Field::clone(field).with_nullable(true)).collect();
    StructArray::try_new_with_length(fields, columns, None, 1).map_err(failure)
}

impl Way<'_> {
    fn repeats(&self) -> bool {
        self.guides.last().and_then(Guide::node).is_some_and(|node| node.list)
    }

    /// For each field, the deepest element on the way that has a place for it.
    fn levels(&self, names: &[&str]) -> Vec<Option<usize>> {
        let mut levels = vec![None; names.len()];
        for (level, guide) in self.guides.iter().enumerate() {
            for (field, node) in guide.arrange(names.iter().copied()) {
                if node.is_some() && self.path.get(level).is_none_or(|next| next != names[field]) {
                    levels[field] = Some(level);
                }
            }
        }
        levels
    }
}

/// The root, then its descendants level by level. A definition is entered only where it is first met.
fn ways_from(root: Guide) -> Vec<Way> {
    let (mut ways, mut entered, mut next) = (vec![Way { guides: vec![root], path: Vec::new() }], HashSet::new(), 0);
    while let Some(way) = ways.get(next).cloned() {
        next += 1;
        let guide = way.guides.last().expect("a way starts at the root");
        if guide.node().and_then(|node| node.definition.as_ref()).is_some_and(|name| !entered.insert(name)) {
            continue;
        }
        let holds_rows = |node: &Node| node.role == Role::Element && node.kind == Type::Object;
        for (node, name) in guide.children().iter().zip(guide.field_names()) {
            if holds_rows(node) {
                let mut longer = way.clone();
                longer.guides.push(guide.at(Some(node)));
                longer.path.push(name);
                ways.push(longer);
            }
        }
    }
    ways
}
