//! A structure's tab: its tree, the selected node's settings, and its sample's rows.

use std::sync::Arc;

use egui::{CentralPanel, Frame, Margin, Panel, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    AssetKind, Structure,
    reversing::{Inquiry, Recipe},
};

use super::{
    Reply, Revising,
    editor::Editor,
    revising::put,
    sample::{Sample, show_options},
};
use crate::{
    action::{Placement, ProjectAction},
    dialog::{Dialog, Purpose},
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, bar, caption, divider, empty_state, icon_label, scrolled, short_label, with_state},
    wording::{counted, file_name},
    workspace::Workspace,
};

#[derive(Clone, Default)]
struct Tab {
    editor: Editor,
    /// The project's structure, in a form that each frame's questions can hold without copying it.
    shared: Arc<Structure>,
}

pub fn show(ui: &mut Ui, workspace: &Workspace, name: &str) {
    let Some(structure) = workspace.project().structures.get(name) else { return };
    let changed = with_state(ui, ui.scope_id().with("structure"), |ui, tab: &mut Tab| {
        if *tab.shared != *structure {
            tab.shared = Arc::new(structure.clone());
        }
        tab.show(ui, workspace, name)
    });
    if let Some(changed) = changed {
        put(workspace, name, changed);
    }
}

impl Tab {
    fn show(&mut self, ui: &mut Ui, workspace: &Workspace, name: &str) -> Option<Structure> {
        let (plain, structure) = (Frame::new().fill(colors(ui).surface), &self.shared);
        let sample = Sample::of(Some(name), structure, workspace);
        let rows = Panel::bottom("sample rows").frame(plain).resizable(true).default_size(256.0);
        rows.size_range(size::TABS..=ui.available_height() * 0.7).show(ui, |ui| {
            ui.take_available_space();
            let room = ui.max_rect();
            let ui = &mut ui.new_child(egui::UiBuilder::new().max_rect(room));
            ui.shrink_clip_rect(room);
            match &sample {
                Some(sample) => sample.show(ui, workspace),
                None => offer_a_sample(ui, workspace, name),
            }
        });
        let mut changed = None;
        Panel::right("node").frame(plain).resizable(false).exact_size(344.0).show(ui, |ui| {
            scrolled(ui, "node", space::L, |ui| {
                changed = self.editor.show_node(ui, structure);
                if self.editor.is_at_root() {
                    changed = show_file_settings(ui, workspace, name, structure).or(changed.take());
                }
            });
        });
        let frame = plain.inner_margin(Margin { bottom: 0, ..Margin::from(space::L) });
        let tree = CentralPanel::default().frame(frame).show(ui, |ui| {
            show_heading(ui, workspace, name, structure);
            self.editor.show_tree(ui, structure, &sample.map(|sample| sample.examples()).unwrap_or_default())
        });
        changed.or(tree.inner)
    }
}

fn show_heading(ui: &mut Ui, workspace: &Workspace, name: &str, structure: &Arc<Structure>) {
    let origin = match (&structure.origin.schema, &structure.origin.samples[..]) {
        (Some(file), _) | (None, [file]) => Some(format!("from {}", file_name(file))),
        (None, []) => None,
        (None, samples) => Some(format!("from {}", counted(samples.len() as u64, "sample"))),
    };
    let buttons = |ui: &mut Ui| {
        if Button::new("Read with it").icon(icon::FILE_ARROW_DOWN).show(ui).clicked() {
            let last = workspace.tabs.iter().rfind(|tab| tab.kind == AssetKind::Pipeline);
            last.into_iter().for_each(|tab| workspace.act(ProjectAction::Open(tab.clone())));
            let step = Box::new(structure.reader(name));
            workspace.act(ProjectAction::AddStep { step, placement: Placement::default() });
        }
        if Button::new("Reverse again").icon(icon::ARROW_CLOCKWISE).enabled(origin.is_some()).show(ui).clicked() {
            workspace.act(Dialog::Revise(Revising::again(name, structure.clone())));
        }
    };
    bar(ui, size::CONTROL, buttons, |ui| {
        icon_label(ui, icon::TREE_VIEW, colors(ui).accent);
        short_label(ui, name, text::title(), colors(ui).text);
        short_label(ui, origin.as_deref().unwrap_or("made by hand"), text::body(), colors(ui).weak);
    });
}

fn pick_a_sample(workspace: &Workspace, name: &str) {
    workspace.act(Dialog::pick(Purpose::Sample { structure: name.into() }, &workspace.folder, ""));
}

fn offer_a_sample(ui: &mut Ui, workspace: &Workspace, name: &str) {
    let advice = "A sample shows real rows, and whether they fit.";
    if empty_state(ui, icon::TABLE, "Try it on a file", advice, Some(Button::new("Choose a sample…"))) {
        pick_a_sample(workspace, name);
    }
}

/// What belongs to the whole file, and so stands with the root.
fn show_file_settings(ui: &mut Ui, workspace: &Workspace, name: &str, structure: &Structure) -> Option<Structure> {
    let mut changed = None;
    ui.add_space(space::XS);
    divider(ui);
    caption(ui, "Samples");
    if let Some(index) = show_files(ui, &structure.origin.samples) {
        changed.get_or_insert_with(|| structure.clone()).origin.samples.remove(index);
    }
    if Button::link("Add a sample…").icon(icon::PLUS).show(ui).clicked() {
        pick_a_sample(workspace, name);
    }
    let recipe = Recipe { files: structure.origin.samples.clone(), options: structure.options.clone(), root: None };
    let glance = Reply::to(Inquiry::Glance(recipe), workspace);
    let options = show_options(ui, workspace, &structure.options, structure.options.format, &glance);
    options.map(|options| Structure { options, ..structure.clone() }).or(changed)
}

/// Gives the one that is to be removed.
pub fn show_files(ui: &mut Ui, files: &[String]) -> Option<usize> {
    let mut removed = None;
    for (index, file) in files.iter().enumerate() {
        let remove = |ui: &mut Ui| {
            if IconButton::new(icon::X, &format!("Remove {file}")).small().show(ui).clicked() {
                removed = Some(index);
            }
        };
        bar(ui, size::SMALL_CONTROL, remove, |ui| {
            icon_label(ui, icon::FILE_TEXT, colors(ui).good);
            short_label(ui, file_name(file), text::body(), colors(ui).text).on_hover_text(file);
        });
    }
    removed
}
