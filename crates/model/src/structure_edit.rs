//! Changing a structure by hand, one node at a time.

use crate::{
    Step, Structure, Type,
    expression::literal,
    field::free_name,
    format::DecimalMark,
    steps::ReadFile,
    structure::{Node, Role},
};

/// The place of each node among its siblings, on the way down from the root.
pub type NodePath = Vec<usize>;

#[derive(Clone, Debug, PartialEq)]
pub enum NodeEdit {
    /// New settings. The node keeps its children, if its type can have any.
    Set(Box<Node>),
    /// A new node: the last child of an object, or the next sibling of anything else.
    Add,
    Remove,
    MoveTo(usize),
}

impl Node {
    /// The name as a row's field has it, leaving namespaces aside.
    pub fn label(&self) -> String {
        match self.role {
            Role::Element => self.name.clone(),
            Role::Attribute => format!("@{}", self.name),
            Role::Text => "#text".into(),
        }
    }

    /// The node without its children.
    pub fn alone(&self) -> Self {
        Self { children: Vec::new(), ..self.clone() }
    }

    /// All that decides how a node is read. Saved structures hold these words, so they must stay as they are.
    pub fn summary(&self) -> String {
        let flag = |is_set: bool, word: &str| is_set.then(|| word.to_owned());
        let parts = [
            Some(format!("{}{}", if self.list { "list of " } else { "" }, self.kind.word())),
            self.scale.map(|scale| format!("scale {scale}")),
            flag(self.fixed_scale, "fixed"),
            self.decimal_mark.map(|mark| if mark == DecimalMark::Comma { "comma" } else { "point" }.to_owned()),
            self.date_format.clone(),
            self.width.map(|width| format!("width {width}")),
            self.name_pattern.as_ref().map(|pattern| format!("names like {pattern}")),
            flag(self.required, "required"),
            flag(self.nillable, "nillable"),
            flag(self.mixed, "mixed"),
            flag(self.open, "open"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Drops the settings that no form would show for its type and role.
    fn tidy(&mut self) {
        if !matches!(self.kind, Type::Date | Type::Time | Type::Timestamp | Type::ZonedTimestamp) {
            self.date_format = None;
        }
        if !self.kind.is_number() {
            self.decimal_mark = None;
        }
        if self.kind != Type::Decimal {
            (self.scale, self.fixed_scale) = (None, false);
        }
        if self.kind.is_nested() {
            self.role = Role::Element;
        } else {
            (self.children, self.definition, self.mixed, self.open) = (Vec::new(), None, false, false);
        }
        if self.role != Role::Element {
            (self.list, self.name_pattern) = (false, None);
        }
    }
}

impl Structure {
    /// A table with no fields yet.
    pub fn empty() -> Self {
        Self::new(Node { list: true, ..Node::new("row", Type::Object) })
    }

    /// A step that reads the first sample with this structure, which the project calls `name`.
    pub fn reader(&self, name: &str) -> Step {
        let path = literal(self.origin.samples.first().map_or("", String::as_str));
        Step::new(name, ReadFile { path: path.as_str().into(), structure: Some(name.into()), ..ReadFile::default() })
    }

    pub fn node(&self, path: &[usize]) -> Option<&Node> {
        path.iter().try_fold(&self.root, |node, index| self.children_of(node).get(*index))
    }

    /// The labels on the way to a node, without the root's.
    pub fn names_along(&self, path: &[usize]) -> Vec<String> {
        (1..=path.len()).filter_map(|depth| self.node(&path[..depth])).map(Node::label).collect()
    }

    /// Gives the node to select next, or `None` if the edit cannot be made. Within a definition, it holds for every
    /// node that uses that.
    pub fn edit(&mut self, path: &[usize], edit: NodeEdit) -> Option<NodePath> {
        let node = self.node(path)?;
        let (parent, index) = match (&edit, path.split_last()) {
            (NodeEdit::Add, _) if node.kind == Type::Object => (path, self.children_of(node).len()),
            (NodeEdit::Add, Some((index, parent))) => (parent, index + 1),
            (_, Some((index, parent))) => (parent, *index),
            (NodeEdit::Set(settings), None) => {
                set(&mut self.root, settings);
                return Some(Vec::new());
            }
            (_, None) => return None,
        };
        let namespace = self.node(parent)?.namespace.clone();
        let siblings = self.children_mut(parent)?;
        let selected = match edit {
            NodeEdit::Set(settings) => {
                set(&mut siblings[index], &settings);
                Some(index)
            }
            NodeEdit::Add => {
                let name = free_name("field", |name| siblings.iter().any(|node| node.name == name));
                siblings.insert(index, Node { namespace, ..Node::new(name, Type::Text) });
                Some(index)
            }
            NodeEdit::Remove => {
                siblings.remove(index);
                siblings.len().checked_sub(1).map(|last| index.min(last))
            }
            NodeEdit::MoveTo(place) => {
                let node = siblings.remove(index);
                let place = place.min(siblings.len());
                siblings.insert(place, node);
                Some(place)
            }
        };
        Some(parent.iter().copied().chain(selected).collect())
    }

    fn children_mut(&mut self, path: &[usize]) -> Option<&mut Vec<Node>> {
        // The last definition on the way holds all that lies below it.
        let defined = (0..=path.len()).rev().find_map(|depth| {
            Some((depth, self.definitions.get_index_of(self.node(&path[..depth])?.definition.as_ref()?)?))
        });
        let (start, rest) = match defined {
            Some((depth, definition)) => (&mut self.definitions[definition], &path[depth..]),
            None => (&mut self.root.children, path),
        };
        rest.iter().try_fold(start, |nodes, index| Some(&mut nodes.get_mut(*index)?.children))
    }
}

fn set(node: &mut Node, settings: &Node) {
    *node = Node { children: std::mem::take(&mut node.children), ..settings.clone() };
    node.tidy();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_deep_in_a_recursive_definition_holds_at_every_depth() {
        let part = Node { definition: Some("Part".into()), ..Node::new("part", Type::Object) };
        let mut structure = Structure::new(part.clone());
        structure.definitions.insert("Part".into(), vec![Node::new("id", Type::Text), part]);

        assert_eq!(structure.edit(&[1, 1, 0], NodeEdit::Add), Some(vec![1, 1, 1]));
        assert_eq!(structure.names_along(&[2, 1]), ["part", "field"]);
        assert_eq!(structure.edit(&[1], NodeEdit::MoveTo(9)), Some(vec![2]));
        assert_eq!(structure.edit(&[2], NodeEdit::Remove), Some(vec![1]));
        assert_eq!(structure.edit(&[], NodeEdit::Remove), None);
        assert_eq!(structure.definitions["Part"].len(), 2);
    }

    #[test]
    fn a_new_type_leaves_no_hidden_setting() {
        let mut structure = Structure::empty();
        let path = structure.edit(&[], NodeEdit::Add).unwrap();
        let node = Node { date_format: Some("DD/MM/YYYY".into()), scale: Some(2), ..Node::new("day", Type::Date) };
        structure.edit(&path, NodeEdit::Set(Box::new(node)));
        assert_eq!(structure.node(&path).unwrap().summary(), "date, DD/MM/YYYY");
    }
}
