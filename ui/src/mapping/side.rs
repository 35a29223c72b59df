//! The right panel: the output, or else the settings of a source, a target or the mapping.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Mapping, Pipeline,
    edit::Edit,
    mapping::{Address, End, MappingEdit, Sources},
};

use super::{MappingAction, Pick, act, cards, edit, output};
use crate::{
    form::FormView,
    settings,
    structure::Revising,
    theme::{colors, size, space, text},
    widgets::{IconButton, Input, Tab, bar, divider, icon_label, problem_card, prose, scrolled, switch},
    workspace::Workspace,
};

/// `outline` is the mapping's.
pub fn show(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping, outline: &Pipeline) {
    let shows_settings = workspace.focus.shows_settings;
    ui.spacing_mut().item_spacing.y = 0.0;
    let pager = |ui: &mut Ui| {
        ui.add_space(space::S);
        if !shows_settings {
            output::show_pager(ui, workspace, mapping);
        }
    };
    bar(ui, size::TABS, pager, |ui| {
        ui.add_space(space::L);
        ui.spacing_mut().item_spacing.x = space::XL;
        for (label, is_settings) in [("Output", false), ("Settings", true)] {
            if (Tab { label, selected: shows_settings == is_settings, badge: None }).show(ui).clicked() {
                act(workspace, MappingAction::ShowSettings(is_settings));
            }
        }
    });
    divider(ui);
    if !shows_settings {
        return output::show(ui, workspace, mapping);
    }
    let end = workspace.focus.picked.as_ref().and_then(Pick::end).filter(|end| mapping.step(end).is_some());
    scrolled(ui, ("settings", &end), space::L, |ui| {
        ui.spacing_mut().item_spacing.y = space::M;
        match &end {
            Some(end) => show_end(ui, workspace, mapping, outline, end),
            None => settings::show_pipeline(ui, workspace, outline),
        }
    });
}

fn show_end(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping, outline: &Pipeline, end: &End) {
    let (colors, id) = (colors(ui), end.id());
    let remove = |ui: &mut Ui| {
        if IconButton::new(icon::TRASH, &format!("Remove {}", end.name())).show(ui).clicked() {
            edit(workspace, MappingEdit::Remove(end.clone()));
        }
    };
    bar(ui, size::ROW, remove, |ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        icon_label(
            ui,
            cards::glyph(mapping, end),
            if matches!(end, End::Source(_)) { colors.good } else { colors.target },
        );
        let input = Input::new(Id::unique(("end name", end)), "Name").font(text::title()).bare();
        let takes_focus = workspace.renaming && matches!(workspace.focus.picked, Some(Pick::End(_)));
        if let Some(to) = input.take_focus(takes_focus).settled(ui, end.name()) {
            edit(workspace, MappingEdit::Rename { end: end.clone(), to: to.trim().into() });
        }
    });
    let mut fields = Vec::new();
    if let End::Target(name) = end {
        let (target, sources) = (&mapping.targets[name], Sources::of(mapping, &workspace.preview.summary));
        fields = sources.names_in(&target.scope(Some(&Address::root(name)), &sources));
        if switch(ui, "One file for each record", target.has_name_mask()).clicked() {
            edit(workspace, MappingEdit::OneFileEach { target: name.clone(), is_on: !target.has_name_mask() });
        }
    } else {
        prose(ui, &format!("Expressions reach its fields as `{}.field`.", end.name()), text::body(), colors.weak);
    }
    let values = outline.steps[&id].settings.to_value();
    let form = FormView::of_step(workspace, outline, &id, &values).with_fields(&fields);
    let is_of_a_node = |problem: &&Diagnostic| problem.place.setting.as_ref().is_some_and(|at| at.starts_with("/rows"));
    let problems: Vec<&Diagnostic> =
        form.general_problems().into_iter().filter(|problem| !is_of_a_node(problem)).collect();
    form.show(ui).into_iter().for_each(|edit| workspace.edit(Edit::Configure { step: id.clone(), edit }));
    problems.iter().filter(|problem| problem_card(ui, problem)).for_each(|problem| Revising::fix(workspace, problem));
    settings::show_would_write(ui, workspace, &id);
}
