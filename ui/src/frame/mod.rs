//! The window of an open project: its bars, its panels and its tabs.

mod sidebar;
pub mod toasts;
pub mod top_bar;

use egui::{CentralPanel, Frame, Panel, PointerButton, Rangef, ScrollArea, Sense, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetId, AssetKind, Definition,
    message::{Preferences, Request, Unsaved},
};

use crate::{
    action::{Placement, ProjectAction},
    canvas::DraggedStep,
    command::Command,
    definition::{self, confined},
    dock, mapping, settings, structure,
    theme::{colors, size, space, text},
    variables,
    widgets::{Button, IconButton, Tab, bar, empty_state, icon_label, problem_card, scrolled, short_label},
    wording::{capitalized, whereabouts},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &mut Workspace, preferences: &mut Preferences) {
    let colors = colors(ui);
    let (plain, window) = (Frame::new().fill(colors.surface), ui.content_rect().size());
    Panel::top("top bar")
        .frame(plain)
        .resizable(false)
        .exact_size(size::TOP_BAR)
        .show(ui, |ui| top_bar::show(ui, workspace));
    show_unsaved(ui, workspace);
    show_untrusted(ui, workspace);
    let mut sized = |ui: &mut Ui, name: &str, panel: Panel, usual: f32, range: Rangef, contents: &dyn Fn(&mut Ui)| {
        let size = preferences.panel_sizes.get(name).copied().unwrap_or(usual);
        let shown = panel.resizable(true).default_size(size).size_range(range).show(ui, |ui| confined(ui, contents));
        let now = shown.response.rect.size();
        preferences.panel_sizes.insert(name.into(), if name.ends_with("dock") { now.y } else { now.x }.round());
    };
    let left = Panel::left("sidebar").frame(plain.fill(colors.recess));
    sized(ui, "sidebar", left, 224.0, Rangef::new(176.0, 360.0), &|ui| sidebar::show(ui, workspace));
    if let Some((_, pipeline)) = workspace.pipeline() {
        let heights = Rangef::new(size::TABS, (window.y - 344.0).max(size::TABS));
        sized(ui, "dock", Panel::bottom("dock").frame(plain), 296.0, heights, &|ui| {
            dock::show(ui, workspace, pipeline)
        });
        let widths = Rangef::new(296.0, (window.x / 2.0).max(296.0));
        sized(ui, "settings", Panel::right("settings").frame(plain), 328.0, widths, &|ui| {
            settings::show(ui, workspace, pipeline)
        });
    }
    if let Some((_, shown)) = workspace.mapping() {
        let (outline, widths) = (shown.outline(), Rangef::new(264.0, (window.x - 760.0).max(264.0)));
        sized(ui, "output", Panel::right("output").frame(plain), 336.0, widths, &|ui| {
            mapping::show_side(ui, workspace, shown, &outline)
        });
        let heights = Rangef::new(size::TABS, (window.y - 344.0).max(size::TABS));
        sized(ui, "field dock", Panel::bottom("field dock").frame(plain), 208.0, heights, &|ui| {
            dock::show(ui, workspace, &outline)
        });
    }
    if !workspace.tabs.is_empty() {
        Panel::top("tabs")
            .frame(plain)
            .resizable(false)
            .exact_size(size::TABS + 1.0)
            .show(ui, |ui| show_tabs(ui, workspace));
    }
    CentralPanel::no_frame().show(ui, |ui| show_asset(ui, workspace));
    // A dialog keeps the keyboard until the frame after it has closed.
    workspace.renaming &= ui.memory(|memory| memory.top_modal_layer().is_some());
    sidebar::paint_dragged(ui);
}

fn show_asset(ui: &mut Ui, workspace: &mut Workspace) {
    let Some(asset) = workspace.active.clone() else {
        let area = ui.interact(ui.max_rect(), ui.scope_id().with("no pipeline"), Sense::hover());
        if let Some(dragged) = area.dnd_release_payload::<DraggedStep>() {
            workspace
                .act(ProjectAction::AddStep { step: Box::new(dragged.0.clone()), placement: Placement::default() });
        }
        let advice = "A pipeline reads data, reshapes it and writes it. Drop a file here to start one.";
        if empty_state(
            ui,
            icon::FLOW_ARROW,
            "No pipeline is open",
            advice,
            Some(Button::primary("Start a pipeline").icon(icon::PLUS)),
        ) {
            workspace.act(Command::NewPipeline);
        }
        return;
    };
    if let Some(problem) = workspace.project().problem_of(&asset) {
        return scrolled(ui, "broken", space::XL, |ui| {
            short_label(ui, &format!("{} cannot be read", asset.path()), text::title(), colors(ui).text);
            problem_card(ui, problem);
            if Button::new("Read it again").icon(icon::ARROW_CLOCKWISE).show(ui).clicked() {
                workspace.act(Request::Reload(Unsaved::Wait));
            }
        });
    }
    ui.push_id(&asset, |ui| match asset.kind {
        AssetKind::Project => variables::show(ui, workspace),
        AssetKind::Test => crate::test::show(ui, workspace, &asset.name),
        AssetKind::Mapping => {
            workspace.mapping().into_iter().for_each(|(_, shown)| mapping::show(ui, workspace, shown))
        }
        AssetKind::Structure => structure::show(ui, workspace, &asset.name),
        AssetKind::Pipeline => {
            let mut canvas = workspace.canvases.remove(&asset.name).unwrap_or_default();
            workspace.pipeline().into_iter().for_each(|(_, pipeline)| canvas.show(ui, workspace, pipeline));
            workspace.canvases.insert(asset.name.clone(), canvas);
        }
        _ => definition::show(ui, workspace, &asset),
    });
}

/// What the tree and the tabs call an asset.
pub fn title_of(asset: &AssetId) -> &str {
    if asset.kind == AssetKind::Project { "Variables" } else { &asset.name }
}

/// A test or a task often has the name of what it runs.
fn full_title_of(asset: &AssetId) -> String {
    let tells_kind = asset.kind == AssetKind::Test || Definition::KINDS.contains(&asset.kind);
    if tells_kind { format!("{} ({})", asset.name, asset.kind.word()) } else { title_of(asset).into() }
}

fn show_tabs(ui: &mut Ui, workspace: &Workspace) {
    let parameters = |ui: &mut Ui| {
        ui.add_space(space::L);
        if workspace.mapping().is_some() {
            return mapping::show_tools(ui, workspace);
        }
        let link = Button::link(Command::Parameters.label()).icon(Command::Parameters.icon());
        if !workspace.selection.is_empty() && link.show(ui).clicked() {
            workspace.act(Command::Parameters);
        }
    };
    bar(ui, size::TABS, parameters, |ui| {
        ScrollArea::horizontal().show(ui, |ui| {
            ui.add_space(space::L);
            ui.spacing_mut().item_spacing.x = 2.0;
            workspace.tabs.iter().for_each(|asset| show_tab(ui, workspace, asset));
        });
    });
}

fn show_tab(ui: &mut Ui, workspace: &Workspace, asset: &AssetId) {
    let label = &full_title_of(asset);
    let tab = Tab { label, selected: workspace.active.as_ref() == Some(asset), badge: None }.show(ui);
    let close = IconButton::new(icon::X, &format!("Close {label}")).small().shy(!tab.hovered()).show(ui);
    if close.clicked() || tab.clicked_by(PointerButton::Middle) {
        workspace.act(ProjectAction::Close(asset.clone()));
    } else if tab.clicked() {
        workspace.act(ProjectAction::Open(asset.clone()));
    }
}

/// Stays across the window for as long as edits cannot be saved.
fn show_unsaved(ui: &mut Ui, workspace: &Workspace) {
    let colors = colors(ui);
    let Some(problem) = &workspace.saving.problem else { return };
    let frame = Frame::new().fill(colors.tint(colors.error)).inner_margin(egui::vec2(space::L, 0.0));
    Panel::top("unsaved").frame(frame).resizable(false).exact_size(size::TOP_BAR).show(ui, |ui| {
        let choices = |ui: &mut Ui| {
            for (label, unsaved) in [("Save my version", Unsaved::Keep), ("Take the version on disk", Unsaved::Discard)]
            {
                if Button::new(label).show(ui).clicked() {
                    workspace.act(Request::Reload(unsaved));
                }
            }
        };
        bar(ui, size::TOP_BAR, choices, |ui| {
            icon_label(ui, icon::WARNING, colors.error);
            short_label(ui, &whereabouts(problem), text::strong(), colors.text);
            short_label(ui, &capitalized(&problem.cause), text::body(), colors.text);
        });
    });
}

fn show_untrusted(ui: &mut Ui, workspace: &Workspace) {
    if workspace.is_trusted {
        return;
    }
    let colors = colors(ui);
    let frame = Frame::new().fill(colors.tint(colors.warning)).inner_margin(egui::vec2(space::L, 0.0));
    Panel::top("untrusted").frame(frame).resizable(false).exact_size(size::TOP_BAR).show(ui, |ui| {
        let trust = |ui: &mut Ui| {
            if Button::new("Trust this project").icon(icon::SHIELD_CHECK).show(ui).clicked() {
                workspace.act(Request::Trust);
            }
        };
        bar(ui, size::TOP_BAR, trust, |ui| {
            icon_label(ui, icon::SHIELD_WARNING, colors.warning);
            let words = "This project came from elsewhere. Until you trust it, it uses no account, no network and no file outside its folder.";
            short_label(ui, words, text::body(), colors.text);
        });
    });
}
