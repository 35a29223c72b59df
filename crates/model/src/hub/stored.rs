//! Stored events outlive names. Whatever is renamed goes on under its first name in the hub, in every environment.

use crate::{AssetId, AssetKind, Project, field::free_name};

pub fn stored_name<'a>(name: &'a str, stored_as: &'a str) -> &'a str {
    if stored_as.is_empty() { name } else { stored_as }
}

/// The `stored_as` of something that is named `to` from now on. `before` is its stored name, or empty if it is new.
pub fn renamed_store(before: &str, to: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stored = if before.is_empty() { free_name(to, is_taken) } else { before.into() };
    if stored == to { String::new() } else { stored }
}

impl Project {
    /// The name under which the hub knows a topic, a publication or a subscription.
    pub fn stored_name<'a>(&'a self, kind: AssetKind, name: &'a str) -> &'a str {
        let stored_as = match kind {
            AssetKind::Topic => self.topics.get(name).map(|asset| &asset.stored_as),
            AssetKind::Publication => self.publications.get(name).map(|asset| &asset.stored_as),
            AssetKind::Subscription => self.subscriptions.get(name).map(|asset| &asset.stored_as),
            _ => None,
        };
        stored_name(name, stored_as.map_or("", String::as_str))
    }

    /// The name that the asset with this stored name has now.
    pub fn name_of_stored(&self, kind: AssetKind, stored: &str) -> String {
        let found = self.assets(kind).into_iter().find(|id| self.stored_name(kind, &id.name) == stored);
        found.map_or_else(|| stored.into(), |id| id.name)
    }

    /// Lets an asset that was named `from` keep its events. One that had no name gets a stored name of its own.
    pub fn keep_store(&mut self, id: &AssetId, from: Option<&str>) {
        let others = self.assets(id.kind).into_iter().filter(|other| other != id);
        let taken: Vec<String> = others.map(|other| self.stored_name(id.kind, &other.name).into()).collect();
        let name = &id.name;
        let found = match id.kind {
            AssetKind::Topic => {
                self.topics.get_mut(name).map(|it| (it.holds_files() || !it.tables.is_empty(), &mut it.stored_as))
            }
            AssetKind::Publication => {
                self.publications.get_mut(name).map(|it| (!it.topic.is_empty(), &mut it.stored_as))
            }
            AssetKind::Subscription => {
                self.subscriptions.get_mut(name).map(|it| (!it.topic.is_empty(), &mut it.stored_as))
            }
            _ => None,
        };
        let Some((can_have_events, stored_as)) = found else { return };
        let before = from.filter(|_| can_have_events).map_or("", |from| stored_name(from, stored_as));
        *stored_as = renamed_store(before, name, |name| taken.iter().any(|other| other == name));
    }
}
