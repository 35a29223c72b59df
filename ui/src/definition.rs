//! The tab of an asset that is settings alone: its form, and beside that whatever its kind has to show.

use egui::{CentralPanel, Frame, Id, Panel, Ui};
use weft_model::{AssetId, AssetKind, Definition, Diagnostic, change::AssetChange, edit::SettingEdit};

use crate::{
    action::{Action, ProjectAction},
    dialog::joined,
    form::FormView,
    theme::{asset_icon, colors, size, space, text},
    widgets::{Input, bar, copy_line, fold, icon_label, problem_card, prose, scrolled},
    wording::{capitalized, first_sentence},
    workspace::Workspace,
};

const FORM_WIDTH: f32 = 408.0;

/// Fills the room beside the form, which has no margin and does not scroll.
type Beside = fn(&mut Ui, &Workspace, &AssetId);

/// The kinds that have more to show than their form.
const PANELS: &[(AssetKind, Beside)] = &[
    (AssetKind::Account, crate::account::show),
    (AssetKind::Task, crate::task::show),
    (AssetKind::Application, crate::hub::show),
    (AssetKind::Topic, crate::hub::show),
    (AssetKind::Publication, crate::hub::show),
    (AssetKind::Subscription, crate::hub::show),
];

pub fn show(ui: &mut Ui, workspace: &Workspace, id: &AssetId) {
    let Some(definition) = workspace.project().definition(id) else { return };
    let (plain, room) = (Frame::new().fill(colors(ui).surface), ui.available_width());
    let form = Panel::left(Id::unique("definition form")).frame(plain).resizable(true).default_size(FORM_WIDTH);
    form.size_range(296.0..=(room * 0.6).max(296.0)).show(ui, |ui| {
        confined(ui, |ui| scrolled(ui, ("definition", id), space::L, |ui| show_form(ui, workspace, id, &definition)));
    });
    CentralPanel::default().frame(plain.fill(colors(ui).canvas)).show(ui, |ui| {
        let panels = PANELS.iter().filter(|(kind, _)| *kind == id.kind);
        confined(ui, |ui| panels.for_each(|(_, panel)| panel(ui, workspace, id)));
    });
}

/// A panel would otherwise grow or shrink to its contents.
pub fn confined(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let room = ui.available_rect_before_wrap();
    let mut inner = ui.new_child(egui::UiBuilder::new().max_rect(room));
    inner.shrink_clip_rect(room);
    contents(&mut inner);
    ui.advance_cursor_after_rect(room);
}

fn show_form(ui: &mut Ui, workspace: &Workspace, id: &AssetId, definition: &Definition) {
    ui.spacing_mut().item_spacing.y = space::M;
    ui.scope(|ui| show_title(ui, workspace, id, &definition.form().description));
    let (values, problems) = (definition.to_value(), workspace.project().definition_problems(id));
    let form = FormView::new(workspace, Id::unique(("form", id)), definition.form(), &values).with_problems(&problems);
    let general = form.general_problems();
    edit(workspace, id, form.show(ui));
    general.into_iter().for_each(|problem| _ = problem_card(ui, problem));
    if fold(ui, Id::unique("definition file"), "Its file", "") {
        copy_line(ui, "the file's path", &joined(&workspace.folder, &id.path()));
    }
}

fn show_title(ui: &mut Ui, workspace: &Workspace, id: &AssetId, description: &str) {
    ui.spacing_mut().item_spacing = egui::Vec2::splat(2.0);
    let name = |ui: &mut Ui| {
        icon_label(ui, asset_icon(id.kind), colors(ui).accent);
        let label = format!("{} name", capitalized(id.kind.word()));
        let input = Input::new(Id::unique(("definition name", id)), &label).font(text::title()).bare();
        if let Some(to) = input.take_focus(workspace.renaming).settled(ui, &id.name) {
            workspace.act(ProjectAction::RenameAsset { asset: id.clone(), to: to.trim().into() });
        }
    };
    bar(ui, size::ROW, |_| {}, name);
    prose(ui, first_sentence(description), text::body(), colors(ui).weak);
}

/// Changes a definition's settings, once this frame has been drawn.
pub fn edit(workspace: &Workspace, id: &AssetId, edits: Vec<SettingEdit>) {
    let Some(definition) = workspace.project().definition(id).filter(|_| !edits.is_empty()) else { return };
    let mut values = definition.to_value();
    edits.into_iter().for_each(|edit| edit.apply(&mut values, &mut Default::default()));
    match definition.with_value(values) {
        Ok(changed) => workspace.act(ProjectAction::Put(AssetChange::Definition(id.clone(), Some(changed)))),
        Err(_) => workspace.act(Action::Report(Diagnostic::error("the setting cannot take this value"))),
    }
}
