//! The fields that hold a structure's nodes, for readers, writers and the designer alike.

use std::collections::{HashMap, HashSet};

use crate::{
    Structure,
    field::free_name,
    structure::{Node, Role},
};

pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
pub const XSI_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// The text of an element that also has attributes or children.
pub const TEXT_FIELD: &str = "#text";
/// The markup of an element with mixed content.
pub const MARKUP_FIELD: &str = "#xml";
/// Starts the name of a list whose items are written under the names that they carry, as a name pattern's are.
pub const NAMED_FIELD: &str = "#named";

/// What a node's field is named after.
#[derive(Clone, Copy)]
pub struct Sibling<'a> {
    pub role: Role,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
}

impl Sibling<'_> {
    fn short_name(&self) -> String {
        match (self.role, self.namespace) {
            (Role::Attribute, Some(XML_NAMESPACE)) => format!("@xml:{}", self.name),
            (Role::Attribute, Some(XSI_NAMESPACE)) => format!("@xsi:{}", self.name),
            (Role::Attribute, _) => format!("@{}", self.name),
            (Role::Text, _) => TEXT_FIELD.into(),
            (Role::Element, _) => self.name.into(),
        }
    }
}

/// Local names. Where siblings share one, those outside their parent's namespace have theirs in braces before it.
pub fn sibling_names(siblings: &[Sibling], parent_namespace: Option<&str>) -> Vec<String> {
    let short_names: Vec<_> = siblings.iter().map(Sibling::short_name).collect();
    let mut uses = HashMap::<&str, usize>::new();
    short_names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let mut taken = HashSet::new();
    let name_of = |(sibling, short): (&Sibling, &String)| {
        let (sign, usual) = if sibling.role == Role::Attribute { ("@", None) } else { ("", parent_namespace) };
        let is_plain = uses[short.as_str()] == 1 || sibling.role == Role::Text || sibling.namespace == usual;
        let qualified = || format!("{sign}{{{}}}{}", sibling.namespace.unwrap_or_default(), sibling.name);
        let name = free_name(&if is_plain { short.clone() } else { qualified() }, |name| taken.contains(name));
        taken.insert(name.clone());
        name
    };
    siblings.iter().zip(&short_names).map(name_of).collect()
}

/// The field that holds each of these children of `parent`.
pub fn field_names<'a>(parent: &'a Node, children: &'a [Node]) -> Vec<String> {
    let sibling = |node: &'a Node| match node.name_pattern {
        Some(_) => Sibling { role: Role::Element, name: &node.name, namespace: parent.namespace.as_deref() },
        None => Sibling { role: node.role, name: &node.name, namespace: node.namespace.as_deref() },
    };
    sibling_names(&children.iter().map(sibling).collect::<Vec<_>>(), parent.namespace.as_deref())
}

/// The node that a written row fills: the one at the structure's record path, and else the root.
pub fn row_node<'a>(structure: &'a Structure, document: bool) -> &'a Node {
    let child = |node: &'a Node, name: &str| structure.children_of(node).iter().find(|child| child.name == name);
    let records = structure.options.records.as_deref().filter(|_| !document);
    records.and_then(|path| path.split('.').try_fold(&structure.root, child)).unwrap_or(&structure.root)
}
