//! Where the rows stand in a document, and what stands around them.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use arrow::{
    array::{Array, ArrayRef, ListArray, StructArray, new_null_array},
    buffer::OffsetBuffer,
    datatypes::{Field, Schema},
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
    /// Whether there is room for more than one row.
    pub is_list: bool,
    /// For each field, how far down the path it belongs, and its name there.
    fields: Vec<(usize, String)>,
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
        let fields = schema.fields().iter().map(|field| (path.len(), field.name().clone())).collect();
        Self { fields, is_list: !path.is_empty(), path, around: Arc::default() }
    }

    /// Rows are the items of the list that `chosen` or the structure names. Otherwise they go to the node that
    /// has places for the most fields, its ancestors' included.
    pub fn within(structure: &Structure, chosen: Option<&str>, schema: &Schema) -> Self {
        let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let root = Guide { place: Some((structure, &structure.root)), ..Guide::default() };
        let chosen = chosen.or(structure.options.records.as_deref()).map(|path| path.trim_matches(['.', '/']));
        // A large schema has thousands of ways, and a name mask may ask for as many files.
        let fits_root = !names.is_empty() && root.arrange(names.clone()).iter().all(|(_, node)| node.is_some());
        if chosen.is_none() && fits_root {
            return Self::at(Vec::new(), schema);
        }
        let ways = ways_from(root);
        let is_chosen = |way: &&Way| {
            chosen.is_some_and(|path| {
                way.path.join(".") == path.replace('/', ".") || way.path.last().is_some_and(|last| last == path)
            })
        };
        let merit = |way: &&Way| {
            let levels: Vec<_> = way.places(&names).into_iter().flatten().map(|place| place.level).collect();
            let has_own = levels.contains(&way.path.len());
            let has_outer = levels.iter().any(|level| *level < way.path.len());
            // Of equals, a list takes any number of rows. Only the root is a better guess, if it takes them all.
            (levels.len(), has_own && !has_outer, way.repeats() || (way.path.is_empty() && has_own))
        };

        let way =
            ways.iter().find(is_chosen).or_else(|| ways.iter().rev().max_by_key(merit)).expect("the root is a way");
        let mut nesting = Self { is_list: way.repeats(), ..Self::at(way.path.clone(), schema) };
        for (field, place) in nesting.fields.iter_mut().zip(way.places(&names)) {
            if let Some(Place { level, name, .. }) = place {
                *field = (level, name);
            }
        }
        nesting
    }

    /// Whether some fields belong to what stands around the rows.
    pub fn has_outer_fields(&self) -> bool {
        self.fields.iter().any(|(level, _)| *level < self.path.len())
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
        let own = self.fields.iter().zip(rows.columns()).filter(|((own, _), _)| *own == level);
        let all =
            own.map(|((_, name), column)| (name, column.clone())).chain(inner.map(|inner| (&self.path[level], inner)));
        let field = |(name, column): (&String, ArrayRef)| (Field::new(name, column.data_type().clone(), true), column);
        let (fields, columns): (Vec<_>, _) = all.map(field).unzip();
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
        let own = (0..self.fields.len()).filter(|field| self.fields[*field].0 == self.path.len());
        let item_fields = (late.is_some() && self.is_list).then(|| own.collect());
        Frame {
            before: before.into(),
            after: after.into(),
            late,
            item_fields,
            single: !self.is_list,
            ..Frame::default()
        }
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

    /// For each field, the level on the way that has a place for it, and its name there.
    fn places(&self, names: &[&str]) -> Vec<Option<Place>> {
        let mut options = vec![Vec::new(); names.len()];
        for (level, guide) in self.guides.iter().enumerate() {
            let ranks: HashMap<_, _> = guide.children().iter().map(std::ptr::from_ref).zip(0..).collect();
            let owner = level.checked_sub(1).map_or("parent", |step| &self.path[step]);
            let own_names: Vec<_> = names.iter().map(|name| without_owner(name, owner, names)).collect();
            // A field that came with its owner's name has the first claim, so that its namesake stays further in.
            let mut claims: Vec<_> = (0..names.len()).collect();
            claims.sort_by_key(|field| own_names[*field] == names[*field]);
            for (claim, node) in guide.arrange(claims.iter().map(|field| own_names[*field].as_str())) {
                let (field, name) = (claims[claim], own_names[claims[claim]].clone());
                let node = node.filter(|_| self.path.get(level) != Some(&name));
                options[field].extend(node.map(|node| Place { level, rank: ranks[&std::ptr::from_ref(node)], name }));
            }
        }
        // A field that fits several levels goes to the deepest, unless it stands among the fields of another. Reading
        // puts outer fields first, and each level's in the structure's order.
        let has_outer = options.iter().any(|places| matches!(&places[..], [only] if only.level < self.path.len()));
        let mut next = (usize::MAX, usize::MAX);
        let choose = |places: &Vec<Place>| {
            let in_order = places.iter().rfind(|place| has_outer && (place.level, place.rank) < next);
            let place = in_order.or(places.last())?;
            next = (place.level, place.rank);
            Some(place.clone())
        };
        let mut places: Vec<_> = options.iter().rev().map(choose).collect();
        places.reverse();
        places
    }
}

#[derive(Clone)]
struct Place {
    level: usize,
    /// Among the nodes of its level.
    rank: usize,
    name: String,
}

/// Reading calls an ancestor's `comment` `order_comment` where the record has a `comment` too.
fn without_owner(name: &str, owner: &str, all: &[&str]) -> String {
    let (sign, rest) = name.split_at(usize::from(name.starts_with('@')));
    let bare = rest.strip_prefix(owner).and_then(|rest| rest.strip_prefix('_')).map(|bare| format!("{sign}{bare}"));
    bare.filter(|bare| all.contains(&bare.as_str())).unwrap_or_else(|| name.to_owned())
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
