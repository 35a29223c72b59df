//! What clicks, drags, menus and keys do on the canvas.

use std::sync::Arc;

use egui::{DragAndDrop, Key, Popup, Rect, Response, Stroke, StrokeKind, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Settings,
    edit::SettingEdit,
    format::Format,
    mapping::{Address, Branch, FieldPath, MappingEdit, NodeEdit},
};

use super::{
    MappingAction, Pick, act, edit, edit_node,
    parts::{glyph_of, parts_of},
    scene::{Line, Scene, Sight},
};
use crate::{
    action::{Placement, ProjectAction},
    canvas::DraggedStep,
    command::Command,
    form::DraggedField,
    theme::{colors, radius, space},
    widgets::{Row, menu, menu_divider},
    workspace::Workspace,
};

/// The wires of a field that is gone, on their way to another field.
pub struct DraggedMissing(pub FieldPath);

/// A target's node on its way to another place, or only its wires.
pub struct DraggedNode {
    pub at: Address,
    pub is_wires: bool,
}

/// Leaves a payload of another type for whoever wants it.
pub fn dropped<T: Send + Sync + 'static>(response: &Response) -> Option<Arc<T>> {
    response.dnd_hover_payload::<T>().and_then(|_| response.dnd_release_payload())
}

/// A column of the data panel is no path into a source, and cannot be wired.
pub fn dropped_field(scene: &Scene, response: &Response) -> Option<Arc<DraggedField>> {
    dropped::<DraggedField>(response).filter(|field| scene.sources.field(&field.0).is_some())
}

pub fn answer(ui: &Ui, scene: &Scene, line: &Line, response: &Response, rect: Rect) {
    let workspace = scene.workspace;
    if response.clicked() || response.secondary_clicked() {
        act(workspace, MappingAction::Pick(Some(line.pick.clone())));
    }
    let accent = Stroke::new(1.5, colors(ui).accent);
    let ring = || _ = ui.painter().rect_stroke(rect, radius::SMALL, accent, StrokeKind::Inside);
    match (&line.pick, &line.branch) {
        (Pick::Missing(path), _) => response.dnd_set_drag_payload(DraggedMissing(path.clone())),
        (Pick::Field(path), _) => {
            response.dnd_set_drag_payload(DraggedField(path.clone()));
            response.dnd_hover_payload::<DraggedMissing>().into_iter().for_each(|_| ring());
            if let Some(missing) = dropped::<DraggedMissing>(response) {
                edit(workspace, MappingEdit::Repoint { missing: missing.0.clone(), to: path.clone() });
            }
        }
        (Pick::Node(at), Some(branch)) => {
            let by_port =
                ui.input(|input| input.pointer.press_origin()).is_some_and(|from| from.x < rect.left() + space::S);
            let is_wires = by_port || branch.declared.is_some() || branch.is_stray;
            branch
                .node
                .into_iter()
                .for_each(|_| response.dnd_set_drag_payload(DraggedNode { at: at.clone(), is_wires }));
            response.dnd_hover_payload::<DraggedField>().into_iter().for_each(|_| ring());
            response.dnd_hover_payload::<DraggedNode>().filter(|node| node.at != *at).into_iter().for_each(|_| ring());
            if let Some(field) = dropped_field(scene, response) {
                let change = if ui.input(|input| input.modifiers.shift) { NodeEdit::Copy } else { NodeEdit::Connect };
                edit_node(workspace, at, change(field.0.clone()));
            } else if let Some(node) = dropped::<DraggedNode>(response) {
                let change = if node.is_wires { NodeEdit::MoveWires } else { NodeEdit::MoveTo };
                edit_node(workspace, &node.at, change(at.clone()));
            }
            menu(Popup::context_menu(response), |ui| offer_changes(ui, workspace, branch));
        }
        _ => {}
    }
}

fn offer_changes(ui: &mut Ui, workspace: &Workspace, branch: &Branch) {
    for part in parts_of(branch) {
        if Row::new(part.label()).icon(glyph_of(part)).show(ui).clicked() {
            act(workspace, MappingAction::Open(branch.address.clone(), part));
        }
    }
    menu_divider(ui);
    offer_edits(ui, workspace, branch);
}

/// The rows of a menu that change the tree itself.
pub fn offer_edits(ui: &mut Ui, workspace: &Workspace, branch: &Branch) {
    let at = &branch.address;
    let siblings = workspace
        .mapping()
        .zip(at.parent())
        .and_then(|((_, mapping), parent)| mapping.branch(&parent, workspace.project()));
    let siblings = siblings.filter(|_| branch.declared.is_none()).map(|parent| parent.children()).unwrap_or_default();
    let beside = |shift: isize| {
        let index = siblings.iter().position(|sibling| sibling.address == *at)?.checked_add_signed(shift)?;
        siblings
            .get(index)
            .filter(|sibling| sibling.node.is_some())
            .map(|sibling| NodeEdit::MoveTo(sibling.address.clone()))
    };
    let can_repeat = branch.is_list() || branch.declared.is_none();
    let edits = [
        ("Add a field within", icon::PLUS, branch.is_free().then_some(NodeEdit::AddChild)),
        ("Fill once more", icon::COPY_SIMPLE, can_repeat.then_some(NodeEdit::FillAgain)),
        (
            "Unwire",
            icon::LINK_BREAK,
            branch
                .value()
                .map(|_| NodeEdit::Configure(SettingEdit::Set { pointer: "/value".into(), value: Default::default() })),
        ),
        ("Move up", icon::ARROW_UP, beside(-1)),
        ("Move down", icon::ARROW_DOWN, beside(1)),
    ];
    for (label, glyph, change) in edits {
        if change.is_some() && Row::new(label).icon(glyph).show(ui).clicked() {
            change.into_iter().for_each(|change| edit_node(workspace, at, change));
        }
    }
    [Command::Rename, Command::Delete].iter().for_each(|command| command.menu_row(ui, workspace));
}

/// A structure from the sidebar is a source on the left and a target on the right.
pub fn take_dropped_step(ui: &Ui, workspace: &Workspace, screen: Rect, middle: f32) {
    let Some(pointer) = ui.pointer_latest_pos().filter(|pointer| screen.contains(*pointer)) else { return };
    let is_released =
        ui.input(|input| input.pointer.any_released()) && DragAndDrop::has_payload_of_type::<DraggedStep>(ui);
    let Some(dragged) = is_released.then(|| DragAndDrop::take_payload::<DraggedStep>(ui)).flatten() else { return };
    match &dragged.0.settings {
        Settings::ReadFile(read) if pointer.x > middle && read.structure.is_some() => {
            let structure = read.structure.as_ref().map(ToString::to_string);
            edit(workspace, MappingEdit::AddTarget { name: dragged.0.name.clone(), format: Format::Json, structure });
        }
        Settings::ReadTable(read) if pointer.x > middle && !read.table.is_empty() => {
            let write = weft_model::steps::WriteTable {
                account: read.account.clone(),
                table: read.table.clone(),
                ..Default::default()
            };
            workspace.act(ProjectAction::AddStep {
                step: Box::new(weft_model::Step::new("", write)),
                placement: Placement::default(),
            });
        }
        _ => {
            workspace.act(ProjectAction::AddStep { step: Box::new(dragged.0.clone()), placement: Placement::default() })
        }
    }
}

/// Up and down select the next line. Left and right fold and unfold.
pub fn walk_by_arrows(ui: &Ui, scene: &Scene, sight: &mut Sight) {
    let is_busy =
        ui.memory(|memory| memory.focused().is_some() || memory.top_modal_layer().is_some()) || ui.any_popup_open();
    let Some(picked) = scene.workspace.focus.picked.as_ref().filter(|_| !is_busy) else { return };
    let pressed = |key| ui.input(|input| input.key_pressed(key));
    if pressed(Key::ArrowLeft) || pressed(Key::ArrowRight) {
        sight.folds.insert(picked.clone(), pressed(Key::ArrowRight));
    }
    let shift = isize::from(pressed(Key::ArrowDown)) - isize::from(pressed(Key::ArrowUp));
    for column in [&scene.left, &scene.right].into_iter().filter(|_| shift != 0) {
        let Some((shown, _)) = column.anchor(picked) else { continue };
        let lines: Vec<&Line> = column.cards.iter().flat_map(|card| &card.lines).collect();
        let next = lines
            .iter()
            .position(|line| line.pick == shown)
            .and_then(|index| lines.get(index.checked_add_signed(shift)?));
        next.into_iter().for_each(|line| act(scene.workspace, MappingAction::Pick(Some(line.pick.clone()))));
    }
}
