//! One schema file as a tree, with the names in it resolved.

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use weft_model::Diagnostic;

use crate::schema::{description, read};

pub(super) const XS: &str = "http://www.w3.org/2001/XMLSchema";

/// How deep a schema's elements, and its chains of groups and base types, may go.
pub(super) const MAX_DEPTH: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub namespace: Option<Rc<str>>,
    pub local: String,
}

impl Name {
    pub fn is_in(&self, namespace: &str) -> bool {
        self.namespace.as_deref() == Some(namespace)
    }
}

/// What all tags of a file share.
pub(super) struct Home {
    pub file: PathBuf,
    pub namespace: Option<Rc<str>>,
    pub qualifies_elements: bool,
    pub qualifies_attributes: bool,
    /// The file has no namespace of its own, and takes that of the file that includes it.
    is_chameleon: bool,
    /// Each namespace with its prefix.
    pub prefixes: Vec<(String, String)>,
}

pub(super) struct Tag {
    /// Such as `element` or `sequence`.
    pub kind: String,
    pub is_global: bool,
    pub home: Rc<Home>,
    pub children: Vec<Tag>,
    pub description: String,
    attributes: Vec<(String, String)>,
    /// What the attributes that refer to other declarations refer to.
    pub references: Vec<(&'static str, Name)>,
}

impl Tag {
    pub fn read(path: &Path, includer: Option<&Rc<str>>) -> Result<Self, Diagnostic> {
        let not_a_schema = |why: String| Diagnostic::error(format!("it is not an XSD: {why}")).in_file(path.display());
        let text = xsd_schema::decode_xml_bytes(read(path)?).map_err(|error| not_a_schema(error.to_string()))?;
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&text, options)
            .map_err(|error| not_a_schema(error.to_string()).on_line(error.pos().row.into()))?;
        let root = document.root_element();
        if !root.has_tag_name((XS, "schema")) {
            return Err(not_a_schema(format!("it starts with `{}` and not with `xs:schema`", root.tag_name().name())));
        }
        let own = root.attribute("targetNamespace").map(Rc::from);
        let home = Home {
            file: path.to_owned(),
            is_chameleon: own.is_none(),
            namespace: own.or(includer.cloned()),
            qualifies_elements: root.attribute("elementFormDefault") == Some("qualified"),
            qualifies_attributes: root.attribute("attributeFormDefault") == Some("qualified"),
            prefixes: root.namespaces().filter_map(|bound| Some((bound.uri().into(), bound.name()?.into()))).collect(),
        };
        Self::new(root, &Rc::new(home), 0).map_err(|problem| problem.in_file(path.display()))
    }

    fn new(element: roxmltree::Node, home: &Rc<Home>, depth: usize) -> Result<Self, Diagnostic> {
        if depth > MAX_DEPTH {
            return Err(Diagnostic::error(format!("its elements nest more than {MAX_DEPTH} deep")));
        }
        let own_attributes = element.attributes().filter(|attribute| attribute.namespace().is_none());
        let parent = element.parent_element().map(|parent| parent.tag_name().name());
        let mut tag = Self {
            kind: element.tag_name().name().to_owned(),
            is_global: matches!(parent, Some("schema" | "redefine" | "override")),
            home: home.clone(),
            children: Vec::new(),
            description: String::new(),
            attributes: own_attributes.map(|given| (given.name().into(), given.value().trim().into())).collect(),
            references: Vec::new(),
        };
        for attribute in ["type", "ref", "base", "substitutionGroup"] {
            let names = tag.get(attribute).unwrap_or_default().split_whitespace();
            let names: Vec<_> = names.map(|name| resolve(name, element, home)).collect::<Result<_, _>>()?;
            tag.references.extend(names.into_iter().map(|name| (attribute, name)));
        }
        for child in element.children().filter(|child| child.tag_name().namespace() == Some(XS)) {
            match child.tag_name().name() {
                "annotation" => tag.description = documentation(child),
                _ => tag.children.push(Self::new(child, home, depth + 1)?),
            }
        }
        Ok(tag)
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == attribute).map(|(_, value)| &**value)
    }

    pub fn is(&self, attribute: &str) -> bool {
        matches!(self.get(attribute), Some("true" | "1"))
    }

    pub fn name(&self) -> &str {
        self.get("name").unwrap_or_default()
    }

    /// The name by which a document or another declaration refers to this one.
    pub fn full_name(&self) -> Name {
        let by_default =
            if self.kind == "attribute" { self.home.qualifies_attributes } else { self.home.qualifies_elements };
        let qualified = self.is_global || self.get("form").map_or(by_default, |form| form == "qualified");
        Name { namespace: self.home.namespace.clone().filter(|_| qualified), local: self.name().to_owned() }
    }

    pub fn reference(&self, attribute: &str) -> Option<&Name> {
        self.references.iter().find(|(name, _)| *name == attribute).map(|(_, target)| target)
    }

    pub fn child(&self, kinds: &[&str]) -> Option<&Tag> {
        self.children.iter().find(|child| kinds.contains(&&*child.kind))
    }

    /// A complex type's `extension` or `restriction`.
    pub fn derivation(&self) -> Option<&Tag> {
        self.child(&["simpleContent", "complexContent"])?.child(&["extension", "restriction"])
    }

    /// Tells this tag from all others.
    pub fn id(&self) -> *const Tag {
        self
    }

    pub fn fault(&self, cause: String) -> Diagnostic {
        Diagnostic::error(cause).in_file(self.home.file.display())
    }

    pub fn too_deep(&self) -> Diagnostic {
        self.fault(format!("a type or group is defined by itself, or through more than {MAX_DEPTH} others"))
    }
}

fn resolve(name: &str, scope: roxmltree::Node, home: &Home) -> Result<Name, Diagnostic> {
    let (prefix, local) = name.split_once(':').map_or((None, name), |(prefix, local)| (Some(prefix), local));
    let bound = if prefix == Some("xml") { Some(roxmltree::NS_XML_URI) } else { scope.lookup_namespace_uri(prefix) };
    let namespace = match (bound.filter(|uri| !uri.is_empty()), prefix) {
        (Some(uri), _) => Some(uri.into()),
        (None, None) => home.namespace.clone().filter(|_| home.is_chameleon),
        (None, Some(prefix)) => {
            let line = scope.document().text_pos_at(scope.range().start).row;
            return Err(Diagnostic::error(format!("the prefix `{prefix}` is not declared")).on_line(line.into()));
        }
    };
    Ok(Name { namespace, local: local.to_owned() })
}

/// Documentation is often a record of its own. Its definition, or else its longest text, is what explains.
fn documentation(annotation: roxmltree::Node) -> String {
    let sections = annotation.children().filter(|child| child.has_tag_name((XS, "documentation")));
    let texts = sections.flat_map(|section| section.descendants()).filter(roxmltree::Node::is_text);
    let texts = texts.map(|text| (text, text.text().unwrap_or_default().trim())).filter(|(_, text)| !text.is_empty());
    let is_definition = |text: &roxmltree::Node| text.parent().is_some_and(|p| p.tag_name().name() == "Definition");
    texts
        .max_by_key(|(node, text)| (is_definition(node), text.len()))
        .map(|(_, text)| description(text))
        .unwrap_or_default()
}
