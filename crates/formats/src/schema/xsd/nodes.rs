//! Turns declarations into a structure's nodes.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    rc::Rc,
};

use indexmap::{IndexMap, IndexSet};
use weft_model::{
    Diagnostic, Structure, Type,
    field::free_name,
    naming::{XML_NAMESPACE, XSI_NAMESPACE},
    structure::{Node, Role},
};

use super::{
    content::{Content, Contents, Use},
    library::{Kind, Library},
    simple,
    tag::{MAX_DEPTH, Name, Tag, XS},
};

/// Deeper than this, even a type with no name gets a definition.
const MAX_INLINE_DEPTH: usize = 16;

pub(super) fn structure_of<'a>(library: &'a Library, root: &'a Tag) -> Result<Structure, Diagnostic> {
    let mut nodes = Nodes {
        library,
        contents: Contents::new(library),
        names: HashMap::new(),
        inlined: HashSet::new(),
        definitions: IndexMap::new(),
        waiting: VecDeque::new(),
        namespaces: IndexSet::new(),
    };
    let used = Use { declaration: Some(root), description: &root.description, required: true, ..Use::default() };
    let mut structure = Structure::new(nodes.element(&root.full_name(), &used, 0)?);
    while let Some((name, content)) = nodes.waiting.pop_front() {
        let children = nodes.children(&content, 1)?;
        nodes.definitions.insert(name, children);
    }
    structure.prefixes = prefixes(library, root, &nodes.namespaces);
    structure.definitions = nodes.definitions;
    Ok(structure)
}

/// The schema's own prefixes. The root's namespace needs none if its elements are all in it.
fn prefixes(library: &Library, root: &Tag, namespaces: &IndexSet<Rc<str>>) -> IndexMap<String, String> {
    let mut prefixes = IndexMap::<String, String>::new();
    for namespace in namespaces.iter().filter(|uri| ![XSI_NAMESPACE, XML_NAMESPACE].contains(&&***uri)) {
        let is_default = root.home.qualifies_elements && root.home.namespace.as_ref() == Some(namespace);
        let wanted = if is_default { "" } else { library.prefixes.get(&**namespace).map_or("ns", |prefix| prefix) };
        let prefix = free_name(wanted, |prefix| prefix == "xsi" || prefixes.values().any(|taken| taken == prefix));
        prefixes.insert(namespace.to_string(), prefix);
    }
    prefixes
}

struct Nodes<'a> {
    library: &'a Library,
    contents: Contents<'a>,
    /// The name of each type's definition.
    names: HashMap<*const Tag, String>,
    inlined: HashSet<*const Tag>,
    definitions: IndexMap<String, Vec<Node>>,
    waiting: VecDeque<(String, Rc<Content<'a>>)>,
    namespaces: IndexSet<Rc<str>>,
}

enum ElementType<'a> {
    Simple(Type),
    Complex(&'a Tag),
    Any,
}

impl<'a> Nodes<'a> {
    fn node(&mut self, name: &Name, used: &Use, kind: Type) -> Node {
        self.namespaces.extend(name.namespace.clone());
        Node {
            namespace: name.namespace.as_deref().map(str::to_owned),
            list: used.list,
            required: used.required,
            choice: used.choice,
            repeat: used.repeat,
            nillable: used.declaration.is_some_and(|declaration| declaration.is("nillable")),
            description: used.description.to_owned(),
            ..Node::new(&name.local, kind)
        }
    }

    fn element(&mut self, name: &Name, used: &Use<'a>, depth: usize) -> Result<Node, Diagnostic> {
        let declaration = used.declaration.expect("every element is declared");
        let (content, definition) = match self.type_of(declaration)? {
            ElementType::Simple(kind) => return Ok(self.node(name, used, kind)),
            ElementType::Complex(definition) => (self.contents.of_family(definition)?, Some(definition)),
            ElementType::Any => (Rc::new(Content::anything()), None),
        };
        let open = content.any_attribute || content.elements.wildcard;
        let has_elements = !content.elements.uses.is_empty();
        if let Some(kind) = content.text.filter(|_| content.attributes.is_empty() && !has_elements && !open) {
            return Ok(self.node(name, used, kind));
        }
        // What a lone wildcard holds has no fields to go to, and markup keeps its namespaces.
        let mixed = content.mixed || (content.elements.wildcard && !has_elements);
        let mut node = Node { open, mixed, ..self.node(name, used, Type::Object) };
        let shared = definition.filter(|definition| {
            let is_reusable = definition.is_global || (declaration.is_global && depth > 0);
            is_reusable || depth > MAX_INLINE_DEPTH || !self.inlined.insert(definition.id())
        });
        match shared {
            Some(definition) => node.definition = Some(self.define(definition, &name.local, content)),
            None => node.children = self.children(&content, depth + 1)?,
        }
        Ok(node)
    }

    fn type_of(&self, mut element: &'a Tag) -> Result<ElementType<'a>, Diagnostic> {
        for _ in 0..MAX_DEPTH {
            let definition = match element.reference("type") {
                Some(name) if name.is_in(XS) && name.local == "anyType" => return Ok(ElementType::Any),
                Some(name) if name.is_in(XS) => return Ok(ElementType::Simple(simple::built_in(name))),
                Some(name) => Some(self.library.find(Kind::Type, name, element)?),
                None => element.child(&["simpleType", "complexType"]),
            };
            match (definition, element.reference("substitutionGroup")) {
                (Some(definition), _) if definition.kind == "complexType" => {
                    return Ok(ElementType::Complex(definition));
                }
                (Some(definition), _) => return simple::type_of(self.library, definition, 0).map(ElementType::Simple),
                (None, Some(head)) => element = self.library.find(Kind::Element, head, element)?,
                (None, None) => return Ok(ElementType::Any),
            }
        }
        Err(element.too_deep())
    }

    fn define(&mut self, definition: &Tag, element: &str, content: Rc<Content<'a>>) -> String {
        let name = self.names.entry(definition.id()).or_insert_with(|| {
            let wanted = if definition.is_global { definition.name() } else { element };
            let name = free_name(wanted, |name| self.definitions.contains_key(name));
            self.definitions.insert(name.clone(), Vec::new());
            self.waiting.push_back((name.clone(), content));
            name
        });
        name.clone()
    }

    fn children(&mut self, content: &Content<'a>, depth: usize) -> Result<Vec<Node>, Diagnostic> {
        let mut children = Vec::new();
        for (name, used) in &content.attributes {
            let kind =
                used.declaration.map_or(Ok(Type::Text), |attribute| simple::type_of(self.library, attribute, 0))?;
            children.push(Node { role: Role::Attribute, ..self.node(name, used, kind) });
        }
        children.extend(content.text.map(|kind| Node { role: Role::Text, ..Node::new("#text", kind) }));
        for (name, used) in &content.elements.uses {
            children.push(self.element(name, used, depth)?);
        }
        Ok(children)
    }
}
