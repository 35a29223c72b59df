//! Works out each field's element or attribute, once for a batch.

use std::collections::HashSet;

use arrow::array::Array;
use weft_model::{
    Diagnostic,
    field::free_name,
    naming::{MARKUP_FIELD, TEXT_FIELD, XSI_NAMESPACE},
    structure::{Node, Role},
};

use super::{
    element::{Attribute, Content, Element, Object, is_plain},
    escape::quoted,
    names::{Namespaces, legal, split},
};
use crate::{
    spell::column::{Column, Guide, Member, Values, is_pattern},
    write::charset::Charset,
};

pub(super) struct Planner {
    charset: Charset,
    namespaces: Namespaces,
    /// The root's namespace, if there is a structure.
    main: Option<String>,
    indent: bool,
    renamed: Vec<String>,
    unlisted: Vec<String>,
}

/// What an element takes from its parent. An empty URI is no namespace.
#[derive(Clone, Default)]
struct Scope {
    namespace: String,
    default: String,
    /// A line break and the indentation, or nothing.
    lead: String,
    depth: usize,
}

/// A field, with the name that it gets in XML.
struct Named<'a> {
    field: String,
    namespace: String,
    local: String,
    guide: Guide<'a>,
}

impl Planner {
    pub fn new(guide: &Guide, charset: Charset, indent: bool) -> Self {
        let wanted = guide.place.map(|(structure, _)| structure.prefixes.clone()).unwrap_or_default();
        let main = guide.node().map(|root| root.namespace.clone().unwrap_or_default());
        Self { charset, namespaces: Namespaces::new(wanted), main, indent, renamed: Vec::new(), unlisted: Vec::new() }
    }

    /// It starts on a new line.
    pub fn root(&mut self, name: &str, values: &dyn Array, guide: &Guide) -> Result<Element, Diagnostic> {
        let (given, local) = split(name, false);
        let namespace = given.map(str::to_owned).or(self.main.clone()).unwrap_or_default();
        let named =
            Named { field: name.to_owned(), namespace, local: legal(local, self.charset), guide: guide.clone() };
        if named.local != local {
            self.renamed.push(format!("`{local}` as `{}`", named.local));
        }
        let scope = Scope { lead: if self.indent { "\n".into() } else { String::new() }, ..Scope::default() };
        let mut root = self.element(&named, Column::new(values, guide)?, &scope);
        root.start = format!("\n{}{}", root.start.trim_start(), self.namespaces.declarations());
        Ok(root)
    }

    pub fn into_notes(self) -> Vec<Diagnostic> {
        let renamed = format!("XML cannot take some names, so it has {}", self.renamed.join(", "));
        let unlisted =
            format!("the structure lacks `{}`, which is written after what it has", self.unlisted.join("`, `"));
        let renamed = Diagnostic::warning(renamed).advise("To choose other names, rename the fields first.");
        let unlisted = Diagnostic::warning(unlisted).advise("Drop or rename such fields if the output must be valid.");
        let notes = [(self.renamed, renamed), (self.unlisted, unlisted)];
        notes.into_iter().filter(|(names, _)| !names.is_empty()).map(|(_, note)| note).collect()
    }

    /// A list is its element, repeated.
    fn field(&mut self, named: &Named, mut column: Column, scope: &Scope) -> Element {
        let node = named.guide.node();
        let mut element = match std::mem::replace(&mut column.values, Values::Null) {
            Values::List(spans, items) => {
                let mut item = self.element(named, *items, scope);
                item.nil = Some(self.nil(false));
                let (field, start, end, last_break) =
                    (named.field.clone(), item.start.clone(), String::new(), String::new());
                Element {
                    field,
                    start,
                    end,
                    last_break,
                    nil: None,
                    repeat: None,
                    column,
                    content: Content::List(spans, Box::new(item)),
                }
            }
            values => {
                column.values = values;
                self.element(named, column, scope)
            }
        };
        element.nil = node.filter(|node| node.nillable && node.required).map(|_| self.nil(true));
        element.repeat = node.and_then(|node| node.repeat);
        element
    }

    /// Where nil is only a possibility, the document does not declare its namespace until it needs it.
    fn nil(&mut self, is_expected: bool) -> String {
        match is_expected {
            true => format!(" {}:nil=\"true\"", self.namespaces.declare(XSI_NAMESPACE)),
            false => format!(" xmlns:xsi=\"{XSI_NAMESPACE}\" xsi:nil=\"true\""),
        }
    }

    /// One element for each value. A list within a list holds elements called `item`.
    fn element(&mut self, named: &Named, mut column: Column, outer: &Scope) -> Element {
        let is_pattern = is_pattern(&named.field, named.guide.node());
        let has_own_names =
            is_pattern && matches!(&column.values, Values::Object(all) if all.iter().any(|m| m.name == "name"));
        let local = if has_own_names { "" } else { &named.local };
        let mut inner = Scope { namespace: named.namespace.clone(), depth: outer.depth + 1, ..outer.clone() };
        let (tag, declaration) = match &named.namespace {
            same if *same == outer.default => (local.to_owned(), String::new()),
            uri if self.namespaces.has_prefix(uri) || (has_own_names && !uri.is_empty()) => {
                (format!("{}:{local}", self.namespaces.declare(uri)), String::new())
            }
            _ if has_own_names => (String::new(), String::new()),
            uri => {
                inner.default.clone_from(uri);
                (local.to_owned(), format!(" xmlns={}", quoted(uri)))
            }
        };
        // Next to text, white space would become part of it.
        let has_text = matches!(&column.values, Values::Object(all) if all.iter().any(|m| matches!(&*m.name, TEXT_FIELD | MARKUP_FIELD)));
        let last_break = if has_text { String::new() } else { outer.lead.clone() };
        inner.lead = if last_break.is_empty() { String::new() } else { format!("{last_break}  ") };
        let content = match std::mem::replace(&mut column.values, Values::Null) {
            Values::Object(members) => {
                Content::Object(self.object(members, &named.guide, &inner, has_own_names).into())
            }
            list @ Values::List(..) => {
                let guide = named.guide.of_items();
                let item =
                    Named { field: "item".into(), local: "item".into(), namespace: inner.namespace.clone(), guide };
                let children = vec![self.field(&item, column.with_values(list), &inner)];
                Content::Object(Object { children, ..Object::default() }.into())
            }
            values => {
                column.values = values;
                Content::Value(is_plain(&column))
            }
        };
        let (start, end) = (format!("{}<{tag}{declaration}", outer.lead), format!("</{tag}>"));
        Element { field: named.field.clone(), start, end, last_break, nil: None, repeat: None, column, content }
    }

    fn object(&mut self, members: Vec<Member>, guide: &Guide, scope: &Scope, has_own_names: bool) -> Object {
        let mut nodes = guide.arrange(members.iter().map(|member| &*member.name));
        nodes.sort_by_key(|(position, _)| *position);
        let places: Vec<_> =
            members.iter().zip(nodes).map(|(member, (_, node))| Place::of(&member.name, node, scope)).collect();
        let reserved: HashSet<_> = places.iter().map(|place| place.key(&place.local)).collect();
        let (mut object, mut taken) = (Object::default(), HashSet::new());
        let has_one_value = has_own_names && members.len() == 2;
        for (Member { name, column, .. }, place) in members.into_iter().zip(places) {
            match &*name {
                TEXT_FIELD if object.text.is_none() => object.text = Some(column.into()),
                MARKUP_FIELD if object.markup.is_none() => object.markup = Some((column, self.charset)),
                "value" if has_one_value && !matches!(column.values, Values::Object(_) | Values::List(..)) => {
                    object.text = Some(column.into())
                }
                "name" if has_own_names => object.name = Some((column, self.charset)),
                _ => {
                    let local = free_name(&legal(&place.local, self.charset), |local| {
                        taken.contains(&place.key(local))
                            || (local != place.local && reserved.contains(&place.key(local)))
                    });
                    taken.insert(place.key(&local));
                    let is_named = is_pattern(&name, place.node);
                    if local != place.local && !is_named {
                        self.renamed.push(format!("`{name}` as `{local}`"));
                    }
                    if place.node.is_none() && !is_named && guide.node().is_some_and(|parent| !parent.open) {
                        self.unlisted.push(name.clone());
                    }
                    let named = Named { field: name, namespace: place.namespace, local, guide: guide.at(place.node) };
                    match place.is_attribute {
                        true => object.attributes.push(self.attribute(named, column)),
                        false => object.children.push(self.field(&named, column, scope)),
                    }
                }
            }
        }
        let may_be_nil = guide.node().is_none_or(|node| node.nillable);
        let says_so_itself = object.attributes.iter().any(|attribute| attribute.field == "@xsi:nil");
        if may_be_nil
            && !says_so_itself
            && object.text.is_some()
            && object.markup.is_none()
            && object.children.is_empty()
        {
            object.nil = Some(self.nil(scope.depth == 1 || guide.node().is_some()));
        }
        object
    }

    fn attribute(&mut self, named: Named, column: Column) -> Attribute {
        let start = match &*named.namespace {
            "" => format!(" {}=\"", named.local),
            uri => format!(" {}:{}=\"", self.namespaces.declare(uri), named.local),
        };
        // The value was read from a document that may have had other prefixes.
        let main = self.main.clone().filter(|_| named.namespace == XSI_NAMESPACE && named.local == "type");
        let prefixes = main.map(|main| {
            let usual =
                if self.namespaces.has_prefix(&main) { self.namespaces.declare(&main) + ":" } else { String::new() };
            (self.namespaces.declare_all(), usual)
        });
        Attribute { field: named.field, start, value: column.into(), prefixes }
    }
}

/// What a field is in XML, before its name is made legal.
struct Place<'a> {
    node: Option<&'a Node>,
    is_attribute: bool,
    namespace: String,
    local: String,
}

impl<'a> Place<'a> {
    fn of(field: &str, node: Option<&'a Node>, scope: &Scope) -> Self {
        let bare = field.strip_prefix('@');
        let is_attribute = bare.is_some() || node.is_some_and(|node| node.role == Role::Attribute);
        let (given, local) = split(bare.unwrap_or(field), is_attribute);
        let inherited = if is_attribute || node.is_some() { "" } else { &*scope.namespace };
        let namespace = node.and_then(|node| node.namespace.as_deref()).or(given).unwrap_or(inherited);
        Self { node, is_attribute, namespace: namespace.to_owned(), local: local.to_owned() }
    }

    fn key(&self, local: &str) -> (bool, String, String) {
        (self.is_attribute, self.namespace.clone(), local.to_owned())
    }
}
