//! A pipeline: steps joined by wires, with typed parameters.

use std::{fmt, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Asset, AssetKind, Settings, asset::FormatVersion, field::free_name, is_default, project::Parameter,
    setting::Expression, steps::Input,
};

/// The name of a step's input port, where it has one.
pub const IN: &str = "in";
/// The name of a step's output port, where it has one.
pub const OUT: &str = "out";
/// The port for rows that a step could not process.
pub const REJECTS: &str = "rejects";

/// A step's key in its pipeline. The SQL step knows an input by it, and Join puts it before names that clash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct StepId(pub String);

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<&str> for StepId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

/// One port of one step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Port {
    pub step: StepId,
    pub name: String,
}

impl Port {
    pub fn new(step: impl Into<StepId>, name: impl Into<String>) -> Self {
        Self { step: step.into(), name: name.into() }
    }

    fn parse(text: &str, usual: &str) -> Self {
        let (step, name) = text.split_once('.').unwrap_or((text, usual));
        Self::new(step, name)
    }

    fn spelled(&self, usual: &str) -> String {
        if self.name == usual { self.step.to_string() } else { format!("{}.{}", self.step, self.name) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "SpelledWire", into = "SpelledWire")]
pub struct Wire {
    pub from: Port,
    pub to: Port,
}

/// Each end is `step` or `step.port`. The ports `out` and `in` need not be named.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SpelledWire {
    from: String,
    to: String,
}

impl Wire {
    /// A wire whose ends are spelled as in a project file.
    pub fn between(from: &str, to: &str) -> Self {
        Self { from: Port::parse(from, OUT), to: Port::parse(to, IN) }
    }
}

impl From<SpelledWire> for Wire {
    fn from(wire: SpelledWire) -> Self {
        Self::between(&wire.from, &wire.to)
    }
}

impl From<Wire> for SpelledWire {
    fn from(wire: Wire) -> Self {
        Self { from: wire.from.spelled(OUT), to: wire.to.spelled(IN) }
    }
}

/// What happens to a row that a step cannot process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// Stop the run.
    #[default]
    Stop,
    /// Send the row, with the reason, to the step's `rejects` port.
    Reject,
}

/// How a step that reaches outside tries again after a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// How many more times to try.
    pub times: u32,
    /// The wait before the first of them. Each later wait is twice as long, up to five minutes.
    pub milliseconds: u64,
}

impl Default for Retry {
    fn default() -> Self {
        Self { times: 0, milliseconds: 1000 }
    }
}

impl Retry {
    /// How long to wait after each failure that is not the last.
    pub fn waits(self) -> impl ExactSizeIterator<Item = Duration> {
        let longest = self.milliseconds.max(300_000);
        let wait = move |failures| self.milliseconds.saturating_mul(2u64.saturating_pow(failures)).min(longest);
        (0..self.times).map(wait).map(Duration::from_millis)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// What the canvas calls the step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(flatten)]
    pub settings: Settings,
    /// Settings that an expression gives when the run starts, by JSON pointer: `{"/type": "$join_type"}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub computed: IndexMap<String, Expression>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_error: OnError,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry: Retry,
    /// The steps that must have finished, and their output have landed, before this one starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<StepId>,
    /// A disabled step passes on the rows of its first input unchanged, and reads and writes nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disabled: bool,
}

impl Step {
    pub fn new(name: impl Into<String>, settings: impl Into<Settings>) -> Self {
        let (name, settings) = (name.into(), settings.into());
        Self {
            name,
            settings,
            computed: IndexMap::new(),
            on_error: OnError::Stop,
            retry: Retry::default(),
            after: Vec::new(),
            disabled: false,
        }
    }

    pub fn inputs(&self) -> Vec<Input<'_>> {
        self.settings.inputs()
    }

    /// The output ports, with `rejects` last if the step has it.
    pub fn outputs(&self) -> Vec<String> {
        let mut ports = self.settings.outputs();
        if self.on_error == OnError::Reject {
            ports.push(REJECTS.into());
        }
        ports
    }
}

/// A point on the canvas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Position {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Note {
    pub text: String,
    pub position: Position,
}

/// How the canvas looks. It has no effect on a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Canvas {
    /// The top left corner of each step.
    #[serde(default, skip_serializing_if = "is_default")]
    pub positions: IndexMap<StepId, Position>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Vec<Note>,
}

/// Steps joined by wires.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Weft pipeline")]
pub struct Pipeline {
    #[serde(rename = "$schema", default, skip_serializing_if = "is_default")]
    pub schema: String,
    pub version: FormatVersion,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default", deserialize_with = "crate::asset::unique_keys")]
    pub parameters: IndexMap<String, Parameter>,
    #[serde(default, deserialize_with = "crate::asset::unique_keys")]
    pub steps: IndexMap<StepId, Step>,
    /// Where several wires end at one port, the step takes them in this order.
    #[serde(default)]
    pub wires: Vec<Wire>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub canvas: Canvas,
}

impl Asset for Pipeline {}

impl Pipeline {
    /// An empty pipeline, ready to be saved.
    pub fn empty() -> Self {
        Self { schema: AssetKind::Pipeline.schema_link(), ..Self::default() }
    }

    /// An unused id for a step of this name: `Not cancelled` gives `not_cancelled`.
    pub fn free_id(&self, name: &str) -> StepId {
        StepId(free_name(&slug(name), |id| self.steps.contains_key(&StepId::from(id))))
    }

    /// What the canvas calls a step.
    pub fn name_of<'a>(&'a self, id: &'a StepId) -> &'a str {
        self.steps.get(id).map(|step| &*step.name).filter(|name| !name.is_empty()).unwrap_or(&id.0)
    }
}

/// The name as a word that SQL takes without quotes.
pub(crate) fn slug(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("_").to_lowercase();
    if slug.starts_with(char::is_alphabetic) { slug } else { format!("step_{slug}").trim_end_matches('_').into() }
}
