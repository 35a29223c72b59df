//! Where a field's values come from, and what depends on them.
//!
//! It follows whole fields of rows. Within a nested field, it does not tell one member from another.

mod effect;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use self::effect::Effect;
use crate::{AssetId, Field, Port, Project, Settings, StepId, pipeline::OUT, preview::Summary, steps::Family};

/// A field as it leaves a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Spot {
    asset: AssetId,
    port: Port,
    /// `None` stands for the step's own work, such as a filter's choice of rows.
    field: Option<String>,
}

/// A step at which something happens to a field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hop {
    pub asset: AssetId,
    pub step: StepId,
    pub step_name: String,
    /// `None` where the step only goes by the field.
    pub field: Option<String>,
    /// An expression, or else the step's summary.
    pub how: String,
}

/// Both lists are in the order in which rows flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub origins: Vec<Hop>,
    pub dependents: Vec<Hop>,
}

/// Every field of a pipeline or mapping and of its children, with what each is made from.
pub struct Graph {
    asset: AssetId,
    /// A spot that only passes its field on has no hop.
    spots: IndexMap<Spot, Option<Hop>>,
    edges: IndexSet<(usize, usize)>,
}

/// For each port, its fields and their spots.
type Carried<P> = HashMap<P, IndexMap<String, usize>>;

struct Tracer<'a> {
    project: &'a Project,
    check: &'a dyn Fn(&str) -> Summary,
    graph: Graph,
    callers: Vec<String>,
}

impl Graph {
    /// `check` gives what is known of the fields of a pipeline or mapping.
    pub fn of(project: &Project, name: &str, check: &dyn Fn(&str) -> Summary) -> Option<Self> {
        let asset = project.runnable().find(|id| id.name == name)?;
        let graph = Self { asset, spots: IndexMap::new(), edges: IndexSet::new() };
        let mut tracer = Tracer { project, check, graph, callers: Vec::new() };
        tracer.trace(name, &Carried::new());
        Some(tracer.graph)
    }

    pub fn lineage(&self, port: &Port, field: &str) -> Lineage {
        let spot = Spot { asset: self.asset.clone(), port: port.clone(), field: Some(field.into()) };
        let Some(start) = self.spots.get_index_of(&spot) else { return Lineage::default() };
        let hops = |skipped: usize, way: fn((usize, usize)) -> (usize, usize)| {
            let mut next: HashMap<usize, Vec<usize>> = HashMap::new();
            self.edges.iter().copied().map(way).for_each(|(from, to)| next.entry(from).or_default().push(to));
            let (mut reached, mut done) = (IndexSet::from([start]), 0);
            while let Some(&spot) = reached.get_index(done) {
                reached.extend(next.get(&spot).into_iter().flatten());
                done += 1;
            }
            let mut places = Vec::from_iter(reached.into_iter().skip(skipped));
            places.sort_unstable();
            let mut hops = Vec::from_iter(places.into_iter().filter_map(|place| self.spots[place].clone()));
            hops.dedup();
            hops
        };
        Lineage { origins: hops(0, |(from, to)| (to, from)), dependents: hops(1, |edge| edge) }
    }
}

impl Tracer<'_> {
    /// Takes what reaches the Input steps, and gives what reaches the Output steps.
    fn trace(&mut self, name: &str, given: &Carried<String>) -> Carried<String> {
        let (project, mut returned) = (self.project, Carried::new());
        let asset = project.runnable().find(|id| id.name == name).filter(|_| !self.callers.iter().any(|it| it == name));
        let Some((asset, pipeline)) = asset.zip(project.to_run(name).ok()) else { return returned };
        self.callers.push(name.into());
        let (is_child, summary, mut carried) = (self.callers.len() > 1, (self.check)(name), Carried::<Port>::new());
        let known = |port: &Port| summary.port(port).and_then(|port| port.fields.as_deref());

        for id in pipeline.in_order() {
            let (step, wires) = (&pipeline.steps[id], pipeline.inputs_of(id));
            let arriving = |port: &Port| carried.get(port).cloned().unwrap_or_default();
            let inputs = Vec::from_iter(wires.iter().map(|wire| (*wire, arriving(&wire.from))));
            let hop = |field: Option<&str>, how: &str| Hop {
                asset: asset.clone(),
                step: id.clone(),
                step_name: pipeline.name_of(id).into(),
                field: field.map(Into::into),
                how: if how.is_empty() { step.settings.summary() } else { how.into() },
            };
            let effect = Effect::of(step, project, &wires, &known);
            let steered = inputs.iter().flat_map(|(wire, fields)| {
                fields.iter().filter(|(field, _)| effect.goes_by(wire, field)).map(|(_, spot)| *spot)
            });
            for from in Vec::from_iter(steered) {
                let spot = Spot { asset: asset.clone(), port: Port::new(id.clone(), OUT), field: None };
                self.link(Some(from), spot, Some(hop(None, "")));
            }

            let by_port =
                || Carried::from_iter(inputs.iter().map(|(wire, fields)| (wire.to.name.clone(), fields.clone())));
            let handed = match &step.settings {
                Settings::RunPipeline(call) if !step.disabled => Some(self.trace(&call.pipeline, &by_port())),
                Settings::PipelineInput(input) if is_child => {
                    Some(Carried::from_iter(given.get(input.port()).map(|fields| (OUT.into(), fields.clone()))))
                }
                _ => None,
            };
            let returns =
                if let Settings::PipelineOutput(output) = &step.settings { Some(output.port()) } else { None };
            let is_end = step.settings.kind().about().family == Family::Target && !(is_child && returns.is_some());
            let ports = Some(step.outputs()).filter(|ports| !ports.is_empty()).unwrap_or_else(|| vec![OUT.into()]);
            for port in ports.into_iter().map(|name| Port::new(id.clone(), name)) {
                // A child is checked on its sample rows, and its caller may send other fields.
                let fields: Option<&[Field]> = known(&port).filter(|_| !is_child || inputs.is_empty());
                let flows: Vec<(Option<usize>, String, Option<String>)> = match &handed {
                    Some(handed) => (handed.get(&port.name).into_iter().flatten())
                        .map(|(field, spot)| (Some(*spot), field.clone(), None))
                        .collect(),
                    None => effect.flows(&inputs, &port.name, fields),
                };
                let mut leaving = IndexMap::new();
                for (from, field, how) in flows {
                    let hop = how.or(is_end.then(String::new)).map(|how| hop(Some(&field), &how));
                    let spot = Spot { asset: asset.clone(), port: port.clone(), field: Some(field.clone()) };
                    leaving.insert(field, self.link(from, spot, hop));
                }
                returned.extend(returns.map(|name| (name.into(), leaving.clone())));
                carried.insert(port, leaving);
            }
        }
        self.callers.pop();
        returned
    }

    fn link(&mut self, from: Option<usize>, to: Spot, hop: Option<Hop>) -> usize {
        let entry = self.graph.spots.entry(to);
        let place = entry.index();
        let known = entry.or_default();
        *known = known.take().or(hop);
        self.graph.edges.extend(from.map(|from| (from, place)));
        place
    }
}
