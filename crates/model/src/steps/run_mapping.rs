use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, or_prompt};
use crate::{
    Mapping, is_default,
    setting::{Expression, MappingName},
};

/// Runs a mapping on rows from wires. It has one port for each of the mapping's sources and targets, whose own files
/// are not used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunMapping {
    #[schemars(extend("x-required" = true))]
    pub mapping: MappingName,
    /// A parameter that is not given here takes this pipeline's value of the same name, or else its default.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Argument>,
    /// The input ports. The designer keeps them equal to the mapping's sources.
    #[schemars(extend("x-hidden" = true))]
    pub sources: Vec<String>,
    /// The output ports. The designer keeps them equal to the mapping's targets.
    #[schemars(extend("x-hidden" = true))]
    pub targets: Vec<String>,
    /// Set where the mapping runs with its own sources and targets.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub is_alone: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Argument {
    #[schemars(extend("x-required" = true))]
    pub name: String,
    #[schemars(extend("x-required" = true))]
    pub value: Expression,
}

impl RunMapping {
    pub fn of(name: &str, mapping: &Mapping) -> Self {
        let (sources, targets) = (mapping.sources.keys().cloned().collect(), mapping.targets.keys().cloned().collect());
        Self { mapping: name.into(), sources, targets, ..Self::default() }
    }
}

impl StepSettings for RunMapping {
    const ABOUT: About =
        About { label: "Mapping", family: Family::Transform, icon: "graph", inputs: &[], can_reject: false };

    fn summary(&self) -> String {
        or_prompt(&self.mapping, "Choose a mapping")
    }

    fn inputs(&self) -> Vec<Input<'_>> {
        self.sources.iter().map(|name| Input { name, arity: Arity::One }).collect()
    }

    fn outputs(&self) -> Vec<String> {
        self.targets.clone()
    }
}
