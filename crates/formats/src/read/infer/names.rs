//! The names of fields, for the columns that they hold.

use weft_model::{
    field::free_name,
    naming::{Sibling, TEXT_FIELD, sibling_names},
    structure::{Node, Role},
};

use crate::read::parse::cells::{Key, Tie};

/// A value that has no key.
pub const VALUE_FIELD: &str = "value";

pub fn names_of<'k>(keys: impl Iterator<Item = &'k Key> + Clone, parent_namespace: Option<&'k str>) -> Vec<String> {
    let matched_name = name_field(|name| keys.clone().any(|key| key.tie == Tie::Child && *key.name == *name));
    let siblings = keys.map(|key| Sibling {
        role: if key.tie == Tie::Attribute { Role::Attribute } else { Role::Element },
        name: if key.tie == Tie::Name { &matched_name } else { &key.name },
        namespace: if matches!(key.tie, Tie::Child | Tie::Attribute) {
            key.namespace.as_deref()
        } else {
            parent_namespace
        },
    });
    sibling_names(&siblings.collect::<Vec<_>>(), parent_namespace)
}

/// The field for the name by which a node matched a pattern.
pub fn name_field(is_taken: impl Fn(&str) -> bool) -> String {
    if is_taken("name") { free_name("node_name", is_taken) } else { "name".into() }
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
