//! After links: dashed arrows from one step to the step that waits for it.

use egui::{
    Align2, Color32, CursorIcon, Pos2, Rect, Role, Sense, Shape, Stroke, StrokeKind, Ui, Vec2,
    epaint::CubicBezierShape, vec2,
};
use egui_phosphor::regular as icon;
use weft_model::{StepId, edit::Edit};

use super::{
    Canvas,
    drag::Drag,
    scene::{Scene, middle},
};
use crate::{
    theme::{colors, size, text},
    widgets::{describe, paint_icon},
};

pub fn show_links(ui: &Ui, scene: &Scene) {
    for (first, then) in scene.pipeline.after_links() {
        let Some((from, to)) = scene.steps.get(first).zip(scene.steps.get(then)) else { continue };
        let path = path_between(*from, *to, scene.zoom);
        paint_arrow(ui, &path, colors(ui).flow, scene.zoom);
        if scene.is_legible() {
            show_label(ui, scene, middle(&path), (first, then));
        }
    }
}

/// It turns into a button that removes the link.
fn show_label(ui: &Ui, scene: &Scene, center: Pos2, (first, then): (&StepId, &StepId)) {
    let (colors, pill) = (colors(ui), Rect::from_center_size(center, vec2(52.0, 18.0) * scene.zoom));
    let response = ui.interact(pill, ui.scope_id().with(("after", first, then)), Sense::click());
    let (words, ink) = if response.hovered() { ("remove", colors.error) } else { ("after", colors.flow) };
    ui.painter().rect(pill, pill.height() / 2.0, colors.raised, Stroke::new(1.0, ink), StrokeKind::Inside);
    ui.painter().text(center, Align2::CENTER_CENTER, words, scene.font(text::small()), ink);
    let (first_name, then_name) = (scene.pipeline.name_of(first), scene.pipeline.name_of(then));
    describe(ui, &response, Role::Button, &format!("Remove the after link from {first_name} to {then_name}"));
    let meaning = format!("{then_name} starts when {first_name} has finished and its output has landed.");
    if response.on_hover_text(meaning).clicked() {
        scene.workspace.edit(Edit::SetAfter { first: first.clone(), then: then.clone(), linked: false });
    }
}

/// The grip below the selected step, from which a link is drawn.
pub fn show_grip(canvas: &mut Canvas, ui: &Ui, scene: &Scene) {
    let selected = scene.workspace.selection.only_step().filter(|_| scene.is_legible() && scene.steps.len() > 1);
    let Some((id, rect)) = selected.and_then(|id| Some((id, scene.steps.get(id)?))) else { return };
    let (colors, center) = (colors(ui), rect.center_bottom() + Vec2::Y * 4.0 * scene.zoom);
    let area = Rect::from_center_size(center, Vec2::splat(size::ICON * scene.zoom));
    let response =
        ui.interact(area, ui.scope_id().with("after grip"), Sense::DRAG).on_hover_cursor(CursorIcon::Crosshair);
    ui.painter().circle(center, area.width() / 2.0, colors.raised, Stroke::new(1.0, colors.flow));
    paint_icon(ui.painter(), center, icon::ARROW_DOWN, scene.font_size(11.0), colors.flow);
    describe(ui, &response, Role::Button, &format!("After link from {}", scene.pipeline.name_of(id)));
    if response.on_hover_text("Drag to a step that must run after this one").drag_started() {
        canvas.drag = Some(Drag::After(id.clone()));
    }
}

pub fn continue_drag(ui: &Ui, scene: &Scene, first: &StepId, pointer: Pos2, is_over: bool) {
    let then = scene.step_near(pointer).filter(|then| *then != first);
    if let Some(then) = then.filter(|_| is_over) {
        scene.workspace.edit(Edit::SetAfter { first: first.clone(), then: then.clone(), linked: true });
    } else if let Some(from) = scene.steps.get(first) {
        let to = then.map_or(Rect::from_pos(pointer), |then| scene.steps[then]);
        let is_cycle = then.is_some_and(|then| scene.pipeline.leads_to(then, first));
        let color = if is_cycle { colors(ui).error } else { colors(ui).accent };
        paint_arrow(ui, &path_between(*from, to, scene.zoom), color, scene.zoom);
    }
}

/// It runs between the two steps, or below them if they are level.
fn path_between(from: Rect, to: Rect, zoom: f32) -> Vec<Pos2> {
    const SEGMENTS: usize = 32;
    let (down, gap) = (Vec2::Y * 48.0 * zoom, 16.0 * zoom);
    let (below, aside) = (from.center_bottom(), to.center_bottom() - Vec2::X * to.width() / 4.0);
    let points = if to.top() > from.bottom() + gap {
        [below, below + down, to.center_top() - down, to.center_top()]
    } else if to.bottom() < from.top() - gap {
        [from.center_top(), from.center_top() - down, aside + down, aside]
    } else {
        [below, below + down, aside + down, aside]
    };
    let bezier = CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, Stroke::NONE);
    (0..=SEGMENTS).map(|index| bezier.sample(index as f32 / SEGMENTS as f32)).collect()
}

fn paint_arrow(ui: &Ui, path: &[Pos2], color: Color32, zoom: f32) {
    ui.painter().extend(Shape::dashed_line(path, Stroke::new(1.5 * zoom.max(0.7), color), 6.0, 4.0));
    if let [.., before, _, tip] = path {
        let back = (*before - *tip).normalized() * 9.0 * zoom;
        let corners = vec![*tip, *tip + back + back.rot90() / 2.0, *tip + back - back.rot90() / 2.0];
        ui.painter().add(Shape::convex_polygon(corners, color, Stroke::NONE));
    }
}
