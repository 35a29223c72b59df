//! Keeps tests in step with the names that they use.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::Test;
use crate::Project;

/// The names that tests may use, as they were before an edit.
pub struct TestedNames {
    environments: Vec<String>,
    variables: Vec<String>,
    pipelines: BTreeMap<String, PipelineNames>,
}

struct PipelineNames {
    parameters: Vec<String>,
    steps: Vec<String>,
    /// Each is `step.port`.
    ports: Vec<String>,
}

impl Project {
    pub fn tested_names(&self) -> TestedNames {
        let children = self.tests.values().flat_map(|test| test.given.keys()).filter_map(|key| key.split_once('/'));
        let tested: BTreeSet<&str> =
            self.tests.values().map(|test| &*test.run).chain(children.map(|(child, _)| child)).collect();
        let names_of = |name: &str| {
            let pipeline = self.to_run(name).ok()?;
            let ports = pipeline.steps.iter().flat_map(|(id, step)| {
                let ports = step.outputs().into_iter();
                ports.map(move |port| format!("{id}.{port}"))
            });
            let names = PipelineNames {
                parameters: pipeline.parameters.keys().cloned().collect(),
                steps: pipeline.steps.keys().map(ToString::to_string).collect(),
                ports: ports.collect(),
            };
            Some((name.to_owned(), names))
        };
        TestedNames {
            environments: self.manifest.environments.keys().cloned().collect(),
            variables: self.manifest.variables.keys().cloned().collect(),
            pipelines: tested.into_iter().filter_map(names_of).collect(),
        }
    }

    /// After one edit, updates the tests if it renamed a step, port, parameter, variable or environment.
    pub fn follow_in_tests(&mut self, before: &TestedNames) {
        let now = self.tested_names();
        for test in self.tests.values_mut() {
            if let Some((from, to)) = renamed(&before.environments, &now.environments) {
                test.environment.iter_mut().filter(|name| *name == from).for_each(|name| *name = to.into());
            }
            for (name, old) in &before.pipelines {
                let Some(new) = now.pipelines.get(name) else { continue };
                if let Some((from, to)) = renamed(&old.steps, &new.steps) {
                    replace_key(&mut test.given, &format!("{name}/{from}"), &format!("{name}/{to}"));
                }
                if *name == test.run {
                    let variable = renamed(&before.variables, &now.variables);
                    test.follow(old, new, variable.filter(|(from, _)| !old.parameters.iter().any(|it| it == from)));
                }
            }
        }
    }

    pub(crate) fn follow_asset_in_tests(&mut self, from: &str, to: &str) {
        for test in self.tests.values_mut() {
            if test.run == from {
                test.run = to.into();
            }
            change_keys(&mut test.given, |key| Some(format!("{to}/{}", key.strip_prefix(from)?.strip_prefix('/')?)));
        }
    }
}

impl Test {
    fn follow(&mut self, old: &PipelineNames, new: &PipelineNames, variable: Option<(&str, &str)>) {
        if let Some((from, to)) = renamed(&old.parameters, &new.parameters).or(variable) {
            replace_key(&mut self.parameters, from, to);
        }
        if let Some((from, to)) = renamed(&old.steps, &new.steps) {
            replace_key(&mut self.given, from, to);
            change_keys(&mut self.expect, |key| {
                let port = key.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
                Some(format!("{to}{port}"))
            });
            let failing = self.error.as_mut().and_then(|error| error.step.as_mut());
            failing.filter(|step| step.0 == from).into_iter().for_each(|step| *step = to.into());
        } else if let Some((from, to)) = renamed(&old.ports, &new.ports) {
            replace_key(&mut self.expect, from, to);
        }
    }
}

/// A rename leaves every other name in its place.
fn renamed<'a>(old: &'a [String], new: &'a [String]) -> Option<(&'a str, &'a str)> {
    let mut changed = old.iter().zip(new).filter(|(old, new)| old != new);
    let (from, to) = changed.next()?;
    (old.len() == new.len() && changed.next().is_none()).then_some((from, to))
}

fn replace_key<V>(map: &mut IndexMap<String, V>, from: &str, to: &str) {
    change_keys(map, |key| (key == from).then(|| to.into()));
}

/// An entry keeps its key if the new one is taken, so that none is lost.
fn change_keys<V>(map: &mut IndexMap<String, V>, change: impl Fn(&str) -> Option<String>) {
    for index in 0..map.len() {
        if let Some(key) = map.get_index(index).and_then(|(key, _)| change(key)) {
            map.replace_index(index, key).ok();
        }
    }
}
