use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Arity, Family, Input, StepSettings, counted, or_prompt, run_mapping::Argument};
use crate::{
    Pipeline, Settings, is_default,
    pipeline::{IN, OUT},
    setting::PipelineName,
};

pub(super) const USUAL_BATCH_ROWS: u64 = 10_000;

/// Runs another pipeline, or this one again. Rows go to the child's Input, and come back from its Output, in order.
/// Each child run commits on its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunPipeline {
    /// A name such as `load_${kind}` picks the child by a parameter or by the row.
    #[schemars(extend("x-required" = true))]
    pub pipeline: PipelineName,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Run it")]
    pub run: Repeat,
    /// For each row, a value may use the row. A parameter that is not given here takes this pipeline's value of the
    /// same name, or else its default.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Argument>,
    /// By default, 10000.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "Rows in a batch")]
    pub batch_rows: Option<u64>,
    /// How many children may run at the same time. By default, one.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(title = "At a time")]
    pub at_a_time: Option<u32>,
    /// The child's input ports besides `in`. Every child run gets all of their rows.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub more_inputs: Vec<String>,
    /// The child's output ports besides `out`.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-advanced" = true))]
    pub more_outputs: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    #[default]
    #[schemars(title = "Once")]
    Once,
    #[schemars(title = "For each row")]
    EachRow,
    #[schemars(title = "For each batch")]
    EachBatch,
}

impl RunPipeline {
    pub fn of(name: &str, child: &Pipeline) -> Self {
        let mut step = Self { pipeline: crate::expression::literal(name).as_str().into(), ..Self::default() };
        step.take_ports_of(child);
        step
    }

    pub fn take_ports_of(&mut self, child: &Pipeline) {
        let besides =
            |ports: Vec<&str>, usual| ports.into_iter().filter(|port| *port != usual).map(String::from).collect();
        (self.more_inputs, self.more_outputs) = (besides(child.input_ports(), IN), besides(child.output_ports(), OUT));
    }

    pub fn rows_in_a_batch(&self) -> u64 {
        self.batch_rows.unwrap_or(USUAL_BATCH_ROWS)
    }
}

impl Pipeline {
    /// The ports that its Input steps give it.
    pub fn input_ports(&self) -> Vec<&str> {
        self.ports(|settings| if let Settings::PipelineInput(input) = settings { Some(input.port()) } else { None })
    }

    /// The ports that its Output steps give it.
    pub fn output_ports(&self) -> Vec<&str> {
        self.ports(|settings| if let Settings::PipelineOutput(output) = settings { Some(output.port()) } else { None })
    }

    fn ports(&self, port_of: fn(&Settings) -> Option<&str>) -> Vec<&str> {
        let ports = self.steps.values().filter_map(|step| port_of(&step.settings));
        ports.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

impl StepSettings for RunPipeline {
    const ABOUT: About =
        About { label: "Run pipeline", family: Family::Flow, icon: "flow-arrow", inputs: &[], can_reject: true };
    const REACHES_OUTSIDE: bool = true;

    fn summary(&self) -> String {
        let name = or_prompt(&self.pipeline, "Choose a pipeline");
        match self.run {
            Repeat::Once => name,
            Repeat::EachRow => format!("{name}, for each row"),
            Repeat::EachBatch => format!("{name}, for each {}", counted(self.rows_in_a_batch() as usize, "row")),
        }
    }

    fn inputs(&self) -> Vec<Input<'_>> {
        let main = Input { name: IN, arity: if self.run == Repeat::Once { Arity::Optional } else { Arity::One } };
        std::iter::once(main).chain(self.more_inputs.iter().map(|name| Input { name, arity: Arity::One })).collect()
    }

    fn outputs(&self) -> Vec<String> {
        std::iter::once(OUT.into()).chain(self.more_outputs.iter().cloned()).collect()
    }
}
