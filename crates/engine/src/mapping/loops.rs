//! Compiles a list's loop: where its items come from, then its lookups, filter, groups and order.

use arrow::datatypes::DataType;
use weft_model::{
    Diagnostic,
    mapping::{Link, Loop},
};

use super::{
    nodes::{Compiler, Place},
    plan::{Chain, LinkPlan, Node, Op, Work},
    scope::{Binding, Level, LevelId, OpenGroup, Reference, Scope, Slot, type_at},
};
use crate::values::{comparable, word};

impl Compiler<'_> {
    /// The start of an outermost loop: a source's own rows, or with none, one row.
    pub fn start(&mut self, over: Option<&Reference>) -> (Chain, Scope) {
        let binding = over.map(|over| Binding {
            source: over.source,
            path: Vec::new(),
            item: self.scopes.sources[over.source].1.clone(),
            holder: None,
        });
        let start = self.scopes.add(Level { binding, ..Level::default() });
        let mut scope = Scope { level: start, visible: Vec::from_iter(over.map(|_| start)), group: None };
        let mut chain = Chain { source: over.map(|over| over.source), start, ops: Vec::new() };
        if let Some(over) = over {
            self.descend(start, over, &mut scope, &mut chain.ops);
        }
        (chain, scope)
    }

    /// Goes from a place to the items of a loop within it. `setting` is `None` for the loop that a total implies.
    pub fn enter(
        &mut self,
        each: &Loop,
        place: &mut Place,
        ops: &mut Vec<Op>,
        setting: Option<&str>,
    ) -> Result<(), Diagnostic> {
        let at = |key: &str| setting.map(|setting| format!("{setting}/{key}"));
        let over = self.reference(&each.over, Some(&place.scope)).map_err(|problem| placed(problem, at("over")))?;
        let Some(owner) = over.owner.filter(|_| each.link.is_empty()) else {
            if each.link.is_empty() && !place.scope.visible.is_empty() {
                let warning = Diagnostic::warning(format!("every item here gets all the rows of `{}`", each.over));
                self.problems
                    .push(placed(warning.advise("Link the list to its parent, if that is not meant."), at("over")));
            }
            return self.link(&over, &each.link, place, ops, at("link"), false);
        };
        let is_grouped = place.scope.group.as_ref().is_some_and(|group| group.grouped.contains(&owner));
        if is_grouped {
            self.enter_members(&mut place.scope, ops)?;
        }
        let binding = self.scopes.binding(owner).clone();
        match &binding.item {
            // A list of lists has one path for both.
            DataType::List(_) if binding.path == over.path && !is_grouped => {
                self.items(owner, &over, over.path.len(), &mut place.scope, ops)
            }
            _ => self.descend(owner, &over, &mut place.scope, ops),
        }
        Ok(())
    }

    /// Through every list between a level's item and the end of a path. An end that is no list counts as a list of one.
    fn descend(&mut self, mut holder: LevelId, to: &Reference, scope: &mut Scope, ops: &mut Vec<Op>) {
        let bound = self.scopes.binding(holder).path.len();
        for end in (bound + 1..=to.path.len()).filter(|end| to.lists.contains(end) || *end == to.path.len()) {
            self.items(holder, to, end, scope, ops);
            holder = scope.level;
        }
    }

    fn items(&mut self, holder: LevelId, to: &Reference, end: usize, scope: &mut Scope, ops: &mut Vec<Op>) {
        let within = self.scopes.binding(holder).clone();
        let path = to.path[within.path.len()..end].to_vec();
        let item = match type_at(&within.item, &path) {
            DataType::List(item) => item.data_type().clone(),
            single => single,
        };
        let list = self.scopes.demand(scope.level, holder, Slot::Own(path));
        let binding = Binding { source: to.source, path: to.path[..end].to_vec(), item, holder: Some(holder) };
        scope.level = self.scopes.add(Level { parent: Some(scope.level), binding: Some(binding), ..Level::default() });
        scope.visible.push(scope.level);
        ops.push(Op::Items { list, level: scope.level });
    }

    pub fn enter_members(&mut self, scope: &mut Scope, ops: &mut Vec<Op>) -> Result<(), Diagnostic> {
        let group = scope.group.take().ok_or_else(|| {
            Diagnostic::error("this list has no groups").advise("Name what to count, as in `count(orders.lines)`.")
        })?;
        let list = self.scopes.demand(scope.level, group.level, Slot::Members);
        let adopts = self.scopes.levels[group.level].parent;
        scope.level = self.scopes.add(Level { parent: Some(scope.level), adopts, ..Level::default() });
        ops.push(Op::Items { list, level: scope.level });
        Ok(())
    }

    fn link(
        &mut self,
        over: &Reference,
        on: &[Link],
        place: &mut Place,
        ops: &mut Vec<Op>,
        setting: Option<String>,
        is_lookup: bool,
    ) -> Result<(), Diagnostic> {
        let (mut chain, scope) = self.start(Some(over));
        let side = Place { scope, counter: None, siblings: &[] };
        let (mut own_keys, mut keys, mut key_types) = (Vec::new(), Vec::new(), Vec::new());
        for (index, pair) in on.iter().enumerate() {
            let at = |key: &str| setting.as_ref().map(|setting| format!("{setting}/{index}/{key}"));
            let links = self.links.len();
            let own = self.formula(&pair.field, &side).map_err(|problem| placed(problem, at("field")))?;
            if self.links.len() > links {
                return Err(placed(Diagnostic::error("a key cannot use another source"), at("field")));
            }
            let other = self.formula(&pair.equals, place).map_err(|problem| placed(problem, at("equals")))?;
            let common = comparable(&own.data_type, &other.data_type).ok_or_else(|| {
                let cause = format!(
                    "`{}` is {}, and `{}` is {}",
                    pair.field,
                    word(&own.data_type),
                    pair.equals,
                    word(&other.data_type)
                );
                placed(Diagnostic::error(cause).advise("Give both one type, with CAST."), at("field"))
            })?;
            own_keys.push(own);
            keys.push(other);
            key_types.push(common);
        }
        chain.ops.push(Op::Keys { keys: own_keys, links_end: self.links.len() });
        let level = Level { parent: Some(place.scope.level), adopts: Some(side.scope.level), ..Level::default() };
        place.scope.level = self.scopes.add(level);
        // A looked-up row lies behind the item's own fields, so that a short name does not change its meaning.
        let at = if is_lookup { 0 } else { place.scope.visible.len() };
        place.scope.visible.splice(at..at, side.scope.visible);
        ops.push(Op::Link { link: self.links.len(), keys, level: place.scope.level, is_lookup });
        let reports_orphans = !is_lookup && setting.is_some() && !on.is_empty() && !self.is_repeating;
        let path = self.scopes.spell(over.source, &over.path);
        self.links.push(LinkPlan {
            chain,
            end: side.scope.level,
            key_types,
            path,
            setting: setting.unwrap_or_default(),
            reports_orphans,
        });
        Ok(())
    }

    /// All that follows the loop's source. `outer` is what was visible before the loop.
    pub fn refine(
        &mut self,
        each: &Loop,
        outer: &[LevelId],
        place: &mut Place,
        ops: &mut Vec<Op>,
        setting: &str,
    ) -> Result<(), Diagnostic> {
        place.counter = None;
        for (index, lookup) in each.lookups.iter().enumerate() {
            let at = format!("{setting}/lookups/{index}");
            let over =
                self.reference(&lookup.source, None).map_err(|problem| problem.in_setting(format!("{at}/source")))?;
            if place.scope.visible.iter().any(|level| self.scopes.binding(*level).source == over.source) {
                let problem = Diagnostic::error(format!("`{}` already stands for a row here", lookup.source));
                return Err(problem
                    .advise("Add the file as a second source, and look that up.")
                    .in_setting(format!("{at}/source")));
            }
            self.link(&over, &lookup.on, place, ops, Some(format!("{at}/on")), true)?;
        }
        if let Some(filter) = each.filter.as_ref().filter(|filter| !filter.trim().is_empty()) {
            let at = format!("{setting}/filter");
            ops.push(Op::Filter(named(self.condition(filter, place), "the filter", at)?));
        }
        if !each.group_by.is_empty() {
            let keys = each.group_by.iter().enumerate().map(|(index, key)| {
                named(self.formula(key, place), "a group key", format!("{setting}/group_by/{index}"))
            });
            let keys = keys.collect::<Result<_, _>>()?;
            ops.push(Op::Keys { keys, links_end: self.links.len() });
            let scope = &mut place.scope;
            scope.level = self.scopes.add(Level { parent: Some(scope.level), ..Level::default() });
            let grouped = scope.visible.iter().filter(|level| !outer.contains(level)).copied().collect();
            scope.group = Some(OpenGroup { level: scope.level, grouped });
            ops.push(Op::Group { keys: each.group_by.len(), level: scope.level });
        }
        if !each.sort.is_empty() {
            let keys = each.sort.iter().enumerate().map(|(index, key)| {
                named(self.formula(&key.by, place), "a sort key", format!("{setting}/sort/{index}/by"))
            });
            let keys = keys.collect::<Result<_, _>>()?;
            ops.push(Op::Keys { keys, links_end: self.links.len() });
            ops.push(Op::Sort(each.sort.iter().map(|key| key.order).collect()));
        }
        place.scope.level = self.scopes.add(Level { parent: Some(place.scope.level), ..Level::default() });
        place.counter = Some(place.scope.level);
        ops.push(Op::Number { level: place.scope.level, links_end: self.links.len() });
        Ok(())
    }
}

fn placed(problem: Diagnostic, setting: Option<String>) -> Diagnostic {
    problem.at(weft_model::Place { setting, ..Default::default() })
}

/// Ties a node's problems to a setting, now and when it runs.
pub fn named(node: Result<Node, Diagnostic>, name: &str, setting: String) -> Result<Node, Diagnostic> {
    let node = node.map_err(|problem| problem.in_setting(&setting))?;
    Ok(node.wrapped(|node| Work::Named { node, name: name.into(), setting }))
}
