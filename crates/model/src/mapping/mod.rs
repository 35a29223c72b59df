//! A mapping: source trees wired to target trees.
//!
//! There are no stored wires. Each target field is an expression, and a wire is drawn for every source path in it.

mod auto_map;
mod branch;
mod edit;
mod files;
mod marks;
mod matching;
mod node_edit;
mod parts;
mod ports;
mod sources;
#[cfg(test)]
mod tests;
mod wires;
mod wiring;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    branch::{Address, Branch, Guide},
    edit::{End, MappingEdit},
    marks::{aligned, marks},
    node_edit::NodeEdit,
    parts::Part,
    sources::{FieldPath, Origin, Scope, Sources, joined, spell},
    wires::{FieldWire, Use},
};
use crate::{
    Asset, AssetKind, Diagnostic, Pipeline, Port, Project, Settings, Step, StepId, Structure, Wire,
    asset::{FormatVersion, unique_keys},
    expression::{Piece, Token, paths, pieces, tokens},
    field::ValueType,
    form::TextKind,
    is_default,
    naming::row_node,
    pipeline::{IN, OUT},
    project::Parameter,
    setting::{Condition, Expression},
    steps::{RunMapping, sort::SortKey},
    structure::Node,
};

/// Source trees wired to target trees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft mapping")]
pub struct Mapping {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: String,
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "unique_keys")]
    pub parameters: IndexMap<String, Parameter>,
    /// Each is a step that gives rows, such as Read file. Its name starts the paths into it: `orders.lines.sku`.
    #[serde(default, deserialize_with = "unique_keys")]
    pub sources: IndexMap<String, Step>,
    #[serde(default, deserialize_with = "unique_keys")]
    pub targets: IndexMap<String, Target>,
}

impl Asset for Mapping {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The step that takes the rows, such as Write file. Its `${...}` may use any field that the rows' loop can see.
    pub write: Step,
    /// What each row holds. Mostly there is one entry, with a loop; several give their rows in turn. An entry with no
    /// loop gives one row.
    pub rows: Vec<TargetNode>,
}

/// A field, object or list of a target. Siblings with the same name fill one list, in turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TargetNode {
    /// In XML, `@name` is an attribute and `#text` is the text beside attributes.
    pub name: String,
    /// Gives the name from the data.
    #[serde(skip_serializing_if = "is_default")]
    pub computed_name: Option<Expression>,
    /// Makes the node a list, with one item for each turn of the loop.
    #[serde(skip_serializing_if = "is_default")]
    pub each: Option<Loop>,
    /// The node is null unless this is true.
    #[serde(skip_serializing_if = "is_default")]
    pub when: Option<Condition>,
    /// The value of a node that has no children. The path of an object or list copies that whole subtree.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<Expression>,
    /// Replaces values, by their text. A value that is not listed stays as it is, unless `otherwise` is set.
    #[serde(skip_serializing_if = "is_default")]
    pub table: IndexMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub otherwise: Option<String>,
    /// By default, the type that the target's structure gives, or else that of the value.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: Option<ValueType>,
    #[serde(skip_serializing_if = "is_default")]
    pub children: Vec<TargetNode>,
}

/// Where a list's items come from. The parts apply in the order in which they stand here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Loop {
    /// A source, or the path of a list in one. Within a grouped list, its own path means the group's members.
    pub over: Expression,
    /// For a source that no outer list loops over: which of its rows belong to the parent.
    #[serde(skip_serializing_if = "is_default")]
    pub link: Vec<Link>,
    /// Other sources, of which each item sees the one row that matches.
    #[serde(skip_serializing_if = "is_default")]
    pub lookups: Vec<Lookup>,
    #[serde(skip_serializing_if = "is_default")]
    pub filter: Option<Condition>,
    /// Gives one item for each value of these keys, sorted by them. A field then has its first member's value, and
    /// `sum`, `count` and their like work on the members.
    #[serde(skip_serializing_if = "is_default")]
    pub group_by: Vec<Expression>,
    #[serde(skip_serializing_if = "is_default")]
    pub sort: Vec<SortKey>,
}

/// Two values that must be equal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Link {
    /// Of the linked or looked-up source.
    pub field: Expression,
    /// Of the parent, or of the item that looks up.
    pub equals: Expression,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Lookup {
    /// A source, or the path of a list in one.
    pub source: Expression,
    pub on: Vec<Link>,
}

/// The fields that carry the parts of a file's name from a mapping to its writer start with this. They are not written.
pub const NAME_PART: &str = "#name ";

impl Mapping {
    /// An empty mapping, ready to be saved.
    pub fn empty() -> Self {
        Self { schema: AssetKind::Mapping.schema_link(), ..Self::default() }
    }

    /// The steps that read its sources and write its targets.
    pub fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.sources.values_mut().chain(self.targets.values_mut().map(|target| &mut target.write))
    }

    /// What summaries and diagnostics call a source.
    pub fn source_id(name: &str) -> StepId {
        StepId(format!("source {}", name.replace('.', " ")))
    }

    /// What summaries and diagnostics call a target. A diagnostic's setting is then a pointer into the [`Target`] if it
    /// starts with `/rows`, and else into the settings of its `write` step.
    pub fn target_id(name: &str) -> StepId {
        StepId(format!("target {}", name.replace('.', " ")))
    }

    /// The pipeline that runs this mapping alone: its sources, one Mapping step, and its targets.
    pub fn as_pipeline(&self, name: &str, project: &Project) -> Pipeline {
        let is_parameter =
            |name: &str| self.parameters.contains_key(name) || project.manifest.variables.contains_key(name);
        let id = StepId::from("mapping");
        let mut pipeline = Pipeline { parameters: self.parameters.clone(), ..Pipeline::default() };
        for (name, step) in &self.sources {
            pipeline.steps.insert(Self::source_id(name), step.clone());
            pipeline.wires.push(Wire { from: Port::new(Self::source_id(name), OUT), to: Port::new(id.clone(), name) });
        }
        pipeline.steps.insert(id.clone(), Step::new("", RunMapping { is_alone: true, ..RunMapping::of(name, self) }));
        for (name, target) in &self.targets {
            pipeline.steps.insert(Self::target_id(name), target.writer(&is_parameter).0);
            pipeline.wires.push(Wire { from: Port::new(id.clone(), name), to: Port::new(Self::target_id(name), IN) });
        }
        pipeline
    }
}

impl Target {
    /// The structure that the target is written in, and its node that each row fills.
    pub fn row_node<'a>(&self, project: &'a Project) -> Result<Option<(&'a Structure, &'a Node)>, Diagnostic> {
        let Settings::WriteFile(write) = &self.write.settings else { return Ok(None) };
        let Some(name) = write.structure.as_ref().filter(|name| !name.is_empty()) else { return Ok(None) };
        let structure = project.structure(name).map_err(|problem| problem.in_setting("/structure"))?;
        Ok(Some((structure, row_node(structure, write.options.document))))
    }

    /// The writing step, with each `${...}` that uses the row replaced by a field that starts with [`NAME_PART`]; and
    /// for each of those fields, the setting and the expression.
    pub fn writer(&self, is_parameter: &dyn Fn(&str) -> bool) -> (Step, Vec<(String, Expression)>) {
        let kind = self.write.settings.kind();
        let (mut values, mut parts) = (self.write.settings.to_value(), Vec::new());
        kind.form().map_texts(&mut values, |pointer, text_kind: TextKind, text| {
            let respelled = pieces(text).into_iter().map(|piece| match piece {
                Piece::Plain(span) => text[span].to_owned(),
                Piece::Embedded(span) if is_parameter(text[span.clone()].trim()) || !uses_row(&text[span.clone()]) => {
                    format!("${{{}}}", &text[span])
                }
                Piece::Embedded(span) => {
                    parts.push((pointer.to_owned(), Expression::from(&text[span])));
                    format!("${{\"{NAME_PART}{}\"}}", parts.len())
                }
            });
            text_kind.may_use_row().then(|| respelled.collect())
        });
        let settings = kind.settings_from(values).unwrap_or_else(|_| self.write.settings.clone());
        (Step { settings, ..self.write.clone() }, parts)
    }
}

fn uses_row(expression: &str) -> bool {
    let counts = |token: Token| ["row_number", "position", "key"].contains(&&*expression[token.span].to_lowercase());
    !paths(expression).is_empty() || tokens(expression).into_iter().any(counts)
}
