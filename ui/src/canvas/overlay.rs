//! What floats over the canvas: the toolbar, the minimap and hints.

use egui::{
    Align, Align2, Frame, Layout, Pos2, Rect, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder, Vec2,
    emath::RectTransform, vec2,
};
use egui_phosphor::regular as icon;

use super::{Canvas, layout, scene::Scene, wires};
use crate::{
    command::Command,
    theme::{colors, radius, size, space, text},
    widgets::{Button, describe, empty_state, paint_line},
};

const MINIMAP: Vec2 = vec2(152.0, 88.0);

pub fn show(canvas: &mut Canvas, ui: &mut Ui, scene: &Scene, screen: Rect) {
    let (colors, workspace) = (colors(ui), scene.workspace);
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        let (area, outline) = (screen.shrink(space::S), Stroke::new(2.0, colors.accent));
        ui.painter().rect(area, radius::CARD, colors.accent.gamma_multiply(0.06), outline, StrokeKind::Inside);
        paint_line(
            ui.painter(),
            area.shrink(space::L),
            Align2::CENTER_TOP,
            "Drop to read the file",
            text::strong(),
            colors.accent,
        );
    }
    if scene.steps.is_empty() && scene.notes.is_empty() {
        let advice = "Drop a CSV, Excel, JSON, XML or Parquet file here, drag a step from the left, or press Tab.";
        let button = Button::primary("Choose a file").icon(icon::FILE_ARROW_DOWN);
        if empty_state(ui, icon::FLOW_ARROW, "Start with some data", advice, Some(button)) {
            workspace.act(Command::AddReader);
        }
        return;
    }
    wires::show_buttons(ui, scene);
    float(ui, screen.left_bottom() + vec2(space::L, -space::L - size::TABS), |ui| {
        Command::ZoomOut.icon_button(ui, workspace, false);
        let (rect, percent) = ui.allocate_exact_size(vec2(40.0, size::ROW), Sense::click());
        let ink = if percent.hovered() { colors.text } else { colors.weak };
        paint_line(
            ui.painter(),
            rect,
            Align2::CENTER_CENTER,
            &format!("{:.0}%", scene.zoom * 100.0),
            text::body(),
            ink,
        );
        describe(ui, &percent, Role::Button, Command::ActualSize.label());
        if percent.on_hover_text(Command::ActualSize.label()).clicked() {
            workspace.act(Command::ActualSize);
        }
        let rest = [Command::ZoomIn, Command::ZoomToFit, Command::Tidy, Command::AddNote];
        rest.iter().for_each(|command| command.icon_button(ui, workspace, false));
    });
    show_minimap(canvas, ui, scene, screen);
}

/// A row of buttons on a card.
pub fn float(ui: &mut Ui, corner: Pos2, buttons: impl FnOnce(&mut Ui)) {
    let colors = colors(ui);
    let room = Rect::from_min_size(corner, vec2(ui.max_rect().width(), size::TABS));
    let mut ui = ui.new_child(UiBuilder::new().max_rect(room).layout(Layout::left_to_right(Align::Center)));
    ui.spacing_mut().item_spacing.x = 0.0;
    let frame = Frame::new().fill(colors.raised).stroke((1.0, colors.outline)).shadow(colors.card_shadow());
    frame.corner_radius(space::S).inner_margin(3).show(&mut ui, buttons);
}

/// It appears only while some step is out of sight.
fn show_minimap(canvas: &mut Canvas, ui: &Ui, scene: &Scene, screen: Rect) {
    let colors = colors(ui);
    let (id, content) =
        (ui.scope_id().with("minimap"), layout::bounds(scene.steps.values().chain(&scene.notes).copied()));
    let has_room = screen.width() > 3.0 * MINIMAP.x;
    if !has_room || (screen.contains_rect(content) && !ui.is_being_dragged(id)) {
        return;
    }
    let map = Align2::RIGHT_BOTTOM.align_size_within_rect(MINIMAP, screen.shrink(space::L));
    let response = ui.interact(map, id, Sense::CLICK | Sense::DRAG);
    describe(ui, &response, Role::Unknown, "Minimap");
    ui.painter().add(colors.card_shadow().as_shape(map, space::S));
    ui.painter().rect(map, space::S, colors.raised, Stroke::new(1.0, colors.outline), StrokeKind::Inside);
    let scale = ((MINIMAP - Vec2::splat(space::XL)) / content.size()).min_elem().min(0.15 / scene.zoom);
    let onto_map = RectTransform::from_to(content, Rect::from_center_size(map.center(), content.size() * scale));
    for rect in &scene.notes {
        ui.painter().rect_filled(onto_map.transform_rect(*rect), 1.0, colors.note);
    }
    for (id, rect) in &scene.steps {
        let color = colors.of_family(scene.pipeline.steps[*id].settings.kind().about().family);
        ui.painter().rect_filled(onto_map.transform_rect(*rect), 1.0, color.gamma_multiply(0.6));
    }
    let view = onto_map.transform_rect(screen).intersect(map.shrink(radius::SMALL));
    if view.is_positive() {
        let outline = Stroke::new(1.0, colors.accent.gamma_multiply(0.6));
        ui.painter().rect(view, radius::SMALL, colors.accent.gamma_multiply(0.07), outline, StrokeKind::Inside);
    }
    if let Some(pointer) = response.interact_pointer_pos() {
        canvas.camera.center_on(canvas.camera.on_canvas(onto_map.inverse() * map.clamp(pointer)));
        ui.request_repaint();
    }
}
