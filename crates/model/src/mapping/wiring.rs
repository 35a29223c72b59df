//! What a drop on a target does: it wires a value, grows the tree or matches children, and proposes the loops.

use super::{
    Address, Branch, Guide, Link, Lookup, Loop, Target, TargetNode,
    matching::{Keys, keys_between, plain},
    sources::{FieldPath, Origin, Scope, Sources, joined, spell},
};
use crate::{
    Diagnostic, Field, Type, expression::paths, field::free_name, format::Format, naming::TEXT_FIELD,
    setting::Expression,
};

pub(super) struct Wiring<'a> {
    pub target: &'a mut Target,
    pub guide: Guide<'a>,
    pub sources: &'a Sources,
}

impl Wiring<'_> {
    pub fn branch(&self, at: &Address) -> Option<Branch<'_>> {
        self.target.branch(at, self.guide)
    }

    fn each(&self, at: &Address) -> Option<&Loop> {
        self.target.node(at)?.each.as_ref()
    }

    fn outer_scope(&self, at: &Address) -> Scope {
        self.target.scope(at.parent().as_ref(), self.sources)
    }

    /// The list that a node loops over.
    pub fn over(&self, at: &Address) -> Option<FieldPath> {
        self.sources.named_by(&self.outer_scope(at), &self.each(at)?.over)
    }

    /// The node, which is stored now if it was only declared.
    pub fn store(&mut self, at: &Address) -> &mut TargetNode {
        if self.target.rows.len() <= at.row {
            self.target.rows.push(TargetNode::named(self.guide.map_or("rows", |(_, node)| &node.name)));
        }
        let has_text: Vec<bool> =
            at.lineage().iter().map(|at| self.branch(at).is_some_and(|branch| branch.text().is_some())).collect();
        let row = at.row.min(self.target.rows.len() - 1);
        at.path.iter().zip(has_text).fold(&mut self.target.rows[row], |node, (part, has_text)| {
            if has_text && node.value.is_some() {
                let (value, table) = (node.value.take(), std::mem::take(&mut node.table));
                let (otherwise, kind) = (node.otherwise.take(), node.kind.take());
                node.children.push(TargetNode { value, table, otherwise, kind, ..TargetNode::named(TEXT_FIELD) });
            }
            let index = node.place_of(part).unwrap_or_else(|| {
                node.children.push(TargetNode::named(&part.0));
                node.children.len() - 1
            });
            &mut node.children[index]
        })
    }

    /// Gives the node that was wired.
    pub fn connect(&mut self, from: &[String], to: &Address) -> Result<Address, Diagnostic> {
        let sources = self.sources;
        let (Some(field), Some(branch)) = (sources.field(from), self.branch(to)) else { return Ok(to.clone()) };
        let (is_parent, is_free, is_filled) = (branch.is_parent(), branch.is_free(), branch.is_filled());
        if field.members().is_empty() && from.len() > 1 {
            let namesake = branch.children().into_iter().find(|child| plain(child.name()) == plain(&field.name));
            return match namesake.filter(|child| !child.is_parent() && (!is_free || !child.is_filled())) {
                _ if !is_parent => Ok(self.wire_value(from, to)),
                Some(child) => Ok(self.wire_value(from, &child.address.clone())),
                None if is_free => Ok(self.grow(from, to)),
                None => Err(Diagnostic::warning(format!("`{}` holds fields, and takes no value", branch.name()))
                    .advise("Unfold it, and drop the wire on one of them.")),
            };
        }
        let (has_children, can_loop) = (branch.has_children(), branch.is_list() || is_free);
        if !has_children && (!is_free || is_filled) {
            return Ok(self.wire_value(from, to));
        }
        let is_list = field.kind == Type::List;
        let is_other_list = is_list && self.over(to).is_some_and(|over| over != from);
        if is_free && has_children && (is_other_list || (!is_list && self.count_matches(from, to) == 0)) {
            return Ok(self.grow(from, to));
        }
        let before = self.target.rows.clone();
        if is_list && can_loop {
            self.set_loop(from, to);
        }
        if has_children {
            self.match_children(from, to);
        } else {
            field.members().iter().for_each(|member| self.grow_member(from, member, to));
        }
        if self.target.rows == before {
            return Err(Diagnostic::warning(format!(
                "no unwired field here is named like a field of `{}`",
                field.name
            ))
            .advise("Drag the fields across one by one."));
        }
        Ok(to.clone())
    }

    /// Adds a source's field, with all that it holds, to a node.
    pub fn grow(&mut self, from: &[String], within: &Address) -> Address {
        let sources = self.sources;
        let Some(field) = sources.field(from) else { return within.clone() };
        if self.is_flat() && !field.members().is_empty() {
            field.members().iter().for_each(|member| self.grow_member(from, member, within));
            return within.clone();
        }
        let wanted = match &*field.name {
            name if self.target.format() == Some(Format::Xml) => name,
            TEXT_FIELD => &from[from.len() - 2],
            name => name.trim_start_matches('@'),
        };
        let siblings = &self.store(within).children;
        let is_taken = |name: &str| siblings.iter().any(|node| node.name == name);
        let qualified = format!("{}_{wanted}", from[from.len().saturating_sub(2)]);
        let at = within.child(&free_name(if is_taken(wanted) { &qualified } else { wanted }, is_taken), 0);
        self.store(&at);
        if field.kind == Type::List && !self.is_flat() {
            // What holds the list is looped over first, so that the list stays with its parent.
            self.cover(&from[..from.len() - 1], within);
            self.set_loop(from, &at);
        }
        if field.members().is_empty() {
            return self.wire_value(from, &at);
        }
        field.members().iter().for_each(|member| self.grow_member(from, member, &at));
        at
    }

    pub fn copy(&mut self, from: &[String], to: &Address) -> Address {
        let [holder @ .., name] = from else { return to.clone() };
        let is_holder = self.branch(to).is_some_and(|branch| branch.is_free() && branch.is_parent());
        let node = self.store(to);
        let at = if is_holder {
            to.child(&free_name(name, |name| node.children.iter().any(|child| child.name == name)), 0)
        } else {
            to.clone()
        };
        let node = self.store(&at);
        *node = TargetNode { value: Some(Expression(spell(from))), ..TargetNode::named(&node.name) };
        if holder.is_empty() {
            self.set_loop(from, &at);
        }
        self.cover(holder, &at.parent().unwrap_or_else(|| at.clone()));
        at
    }

    fn grow_member(&mut self, from: &[String], member: &Field, within: &Address) {
        // A table has no room for the lists within a row.
        if !(self.is_flat() && member.kind == Type::List) {
            self.grow(&joined(from, &member.name), within);
        }
    }

    fn is_flat(&self) -> bool {
        matches!(self.target.format(), Some(Format::Csv | Format::Excel | Format::FixedWidth))
    }

    pub fn wire_value(&mut self, from: &[String], to: &Address) -> Address {
        let Some(branch) = self.branch(to) else { return to.clone() };
        let (at, is_typed) = (branch.value_address(), branch.kind().is_some_and(|kind| !kind.is_number()));
        let before = self.target.node(&at).and_then(|node| node.value.clone()).unwrap_or_default();
        let value = combined(&before, from, is_typed, &self.target.scope(Some(&at), self.sources), self.sources);
        self.store(&at).value = Some(Expression(value));
        self.cover(from, &at);
        at
    }

    pub fn set_loop(&mut self, over: &[String], at: &Address) {
        if self.over(at).as_deref() == Some(over) {
            return;
        }
        let each = self.store(at).each.get_or_insert_default();
        (each.over, each.link) = (Expression(spell(over)), Vec::new());
        self.settle(at);
    }

    /// After a loop has changed, links it and the loops within it to their parents.
    pub fn settle(&mut self, at: &Address) {
        self.propose_link(at);
        if at.path.is_empty() {
            self.target.name_each_document(self.sources);
        }
        let stored =
            |branch: Branch| branch.children().into_iter().filter(|c| c.node.is_some()).map(|c| c.address).collect();
        let children: Vec<Address> = self.branch(at).map(stored).unwrap_or_default();
        for child in children {
            let is_covered = self.over(&child).is_some_and(|over| self.outer_scope(&child).0.contains(&over));
            let is_bare =
                self.each(&child).is_some_and(|each| *each == Loop { over: each.over.clone(), ..Loop::default() });
            let is_grouped = at.lineage().iter().any(|at| self.each(at).is_some_and(|each| !each.group_by.is_empty()));
            if is_covered && is_bare && !is_grouped {
                self.store(&child).each = None;
            }
            self.settle(&child);
        }
    }

    fn propose_link(&mut self, at: &Address) {
        let (Some(over), scope) = (self.over(at), self.outer_scope(at)) else { return };
        if self.each(at).is_some_and(|each| each.link.is_empty()) && scope.0.iter().all(|list| list[0] != over[0]) {
            let keys = self.sources.lists_on(&over).iter().find_map(|list| keys_between(list, &scope, self.sources));
            self.store(at).each.get_or_insert_default().link.extend(keys.map(|keys| keys.link));
        }
    }

    /// Sees to it that the lists on a path have one item at this node.
    fn cover(&mut self, from: &[String], at: &Address) {
        let scope = self.target.scope(Some(at), self.sources);
        let mut lists = self.sources.lists_on(from);
        lists.retain(|list| !scope.0.contains(list));
        let Some(deepest) = lists.last().cloned() else { return };
        let mut open = at.lineage();
        let looped =
            open.iter().rposition(|at| self.each(at).is_some()).and_then(|index| open.drain(..=index).next_back());
        open.retain(|at| self.branch(at).is_some_and(|branch| branch.is_list()));
        // Until one of its own fields is wired, the root holds the one list that is.
        if open.len() > lists.len() && open[0].path.is_empty() {
            open.remove(0);
        }
        open.truncate(lists.len());
        if let Some(last) = open.pop() {
            open.iter().zip(&lists).for_each(|(at, list)| self.set_loop(list, at));
            return self.set_loop(&deepest, &last);
        }
        looped.into_iter().for_each(|list| self.widen(&list, &deepest, at, &scope));
    }

    /// A list's item needs a value from a list that it does not see.
    fn widen(&mut self, list: &Address, needed: &[String], at: &Address, scope: &Scope) {
        let (Some(over), Some(node)) = (self.over(list), self.target.node(list)) else { return };
        let can_deepen = !node.holds_loops() && node.each.as_ref().is_some_and(|each| each.group_by.is_empty());
        let can_repeat =
            at != list && !self.is_flat() && self.branch(at).is_some_and(|branch| branch.declared.is_none());
        let is_visible = scope.0.iter().any(|list| list[0] == needed[0]);
        let keys = keys_between(needed, scope, self.sources);
        let are_children = keys.as_ref().is_some_and(|keys| keys.are_children);
        let lookup = |source: &[String], link: Link| Lookup { source: Expression(spell(source)), on: vec![link] };
        match keys {
            _ if needed.starts_with(&over) && can_deepen => {
                self.store(list).each.get_or_insert_default().over = Expression(spell(needed));
            }
            _ if (is_visible || are_children) && can_repeat => self.set_loop(needed, at),
            _ if is_visible => {}
            // A table of parents and children has one row for each child.
            Some(Keys { link, are_children: true }) if can_deepen && list.path.is_empty() && self.is_flat() => {
                let each = self.store(list).each.get_or_insert_default();
                each.over = Expression(spell(needed));
                each.lookups.insert(0, lookup(&over, Link { field: link.equals, equals: link.field }));
            }
            keys => {
                let link = keys.map(|keys| keys.link).unwrap_or_default();
                self.store(list).each.get_or_insert_default().lookups.push(lookup(needed, link));
            }
        }
    }
}

/// A value with one more field in it: numbers are added, and all else is joined by spaces. A missing field or a
/// constant gives way.
fn combined(before: &str, from: &[String], is_text: bool, scope: &Scope, sources: &Sources) -> String {
    const JOIN: &str = "concat_ws(' ', ";
    let (new, mut fields) = (spell(from), vec![from.to_vec()]);
    for path in paths(before) {
        match sources.resolve(scope, &path.names) {
            Some(Origin::Field(field)) if field == from => return before.into(),
            Some(Origin::Field(field)) => fields.push(field),
            _ => return format!("{}{new}{}", &before[..path.span().start], &before[path.span().end..]),
        }
    }
    let are_numbers = fields.iter().all(|path| sources.field(path).is_some_and(|field| field.kind.is_number()));
    let joined = before.strip_prefix(JOIN).and_then(|rest| rest.strip_suffix(')')).filter(|rest| !rest.contains('('));
    match joined {
        _ if fields.len() == 1 => new,
        None if are_numbers && !is_text && !before.contains('\'') => format!("{before} + {new}"),
        joined => format!("{JOIN}{}, {new})", joined.unwrap_or(before)),
    }
}
