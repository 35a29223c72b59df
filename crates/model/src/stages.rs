//! After links cut a pipeline into stages. Each stage runs and commits before the next one starts.

use std::collections::{HashMap, HashSet};

use crate::{Diagnostic, Pipeline, StepId, diagnostic::unknown};

#[derive(Clone, Debug, Default)]
pub struct Stages {
    of: HashMap<StepId, usize>,
    pub count: usize,
}

impl Stages {
    /// From 0.
    pub fn of(&self, step: &StepId) -> usize {
        self.of.get(step).copied().unwrap_or_default()
    }
}

impl Pipeline {
    /// Each after link: the step that comes first, and the one that waits for it.
    pub fn after_links(&self) -> impl Iterator<Item = (&StepId, &StepId)> {
        self.steps.iter().flat_map(|(id, step)| step.after.iter().map(move |first| (first, id)))
    }

    /// A step runs together with what feeds it, unless it must wait. A source starts as late as it can, so that
    /// nothing commits early that no link asks for.
    pub fn stages(&self) -> Stages {
        let order = self.in_order();
        // How many after links lie ahead of each step, on the longest way.
        let mut ahead: HashMap<&StepId, usize> = HashMap::new();
        for id in order.iter().rev() {
            let own = *ahead.entry(id).or_default();
            let feeders = self.wires_into(id).map(|wire| (&wire.from.step, own));
            for (earlier, links) in feeders.chain(self.steps[*id].after.iter().map(|first| (first, own + 1))) {
                ahead.entry(earlier).and_modify(|known| *known = links.max(*known)).or_insert(links);
            }
        }
        let last = ahead.values().copied().max().unwrap_or_default();
        let mut stages = Stages { of: HashMap::new(), count: last + 1 };
        for id in order {
            let fed = self.wires_into(id).map(|wire| stages.of(&wire.from.step)).max();
            let waits = self.steps[id].after.iter().map(|first| stages.of(first) + 1);
            stages.of.insert(id.clone(), waits.fold(fed.unwrap_or(last - ahead[id]), usize::max));
        }
        stages
    }

    /// The step, and all that wires join it to in either direction.
    pub fn part_of<'a>(&'a self, step: &'a StepId) -> HashSet<&'a StepId> {
        let (mut part, mut pending) = (HashSet::from([step]), vec![step]);
        while let Some(step) = pending.pop() {
            let feeders = self.wires_into(step).map(|wire| &wire.from.step);
            let next = feeders.chain(self.wires_from(step).map(|wire| &wire.to.step));
            pending.extend(next.filter(|step| part.insert(step)));
        }
        part
    }

    pub(crate) fn link_after(&mut self, first: &StepId, then: &StepId) -> Result<(), Diagnostic> {
        if self.leads_to(then, first) {
            return Err(Diagnostic::error("with this link, a step would wait for itself")
                .advise("Link it to a step that does not depend on it."));
        }
        if let Some(step) = self.steps.get_mut(then).filter(|step| !step.after.contains(first)) {
            step.after.push(first.clone());
        }
        Ok(())
    }

    pub(crate) fn loose_after_links(&self) -> impl Iterator<Item = Diagnostic> {
        self.after_links().filter(|(first, _)| !self.steps.contains_key(*first)).map(|(first, then)| {
            let mut problem = unknown("step", &first.0, self.steps.keys().map(|id| &*id.0)).in_step(then);
            problem.cause += " to run after";
            problem
        })
    }

    /// Removes the links to steps that are not there.
    pub(crate) fn drop_loose_after_links(&mut self) {
        let ids: HashSet<StepId> = self.steps.keys().cloned().collect();
        self.steps.values_mut().for_each(|step| step.after.retain(|first| ids.contains(first)));
    }
}
