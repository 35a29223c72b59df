//! The paths in a target's expressions: each is a wire, and each follows when what it names is renamed.

use std::ops::Range;

use super::{
    Address, Mapping, Target, TargetNode,
    sources::{Origin, Scope, Sources, joined, spell},
};
use crate::{
    expression::{Piece, WrittenPath, paths, pieces, quote_name},
    rename::change_texts,
};

/// What a path is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    Value,
    Loop,
    /// A key, a condition or a name. It steers the node, and does not fill it.
    Steering,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldWire {
    pub from: Origin,
    pub to: Address,
    pub purpose: Use,
}

/// Where an expression stands.
pub(super) struct Site<'a> {
    pub at: &'a Address,
    pub purpose: Use,
    pub scope: &'a Scope,
    /// The nearest list, and its item's nodes, to which the expression may refer.
    pub list: &'a (Address, Vec<String>),
}

impl Site<'_> {
    /// `None` for the path of another node of the target.
    fn origin(&self, path: &WrittenPath, sources: &Sources) -> Option<Origin> {
        let is_sibling = self.list.1.contains(&path.names[0]) && self.at.names().last() != Some(&&*path.names[0]);
        sources.resolve(self.scope, &path.names).or_else(|| (!is_sibling).then(|| Origin::Missing(path.names.clone())))
    }
}

type Visitor<'a> = &'a mut dyn FnMut(&Site, &mut String);

impl Target {
    /// Every expression, those in the name of its file too.
    pub(super) fn visit(&mut self, name: &str, sources: &Sources, visitor: Visitor) {
        let root = Address::root(name);
        let (scope, list) = (self.scope(Some(&root), sources), (root.clone(), Vec::new()));
        change_texts(&mut self.write, |_, kind, text| {
            let respelled = pieces(text).into_iter().map(|piece| match piece {
                Piece::Plain(span) => text[span].to_owned(),
                Piece::Embedded(span) => {
                    let mut part = text[span].to_owned();
                    // A bare name that is no field is a parameter.
                    if paths(&part).iter().all(|path| sources.resolve(&scope, &path.names).is_some()) {
                        visitor(&Site { at: &root, purpose: Use::Steering, scope: &scope, list: &list }, &mut part);
                    }
                    format!("${{{part}}}")
                }
            });
            kind.may_use_row().then(|| respelled.collect())
        });
        for (row, node) in self.rows.iter_mut().enumerate() {
            node.visit(&Address { row, ..root.clone() }, &Scope::default(), &list, sources, visitor);
        }
    }
}

impl TargetNode {
    fn visit(
        &mut self,
        at: &Address,
        outer: &Scope,
        list: &(Address, Vec<String>),
        sources: &Sources,
        visitor: Visitor,
    ) {
        let scope = self.each.as_ref().map_or_else(|| outer.clone(), |each| sources.enter(outer, each));
        let own = (at.clone(), self.children.iter().map(|child| child.name.clone()).collect());
        let inner_list = if self.each.is_some() || at.path.is_empty() { &own } else { list };
        let mut see =
            |purpose, scope: &Scope, list, text: &mut String| visitor(&Site { at, purpose, scope, list }, text);
        self.when.iter_mut().for_each(|when| see(Use::Steering, outer, list, &mut when.0));
        if let Some(each) = &mut self.each {
            let alone =
                |text: &str| Scope(sources.named_by(outer, text).iter().flat_map(|to| sources.lists_on(to)).collect());
            let linked = alone(&each.over);
            see(Use::Loop, outer, list, &mut each.over.0);
            for link in &mut each.link {
                see(Use::Steering, &linked, list, &mut link.field.0);
                see(Use::Steering, outer, list, &mut link.equals.0);
            }
            for lookup in &mut each.lookups {
                let looked_up = alone(&lookup.source);
                see(Use::Steering, &Scope::default(), list, &mut lookup.source.0);
                for link in &mut lookup.on {
                    see(Use::Steering, &looked_up, list, &mut link.field.0);
                    see(Use::Steering, &scope, inner_list, &mut link.equals.0);
                }
            }
            let keys =
                each.group_by.iter_mut().chain(each.sort.iter_mut().map(|key| &mut key.by)).map(|key| &mut key.0);
            let texts = each.filter.iter_mut().map(|filter| &mut filter.0).chain(keys);
            texts.for_each(|text| see(Use::Steering, &scope, inner_list, text));
        }
        self.computed_name.iter_mut().for_each(|name| see(Use::Steering, &scope, inner_list, &mut name.0));
        self.value.iter_mut().for_each(|value| see(Use::Value, &scope, inner_list, &mut value.0));
        for (index, child) in self.children.iter_mut().enumerate() {
            let turn = own.1[..index].iter().filter(|name| **name == child.name).count();
            child.visit(&at.child(&own.1[index], turn), &scope, inner_list, sources, visitor);
        }
    }
}

impl Mapping {
    pub fn wires(&self, sources: &Sources) -> Vec<FieldWire> {
        let mut wires = indexmap::IndexSet::new();
        for (name, target) in &self.targets {
            target.clone().visit(name, sources, &mut |site, text| {
                let origins = paths(text).into_iter().filter_map(|path| site.origin(&path, sources));
                wires.extend(origins.map(|from| FieldWire { from, to: site.at.clone(), purpose: site.purpose }));
            });
        }
        wires.into_iter().collect()
    }

    fn respell(&mut self, sources: &Sources, change: impl Fn(&Site, &WrittenPath) -> Option<(Range<usize>, String)>) {
        for (name, target) in &mut self.targets {
            target.visit(name, sources, &mut |site, text| {
                let changes = paths(text).into_iter().rev().filter_map(|path| change(site, &path));
                changes.for_each(|(span, with)| text.replace_range(span, &with));
            });
        }
    }

    /// Makes the paths that start at a missing field start at another.
    pub(super) fn repoint(&mut self, missing: &[String], to: &[String], sources: &Sources) {
        self.respell(sources, |site, path| {
            let Origin::Missing(whole) = site.origin(path, sources)? else { return None };
            Some((path.span(), spell(&[to, whole.strip_prefix(missing)?].concat())))
        });
    }

    /// Call it while `sources` still has the old name.
    pub(super) fn follow_source(&mut self, from: &str, to: &str, sources: &Sources) {
        self.respell(sources, |site, path| {
            let first = &path.names[..1];
            let Origin::Field(mut meant) = sources.resolve(site.scope, first)? else { return None };
            let is_source = meant.len() == 1 && meant[0] == from && first[0].eq_ignore_ascii_case(from);
            if meant[0] == from {
                meant[0] = to.into();
            }
            // A source's name wins over a field's, so a field of the new name needs its whole path.
            let whole = if is_source || meant.len() > 1 { meant } else { joined(&meant, &first[0]) };
            (is_source || first[0] == to).then(|| (path.spans[0].clone(), spell(&whole)))
        });
    }

    /// Call it while the node still has its old name.
    pub(super) fn follow_node(&mut self, node: &Address, to: &str, sources: &Sources) {
        self.respell(sources, |site, path| {
            let list = &site.list.0;
            let names = node.is_within(list).then(|| node.names().split_off(list.path.len()))?;
            let is_it = site.origin(path, sources).is_none() && path.names.iter().take(names.len()).eq(&names);
            Some((path.spans[names.len().checked_sub(1).filter(|_| is_it)?].clone(), quote_name(to)))
        });
    }
}
