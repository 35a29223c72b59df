//! The names of fields, for the nodes that they hold.

use std::collections::{HashMap, HashSet};

use weft_model::{
    field::free_name,
    structure::{Node, Role},
};

use crate::read::parse::{
    cells::{Key, Tie},
    markup::{XML_NAMESPACE, XSI_NAMESPACE},
};

/// The text of an element that also has attributes or children.
pub const TEXT_FIELD: &str = "#text";
/// The markup of an element with mixed content.
pub const MARKUP_FIELD: &str = "#xml";
/// A value that has no key.
pub const VALUE_FIELD: &str = "value";

/// Local names. Where siblings share one, those outside the parent's namespace have theirs in braces before it.
pub fn names_of<'k>(keys: impl Iterator<Item = &'k Key> + Clone, parent_namespace: Option<&str>) -> Vec<String> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    keys.clone().for_each(|key| *uses.entry(short_name(key)).or_default() += 1);
    let mut taken = HashSet::new();
    let name_of = |key: &Key| {
        let (short, namespace) = (short_name(key), key.namespace.as_deref());
        let (sign, usual) = if key.tie == Tie::Attribute { ("@", None) } else { ("", parent_namespace) };
        let wanted = match key.tie {
            _ if uses[&short] == 1 => short,
            Tie::Name => "node_name".into(),
            Tie::Child | Tie::Attribute if namespace != usual => {
                format!("{sign}{{{}}}{}", namespace.unwrap_or_default(), key.name)
            }
            _ => short,
        };
        let name = free_name(&wanted, |name| taken.contains(name));
        taken.insert(name.clone());
        name
    };
    keys.map(name_of).collect()
}

fn short_name(key: &Key) -> String {
    match (key.tie, key.namespace.as_deref()) {
        (Tie::Attribute, Some(XML_NAMESPACE)) => format!("@xml:{}", key.name),
        (Tie::Attribute, Some(XSI_NAMESPACE)) => format!("@xsi:{}", key.name),
        (Tie::Attribute, _) => format!("@{}", key.name),
        _ => key.name.to_string(),
    }
}

pub fn key_of(node: &Node) -> Key {
    let tie = match node.role {
        Role::Text => return Key::new(Tie::Item, TEXT_FIELD),
        _ if node.name_pattern.is_some() => return Key::new(Tie::Pattern, &node.name),
        Role::Attribute => Tie::Attribute,
        Role::Element => Tie::Child,
    };
    Key { tie, name: node.name.as_str().into(), namespace: node.namespace.as_deref().map(Box::from) }
}

/// The field that each of a structure's sibling nodes is read into.
pub fn field_names(parent: &Node, children: &[Node]) -> Vec<String> {
    let keys: Vec<Key> = children.iter().map(key_of).collect();
    names_of(keys.iter(), parent.namespace.as_deref())
}
