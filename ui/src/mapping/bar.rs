//! The bar below the trees, in which the selected node is named and its parts are edited.

use egui::{Frame, Id, Margin, Popup, ScrollArea, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Mapping, Port,
    edit::SettingEdit,
    mapping::{Address, Branch, NodeEdit, Part, Sources, spell},
    message::{Answer, Question},
    pipeline::OUT,
    preview::{Cell, Page},
};

use super::{
    MappingAction, Pick, act, edit_node, gestures, is_about_a_child, node_of,
    parts::{self, glyph_of, parts_of},
};
use crate::{
    dock::cells,
    form::fix_in,
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Input, Pill, bar, label, menu, problem_card, prose, short_label, text_width},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    let Some((_, mapping)) = workspace.mapping() else { return };
    let branch = match &workspace.focus.picked {
        Some(Pick::Node(at)) => mapping.branch(at, workspace.project()),
        _ => None,
    };
    let area = ScrollArea::vertical().id_salt(("bar", &workspace.focus.picked)).auto_shrink(false);
    area.show(ui, |ui| {
        Frame::new().inner_margin(Margin::symmetric(space::L as i8, space::S as i8)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 6.0;
            match (&branch, &workspace.focus.picked) {
                (Some(branch), _) => _ = ui.push_id(&branch.address, |ui| show_node(ui, workspace, mapping, branch)),
                (None, picked) => show_advice(ui, workspace, picked.as_ref()),
            }
        })
    });
}

fn show_advice(ui: &mut Ui, workspace: &Workspace, picked: Option<&Pick>) {
    let (title, advice) = match picked {
        Some(Pick::Field(path)) => (spell(path), "Drag it onto a field of a target, or onto a list to add it there."),
        Some(Pick::Missing(path)) => {
            (spell(path), "No source has this field. Drag it onto the one that replaces it, and its wires follow.")
        }
        _ => (
            "Drag from a source to a target".into(),
            "A field gives a value, and a list or an object wires all the fields that match. Click a target's field to edit its expression, or a list to link, filter, group and sort it.",
        ),
    };
    bar(ui, size::ROW, |_| {}, |ui| _ = short_label(ui, &title, text::strong(), colors(ui).text));
    prose(ui, advice, text::body(), colors(ui).weak);
    if let Some(Pick::Field(path)) = picked {
        let names: Vec<&str> = path[1..].iter().map(String::as_str).collect();
        show_first_value(ui, workspace, Port::new(Mapping::source_id(&path[0]), OUT), &names);
    }
}

fn show_node(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping, branch: &Branch) {
    let (at, target) = (&branch.address, &mapping.targets[&branch.address.target]);
    let offered = parts_of(branch);
    let part = workspace.focus.part.filter(|part| offered.contains(part)).unwrap_or(offered[0]);
    let holder = |part| if parts::is_of_value(part) { branch.value_address() } else { at.clone() };
    let more = |ui: &mut Ui| {
        let button = IconButton::new(icon::DOTS_THREE_VERTICAL, "More about the field").show(ui);
        menu(Popup::menu(&button), |ui| gestures::offer_edits(ui, workspace, branch));
        ui.spacing_mut().item_spacing.x = 2.0;
        // The path gets its share, and then the parts that are not open lose their words.
        let is_narrow = offered.iter().map(|part| text_width(ui, part.label(), text::body()) + 38.0).sum::<f32>()
            > ui.available_width() - 160.0;
        for offer in offered.iter().rev().copied() {
            let is_set = target.node(&holder(offer)).is_some_and(|node| offer.summary(node).is_some());
            let pill = Pill {
                label: offer.label(),
                icon: glyph_of(offer),
                selected: offer == part,
                marked: is_set,
                bare: is_narrow && offer != part,
            };
            if pill
                .show(ui)
                .on_hover_ui(|ui| {
                    _ = prose(ui, &format!("{}. {}", offer.label(), offer.help()), text::body(), colors(ui).text)
                })
                .clicked()
            {
                act(workspace, MappingAction::Open(at.clone(), offer));
            }
        }
    };
    bar(ui, size::ROW, more, |ui| show_name(ui, workspace, branch));

    let holder = holder(part);
    let own = |problem: &Diagnostic| {
        let (found, rest) = node_of(mapping, &problem.place).filter(|_| !is_about_a_child(problem))?;
        (found == holder || found == *at).then(|| (problem.clone(), rest.to_owned()))
    };
    let problems: Vec<(Diagnostic, String)> = workspace.diagnostics().into_iter().filter_map(own).collect();
    let set = |text: String| {
        edit_node(
            workspace,
            &holder,
            NodeEdit::Configure(SettingEdit::Set { pointer: "/value".into(), value: text.into() }),
        )
    };
    let left = ui.push_id(part, |ui| parts::show(ui, workspace, mapping, branch, &holder, part, &problems)).inner;
    if part == Part::Value {
        let has_many = problems.iter().any(|(problem, _)| problem.cause.contains("has many values"));
        offer_values(ui, &proposals(workspace, mapping, &holder, has_many)).into_iter().for_each(set);
    }
    left.iter().filter(|problem| problem_card(ui, problem)).for_each(|problem| fix(workspace, problem));
    if parts::is_of_value(part)
        && problems.iter().all(|(problem, _)| !problem.is_error())
        && target.node(&holder).is_some_and(|node| node.value.is_some())
    {
        show_first_value(ui, workspace, Port::new(Mapping::target_id(&at.target), OUT), &holder.names());
    }
}

/// For an empty node, the values that a mapping makes itself. For one that is given a list, the ways to one value.
fn proposals(workspace: &Workspace, mapping: &Mapping, at: &Address, has_many: bool) -> Vec<String> {
    let target = &mapping.targets[&at.target];
    match target.node(at).and_then(|node| node.value.as_deref()) {
        Some(list) if has_many => vec![format!("sum({list})"), format!("count({list})"), format!("{list}[1]")],
        Some(_) => Vec::new(),
        None => {
            let scope = target.scope(Some(at), &Sources::of(mapping, &workspace.preview.summary));
            let keys = scope.0.iter().map(|list| format!("key({})", spell(list)));
            let counts = scope.0.last().map(|list| [format!("position({})", spell(list)), "row_number()".into()]);
            keys.chain(counts.into_iter().flatten()).collect()
        }
    }
}

fn offer_values(ui: &mut Ui, values: &[String]) -> Option<String> {
    let mut chosen = None;
    if !values.is_empty() {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = space::L;
            for value in values {
                if Button::link(value).icon(icon::FUNCTION).show(ui).clicked() {
                    chosen = Some(value.clone());
                }
            }
        });
    }
    chosen
}

fn show_name(ui: &mut Ui, workspace: &Workspace, branch: &Branch) {
    let (colors, at) = (colors(ui), &branch.address);
    ui.spacing_mut().item_spacing.x = 2.0;
    let name_width = (text_width(ui, branch.name(), text::strong()) + space::XL).max(120.0).min(ui.available_width());
    let mut way: Vec<&str> = [&*at.target].into_iter().chain(at.names()).take(at.path.len().max(1)).collect();
    let spelled = |way: &[&str]| way.iter().map(|name| format!("{name} / ")).collect::<String>();
    while !way.is_empty() && text_width(ui, &spelled(&way), text::body()) + name_width > ui.available_width() {
        way.remove(0);
    }
    label(ui, spelled(&way).trim_end(), text::body(), colors.weak);
    if branch.declared.is_some() {
        ui.add_space(space::XS);
        short_label(ui, branch.name(), text::strong(), colors.text);
        return;
    }
    let (_, rect) = ui.allocate_space(vec2(name_width, size::ROW));
    let input = Input::new(Id::unique(("field name", at)), "Field name").font(text::strong()).bare();
    let input = input.take_focus(workspace.renaming && workspace.focus.part.is_none());
    if let Some(to) = input.settled(&mut ui.new_child(UiBuilder::new().max_rect(rect)), branch.name()) {
        edit_node(workspace, at, NodeEdit::Rename(to.trim().into()));
    }
}

fn show_first_value(ui: &mut Ui, workspace: &Workspace, port: Port, names: &[&str]) {
    let answer = workspace.outbox.ask(Question::Page { port, offset: 0 });
    let Some(Ok(Answer::Page(page))) = answer.as_deref() else { return };
    let Some(cell) = first_value(page, names) else { return };
    ui.horizontal(|ui| {
        label(ui, "First value", text::small(), colors(ui).weak);
        short_label(ui, &cells::brief(cell), text::value(), colors(ui).good);
    });
}

/// In each list on the way, that of the first item that has one.
fn first_value<'p>(page: &'p Page, names: &[&str]) -> Option<&'p Cell> {
    fn within<'c>(cell: &'c Cell, names: &[&str]) -> Option<&'c Cell> {
        match (cell, names.split_first()) {
            (Cell::List(items, _), _) => items.iter().find_map(|item| within(item, names)),
            (Cell::Object(members), Some((name, rest))) => {
                within(&members.iter().find(|(own, _)| own == name)?.1, rest)
            }
            (Cell::Object(members), None) if members.len() == 1 && members[0].0 == "#text" => Some(&members[0].1),
            _ => Some(cell),
        }
    }
    let (name, rest) = names.split_first()?;
    let column = page.fields.iter().position(|field| field.name == *name)?;
    page.rows.iter().find_map(|cells| within(cells.get(column)?, rest))
}

/// Makes the edit that a problem in a target's node offers.
pub fn fix(workspace: &Workspace, problem: &Diagnostic) {
    let edit = |mapping: &Mapping| {
        let (at, pointer): (Address, _) = node_of(mapping, &problem.place)?;
        Some((fix_in(problem, pointer, &mapping.targets[&at.target].node(&at)?.settings())?, at))
    };
    // The history of runs also shows the problems of other mappings.
    let is_own = problem.place.asset.is_none() || problem.place.asset == workspace.active;
    if let Some((change, at)) = workspace.mapping().filter(|_| is_own).and_then(|(_, mapping)| edit(mapping)) {
        edit_node(workspace, &at, NodeEdit::Configure(change));
    }
}
