//! Turns outlines into a structure's nodes.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use serde_json::Value;
use weft_model::{Structure, Type, field::free_name, structure::Node};

use super::{
    library::Library,
    outline::{Outline, Outlines},
};
use crate::schema::description;

/// Lists within lists that go deeper than this are json. A list may be defined as a list of itself.
const MAX_LIST_DEPTH: usize = 8;

pub(super) fn structure_of<'a>(library: &'a Library, name: &str, schema: &'a Value) -> Structure {
    let (names, definitions, waiting) = Default::default();
    let mut nodes = Nodes { outlines: Outlines::new(library), names, definitions, waiting };
    let mut structure = Structure::new(nodes.node(name, &[schema], 0));
    while let Some((name, outline)) = nodes.waiting.pop_front() {
        let children = nodes.children(&outline);
        nodes.definitions.insert(name, children);
    }
    structure.definitions = nodes.definitions;
    structure
}

/// An object's properties, each with its schemas and whether it is required.
type Properties = Vec<(Vec<*const Value>, bool)>;

struct Nodes<'a> {
    outlines: Outlines<'a>,
    names: HashMap<Properties, String>,
    definitions: IndexMap<String, Vec<Node>>,
    waiting: VecDeque<(String, Outline<'a>)>,
}

impl<'a> Nodes<'a> {
    /// `lists` counts the lists that this is directly within.
    fn node(&mut self, name: &str, schemas: &[&'a Value], lists: usize) -> Node {
        let outline = self.outlines.of_any(schemas);
        let mut types = outline.types().unwrap_or_else(|| ["null", "any"].into());
        let nillable = types.remove("null");
        let mut node = match Vec::from_iter(types)[..] {
            ["array"] if lists < MAX_LIST_DEPTH => self.list(name, &outline, lists),
            ["object"] if !outline.properties.is_empty() => self.object(name, &outline),
            ["string"] if outline.format == Some("date") => Node::new(name, Type::Date),
            ["string"] if outline.format == Some("date-time") => Node::new(name, Type::ZonedTimestamp),
            ["string"] => Node::new(name, Type::Text),
            ["integer"] => Node::new(name, Type::Integer),
            ["integer", "number"] => Node::new(name, Type::Decimal),
            ["boolean"] => Node::new(name, Type::Boolean),
            [] => Node::new(name, Type::Null),
            _ => Node::new(name, Type::Json),
        };
        node.nillable = nillable;
        node.description = outline.description.map_or(node.description, description);
        node
    }

    fn list(&mut self, name: &str, outline: &Outline<'a>, lists: usize) -> Node {
        match self.node(name, &outline.items, lists + 1) {
            inner if inner.list => {
                // The type `list` already says that each item is a list.
                let item = Node { name: "item".into(), list: false, ..inner };
                Node { list: true, children: vec![item], ..Node::new(name, Type::List) }
            }
            item => Node { list: true, ..item },
        }
    }

    /// Only a reference can lead back to where it started, so only an object behind one needs a definition.
    fn object(&mut self, name: &str, outline: &Outline<'a>) -> Node {
        let node = Node { open: !outline.closed, ..Node::new(name, Type::Object) };
        let Some(wanted) = &outline.name else { return Node { children: self.children(outline), ..node } };
        let property = |(name, schemas): (_, &Vec<&Value>)| {
            let mut schemas: Vec<_> = schemas.iter().map(|schema| std::ptr::from_ref(*schema)).collect();
            schemas.sort();
            (schemas, outline.required.contains(name))
        };
        let definition = self.names.entry(outline.properties.iter().map(property).collect()).or_insert_with(|| {
            let name = free_name(wanted, |name| self.definitions.contains_key(name));
            self.definitions.insert(name.clone(), Vec::new());
            self.waiting.push_back((name.clone(), outline.clone()));
            name
        });
        Node { definition: Some(definition.clone()), ..node }
    }

    fn children(&mut self, outline: &Outline<'a>) -> Vec<Node> {
        let child = |(name, schemas): (&&str, &Vec<_>)| Node {
            required: outline.required.contains(name),
            ..self.node(name, schemas, 0)
        };
        outline.properties.iter().map(child).collect()
    }
}
