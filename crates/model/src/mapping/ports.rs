//! Keeps the steps that run a mapping in step with it.

use super::End;
use crate::{Project, Settings, steps::RunMapping};

impl Project {
    fn steps_running<'a>(&'a mut self, mapping: &'a str) -> impl Iterator<Item = &'a mut RunMapping> {
        let steps = self.pipelines.values_mut().flat_map(|pipeline| pipeline.steps.values_mut());
        steps.filter_map(move |step| match &mut step.settings {
            Settings::RunMapping(run) if *run.mapping == *mapping => Some(run),
            _ => None,
        })
    }

    pub(super) fn rename_argument(&mut self, mapping: &str, from: &str, to: &str) {
        let arguments = self.steps_running(mapping).flat_map(|run| &mut run.parameters);
        arguments.filter(|argument| argument.name == from).for_each(|argument| argument.name = to.into());
    }

    pub(super) fn rename_port(&mut self, mapping: &str, end: &End, to: &str) {
        for pipeline in self.pipelines.values_mut() {
            for wire in &mut pipeline.wires {
                let port = if matches!(end, End::Source(_)) { &mut wire.to } else { &mut wire.from };
                let settings = pipeline.steps.get(&port.step).map(|step| &step.settings);
                if port.name == end.name()
                    && matches!(settings, Some(Settings::RunMapping(run)) if *run.mapping == *mapping)
                {
                    port.name = to.into();
                }
            }
        }
    }

    /// Gives every Mapping step the ports of its mapping. The wires of ports that are gone go too.
    pub fn follow_mappings(&mut self) {
        for pipeline in self.pipelines.values_mut() {
            for (id, step) in &mut pipeline.steps {
                let Settings::RunMapping(run) = &mut step.settings else { continue };
                let Some(mapping) = self.mappings.get(&*run.mapping) else { continue };
                (run.sources, run.targets) =
                    (mapping.sources.keys().cloned().collect(), mapping.targets.keys().cloned().collect());
                pipeline.wires.retain(|wire| {
                    (wire.to.step != *id || run.sources.contains(&wire.to.name))
                        && (wire.from.step != *id || run.targets.contains(&wire.from.name))
                });
            }
        }
    }
}
