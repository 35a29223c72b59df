//! The edits to one node of a target.

use super::{Address, FieldPath, Loop, Scope, TargetNode, matching::keys_between, wiring::Wiring};
use crate::{Diagnostic, edit::SettingEdit, field::free_name, rename::refuse_taken};

#[derive(Clone, Debug, PartialEq)]
pub enum NodeEdit {
    Connect(FieldPath),
    /// Adds a source's field as a new child.
    Grow(FieldPath),
    /// Takes a source's object or list as it is, with no wire for each field.
    Copy(FieldPath),
    AddChild,
    Rename(String),
    /// A node that the structure declares stays on the canvas, with nothing wired to it.
    Remove,
    /// Takes the place of this sibling, or moves into this node's parent.
    MoveTo(Address),
    /// Gives all that is wired to it to another node.
    MoveWires(Address),
    /// Adds a sibling of the same name, to be filled from another source.
    FillAgain,
    RemoveLoop,
    /// Edits what [`TargetNode::settings`] gives.
    Configure(SettingEdit),
}

impl Wiring<'_> {
    pub fn apply(&mut self, at: &Address, edit: NodeEdit) -> Result<Option<Address>, Diagnostic> {
        match edit {
            NodeEdit::Connect(from) => return self.connect(&from, at).map(Some),
            NodeEdit::Grow(from) => return Ok(Some(self.grow(&from, at))),
            NodeEdit::Copy(from) => return Ok(Some(self.copy(&from, at))),
            NodeEdit::AddChild => {
                let node = self.store(at);
                let name = free_name("field", |name| node.children.iter().any(|child| child.name == name));
                // A value becomes the first field of the object that takes its place.
                let value =
                    node.value.take().map(|value| TargetNode { value: Some(value), ..TargetNode::named(&node.name) });
                node.children.extend(value.into_iter().chain([TargetNode::named(&name)]));
                return Ok(Some(at.child(&name, 0)));
            }
            NodeEdit::Rename(to) => return self.rename(at, &to).map(Some),
            NodeEdit::Remove => _ = self.take(at),
            NodeEdit::MoveTo(other) => return Ok(self.move_to(at, &other)),
            NodeEdit::MoveWires(to) => return Ok(self.move_wires(at, &to)),
            NodeEdit::FillAgain => return Ok(Some(self.fill_again(at))),
            NodeEdit::RemoveLoop => self.store(at).each = None,
            NodeEdit::Configure(edit) => self.configure(at, edit)?,
        }
        self.prune(at);
        Ok(None)
    }

    fn rename(&mut self, at: &Address, to: &str) -> Result<Address, Diagnostic> {
        if to.is_empty() {
            return Err(Diagnostic::error("a field needs a name"));
        }
        let Some(parent) = at.parent() else {
            self.store(at).name = to.into();
            self.target.name_element();
            return Ok(at.clone());
        };
        refuse_taken(to, self.target.node(&parent.child(to, 0)).is_some())?;
        self.store(at).name = to.into();
        Ok(parent.child(to, 0))
    }

    fn take(&mut self, at: &Address) -> Option<TargetNode> {
        let (Some(parent), Some(part)) = (at.parent(), at.path.last()) else {
            let is_last = self.target.rows.len() == 1;
            let row = (at.row < self.target.rows.len()).then(|| self.target.rows.remove(at.row))?;
            self.target.rows.extend(is_last.then(|| TargetNode::named(&row.name)));
            return Some(row);
        };
        let parent = self.target.node_mut(&parent)?;
        parent.place_of(part).map(|index| parent.children.remove(index))
    }

    /// Forgets the declared nodes on the way to this one that hold nothing.
    fn prune(&mut self, at: &Address) {
        for at in at.lineage().iter().skip(1).rev() {
            let is_idle = self.branch(at).is_some_and(|branch| {
                branch.declared.is_some() && branch.node.is_some_and(|node| *node == TargetNode::named(&node.name))
            });
            let has_namesake = at
                .parent()
                .zip(at.path.last())
                .is_some_and(|(parent, (name, _))| self.target.node(&parent.child(name, 1)).is_some());
            if is_idle && !has_namesake {
                self.take(at);
            }
        }
    }

    fn move_to(&mut self, at: &Address, other: &Address) -> Option<Address> {
        let parent =
            other.parent().filter(|_| !other.is_within(at) && other.target == at.target && !at.path.is_empty())?;
        let index = self.target.node(&parent)?.place_of(other.path.last()?)?;
        let node = self.take(at)?;
        let siblings = &mut self.store(&parent).children;
        let index = index.min(siblings.len());
        let moved = parent.child(&node.name, siblings[..index].iter().filter(|other| other.name == node.name).count());
        siblings.insert(index, node);
        Some(moved)
    }

    fn move_wires(&mut self, at: &Address, to: &Address) -> Option<Address> {
        let (from, branch) = (self.branch(at)?, self.branch(to)?);
        let (node, stays) = (from.node?.clone(), from.declared.is_none() && !from.is_stray && !from.has_children());
        if to.is_within(at)
            || at.is_within(to)
            || to.target != at.target
            || (node.children.is_empty() && branch.is_parent())
        {
            return None;
        }
        let to = if node.children.is_empty() { branch.value_address() } else { to.clone() };
        let place = self.store(&to);
        *place = TargetNode { name: place.name.clone(), ..node };
        if stays {
            let left = self.store(at);
            *left = TargetNode::named(&left.name);
        } else {
            self.take(at);
            self.prune(at);
        }
        Some(to)
    }

    /// In a target with no structure, the new node has the first one's fields, with nothing wired to them.
    fn fill_again(&mut self, at: &Address) -> Address {
        fn unwired(node: &TargetNode) -> TargetNode {
            TargetNode { children: node.children.iter().map(unwired).collect(), ..TargetNode::named(&node.name) }
        }
        let is_declared = self.branch(at).is_some_and(|branch| branch.declared.is_some());
        let first = self.store(at);
        let again = if is_declared { TargetNode::named(&first.name) } else { unwired(first) };
        let (Some(parent), Some(part)) = (at.parent(), at.path.last()) else {
            self.target.rows.insert(at.row + 1, again);
            return Address { row: at.row + 1, ..at.clone() };
        };
        let holder = self.store(&parent);
        holder.children.insert(holder.place_of(part).map_or(0, |index| index + 1), again);
        parent.child(&part.0, part.1 + 1)
    }

    fn configure(&mut self, at: &Address, edit: SettingEdit) -> Result<(), Diagnostic> {
        let node = self.store(at);
        let (mut values, before) = (node.settings(), node.each.clone().unwrap_or_default());
        edit.apply(&mut values, &mut Default::default());
        let children = std::mem::take(&mut node.children);
        *node = TargetNode { children, ..TargetNode::from_settings(values)? };
        let Some(Loop { over, lookups, .. }) = node.each.clone() else { return Ok(()) };
        if over != before.over {
            node.each.get_or_insert_default().link.clear();
            self.settle(at);
        }
        let scope = self.target.scope(Some(at), self.sources);
        for (index, lookup) in lookups.iter().enumerate() {
            let is_new =
                before.lookups.get(index).is_none_or(|old| old.source != lookup.source) && lookup.on.is_empty();
            let Some(list) = self.sources.named_by(&scope, &lookup.source).filter(|_| is_new) else { continue };
            let others = Scope(scope.0.iter().filter(|other| other[0] != list[0]).cloned().collect());
            let link = keys_between(&list, &others, self.sources).map(|keys| keys.link);
            self.store(at).each.get_or_insert_default().lookups[index].on.push(link.unwrap_or_default());
        }
        Ok(())
    }
}
