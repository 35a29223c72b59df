//! The editors of a node's parts. Most are generated forms that pick from the fields in sight.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use serde_json::{Value, json};
use weft_model::{
    Diagnostic, Mapping, Type,
    edit::SettingEdit,
    expression::{TokenKind, quote_text, tokens, unquote},
    field::ValueType,
    mapping::{Address, Branch, FieldPath, NodeEdit, Part, Scope, Sources, Target, TargetNode, spell},
};

use super::edit_node;
use crate::{
    form::FormView,
    theme::{colors, size, text, type_icon},
    widgets::{Button, IconButton, Input, Item, Select, columns, prose},
    wording::capitalized,
    workspace::Workspace,
};

const TYPES: [ValueType; 11] = {
    use ValueType::*;
    [Text, Integer, Decimal, Float, Boolean, Date, Time, Timestamp, ZonedTimestamp, Binary, Json]
};

pub fn glyph_of(part: Part) -> &'static str {
    match part {
        Part::Value => icon::FUNCTION,
        Part::Constant => icon::EQUALS,
        Part::Loop => icon::REPEAT,
        Part::Link => icon::LINK,
        Part::Lookups => icon::MAGNIFYING_GLASS,
        Part::Filter => icon::FUNNEL,
        Part::Group => icon::STACK,
        Part::Sort => icon::SORT_ASCENDING,
        Part::Condition => icon::GIT_BRANCH,
        Part::Table => icon::SWAP,
        Part::Type => icon::SHAPES,
        Part::Name => icon::TAG,
    }
}

pub fn is_of_value(part: Part) -> bool {
    matches!(part, Part::Value | Part::Constant | Part::Table | Part::Type)
}

/// The parts that a node has, or could have. There is always one.
pub fn parts_of(branch: &Branch) -> Vec<Part> {
    let (is_root, has_loop) = (branch.address.path.is_empty(), branch.node.is_some_and(|node| node.each.is_some()));
    let applies = |part: &Part| match part {
        _ if branch.node.is_some_and(|node| part.summary(node).is_some()) => true,
        Part::Value => !branch.is_parent() || branch.value().is_some(),
        Part::Constant | Part::Table | Part::Type => !branch.is_parent(),
        Part::Loop => branch.is_list() || branch.declared.is_none(),
        Part::Link => has_loop && !is_root,
        Part::Lookups | Part::Filter | Part::Group | Part::Sort => has_loop,
        Part::Condition => !is_root,
        Part::Name => !is_root && branch.declared.is_none_or(|node| node.name_pattern.is_some()),
    };
    Part::ALL.into_iter().filter(applies).collect()
}

/// `at` holds the part. Each problem comes with its pointer within the node. Gives those that the editor did not show.
pub fn show(
    ui: &mut Ui,
    workspace: &Workspace,
    mapping: &Mapping,
    branch: &Branch,
    at: &Address,
    part: Part,
    problems: &[(Diagnostic, String)],
) -> Vec<Diagnostic> {
    let target = &mapping.targets[&at.target];
    let node = target.node(at).cloned().unwrap_or_default();
    let configure = |edit| edit_node(workspace, at, NodeEdit::Configure(edit));
    let set = |pointer: &str, value| configure(SettingEdit::Set { pointer: pointer.into(), value });
    let Some(form) = part.form() else {
        ui.set_max_width(ui.available_width().min(560.0));
        match part {
            Part::Constant => show_constant(ui, workspace, &node, branch.kind(), &set),
            Part::Type => show_type(ui, &node, &set),
            _ => show_table(ui, &node, &set),
        }
        return problems.iter().map(|(problem, _)| problem.clone()).collect();
    };
    let sources = Sources::of(mapping, &workspace.preview.summary);
    let outer = target.scope(at.parent().as_ref(), &sources);
    let scope =
        if matches!(part, Part::Condition | Part::Loop) { outer.clone() } else { target.scope(Some(at), &sources) };
    let (fields, values) = (sources.names_in(&scope), node.settings());
    let (within, _) = part.pointer().rsplit_once('/').unwrap_or_default();
    let own = |(problem, pointer): &(Diagnostic, String)| {
        let mut problem = problem.clone();
        problem.place.setting = pointer.strip_prefix(within).map(Into::into);
        problem
    };
    let shifted: Vec<Diagnostic> = problems.iter().map(own).collect();
    let picks = |pointer: &str| Picks { sources: &sources, target, at, outer: &outer, scope: &scope }.at(pointer);
    let view =
        FormView::new(workspace, Id::unique(("part", at, part)), &form, values.pointer(within).unwrap_or(&Value::Null));
    let view = view.with_fields(&fields).with_picks(&picks).with_problems(&shifted).without_captions();
    let general = view.general_problems();
    let left = problems
        .iter()
        .zip(&shifted)
        .filter(|(_, own)| general.contains(own))
        .map(|((problem, _), _)| problem.clone())
        .collect();
    view.show(ui).into_iter().for_each(|edit| configure(edit.within(within)));
    let is_set = part.summary(&node).is_some() || node.value.is_some();
    if part == Part::Loop && node.each.is_some() {
        if Button::link("Remove the loop").icon(icon::X).show(ui).clicked() {
            edit_node(workspace, at, NodeEdit::RemoveLoop);
        }
    } else if !is_set {
        prose(ui, part.help(), text::small(), colors(ui).weak);
    }
    left
}

/// What the lists in a loop's forms offer.
struct Picks<'a> {
    sources: &'a Sources,
    target: &'a Target,
    at: &'a Address,
    outer: &'a Scope,
    scope: &'a Scope,
}

impl Picks<'_> {
    fn at(&self, pointer: &str) -> Vec<(Item, String)> {
        let each = self.target.node(self.at).and_then(|node| node.each.clone()).unwrap_or_default();
        let lists_of = |text: &str| self.sources.lists_on(&self.sources.named_by(self.outer, text).unwrap_or_default());
        let lists: Vec<FieldPath> = match pointer.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["over"] | ["lookups", _, "source"] => {
                let list = |path: FieldPath| (Item::new(path.join(".")).icon(type_icon(Type::List)), spell(&path));
                return self.sources.lists().into_iter().map(list).collect();
            }
            ["link", _, "field"] => lists_of(&each.over),
            ["link", ..] => self.outer.0.clone(),
            ["lookups", index, "on", _, "field"] => {
                let lookup = index.parse().ok().and_then(|index: usize| each.lookups.get(index));
                lookup.map(|lookup| lists_of(&lookup.source)).unwrap_or_default()
            }
            _ => self.scope.0.clone(),
        };
        let fields = lists.iter().rev().flat_map(|list| self.sources.values_of(list));
        fields
            .map(|(path, field)| {
                (Item::new(path.join(".")).icon(type_icon(field.kind)).detail(field.kind.word()), spell(&path))
            })
            .collect()
    }
}

fn show_constant(ui: &mut Ui, workspace: &Workspace, node: &TargetNode, kind: Option<Type>, set: &dyn Fn(&str, Value)) {
    let value = node.value.as_deref().unwrap_or_default();
    let shown = match &tokens(value)[..] {
        [only] if only.kind != TokenKind::Name => unquote(value.trim()),
        _ => String::new(),
    };
    let input =
        Input::new(ui.scope_id().with("constant"), "Constant").hint("The same value every time").font(text::value());
    if let Some(typed) = input.take_focus(workspace.renaming).live(ui, &shown) {
        // A number that would lose a digit, such as 007, is a code.
        let is_number =
            kind.is_none_or(Type::is_number) && typed.parse::<u64>().is_ok_and(|number| number.to_string() == typed);
        set(
            "/value",
            if typed.is_empty() {
                Value::Null
            } else if is_number {
                typed.into()
            } else {
                quote_text(&typed).into()
            },
        );
    }
}

fn show_type(ui: &mut Ui, node: &TargetNode, set: &dyn Fn(&str, Value)) {
    let kinds: Vec<Option<ValueType>> = [None].into_iter().chain(TYPES.map(Some)).collect();
    let item = |kind: Type| Item::new(capitalized(kind.word())).icon(type_icon(kind));
    let items: Vec<Item> =
        kinds.iter().map(|kind| kind.map_or(Item::new("Automatic"), |kind| item(kind.into()))).collect();
    if let Some(index) = Select::new("Type", &items, kinds.iter().position(|kind| *kind == node.kind)).show(ui) {
        set("/type", json!(kinds[index]));
    }
}

/// The last line is always empty, and typing in it adds an entry.
fn show_table(ui: &mut Ui, node: &TargetNode, set: &dyn Fn(&str, Value)) {
    let before: Vec<(String, String)> = node.table.clone().into_iter().collect();
    let mut entries = before.clone();
    for index in 0..=before.len() {
        let (from, to) = before.get(index).cloned().unwrap_or_default();
        let input = |ui: &Ui, label| Input::new(ui.scope_id().with(index), label).font(text::value());
        let labels = [format!("Value {}", index + 1), format!("Replacement {}", index + 1)];
        columns(ui, &[1.0, 1.0], size::ROW, |ui, column| match column {
            0 => {
                let typed = input(ui, &labels[0]).hint("A value").settled(ui, &from);
                if let Some(typed) = typed.filter(|typed| !node.table.contains_key(typed)) {
                    entries.splice(index..before.len().min(index + 1), [(typed, to.clone())]);
                }
            }
            1 => {
                let typed = input(ui, &labels[1]).hint("What it becomes").live(ui, &to);
                entries.get_mut(index).into_iter().zip(typed).for_each(|(entry, typed)| entry.1 = typed);
            }
            _ if index < before.len() && IconButton::new(icon::X, &format!("Remove {from}")).show(ui).clicked() => {
                _ = entries.remove(index)
            }
            _ => {}
        });
    }
    if entries != before {
        set(
            "/table",
            entries.into_iter().map(|(from, to)| (from, Value::from(to))).collect::<serde_json::Map<_, _>>().into(),
        );
    }
    columns(ui, &[1.0, 1.0], size::ROW, |ui, column| match column {
        0 => {
            _ = crate::widgets::bar(
                ui,
                size::CONTROL,
                |ui| _ = prose(ui, "Any other value", text::body(), colors(ui).weak),
                |_| {},
            )
        }
        1 => {
            let input =
                Input::new(ui.scope_id().with("otherwise"), "Otherwise").hint("Stays as it is").font(text::value());
            let typed = input.live(ui, node.otherwise.as_deref().unwrap_or_default());
            typed.into_iter().for_each(|typed| set("/otherwise", json!(Some(typed).filter(|typed| !typed.is_empty()))));
        }
        _ => {}
    });
}
