//! A target as the canvas shows it: its structure's nodes, with the stored ones laid over them.

use std::collections::{HashSet, VecDeque};

use super::{
    Mapping, Target, TargetNode,
    sources::{Scope, Sources},
};
use crate::{
    Project, Settings, Structure, Type,
    format::Format,
    naming::TEXT_FIELD,
    steps::WriteFile,
    structure::{Node, Role},
};

/// A target's structure, and its node that each row fills.
pub type Guide<'a> = Option<(&'a Structure, &'a Node)>;

/// Where a node of a target is, whether it is stored or only declared by the structure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Address {
    pub target: String,
    pub row: usize,
    /// Each name, with how many siblings of that name come before it.
    pub path: Vec<(String, usize)>,
}

impl Address {
    pub fn root(target: &str) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    pub fn child(&self, name: &str, turn: usize) -> Self {
        let mut child = self.clone();
        child.path.push((name.into(), turn));
        child
    }

    pub fn parent(&self) -> Option<Self> {
        let mut parent = self.clone();
        parent.path.pop().map(|_| parent)
    }

    /// From the root down to this one.
    pub fn lineage(&self) -> Vec<Self> {
        (0..=self.path.len()).map(|depth| Self { path: self.path[..depth].to_vec(), ..self.clone() }).collect()
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.target == other.target && self.row == other.row && self.path.starts_with(&other.path)
    }

    pub fn names(&self) -> Vec<&str> {
        self.path.iter().map(|(name, _)| &**name).collect()
    }
}

#[derive(Clone)]
pub struct Branch<'a> {
    pub address: Address,
    pub node: Option<&'a TargetNode>,
    pub declared: Option<&'a Node>,
    /// The JSON pointer of a stored node, as diagnostics give it.
    pub pointer: Option<String>,
    /// It is stored, and the structure no longer has it.
    pub is_stray: bool,
    structure: Option<&'a Structure>,
}

impl<'a> Branch<'a> {
    pub fn name(&self) -> &str {
        let of_root = [self.declared.map(|node| &*node.name), self.node.map(|node| &*node.name)];
        let own = self.address.path.last().map(|(name, _)| &**name);
        own.or(of_root.into_iter().flatten().find(|name| !name.is_empty())).unwrap_or("rows")
    }

    fn declared_children(&self) -> &'a [Node] {
        self.structure.zip(self.declared).map_or(&[], |(structure, node)| structure.children_of(node))
    }

    pub fn has_children(&self) -> bool {
        !self.declared_children().is_empty() || self.node.is_some_and(|node| !node.children.is_empty())
    }

    pub fn children(&self) -> Vec<Self> {
        let stored = self.node.map_or(&[][..], |node| &node.children);
        let declared = self.structure.zip(self.declared).map(|(structure, node)| structure.fields_of(node));
        let branch = |name: &str, index: Option<usize>, declared: Option<&'a Node>| {
            let turn = stored[..index.unwrap_or(0)].iter().filter(|other| other.name == name).count();
            let node = index.map(|index| &stored[index]);
            let is_named = node.is_some_and(|node| node.computed_name.is_none());
            Self {
                address: self.address.child(name, turn),
                node,
                declared,
                pointer: self.pointer.as_ref().zip(index).map(|(own, index)| format!("{own}/children/{index}")),
                is_stray: declared.is_none() && is_named && !self.is_free(),
                structure: self.structure,
            }
        };
        let (mut children, mut rest) = (Vec::new(), Vec::from_iter(0..stored.len()));
        for (name, node) in declared.iter().flatten() {
            let is_hidden = |short: &str| declared.iter().flatten().any(|(other, _)| other == short);
            let fills = |own: &str| own == name || (name.strip_prefix('@') == Some(own) && !is_hidden(own));
            let own: Vec<usize> = rest.extract_if(.., |index| fills(&stored[*index].name)).collect();
            children.extend(own.is_empty().then(|| branch(name, None, Some(node))));
            children.extend(own.into_iter().map(|index| branch(&stored[index].name, Some(index), Some(node))));
        }
        children.extend(rest.into_iter().map(|index| branch(&stored[index].name, Some(index), None)));
        children
    }

    /// Whether it can be given children of any name.
    pub fn is_free(&self) -> bool {
        self.declared.is_none_or(|node| node.open || node.kind == Type::Json)
    }

    pub fn is_list(&self) -> bool {
        self.address.path.is_empty()
            || self.node.is_some_and(|node| node.each.is_some())
            || self.declared.is_some_and(|node| node.list)
    }

    /// The text of an element that has attributes too.
    pub fn text(&self) -> Option<&'a Node> {
        self.declared_children().iter().find(|child| child.role == Role::Text)
    }

    /// Whether it holds other nodes, and no value of its own.
    pub fn is_parent(&self) -> bool {
        self.address.path.is_empty() || (self.has_children() && self.text().is_none())
    }

    /// Where its value is kept. Beside attributes that are filled, or have to be, that is a node of its own.
    pub fn value_address(&self) -> Address {
        let has_attributes = self.node.is_some_and(|node| !node.children.is_empty())
            || self.declared_children().iter().any(|child| child.required && child.role == Role::Attribute);
        let is_apart = self.text().is_some() && has_attributes && self.value().is_none();
        if is_apart { self.address.child(TEXT_FIELD, 0) } else { self.address.clone() }
    }

    pub fn value(&self) -> Option<&'a str> {
        self.node?.value.as_deref().filter(|value| !value.trim().is_empty())
    }

    pub fn is_filled(&self) -> bool {
        let holds = |node: &TargetNode| !node.children.is_empty() || (node.each.is_some() && self.is_parent());
        self.value().is_some() || self.node.is_some_and(holds)
    }

    pub fn is_required(&self) -> bool {
        let is_so = |node: &Node| node.required && node.choice.is_none() && !node.nillable && node.role != Role::Text;
        self.declared.is_some_and(is_so) && !self.address.path.is_empty()
    }

    /// The type that the node or its structure asks for.
    pub fn kind(&self) -> Option<Type> {
        let own = self.node.and_then(|node| node.kind).map(Type::from);
        own.or(self.text().or(self.declared).map(|node| node.kind))
    }

    /// The required nodes that nothing fills, within those that are written.
    pub fn unfilled(&self) -> Vec<Self> {
        if self.value().is_some() || self.declared.is_none() {
            return Vec::new();
        }
        let children = self.children();
        let is_filled = |child: &Self| children.iter().any(|other| other.name() == child.name() && other.is_filled());
        let within = |child: &Self| match child.is_filled() {
            true => child.unfilled(),
            false => Vec::from_iter((child.is_required() && !is_filled(child)).then(|| child.clone())),
        };
        children.iter().flat_map(within).collect()
    }

    /// The nodes whose names hold the text, down to the depth at which there are enough. A definition is searched
    /// where it is filled and once besides, so that a recursive structure ends.
    pub fn search(&self, text: &str) -> Vec<Address> {
        const ENOUGH: usize = 12;
        let (text, mut found, mut searched) = (text.to_lowercase(), Vec::<Address>::new(), HashSet::new());
        let mut pending = VecDeque::from([self.clone()]);
        while let Some(branch) = pending.pop_front() {
            let is_beyond = found.get(ENOUGH).is_some_and(|last| last.path.len() < branch.address.path.len());
            if is_beyond && branch.node.is_none() {
                continue;
            }
            let definition = branch.declared.and_then(|node| node.definition.as_ref());
            if branch.node.is_some() || definition.is_none_or(|name| searched.insert(name)) {
                pending.extend(branch.children());
            }
            if branch.name().to_lowercase().contains(&text) {
                found.push(branch.address);
            }
        }
        found
    }
}

impl Mapping {
    pub fn branch<'a>(&'a self, at: &Address, project: &'a Project) -> Option<Branch<'a>> {
        let target = self.targets.get(&at.target)?;
        target.branch(at, target.guide(project))
    }

    /// The stored node that a diagnostic's pointer leads into, and the rest of that pointer.
    pub fn locate<'p>(&self, target: &str, pointer: &'p str) -> Option<(Address, &'p str)> {
        let index_after = |prefix: &str, pointer: &'p str| {
            let rest = pointer.strip_prefix(prefix)?;
            let (index, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            Some((index.parse::<usize>().ok()?, rest))
        };
        let (row, mut rest) = index_after("/rows/", pointer)?;
        let mut node = self.targets.get(target)?.rows.get(row)?;
        let mut address = Address { row, ..Address::root(target) };
        while let Some((index, after)) = index_after("/children/", rest) {
            let child = node.children.get(index)?;
            let turn = node.children[..index].iter().filter(|other| other.name == child.name).count();
            (address, node, rest) = (address.child(&child.name, turn), child, after);
        }
        Some((address, rest))
    }
}

impl Target {
    /// A structure that cannot be found guides nothing. The preview says so.
    pub fn guide<'a>(&self, project: &'a Project) -> Guide<'a> {
        self.row_node(project).ok().flatten()
    }

    pub fn file(&self) -> Option<&WriteFile> {
        if let Settings::WriteFile(file) = &self.write.settings { Some(file) } else { None }
    }

    pub fn format(&self) -> Option<Format> {
        self.file().and_then(|file| file.options.format.or(Format::of_file(&file.path)))
    }

    /// One for each entry of `rows`. An empty target has one too, to wire to.
    pub fn roots<'a>(&'a self, name: &str, guide: Guide<'a>) -> Vec<Branch<'a>> {
        let root = |row: usize| Branch {
            address: Address { row, ..Address::root(name) },
            node: self.rows.get(row),
            declared: guide.map(|(_, node)| node),
            pointer: Some(format!("/rows/{row}")),
            is_stray: false,
            structure: guide.map(|(structure, _)| structure),
        };
        (0..self.rows.len().max(1)).map(root).collect()
    }

    pub fn branch<'a>(&'a self, at: &Address, guide: Guide<'a>) -> Option<Branch<'a>> {
        let root = self.roots(&at.target, guide).into_iter().nth(at.row)?;
        let step =
            |within: Branch<'a>, part| within.children().into_iter().find(|c| c.address.path.last() == Some(part));
        at.path.iter().try_fold(root, step)
    }

    pub fn node(&self, at: &Address) -> Option<&TargetNode> {
        at.path.iter().try_fold(self.rows.get(at.row)?, |within, part| Some(&within.children[within.place_of(part)?]))
    }

    pub(super) fn node_mut(&mut self, at: &Address) -> Option<&mut TargetNode> {
        at.path.iter().try_fold(self.rows.get_mut(at.row)?, |within, part| {
            let index = within.place_of(part)?;
            Some(&mut within.children[index])
        })
    }

    /// What a node's value sees. With no node, nothing is visible.
    pub fn scope(&self, at: Option<&Address>, sources: &Sources) -> Scope {
        let loops = at.into_iter().flat_map(Address::lineage).filter_map(|at| self.node(&at)?.each.as_ref());
        loops.fold(Scope::default(), |scope, each| sources.enter(&scope, each))
    }
}

impl TargetNode {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(super) fn place_of(&self, (name, turn): &(String, usize)) -> Option<usize> {
        self.children.iter().enumerate().filter(|(_, child)| child.name == *name).nth(*turn).map(|(index, _)| index)
    }

    pub(super) fn holds_loops(&self) -> bool {
        self.children.iter().any(|child| child.each.is_some() || child.holds_loops())
    }
}
