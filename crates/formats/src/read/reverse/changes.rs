//! What differs between two structures, and reversing again without losing the user's edits.
//!
//! A reversed structure remembers one line for each node. Whatever no longer matches its line was edited, be it in
//! the designer or by hand.

use std::fmt;

use indexmap::IndexMap;
use regex::Regex;
use weft_model::{
    Structure, Type,
    naming::field_names,
    structure::{Node, Role},
};

use crate::read::infer::names::key_of;

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Field names with dots between them. Within a shared definition, its name and a colon come first.
    pub path: String,
    /// The node's type and settings in words, or `None` if it is new.
    pub before: Option<String>,
    /// `None` if it is gone.
    pub after: Option<String>,
    /// The user had edited the node, so it stays as it was.
    pub kept: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, "`{}` was {before}, and is now {after}", self.path)?,
            (None, Some(after)) => write!(f, "`{}` is new: {after}", self.path)?,
            (_, None) => write!(f, "`{}` is gone", self.path)?,
        }
        f.write_str(if self.kept { " (your edit is kept)" } else { "" })
    }
}

#[derive(Clone, Debug)]
pub struct Revised {
    pub structure: Structure,
    pub changes: Vec<Change>,
}

type Outline = IndexMap<String, String>;

const ROOT: &str = ".";

/// Notes in a structure that has just been reversed how it stands, so that later edits can be told.
pub fn remember(structure: &mut Structure) {
    structure.origin.reversed = outline(structure);
}

pub(super) fn outline(structure: &Structure) -> Outline {
    fn add(outline: &mut Outline, prefix: &str, parent: &Node, children: &[Node]) {
        for (name, child) in field_names(parent, children).into_iter().zip(children) {
            outline.insert(format!("{prefix}{name}"), child.summary());
            add(outline, &format!("{prefix}{name}."), child, &child.children);
        }
    }
    let mut outline = Outline::from([(ROOT.into(), structure.root.summary())]);
    add(&mut outline, "", &structure.root, &structure.root.children);
    for (name, children) in &structure.definitions {
        add(&mut outline, &format!("{name}:"), &Node::default(), children);
    }
    outline
}

/// The differences, less those within a node that is new or gone as a whole.
pub(super) fn between(before: &Outline, after: &Outline) -> Vec<Change> {
    let paths = after.keys().chain(before.keys().filter(|path| !after.contains_key(*path)));
    let mut changes: Vec<Change> = Vec::new();
    for path in paths.filter(|path| before.get(*path) != after.get(*path)) {
        let holds = |outer: &Change| {
            let is_whole = outer.before.is_none() || outer.after.is_none();
            is_whole && path.strip_prefix(&outer.path).is_some_and(|rest| rest.starts_with('.'))
        };
        if !changes.last().is_some_and(holds) {
            let (before, after) = (before.get(path).cloned(), after.get(path).cloned());
            changes.push(Change { path: path.clone(), before, after, kept: false });
        }
    }
    changes
}

/// `fresh` has just been reversed, from samples or from a schema. The result has its nodes, but for those that the
/// user has changed, added or removed in `saved`. The changes are those since `saved` was reversed.
pub fn again(saved: &Structure, fresh: &Structure) -> Revised {
    let (edited, reversed) = (outline(saved), outline(fresh));
    let base = &saved.origin.reversed;
    let merge = Merge { base, edited: &edited };
    let mut structure = Structure {
        description: Some(&saved.description).filter(|text| !text.is_empty()).unwrap_or(&fresh.description).clone(),
        options: saved.options.clone().or(fresh.options.clone()),
        root: merge.node(ROOT, "", &saved.root, &fresh.root),
        ..fresh.clone()
    };
    structure.prefixes.extend(saved.prefixes.clone());
    for (name, children) in &saved.definitions {
        let (prefix, owner) = (format!("{name}:"), Node::default());
        let fresh = fresh.definitions.get(name).map_or(&[][..], Vec::as_slice);
        let merged = merge.children(&prefix, (&owner, children), (&owner, fresh));
        if !merged.is_empty() {
            structure.definitions.insert(name.clone(), merged);
        }
    }
    let mut changes = between(if base.is_empty() { &edited } else { base }, &reversed);
    let result = outline(&structure);
    for change in &mut changes {
        change.kept = result.get(&change.path) != change.after.as_ref();
    }
    structure.origin.reversed = reversed;
    Revised { structure, changes }
}

struct Merge<'m> {
    base: &'m Outline,
    edited: &'m Outline,
}

impl Merge<'_> {
    fn is_edited(&self, path: &str) -> bool {
        self.base.get(path) != self.edited.get(path)
    }

    fn node(&self, path: &str, prefix: &str, saved: &Node, fresh: &Node) -> Node {
        let mut node = if self.is_edited(path) { saved.clone() } else { fresh.clone() };
        if path == ROOT && fresh.namespace.is_none() && ["row", "document"].contains(&&*fresh.name) {
            node.name.clone_from(&saved.name);
        }
        if !saved.description.is_empty() {
            node.description.clone_from(&saved.description);
        }
        if saved.kind == fresh.kind
            && saved.definition == fresh.definition
            && matches!(node.kind, Type::Object | Type::List)
        {
            node.children = self.children(prefix, (saved, &saved.children), (fresh, &fresh.children));
        }
        node
    }

    /// In the saved order, with each new node after the one that it follows in the fresh one.
    fn children(&self, prefix: &str, saved: (&Node, &[Node]), fresh: (&Node, &[Node])) -> Vec<Node> {
        let mut merged = Vec::new();
        let fresh_nodes: IndexMap<_, &Node> = fresh.1.iter().map(|node| (key_of(node), node)).collect();
        for (name, node) in field_names(saved.0, saved.1).into_iter().zip(saved.1) {
            let path = format!("{prefix}{name}");
            match fresh_nodes.get(&key_of(node)) {
                Some(fresh) => merged.push(self.node(&path, &format!("{path}."), node, fresh)),
                None if self.is_edited(&path) => merged.push(node.clone()),
                None => {}
            }
        }
        let patterns: Vec<Regex> =
            merged.iter().filter_map(|node| Regex::new(node.name_pattern.as_ref()?).ok()).collect();
        let mut place = 0;
        for (name, (key, node)) in field_names(fresh.0, fresh.1).into_iter().zip(&fresh_nodes) {
            let is_matched = node.role == Role::Element && patterns.iter().any(|pattern| pattern.is_match(&node.name));
            let is_same = |known: &Node| known.name == node.name && key_of(known) == *key;
            if let Some(known) = merged.iter().position(is_same) {
                place = known + 1;
            } else if !is_matched && !self.base.contains_key(&format!("{prefix}{name}")) {
                merged.insert(place, (*node).clone());
                place += 1;
            }
        }
        merged
    }
}
