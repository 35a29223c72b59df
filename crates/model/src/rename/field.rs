//! Follows a renamed field down the wires, for as long as its old name would have meant it.

use std::collections::HashMap;

use super::{Word, change_texts, replace_tokens};
use crate::{
    Pipeline, Port, Settings, Step, StepId,
    expression::{TokenKind, quote_name, unquote},
    field::{free_name, position_of},
    form::TextKind,
    preview::Summary,
    setting::FieldName,
    steps::{Compare, Lookup, fields::Change, join::JoinKey},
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
    let present: Vec<&str> = pipeline.inputs_of(id).iter().flat_map(|wire| names_at(known, &wire.from)).collect();
    let step = &mut pipeline.steps[id];
    let [from, to] = &[from, to].map(|name| given_name(&step.settings, pointer, name, &present));
    let mut renamed = Renamed::new(from, to);
    if let Settings::Fields(fields) = &step.settings {
        let index = change_index(pointer).unwrap_or_default();
        if let (Some(Change::Rename { field, .. }), "") = (fields.changes.get(index), &**from) {
            renamed.from = field.to_string();
        }
        if renamed.from.is_empty() || to.is_empty() || !update_changes(step, &renamed, index + 1, &[]) {
            return;
        }
    }
    if !renamed.from.is_empty() && !to.is_empty() {
        if let Settings::Window(_) = step.settings {
            let is_later =
                |other: &str| other.starts_with("/calculations/") && change_index(other) > change_index(pointer);
            update_texts(step, &renamed, &[], is_later);
        }
        follow(pipeline, id, renamed, known);
    }
}

/// Whether a new field whose name is taken gets a number, and so never replaces another.
fn numbers_clashes(settings: &Settings) -> bool {
    matches!(settings, Settings::Window(_) | Settings::SplitText(_) | Settings::Unpivot(_))
}

/// What the new field at `pointer` is really called, if the setting says `wanted`.
fn given_name(settings: &Settings, pointer: &str, wanted: &str, present: &[&str]) -> String {
    if wanted.is_empty() || !numbers_clashes(settings) {
        return wanted.into();
    }
    let is_kept = |name: &&&str| !matches!(settings, Settings::Unpivot(it) if !stays(name, &it.keep, &it.fields));
    let mut taken: Vec<String> = present.iter().filter(is_kept).map(|name| (*name).into()).collect();
    let values = settings.to_value();
    for found in settings.kind().form().walk(&values).iter().take_while(|found| found.pointer != pointer) {
        if let Some((TextKind::NewName, earlier)) = found.text() {
            taken.push(free_name(earlier, |name| taken.iter().any(|it| it == name)));
        }
    }
    free_name(wanted, |name| taken.iter().any(|it| it == name))
}

fn has(names: &[FieldName], name: &str) -> bool {
    position_of(name, names.iter().map(|name| &**name)).is_some()
}

/// Whether a field passes a step that keeps those in `kept`, or by default all that it has not used.
fn stays(name: &str, kept: &[FieldName], used: &[FieldName]) -> bool {
    if kept.is_empty() { !has(used, name) } else { has(kept, name) }
}

/// A Join or a Lookup puts its right input's name before names that clash, and that name is about to change.
pub(super) fn follow_prefix(pipeline: &mut Pipeline, join: &StepId, from: &Port, to: &Port, known: &Summary) {
    let inputs: Vec<Port> = pipeline.inputs_of(join).into_iter().map(|wire| wire.from.clone()).collect();
    let (Some(Settings::Join(_) | Settings::Lookup(_)), [left, right]) =
        (pipeline.steps.get(join).map(|step| &step.settings), &inputs[..])
    else {
        return;
    };
    let left_names = names_at(known, left);
    for name in names_at(known, right).into_iter().filter(|name| right == from && left_names.contains(name)) {
        let [from, to] = [from, to].map(|port| format!("{}_{name}", port.input_name()));
        follow(pipeline, join, Renamed::new(&from, &to), known);
    }
}

fn names_at<'a>(known: &'a Summary, port: &Port) -> Vec<&'a str> {
    let fields = known.port(port).and_then(|summary| summary.fields.as_ref());
    fields.into_iter().flatten().map(|field| &*field.name).collect()
}

fn follow(pipeline: &mut Pipeline, origin: &StepId, renamed: Renamed, known: &Summary) {
    let (mut carried, mut afterwards) = (HashMap::from([(origin.clone(), renamed)]), Vec::new());
    for id in pipeline.in_order().into_iter().cloned().collect::<Vec<_>>() {
        let inputs: Vec<Port> = pipeline.inputs_of(&id).into_iter().map(|wire| wire.from.clone()).collect();
        let Some(renamed) = inputs.iter().find_map(|port| carried.get(&port.step)).cloned() else { continue };
        let sides: Vec<Side> = inputs
            .iter()
            .map(|port| Side { port, carries: carried.contains_key(&port.step), names: names_at(known, port) })
            .collect();
        let step = &mut pipeline.steps[&id];
        let onward = match (&mut step.settings, &sides[..], &renamed.list) {
            (settings @ (Settings::Join(_) | Settings::Lookup(_)), [left, right], None) => {
                let [displaced, onward, freed] = match settings {
                    Settings::Join(join) => update_join(&mut join.keys, &renamed, left, right),
                    Settings::Lookup(lookup) => update_lookup(lookup, &renamed, left, right),
                    _ => continue,
                };
                displaced.into_iter().for_each(|displaced| follow(pipeline, &id, displaced, known));
                afterwards.extend(freed.map(|freed| (id.clone(), freed)));
                onward
            }
            // Another input has a field of the old name, which keeps it.
            _ if sides.iter().any(|side| !side.carries && side.names.contains(&&*renamed.from)) => None,
            _ => update(step, renamed, &sides.iter().flat_map(|side| side.names.clone()).collect::<Vec<_>>()),
        };
        if let (Settings::Compare(Compare { old_values: true, .. }), Some(Renamed { from, to, list: None })) =
            (&pipeline.steps[&id].settings, &onward)
        {
            afterwards.push((id.clone(), Renamed::new(&Compare::old_name(from), &Compare::old_name(to))));
        }
        carried.extend(onward.map(|renamed| (id, renamed)));
    }
    afterwards.into_iter().for_each(|(join, renamed)| follow(pipeline, &join, renamed, known));
}

/// One input of a step.
struct Side<'a> {
    port: &'a Port,
    /// The renamed field comes in here.
    carries: bool,
    names: Vec<&'a str>,
}

/// Updates the keys. A right field has a prefix for as long as it clashes with a left one, so this gives three renames
/// for later steps: of a field that now clashes, of the renamed field, and of one that is named after its old name.
fn update_join(keys: &mut [JoinKey], renamed: &Renamed, left: &Side, right: &Side) -> [Option<Renamed>; 3] {
    let (from, to) = (&*renamed.from, &*renamed.to);
    let prefixed = |name: &str| format!("{}_{name}", right.port.input_name());
    // A key appears once, under its left name.
    let [from_is_key, to_is_key] =
        [from, to].map(|name| position_of(name, keys.iter().map(|key| &*key.right)).is_some());
    for key in keys {
        for (side, name) in [(left, &mut key.left.0), (right, &mut key.right.0)] {
            if side.carries && renamed.is_meant_by(name, &side.names) {
                *name = to.into();
            }
        }
    }
    let if_so = |is_so: bool, from: &str, to: &str| is_so.then(|| Renamed::new(from, to));
    match (left.carries, right.carries) {
        (true, true) => [None, Some(renamed.clone()), if_so(!from_is_key, &prefixed(from), &prefixed(to))],
        (true, false) => [
            if_so(right.names.contains(&to) && !to_is_key, to, &prefixed(to)),
            Some(renamed.clone()),
            if_so(right.names.contains(&from) && !from_is_key, &prefixed(from), from),
        ],
        (false, _) => {
            let joined = |name: &str| if left.names.contains(&name) { prefixed(name) } else { name.into() };
            [None, if_so(!from_is_key, &joined(from), &joined(to)), None]
        }
    }
}

/// As for a Join whose right input has only the fields that are added.
fn update_lookup(lookup: &mut Lookup, renamed: &Renamed, left: &Side, right: &Side) -> [Option<Renamed>; 3] {
    let is_added =
        |name: &str| lookup.fields.is_empty() || position_of(name, lookup.fields.iter().map(|it| &**it)).is_some();
    let (passes, names) =
        (is_added(&renamed.from), right.names.iter().copied().filter(|name| is_added(name)).collect());
    let chosen = lookup.fields.iter_mut().filter(|name| right.carries && renamed.is_meant_by(name, &right.names));
    chosen.for_each(|name| name.0.clone_from(&renamed.to));
    let renames = update_join(&mut lookup.keys, renamed, left, &Side { names, ..*right });
    if left.carries || passes { renames } else { [None, None, None] }
}

/// Updates a step that the field reaches. Gives the rename as later steps see it, if they do.
fn update(step: &mut Step, mut renamed: Renamed, fields: &[&str]) -> Option<Renamed> {
    let passes = match step.settings {
        Settings::Fields(_) => update_changes(step, &renamed, 0, fields),
        _ => !update_texts(step, &renamed, fields, |_| true) || numbers_clashes(&step.settings),
    };
    let outer = renamed.list.clone().unwrap_or_else(|| renamed.to.clone());
    match &step.settings {
        Settings::Nest(nest) if renamed.list.is_none() && !has(&nest.by, &renamed.to) => {
            renamed.list = Some(nest.into.to_string());
        }
        Settings::Flatten(flatten) if renamed.list.as_deref() == Some(&flatten.field) => renamed.list = None,
        Settings::Group(group) if !has(&group.by, renamed.list.as_ref().unwrap_or(&renamed.to)) => return None,
        Settings::Pivot(pivot) if !stays(&outer, &pivot.by, &[pivot.names.clone(), pivot.values.clone()]) => {
            return None;
        }
        Settings::Unpivot(unpivot) if !stays(&outer, &unpivot.keep, &unpivot.fields) => return None,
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
