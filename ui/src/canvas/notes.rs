//! Notes on the canvas.

use egui::{Color32, Frame, Rect, Role, Sense, Stroke, StrokeKind, TextEdit, Ui, UiBuilder, vec2};
use weft_model::{edit::Edit, pipeline::Note};

use super::{Canvas, layout, scene::Scene, steps::paint_halo};
use crate::{
    action::Selection,
    theme::{colors, radius, space, text},
    widgets::{describe, describe_value},
};

const WIDTH: f32 = 248.0;

/// A note is as tall as its text.
pub fn rect_of(ui: &Ui, note: &Note) -> Rect {
    let words = ui.painter().layout(note.text.clone(), text::body(), Color32::PLACEHOLDER, WIDTH - 3.0 * space::M);
    Rect::from_min_size(layout::point(note.position), vec2(WIDTH, words.size().y + 2.0 * space::M))
}

pub fn show(canvas: &mut Canvas, ui: &mut Ui, scene: &Scene) {
    let colors = colors(ui);
    for (index, (note, rect)) in scene.pipeline.canvas.notes.iter().zip(&scene.notes).enumerate() {
        let response = ui.interact(*rect, ui.scope_id().with(("note", index)), Sense::click_and_drag());
        let is_selected = scene.workspace.selection.notes.contains(&index);
        let outline = if is_selected { paint_halo(ui, *rect, scene.zoom) } else { Stroke::NONE };
        ui.painter().rect(*rect, radius::CARD * scene.zoom, colors.note, outline, StrokeKind::Inside);
        let inner = rect.shrink(space::M * scene.zoom);
        if canvas.edited_note.is_some_and(|(edited, _)| edited == index) {
            edit(canvas, &mut ui.new_child(UiBuilder::new().max_rect(inner)), scene, index, note);
        } else if scene.is_legible() {
            let words =
                ui.painter().layout(note.text.clone(), scene.font(text::body()), colors.note_text, inner.width());
            ui.painter().galley(inner.min, words, colors.note_text);
        }
        describe(ui, &response, Role::Button, "Note");
        describe_value(&response, &note.text);
        canvas.answer_item(ui, &response, Selection { notes: vec![index], ..Selection::default() }, scene.workspace);
        if response.double_clicked() {
            canvas.edit_note(index);
        }
    }
}

fn edit(canvas: &mut Canvas, ui: &mut Ui, scene: &Scene, index: usize, note: &Note) {
    let mut note = note.clone();
    let editor =
        TextEdit::multiline(&mut note.text).id(ui.scope_id().with("note text")).frame(Frame::NONE).desired_rows(1);
    let editor = editor.font(scene.font(text::body())).text_color(colors(ui).note_text).hint_text("Type a note");
    let response = ui.add(editor.desired_width(f32::INFINITY));
    ui.accesskit_node_builder(response.id, |node| node.set_label("Text of the note"));
    if canvas.edited_note.replace((index, true)) == Some((index, false)) {
        response.request_focus();
    } else if response.changed() {
        scene.workspace.edit(Edit::SetNote { index, note: Some(note) });
    } else if !ui.memory(|memory| memory.has_focus(response.id)) {
        canvas.edited_note = None;
        if note.text.trim().is_empty() {
            scene.workspace.edit(Edit::SetNote { index, note: None });
        }
    }
}
