//! Which names mean the same thing, and which fields are likely to link two lists.

use super::{
    Link,
    sources::{Scope, Sources, spell},
};

/// A name without its case, separators, `@` and namespace.
pub(super) fn plain(name: &str) -> String {
    let local = name.rsplit(['}', ':']).next().unwrap_or(name);
    local.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What one item of a list of this name is called.
pub(super) fn singular(name: &str) -> String {
    let name = plain(name);
    match (name.strip_suffix("ies"), name.strip_suffix("sses"), name.strip_suffix('s')) {
        (Some(stem), ..) => format!("{stem}y"),
        (_, Some(stem), _) => format!("{stem}ss"),
        (.., Some(stem)) if !stem.ends_with('s') => stem.into(),
        _ => name,
    }
}

/// `lines`, `Line`, `InvoiceLine` and `invoice_lines` are all lists of one thing.
pub(super) fn are_alike_lists(a: &str, b: &str) -> bool {
    let (a, b) = (singular(a), singular(b));
    a == b || (a.len().min(b.len()) > 3 && (a.ends_with(&b) || b.ends_with(&a)))
}

pub(super) struct Keys {
    pub link: Link,
    /// The list's items point at the visible one, so several of them may match it.
    pub are_children: bool,
}

/// The likeliest keys between a list and the items that are visible.
pub(super) fn keys_between(list: &[String], scope: &Scope, sources: &Sources) -> Option<Keys> {
    let points_at =
        |field: &str, item: &str, key: &str| field == format!("{item}{key}") || (field == item && key == "id");
    let is_key = |name: &str| ["id", "key", "no", "number", "code", "sku", "ref"].iter().any(|end| name.ends_with(end));
    let (own_item, own_fields) = (singular(list.last()?), sources.values_of(list));
    let mut pairs = Vec::new();
    for visible in scope.0.iter().rev() {
        let item = singular(visible.last()?);
        for (other_path, other_field) in sources.values_of(visible) {
            for (own_path, own_field) in &own_fields {
                let (own, other) = (plain(&own_field.name), plain(&other_field.name));
                let (rank, are_children) = match () {
                    _ if points_at(&own, &item, &other) && is_key(&other) => (0, true),
                    _ if points_at(&other, &own_item, &own) && is_key(&own) => (0, false),
                    _ if own != other => continue,
                    _ if own.starts_with(&item) && is_key(&own) => (1, true),
                    _ if is_key(&own) && own != "id" => (2, false),
                    _ if own_field.kind == other_field.kind => (3 + u8::from(own != "id"), false),
                    _ => continue,
                };
                let link = Link { field: spell(own_path).as_str().into(), equals: spell(&other_path).as_str().into() };
                pairs.push((rank, Keys { link, are_children }));
            }
        }
    }
    pairs.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, keys)| keys)
}
