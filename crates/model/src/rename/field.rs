//! Follows a renamed field down the wires, for as long as its old name would have meant it.

use std::collections::HashMap;

use super::{Word, change_texts, replace_tokens};
use crate::{
    Pipeline, Port, Settings, Step, StepId,
    expression::{TokenKind, quote_name, unquote},
    field::position_of,
    form::TextKind,
    preview::Summary,
    steps::fields::Change,
};

#[derive(Clone)]
struct Renamed {
    from: String,
    to: String,
    /// The list that a Nest has put the field in.
    list: Option<String>,
}

impl Renamed {
    fn new(from: &str, to: &str) -> Self {
        Self { from: from.into(), to: to.into(), list: None }
    }

    /// Whether a name meant the field: exactly, or ignoring case where no other field has that very name.
    fn is_meant_by(&self, name: &str, fields: &[&str]) -> bool {
        name == self.from || (name.to_lowercase() == self.from.to_lowercase() && !fields.contains(&name))
    }

    fn in_text(&self, kind: TextKind, text: &str, fields: &[&str]) -> String {
        replace_tokens(text, kind, |word: &Word| {
            let holder = (word.before(1) == ".").then(|| unquote(word.before(2)));
            let is_placed = match (&self.list, holder) {
                (Some(list), holder) => holder.is_some_and(|holder| holder.to_lowercase() == list.to_lowercase()),
                // In a query, the name before the full stop is a table's.
                (None, holder) => holder.is_none() || kind == TextKind::Query,
            };
            let is_alias = word.before(1).eq_ignore_ascii_case("as");
            let is_it = word.kind == TokenKind::Name && self.is_meant_by(&unquote(word.text), fields);
            (is_it && is_placed && !is_alias).then(|| quote_name(&self.to))
        })
    }
}

/// The name at `pointer` in a step's settings has changed.
pub(super) fn follow_new_name(
    pipeline: &mut Pipeline,
    id: &StepId,
    pointer: &str,
    from: &str,
    to: &str,
    known: &Summary,
) {
    let step = &mut pipeline.steps[id];
    let mut renamed = Renamed::new(from, to);
    if let Settings::Fields(fields) = &step.settings {
        let index = change_index(pointer).unwrap_or_default();
        if let (Some(Change::Rename { field, .. }), "") = (fields.changes.get(index), from) {
            renamed.from = field.to_string();
        }
        if renamed.from.is_empty() || to.is_empty() || !update_changes(step, &renamed, index + 1, &[]) {
            return;
        }
    }
    if !renamed.from.is_empty() && !to.is_empty() {
        follow(pipeline, id, renamed, known);
    }
}

/// A Join puts its right input's id before names that clash, and that id is about to change.
pub(super) fn follow_prefix(pipeline: &mut Pipeline, join: &StepId, from: &StepId, to: &StepId, known: &Summary) {
    let inputs: Vec<Port> = pipeline.inputs_of(join).into_iter().map(|wire| wire.from.clone()).collect();
    let (Some(Settings::Join(_)), [left, right]) = (pipeline.steps.get(join).map(|step| &step.settings), &inputs[..])
    else {
        return;
    };
    let left_names = names_at(known, left);
    for name in names_at(known, right).into_iter().filter(|name| right.step == *from && left_names.contains(name)) {
        follow(pipeline, join, Renamed::new(&format!("{from}_{name}"), &format!("{to}_{name}")), known);
    }
}

fn names_at<'a>(known: &'a Summary, port: &Port) -> Vec<&'a str> {
    let fields = known.port(port).and_then(|summary| summary.fields.as_ref());
    fields.into_iter().flatten().map(|field| &*field.name).collect()
}

fn follow(pipeline: &mut Pipeline, origin: &StepId, renamed: Renamed, known: &Summary) {
    let mut carried = HashMap::from([(origin.clone(), renamed)]);
    for id in pipeline.in_order().into_iter().cloned().collect::<Vec<_>>() {
        let inputs: Vec<Port> = pipeline.inputs_of(&id).into_iter().map(|wire| wire.from.clone()).collect();
        let carries: Vec<bool> = inputs.iter().map(|port| carried.contains_key(&port.step)).collect();
        let Some(renamed) = inputs.iter().find_map(|port| carried.get(&port.step)).cloned() else { continue };
        let others = inputs.iter().filter(|port| !carried.contains_key(&port.step));
        let has_namesake = others.flat_map(|port| names_at(known, port)).any(|name| name == renamed.from);
        let fields: Vec<&str> = inputs.iter().flat_map(|port| names_at(known, port)).collect();
        if let Some(renamed) = update(&mut pipeline.steps[&id], renamed, &carries, has_namesake, &fields) {
            carried.insert(id, renamed);
        }
    }
}

/// Updates a step that the field reaches. Gives the rename as later steps see it, if they do.
fn update(
    step: &mut Step,
    mut renamed: Renamed,
    carries: &[bool],
    has_namesake: bool,
    fields: &[&str],
) -> Option<Renamed> {
    let passes = match &mut step.settings {
        Settings::Fields(_) => update_changes(step, &renamed, 0, fields),
        Settings::Join(join) if renamed.list.is_none() => {
            let (left, right) = (carries.first() == Some(&true), carries.get(1) == Some(&true));
            let mut is_right_key = false;
            for key in &mut join.keys {
                if left && renamed.is_meant_by(&key.left, fields) {
                    key.left.0.clone_from(&renamed.to);
                }
                if right && renamed.is_meant_by(&key.right, fields) {
                    key.right.0.clone_from(&renamed.to);
                    is_right_key = true;
                }
            }
            // A key keeps its left name, and so does a name that both sides have.
            left || !(is_right_key || has_namesake)
        }
        _ if has_namesake => false,
        _ => !update_texts(step, &renamed, fields, |_| true),
    };
    let has = |names: &[crate::setting::FieldName], name: &str| position_of(name, names.iter().map(|n| &**n)).is_some();
    match &step.settings {
        Settings::Nest(nest) if renamed.list.is_none() && !has(&nest.by, &renamed.to) => {
            renamed.list = Some(nest.into.to_string());
        }
        Settings::Flatten(flatten) if renamed.list.as_deref() == Some(&flatten.field) => renamed.list = None,
        Settings::Group(group) if !has(&group.by, renamed.list.as_ref().unwrap_or(&renamed.to)) => return None,
        Settings::Sql(sql) if has_alias(&sql.query, &renamed.from) => return None,
        _ => {}
    }
    passes.then_some(renamed)
}

fn has_alias(query: &str, name: &str) -> bool {
    let is_alias = |word: &Word| word.before(1).eq_ignore_ascii_case("as") && unquote(word.text) == name;
    replace_tokens(query, TextKind::Query, |word| is_alias(word).then(String::new)) != query
}

/// Updates a Fields step from one of its changes on. Tells whether the field leaves the step under its new name.
fn update_changes(step: &mut Step, renamed: &Renamed, first: usize, fields: &[&str]) -> bool {
    for index in first.. {
        let is_made_anew = update_texts(step, renamed, fields, |pointer| change_index(pointer) == Some(index));
        let Settings::Fields(settings) = &mut step.settings else { break };
        match settings.changes.get_mut(index) {
            None => break,
            // Giving the field a new value does not make it another field.
            Some(Change::Add { name, .. }) if is_made_anew => name.0.clone_from(&renamed.to),
            Some(Change::Rename { field, .. }) if is_made_anew || **field == renamed.to => return false,
            Some(_) => {}
        }
    }
    true
}

fn change_index(pointer: &str) -> Option<usize> {
    pointer.split('/').nth(2)?.parse().ok()
}

/// Updates the chosen settings. Tells whether one of them makes a field of the old name.
fn update_texts(step: &mut Step, renamed: &Renamed, fields: &[&str], is_chosen: impl Fn(&str) -> bool) -> bool {
    let mut is_made_anew = false;
    change_texts(step, |pointer, kind, text| match kind {
        _ if !is_chosen(pointer) => None,
        TextKind::NewName => {
            is_made_anew |= renamed.list.is_none() && text == renamed.from;
            None
        }
        TextKind::Field => (renamed.list.is_none() && renamed.is_meant_by(text, fields)).then(|| renamed.to.clone()),
        _ => (kind.is_sql() || kind.may_use_row()).then(|| renamed.in_text(kind, text, fields)),
    });
    is_made_anew
}
