//! Marks what has changed since git's last commit. What was removed shows as an outline where it stood, or below.

use egui::{Align2, Rect, Shape, Stroke, StrokeKind, Ui};
use weft_model::difference::{Mark, Subject};

use super::{
    Canvas, layout,
    scene::{Scene, Side, curve},
};
use crate::{
    dock::changes::{Changes, look_of},
    theme::{colors, radius, space, text},
    widgets::{paint_icon, paint_line},
};

pub fn show(canvas: &Canvas, ui: &Ui, scene: &Scene) {
    let Changes { all, committed } = &Changes::shown(scene.workspace);
    let stood = layout::step_rects(committed).into_iter();
    let clear = |rect: Rect| Rect::from_min_size(layout::clear_below(scene.pipeline, rect), rect.size());
    let outline = |rect| canvas.camera.rect_on_screen(clear(rect));
    let place = |(id, rect)| (id, scene.steps.get(id).copied().unwrap_or_else(|| outline(rect)));
    let steps = stood.map(place).collect();
    let before = Scene { pipeline: committed, steps, notes: Vec::new(), wires: Vec::new(), ..*scene };
    for difference in all {
        let (_, glyph, color) = look_of(ui, difference.mark);
        let (stroke, is_gone) = (Stroke::new(2.0, color), difference.mark == Mark::Removed);
        let scene = if is_gone { &before } else { scene };
        match &difference.subject {
            Subject::Step(id) if let Some(&rect) = scene.steps.get(id) => {
                let rounding = radius::CARD * scene.zoom;
                ui.painter().rect(rect, rounding, color.gamma_multiply(0.1), stroke, StrokeKind::Outside);
                ui.painter().circle_filled(rect.left_top(), 8.0, colors(ui).raised);
                paint_icon(ui.painter(), rect.left_top(), glyph, 18.0, color);
                if is_gone {
                    let (words, font) = (rect.shrink(space::S), scene.font(text::strong()));
                    paint_line(ui.painter(), words, Align2::CENTER_CENTER, &difference.title, font, color);
                }
            }
            Subject::Wire(wire)
                if let Some((from, to)) =
                    scene.port(&wire.from, Side::Output).zip(scene.port(&wire.to, Side::Input)) =>
            {
                let path = curve(from, to, scene.zoom);
                ui.painter().add(if is_gone {
                    Shape::Vec(Shape::dashed_line(&path, stroke, 6.0, 4.0))
                } else {
                    Shape::line(path, stroke)
                });
            }
            _ => {}
        }
    }
}
