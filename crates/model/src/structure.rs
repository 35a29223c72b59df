//! A structure: the saved description of a file, as a tree with types and format options.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Asset, AssetKind, Type,
    asset::FormatVersion,
    format::{DecimalMark, ReadOptions},
    is_default,
};

/// What a node is in an XML document. In other formats every node is an element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Element,
    Attribute,
    /// The text of an element that also has attributes.
    Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    /// The key, column or local XML name, as the file spells it.
    pub name: String,
    /// The type of the value, or of each item if `list` is set. The type `list` is for a list within a list, and has
    /// one child: its item.
    #[serde(rename = "type")]
    pub kind: Type,
    #[serde(skip_serializing_if = "is_default")]
    pub list: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub role: Role,
    /// The XML namespace's URI.
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    /// The node may be there and null: `xsi:nil` in XML, `null` in JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub nillable: bool,
    /// The element's text and child elements alternate, as in a sentence with markup.
    #[serde(skip_serializing_if = "is_default")]
    pub mixed: bool,
    /// The object may hold nodes that are not listed here.
    #[serde(skip_serializing_if = "is_default")]
    pub open: bool,
    /// Siblings with the same number are alternatives to each other.
    #[serde(skip_serializing_if = "is_default")]
    pub choice: Option<u32>,
    /// Lists with the same number repeat together: the first item of each is written, then the second of each.
    #[serde(skip_serializing_if = "is_default")]
    pub repeat: Option<u32>,
    /// A regular expression. The node stands for all of its siblings whose names match: a list whose items carry the name.
    #[serde(skip_serializing_if = "is_default")]
    pub name_pattern: Option<String>,
    /// How a date, time or timestamp is spelled, such as `DD/MM/YYYY`. By default, in ISO form.
    #[serde(skip_serializing_if = "is_default")]
    pub date_format: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub decimal_mark: Option<DecimalMark>,
    /// A decimal's places. It is a minimum that widens to fit the data, unless `fixed_scale` is set.
    #[serde(skip_serializing_if = "is_default")]
    pub scale: Option<u8>,
    #[serde(skip_serializing_if = "is_default")]
    pub fixed_scale: bool,
    /// The column's width in a fixed-width file.
    #[serde(skip_serializing_if = "is_default")]
    pub width: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// The entry of the structure's `definitions` that holds this node's children.
    #[serde(skip_serializing_if = "is_default")]
    pub definition: Option<String>,
    /// In the order in which they are written.
    #[serde(skip_serializing_if = "is_default")]
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }
}

/// What a structure was reversed from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    /// Sample files or masks, relative to the project.
    #[serde(skip_serializing_if = "is_default")]
    pub samples: Vec<String>,
    /// An XSD or a JSON Schema, relative to the project.
    #[serde(skip_serializing_if = "is_default")]
    pub schema: Option<String>,
    /// Each node as it was last reversed. Reversing again keeps whatever has been edited since.
    #[serde(skip_serializing_if = "is_default")]
    pub reversed: IndexMap<String, String>,
}

/// The saved description of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft structure")]
pub struct Structure {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: String,
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: ReadOptions,
    /// The prefix to write for each XML namespace, by URI. An empty prefix makes it the default namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefixes: IndexMap<String, String>,
    /// The whole document. A table, a JSON array or a JSON Lines file is a root with `list` set.
    pub root: Node,
    /// Children that several nodes share, or that hold themselves, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub definitions: IndexMap<String, Vec<Node>>,
}

impl Asset for Structure {}

impl Structure {
    pub fn new(root: Node) -> Self {
        Self { schema: AssetKind::Structure.schema_link(), root, ..Self::default() }
    }

    /// A node's children, each with the name of the field that holds it.
    pub fn fields_of<'a>(&'a self, node: &'a Node) -> Vec<(String, &'a Node)> {
        let children = self.children_of(node);
        crate::naming::field_names(node, children).into_iter().zip(children).collect()
    }

    /// A node's children, wherever they are kept. A structure may be recursive, so never walk it to its end.
    pub fn children_of<'a>(&'a self, node: &'a Node) -> &'a [Node] {
        node.definition.as_ref().and_then(|name| self.definitions.get(name)).unwrap_or(&node.children)
    }
}
