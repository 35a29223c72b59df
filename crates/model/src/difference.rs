//! How a pipeline or mapping differs from an earlier version of it. Where steps stand is no difference.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    Mapping, Pipeline, Step, StepId, Wire,
    mapping::{Address, TargetNode},
    project::Parameter,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// In a mapping, a source or a target.
    Step(StepId),
    Wire(Wire),
    Node(Address),
    Parameter,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub mark: Mark,
    pub subject: Subject,
    pub title: String,
    /// Such as `Keep a row when: a > 1 → a > 2`.
    pub detail: String,
}

/// What can be told of one thing: each value with its label, by a key that both versions share.
type Facts = IndexMap<String, (String, String)>;
type Things = IndexMap<String, (Subject, String, Facts)>;

pub fn of_pipelines(old: &Pipeline, new: &Pipeline) -> Vec<Difference> {
    let things = |pipeline: &Pipeline| {
        let mut things = parameters(&pipeline.parameters);
        things.extend(pipeline.steps.iter().map(|(id, it)| step(id, pipeline.name_of(id), it)));
        for wire in &pipeline.wires {
            let title =
                format!("Wire from {} to {}", pipeline.name_of(&wire.from.step), pipeline.name_of(&wire.to.step));
            things.insert(format!("{wire:?}"), (Subject::Wire(wire.clone()), title, Facts::new()));
        }
        things
    };
    compare(things(old), things(new))
}

pub fn of_mappings(old: &Mapping, new: &Mapping) -> Vec<Difference> {
    let things = |mapping: &Mapping| {
        let mut things = parameters(&mapping.parameters);
        things.extend(mapping.sources.iter().map(|(name, it)| step(&Mapping::source_id(name), name, it)));
        for (name, target) in &mapping.targets {
            things.extend([step(&Mapping::target_id(name), name, &target.write)]);
            for (row, node) in target.rows.iter().enumerate() {
                add_nodes(&mut things, Address { row, ..Address::root(name) }, node);
            }
        }
        things
    };
    compare(things(old), things(new))
}

fn compare(mut old: Things, new: Things) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (key, (subject, title, now)) in new {
        let Some((.., before)) = old.shift_remove(&key) else {
            differences.push(Difference { mark: Mark::Added, subject, title, detail: String::new() });
            continue;
        };
        let value = |facts: &Facts, key| facts.get(key).map_or("nothing".into(), |(_, value)| value.clone());
        let keys = now.iter().chain(before.iter().filter(|(key, _)| !now.contains_key(*key)));
        let changes = keys.filter(|(key, _)| before.get(*key) != now.get(*key));
        let changes =
            changes.map(|(key, (label, _))| format!("{label}: {} → {}", value(&before, key), value(&now, key)));
        let detail = Vec::from_iter(changes).join("; ");
        differences.extend((!detail.is_empty()).then_some(Difference { mark: Mark::Changed, subject, title, detail }));
    }
    let gone = |(subject, title, _)| Difference { mark: Mark::Removed, subject, title, detail: String::new() };
    differences.extend(old.into_values().map(gone));
    differences
}

fn parameters(all: &IndexMap<String, Parameter>) -> Things {
    let thing = |(name, it): (&String, &Parameter)| {
        (format!("${name}"), (Subject::Parameter, format!("Parameter {name}"), facts(&json!(it))))
    };
    all.iter().map(thing).collect()
}

fn step(id: &StepId, name: &str, step: &Step) -> (String, (Subject, String, Facts)) {
    let (mut all, values) = (facts(&json!(step)), step.settings.to_value());
    for found in step.settings.kind().form().walk(&values) {
        if let Some((label, _)) = all.get_mut(&format!("/settings{}", found.pointer)) {
            label.clone_from(&found.setting.label);
        }
    }
    (format!("step {id}"), (Subject::Step(id.clone()), name.into(), all))
}

fn add_nodes(things: &mut Things, at: Address, node: &TargetNode) {
    let (own, title) =
        (TargetNode { children: Vec::new(), ..node.clone() }, [vec![&*at.target], at.names()].concat().join("."));
    things.insert(format!("{at:?}"), (Subject::Node(at.clone()), title, facts(&json!(own))));
    let mut turns: IndexMap<&str, usize> = IndexMap::new();
    for child in &node.children {
        let turn = turns.entry(&child.name).and_modify(|turn| *turn += 1).or_default();
        add_nodes(things, at.child(&child.name, *turn), child);
    }
}

/// Each single value by its JSON pointer, labelled by its key.
fn facts(value: &Value) -> Facts {
    fn add(facts: &mut Facts, pointer: String, key: &str, value: &Value) {
        match value {
            Value::Object(members) => {
                members.iter().for_each(|(key, it)| add(facts, format!("{pointer}/{key}"), key, it))
            }
            Value::Array(items) => {
                (0..).zip(items).for_each(|(place, it)| add(facts, format!("{pointer}/{place}"), key, it))
            }
            single => {
                let spelled = single.as_str().map_or_else(|| single.to_string(), Into::into);
                facts.insert(pointer, (key.replace('_', " "), spelled));
            }
        }
    }
    let mut facts = Facts::new();
    add(&mut facts, String::new(), "", value);
    facts
}
