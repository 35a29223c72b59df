//! The project's menu, its environment, and Run.

use egui::{Popup, Rect, Stroke, Ui, pos2, vec2};
use egui_phosphor::regular as icon;
use weft_model::message::Appearance;

use crate::{
    action::ProjectAction,
    command::Command,
    theme::{colors, size, space, text},
    widgets::{Button, Row, bar, icon_label, label, menu, menu_divider},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace) {
    let colors = colors(ui);
    let end = |ui: &mut Ui| {
        ui.add_space(space::L);
        let (command, button) = match workspace.runs.current {
            Some(_) => (Command::Cancel, Button::new("Cancel")),
            None => (Command::Run, Button::primary("Run")),
        };
        let button = button.icon(command.icon()).enabled(workspace.can(command)).show(ui);
        if button.on_hover_text(command.shortcut(ui)).clicked() {
            workspace.act(command);
        }
        if Button::new("Export").icon(Command::Export.icon()).show(ui).clicked() {
            workspace.act(Command::Export);
        }
        let save = Command::SaveAsTest;
        if workspace.can(save) && Button::new(save.label()).icon(save.icon()).show(ui).clicked() {
            workspace.act(save);
        }
        show_environments(ui, workspace);
        ui.spacing_mut().item_spacing.x = 0.0;
        [Command::Redo, Command::Undo].iter().for_each(|command| command.icon_button(ui, workspace, false));
    };
    bar(ui, size::TOP_BAR, end, |ui| {
        ui.add_space(space::L);
        ui.spacing_mut().item_spacing.x = 6.0;
        logo(ui, size::ICON + 2.0);
        label(ui, "Weft", text::title(), colors.accent);
        ui.add_space(space::XS);
        label(ui, "/", text::body(), colors.faint);
        show_project_menu(ui, workspace);
        let (glyph, state, color) = match (&workspace.saving.problem, workspace.saving.is_done()) {
            (Some(_), _) => (icon::WARNING, "Not saved", colors.error),
            (None, true) => (icon::CHECK, "Saved", colors.weak),
            (None, false) => (icon::DOTS_THREE, "Saving", colors.faint),
        };
        icon_label(ui, glyph, color);
        label(ui, state, text::body(), color);
    });
}

/// Three threads.
pub fn logo(ui: &mut Ui, side: f32) {
    let (_, rect): (_, Rect) = ui.allocate_space(vec2(side, side));
    for thread in [0.22, 0.5, 0.78] {
        let point =
            |along: f32| rect.lerp_inside(pos2(along, thread - 0.09 * (along * std::f32::consts::TAU).sin()).to_vec2());
        let points = (0..=16).map(|index| point(index as f32 / 16.0)).collect();
        ui.painter().line(points, Stroke::new(side / 10.0, colors(ui).accent));
    }
}

fn show_project_menu(ui: &mut Ui, workspace: &Workspace) {
    let name = Some(&*workspace.project().manifest.name).filter(|name| !name.is_empty()).unwrap_or("Project");
    let button = Button::quiet(name).spoken("Project menu").opens_menu().show(ui);
    let appearances = [Appearance::System, Appearance::Light, Appearance::Dark].map(Command::Appear);
    let groups: [&[Command]; 4] = [
        &[Command::NewProject, Command::OpenProject, Command::Import, Command::Export],
        &[Command::NewPipeline, Command::NewMapping, Command::NewStructure, Command::Variables, Command::Find],
        &appearances,
        &[Command::CloseProject],
    ];
    menu(Popup::menu(&button), |ui| {
        for (index, group) in groups.iter().enumerate() {
            if index > 0 {
                menu_divider(ui);
            }
            group.iter().for_each(|command| command.menu_row(ui, workspace));
        }
    });
}

fn show_environments(ui: &mut Ui, workspace: &Workspace) {
    const NONE: &str = "No environment";
    let (manifest, current) = (&workspace.project().manifest, workspace.environment());
    let button = Button::new(current.unwrap_or(NONE)).icon(icon::STACK).spoken("Environment").opens_menu().show(ui);
    menu(Popup::menu(&button), |ui| {
        let none = manifest.default_environment.is_none().then_some(None);
        for name in none.into_iter().chain(manifest.environments.keys().map(|name| Some(&**name))) {
            let row = Row::new(name.unwrap_or(NONE)).icon(if name == current { icon::CHECK } else { "" });
            if row.spoken(format!("Choose {}", name.unwrap_or(NONE))).selected(name == current).show(ui).clicked() {
                workspace.act(ProjectAction::SetEnvironment(name.map(Into::into)));
            }
        }
        menu_divider(ui);
        Command::Variables.menu_row(ui, workspace);
    });
}
