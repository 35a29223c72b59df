//! A pipeline as a graph: the order of its steps, and whether its wires make sense.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::{Diagnostic, Pipeline, Port, StepId, Wire, diagnostic::unknown, pipeline::REJECTS, steps::Arity};

impl Pipeline {
    pub fn wires_into<'a>(&'a self, step: &'a StepId) -> impl Iterator<Item = &'a Wire> {
        self.wires.iter().filter(move |wire| wire.to.step == *step)
    }

    pub fn wires_from<'a>(&'a self, step: &'a StepId) -> impl Iterator<Item = &'a Wire> {
        self.wires.iter().filter(move |wire| wire.from.step == *step)
    }

    /// The wires that end at a step, in the order of its ports.
    pub fn inputs_of<'a>(&'a self, id: &'a StepId) -> Vec<&'a Wire> {
        self.input_indices(id).into_iter().map(|index| &self.wires[index]).collect()
    }

    /// As [`Self::inputs_of`], by their places in `wires`, since two wires may have the same ends.
    pub fn input_indices(&self, id: &StepId) -> Vec<usize> {
        let ports = self.steps.get(id).map(|step| step.inputs()).unwrap_or_default();
        let ends_at =
            |index: &usize, port: &str| self.wires[*index].to.step == *id && self.wires[*index].to.name == port;
        ports.iter().flat_map(|port| (0..self.wires.len()).filter(|index| ends_at(index, port.name))).collect()
    }

    /// Every step that this one's rows can reach.
    pub fn downstream_of(&self, step: &StepId) -> HashSet<StepId> {
        let mut reached = HashSet::new();
        let mut pending = vec![step];
        while let Some(step) = pending.pop() {
            let next = self.wires_from(step).map(|wire| &wire.to.step);
            pending.extend(next.filter(|step| reached.insert((*step).clone())));
        }
        reached
    }

    pub fn would_cycle(&self, wire: &Wire) -> bool {
        self.leads_to(&wire.to.step, &wire.from.step)
    }

    /// Each wire and after link, as the step that comes first and the one that depends on it.
    fn dependencies(&self) -> impl Iterator<Item = (&StepId, &StepId)> {
        self.wires.iter().map(|wire| (&wire.from.step, &wire.to.step)).chain(self.after_links())
    }

    /// Whether `to` is `from`, or depends on it by wires and after links.
    pub fn leads_to(&self, from: &StepId, to: &StepId) -> bool {
        let (mut reached, mut pending) = (HashSet::from([from]), vec![from]);
        while let Some(step) = pending.pop() {
            let next = self.dependencies().filter(|(first, _)| *first == step).map(|(_, then)| then);
            pending.extend(next.filter(|step| reached.insert(step)));
        }
        reached.contains(to)
    }

    /// The steps, each after all that it depends on. Steps on a cycle, or behind one, are left out.
    pub fn in_order(&self) -> Vec<&StepId> {
        let mut waiting: HashMap<&StepId, usize> = self.steps.keys().map(|id| (id, 0)).collect();
        let mut feeds: HashMap<&StepId, Vec<&StepId>> = HashMap::new();
        for (first, then) in self.dependencies().filter(|(first, _)| self.steps.contains_key(*first)) {
            if let Some(count) = waiting.get_mut(then) {
                *count += 1;
                feeds.entry(first).or_default().push(then);
            }
        }
        let mut ready: VecDeque<&StepId> = self.steps.keys().filter(|id| waiting[id] == 0).collect();
        let mut order = Vec::new();
        while let Some(id) = ready.pop_front() {
            order.push(id);
            for next in feeds.remove(id).unwrap_or_default() {
                if *waiting.entry(next).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.push_back(next);
                }
            }
        }
        order
    }

    /// Wires that lead nowhere, ports with too few or too many wires, and cycles.
    pub fn wiring_problems(&self) -> Vec<Diagnostic> {
        let mut problems: Vec<Diagnostic> = self.wires.iter().filter_map(|wire| self.check_wire(wire).err()).collect();
        for (id, step) in &self.steps {
            if id.0.contains('.') {
                problems
                    .push(Diagnostic::error("a step's id cannot hold a full stop").advise("Rename it.").in_step(id));
            }
            for input in step.inputs().iter().filter(|_| !step.disabled) {
                let port = if step.inputs().len() > 1 { format!("{} input", input.name) } else { "input".into() };
                let problem = match (input.arity, self.wires_into(id).filter(|wire| wire.to.name == input.name).count())
                {
                    (Arity::One | Arity::Many, 0) => Diagnostic::error(format!("nothing is wired to the {port}"))
                        .advise("Draw a wire to it from another step."),
                    (Arity::One | Arity::Optional, 2..) => Diagnostic::error(format!("the {port} takes only one wire"))
                        .advise("Put the rows together with a Union first."),
                    _ => continue,
                };
                problems.push(problem.in_step(id));
            }
        }
        problems.extend(self.loose_after_links().chain(self.cycle()));
        problems
    }

    fn check_wire(&self, Wire { from, to }: &Wire) -> Result<(), Diagnostic> {
        let step_at = |end: &Port, other: &Port| {
            let ids = self.steps.keys().map(|id| &*id.0);
            self.steps.get(&end.step).ok_or_else(|| {
                let mut problem = unknown("step", &end.step.0, ids).in_step(&other.step);
                problem.cause += " at the other end of a wire";
                problem
            })
        };
        let (outputs, inputs) = (step_at(from, to)?.outputs(), step_at(to, from)?.inputs());
        if !outputs.contains(&from.name) {
            let problem = unknown("output port", &from.name, outputs.iter().map(String::as_str)).in_step(&from.step);
            let rejects_advice = "Set the step's `on_error` to `reject`.";
            return Err(if from.name == REJECTS { problem.advise(rejects_advice) } else { problem });
        }
        if !inputs.iter().any(|input| input.name == to.name) {
            return Err(unknown("input port", &to.name, inputs.iter().map(|input| input.name)).in_step(&to.step));
        }
        Ok(())
    }

    fn cycle(&self) -> Option<Diagnostic> {
        let ordered: HashSet<&StepId> = self.in_order().into_iter().collect();
        let is_stuck = |id: &&StepId| self.steps.contains_key(*id) && !ordered.contains(id);
        // Each stuck step is fed by another, so walking backwards must come round.
        let mut path = vec![self.steps.keys().find(is_stuck)?];
        loop {
            let last = *path.last()?;
            let feeder =
                self.dependencies().filter(|(_, then)| *then == last).map(|(first, _)| first).find(is_stuck)?;
            if let Some(start) = path.iter().position(|id| *id == feeder) {
                let names: Vec<&str> = [feeder].iter().chain(path[start..].iter().rev()).map(|id| &*id.0).collect();
                let links = if self.downstream_of(feeder).contains(feeder) { "wires" } else { "links" };
                let cause = format!("the {links} form a cycle: {}", names.join(" -> "));
                return Some(Diagnostic::error(cause).advise(format!("Remove one of these {links}.")).in_step(feeder));
            }
            path.push(feeder);
        }
    }
}
