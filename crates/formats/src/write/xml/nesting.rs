//! Where the rows stand in the document.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, StructArray},
    datatypes::{Field, FieldRef, Schema},
};
use weft_model::{
    Diagnostic, Structure, Type,
    structure::{Node, Role},
};

use super::append::Old;
use crate::{
    spell::{column::Guide, failure},
    write::Target,
};

pub(super) struct Nesting {
    pub root: String,
    /// The fields that lead from the root to a row. With none, the row is the root.
    pub path: Vec<String>,
    /// For each field, how far down the path it belongs.
    levels: Vec<usize>,
}

/// A way from the root to one of its descendants: the guide to each element on it, and the fields that lead on.
#[derive(Clone)]
struct Way<'a> {
    guides: Vec<Guide<'a>>,
    path: Vec<String>,
}

impl Nesting {
    pub fn of(target: &Target, schema: &Schema, old: Option<&Old>) -> Result<Self, Diagnostic> {
        let options = &target.options;
        let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
        let tree = target.structure.as_deref().filter(|structure| !structure.root.list);
        let own_name = tree.map(|structure| structure.root.name.clone()).filter(|name| !name.is_empty());
        let root = options.root_element.clone().or(own_name);
        let row = options.row_element.clone();
        let flat = |root: String, path: Vec<String>| Self { root, levels: vec![path.len(); names.len()], path };
        if options.document {
            return Ok(flat(root.or(row).unwrap_or_else(|| "row".into()), Vec::new()));
        }
        let root = root.or(old.map(|old| old.root.clone())).unwrap_or_else(|| "rows".into());
        let Some(structure) = tree else {
            return Ok(flat(
                root,
                vec![row.or(old.and_then(|old| old.last_child.clone())).unwrap_or_else(|| "row".into())],
            ));
        };
        let top = Guide { place: Some((structure, &structure.root)), ..Guide::default() };
        let ways = ways_from(top);
        let chosen = row.as_deref().or(structure.options.records.as_deref());
        let named = |way: &&Way| {
            chosen.is_some_and(|name| way.path.join(".") == name || way.path.last().is_some_and(|last| last == name))
        };
        // The way that places the most fields; of those, one that ends in a list, if its items take any field.
        let merit = |way: &&Way| {
            let levels = way.levels(&names);
            let has_own = levels.contains(&Some(way.path.len()));
            (levels.iter().flatten().count(), has_own, has_own && way.repeats())
        };
        let possible = ways.iter().filter(|way| way.path.is_empty() || way.repeats());
        let way = ways.iter().find(named).or(possible.rev().max_by_key(merit)).expect("the root is a way");
        let levels = way.levels(&names).into_iter().map(|level| level.unwrap_or(way.path.len())).collect();
        Ok(Self { root, path: way.path.clone(), levels })
    }

    /// Whether some fields belong to the elements around the rows.
    pub fn has_outer_fields(&self) -> bool {
        self.levels.iter().any(|level| *level < self.path.len())
    }

    /// A table's structure, as the list within a root element.
    pub fn enclose(&self, table: &Structure) -> Structure {
        let rows = Node { name: self.path.concat(), ..table.root.clone() };
        Structure { root: Node { children: vec![rows], ..Node::new(&self.root, Type::Object) }, ..table.clone() }
    }

    /// Each row inside its ancestors, as if it were the only one.
    pub fn wrap(&self, rows: &StructArray) -> Result<ArrayRef, Diagnostic> {
        let object = |level: usize, inner: Option<(FieldRef, ArrayRef)>| {
            let all = rows.fields().iter().cloned().zip(rows.columns().iter().cloned()).zip(&self.levels);
            let (fields, columns): (Vec<_>, _) =
                all.filter(|(_, own)| **own == level).map(|(f, _)| f).chain(inner).unzip();
            let object = StructArray::try_new_with_length(fields.into(), columns, None, rows.len());
            object.map(|object| Arc::new(object) as ArrayRef).map_err(failure)
        };
        self.path.iter().enumerate().rev().try_fold(object(self.path.len(), None)?, |inner, (level, name)| {
            object(level, Some((Arc::new(Field::new(name, inner.data_type().clone(), true)), inner)))
        })
    }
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
