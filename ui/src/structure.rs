//! A structure's tab: its tree, unfolded only as far as the user asks, because it may be recursive.

use egui::Ui;
use weft_model::{Structure, Type, structure::Node};

use crate::{
    theme::{colors, space, text, type_icon},
    widgets::{TreeRow, label, scrolled},
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace, name: &str) {
    let Some(structure) = workspace.project().structures.get(name) else { return };
    scrolled(ui, "structure", space::XL, |ui| {
        label(ui, name, text::title(), colors(ui).text);
        label(ui, "Drag it from the left onto a pipeline, to read files with it.", text::body(), colors(ui).weak);
        ui.spacing_mut().item_spacing.y = 0.0;
        show_node(ui, structure, &structure.root, ui.id(), 0);
    });
}

fn show_node(ui: &mut Ui, structure: &Structure, node: &Node, id: egui::Id, depth: usize) {
    let children = structure.children_of(node);
    let kind = if node.list { format!("list of {}", node.kind.word()) } else { node.kind.word().into() };
    let (name, icon) = (
        if node.name.is_empty() { "rows" } else { &node.name },
        type_icon(if node.list { Type::List } else { node.kind }),
    );
    let unfolds = (!children.is_empty()).then_some(depth == 0);
    if (TreeRow { id, depth, icon, name, value: &kind, color: colors(ui).weak, unfolds }).show(ui).1 {
        for (index, child) in children.iter().enumerate() {
            show_node(ui, structure, child, id.with(index), depth + 1);
        }
    }
}
