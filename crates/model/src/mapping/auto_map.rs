//! Wires the nodes whose names match. What is wired already stays as it is.

use super::{
    Address,
    matching::{are_alike_lists, plain, singular},
    sources::{FieldPath, joined},
    wiring::Wiring,
};
use crate::{Field, Type};

/// How deep a flat row is spread over a target's objects. A structure may be recursive.
const DEEPEST_SPREAD: usize = 4;

/// A node that could take a wire.
struct Child {
    at: Address,
    name: String,
    is_parent: bool,
    is_list: bool,
    /// It is there whether or not anything is wired to it.
    is_expected: bool,
}

impl Wiring<'_> {
    pub fn auto_map(&mut self, root: &Address) {
        let score = |list: &FieldPath| {
            Some(self.count_matches(list, root))
                .filter(|own| *own > 0)
                .map(|own| own + self.of_ancestors(list, root).len())
        };
        let scored = self.sources.lists().into_iter().rev().filter_map(|list| Some((score(&list)?, list)));
        let best = scored.max_by_key(|(count, _)| *count).map(|(_, list)| list);
        let Some(list) = self.over(root).or(best) else { return self.match_other_lists(root) };
        self.match_children(&list, root);
        self.of_ancestors(&list, root).iter().for_each(|(from, to)| _ = self.wire_value(from, to));
    }

    /// The single values that a list's items lack and an ancestor has, as a line's table has its order's number.
    fn of_ancestors(&self, list: &[String], to: &Address) -> Vec<(FieldPath, Address)> {
        let lacking = self
            .open_children(to)
            .into_iter()
            .filter(|child| !child.is_parent && namesake(self.sources.members(list), child, "").is_none());
        let found = |child: Child| {
            let in_ancestor =
                |depth| Some(joined(&list[..depth], &namesake(self.sources.members(&list[..depth]), &child, "")?.name));
            Some(((1..list.len()).rev().find_map(in_ancestor)?, child.at))
        };
        lacking.filter_map(found).collect()
    }

    fn open_children(&self, of: &Address) -> Vec<Child> {
        let children = self.branch(of).map(|branch| branch.children()).unwrap_or_default();
        let open = children.into_iter().filter(|child| child.value().is_none() && !child.is_stray);
        open.filter(|child| {
            child.is_parent() || self.target.node(&child.value_address()).is_none_or(|n| n.value.is_none())
        })
        .map(|child| Child {
            name: plain(child.name()),
            is_parent: child.is_parent(),
            is_list: child.is_list(),
            is_expected: child.is_required() || child.declared.is_none_or(|node| node.definition.is_none()),
            at: child.address,
        })
        .collect()
    }

    pub fn count_matches(&self, from: &[String], to: &Address) -> usize {
        self.open_children(to).iter().filter(|child| namesake(self.sources.members(from), child, "").is_some()).count()
    }

    pub fn match_children(&mut self, from: &[String], to: &Address) {
        self.match_within(from, to, "", 0, &mut Vec::new());
        self.match_other_lists(to);
    }

    /// `prefix` names the objects that a flat row is being spread over, so that `buyer_name` finds `Buyer/Name`.
    fn match_within(&mut self, from: &[String], to: &Address, prefix: &str, depth: usize, used: &mut Vec<String>) {
        let members = self.sources.members(from);
        let mut unmatched = Vec::new();
        for child in self.open_children(to) {
            // In a table of invoices, `invoice_id` is the id.
            let own = namesake(members, &child, "")
                .or_else(|| namesake(members, &child, &singular(from.last()?)).filter(|_| depth == 0));
            let unused = own.filter(|field| depth == 0 || !used.contains(&field.name));
            let Some(field) = namesake(members, &child, prefix).or(unused) else {
                unmatched.push(child);
                continue;
            };
            used.push(field.name.clone());
            self.match_pair(&joined(from, &field.name), field, &child);
        }
        for child in unmatched.iter().filter(|child| child.is_parent && !child.is_list && depth < DEEPEST_SPREAD) {
            let prefix = format!("{prefix}{}", child.name);
            if child.is_expected || members.iter().any(|field| plain(&field.name).starts_with(&prefix)) {
                self.match_within(from, &child.at, &prefix, depth + 1, used);
            }
        }
    }

    fn match_pair(&mut self, from: &FieldPath, field: &Field, child: &Child) {
        if field.members().is_empty() {
            self.wire_value(from, &child.at);
        } else if self.count_matches(from, &child.at) > 0 {
            if field.kind == Type::List && self.over(&child.at).is_none() {
                self.set_loop(from, &child.at);
            }
            self.match_children(from, &child.at);
        }
    }

    /// Fills a node's lists from their own loops, or else from the sources that are named like them.
    fn match_other_lists(&mut self, within: &Address) {
        let sources = self.sources;
        for child in self.open_children(within).iter().filter(|child| child.is_list && child.is_parent) {
            let scope = self.target.scope(Some(within), sources);
            let is_new = |source: &&Field| scope.0.iter().all(|list| list[0] != source.name);
            let alike = sources.0.iter().filter(is_new).find(|source| are_alike_lists(&source.name, &child.name));
            // Of a large schema's many optional lists, only one of the very name is meant.
            let alike = alike.filter(|source| child.is_expected || plain(&source.name).starts_with(&child.name));
            match (self.over(&child.at), alike) {
                (Some(over), _) => self.match_children(&over, &child.at),
                (None, Some(source)) => self.match_pair(&vec![source.name.clone()], source, child),
                (None, None) => {}
            }
        }
    }
}

fn namesake<'a>(fields: &'a [Field], child: &Child, prefix: &str) -> Option<&'a Field> {
    let wanted = format!("{prefix}{}", child.name);
    let fits = |field: &&Field| {
        let has_members = !field.members().is_empty();
        (has_members || !child.is_parent) && (field.kind != Type::List || child.is_list)
    };
    let is_alike = |field: &&Field| field.kind == Type::List && are_alike_lists(&field.name, &wanted);
    let mut fitting = fields.iter().filter(fits);
    fitting.clone().find(|field| plain(&field.name) == wanted).or_else(|| fitting.find(is_alike))
}
