//! A mapping's sources as trees, and what a written path means in them.

use super::{Loop, Mapping};
use crate::{
    Field, Port, Type,
    expression::{paths, quote_name},
    field::position_of,
    pipeline::OUT,
    preview::Summary,
};

/// A source's name, then the fields that lead into it, as the source spells them.
pub type FieldPath = Vec<String>;

pub fn spell(path: &[String]) -> String {
    path.iter().map(|name| quote_name(name)).collect::<Vec<_>>().join(".")
}

pub fn joined(path: &[String], name: &str) -> FieldPath {
    path.iter().cloned().chain([name.to_owned()]).collect()
}

/// Each source as a list of its rows. One whose fields are not known has no item.
#[derive(Clone, Debug, Default)]
pub struct Sources(pub Vec<Field>);

/// What a written path leads to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Field(FieldPath),
    /// The path as far as it is known, and then as it is written.
    Missing(FieldPath),
}

/// The lists whose items a place in a target sees, innermost last.
#[derive(Clone, Debug, Default)]
pub struct Scope(pub Vec<FieldPath>);

impl Sources {
    pub fn of(mapping: &Mapping, known: &Summary) -> Self {
        let source = |name: &String| {
            let fields = known.port(&Port::new(Mapping::source_id(name), OUT)).and_then(|port| port.fields.clone());
            let item = fields.map(|children| Field { name: String::new(), kind: Type::Object, children });
            Field { name: name.clone(), kind: Type::List, children: Vec::from_iter(item) }
        };
        Self(mapping.sources.keys().map(source).collect())
    }

    pub fn field(&self, path: &[String]) -> Option<&Field> {
        let (first, rest) = path.split_first()?;
        let source = self.0.iter().find(|source| source.name == *first)?;
        rest.iter().try_fold(source, |within, name| within.members().iter().find(|field| field.name == *name))
    }

    pub fn members(&self, path: &[String]) -> &[Field] {
        self.field(path).map_or(&[], Field::members)
    }

    /// The lists on a path, from its source to its end.
    pub fn lists_on(&self, path: &[String]) -> Vec<FieldPath> {
        let is_list = |start: &&[String]| self.field(start).is_some_and(|field| field.kind == Type::List);
        (1..=path.len()).map(|end| &path[..end]).filter(is_list).map(Vec::from).collect()
    }

    /// Every source, and every list within one.
    pub fn lists(&self) -> Vec<FieldPath> {
        let mut found = Vec::new();
        let mut pending: Vec<_> = self.0.iter().rev().map(|source| (vec![source.name.clone()], source)).collect();
        while let Some((path, field)) = pending.pop() {
            pending.extend(field.members().iter().rev().map(|member| (joined(&path, &member.name), member)));
            found.extend((field.kind == Type::List).then_some(path));
        }
        found
    }

    /// The single values of a list's item, also those within its objects.
    pub fn values_of(&self, list: &[String]) -> Vec<(FieldPath, &Field)> {
        let mut found = Vec::new();
        for member in self.members(list) {
            match member.kind {
                Type::List => {}
                Type::Object => found.extend(self.values_of(&joined(list, &member.name))),
                _ => found.push((joined(list, &member.name), member)),
            }
        }
        found
    }

    /// A path starts with a source's name, or with a field of the nearest item that has it. `None` if it does neither.
    pub fn resolve(&self, scope: &Scope, names: &[String]) -> Option<Origin> {
        let source = position_of(&names[0], self.0.iter().map(|source| &*source.name)).map(|index| &self.0[index]);
        let within = scope.0.iter().rev().find(|list| member(self.members(list), &names[0]).is_some());
        let unknown = scope.0.iter().rev().find(|list| self.field(list).is_some_and(|list| list.children.is_empty()));
        let (mut path, rest) = match (source, within.or(unknown.filter(|_| source.is_none()))) {
            (Some(source), within) if source.name == names[0] || within.is_none() => {
                (vec![source.name.clone()], &names[1..])
            }
            (_, within) => (within?.clone(), names),
        };
        for (index, name) in rest.iter().enumerate() {
            let members = self.members(&path);
            match member(members, name) {
                Some(field) => path.push(field.name.clone()),
                // The rest leads into json, or into a source that could not be read.
                None if members.is_empty() => break,
                None => return Some(Origin::Missing([&path, &rest[index..]].concat())),
            }
        }
        Some(Origin::Field(path))
    }

    /// The field that a text names, if it is nothing but a path.
    pub fn named_by(&self, scope: &Scope, text: &str) -> Option<FieldPath> {
        let path = paths(text).into_iter().find(|path| text[path.span()] == *text.trim())?;
        match self.resolve(scope, &path.names)? {
            Origin::Field(path) => Some(path),
            Origin::Missing(_) => None,
        }
    }

    /// What the items of a loop see.
    pub fn enter(&self, outer: &Scope, each: &Loop) -> Scope {
        let mut scope = outer.clone();
        if let Some(over) = self.named_by(outer, &each.over) {
            let mut lists = self.lists_on(&over);
            lists.extend((lists.last() != Some(&over)).then_some(over));
            scope.0.extend(lists.into_iter().filter(|list| !each.link.is_empty() || !outer.0.contains(list)));
        }
        for lookup in each.lookups.iter().filter_map(|lookup| self.named_by(&Scope::default(), &lookup.source)) {
            scope.0.splice(0..0, self.lists_on(&lookup));
        }
        scope
    }

    /// All that a path can start with: the fields of the visible items, the nearest first, and then the sources.
    pub fn names_in(&self, scope: &Scope) -> Vec<Field> {
        let mut names = Vec::<Field>::new();
        for field in scope.0.iter().rev().flat_map(|list| self.members(list)) {
            if names.iter().chain(&self.0).all(|known| known.name != field.name) {
                names.push(field.clone());
            }
        }
        names.extend(self.0.iter().cloned());
        names
    }
}

/// `id` also finds the attribute `@id`.
fn member<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    let names = fields.iter().map(|field| &*field.name);
    position_of(name, names.clone()).or_else(|| position_of(&format!("@{name}"), names)).map(|index| &fields[index])
}
