//! Wires, with the number of rows on each.

use egui::{Align2, Pos2, Rect, Role, Sense, Shape, Stroke, StrokeKind, Ui, Vec2, vec2};
use weft_model::{
    Wire,
    pipeline::{OUT, REJECTS},
};

use super::{
    Canvas,
    drag::Drag,
    overlay::float,
    scene::{Scene, middle},
};
use crate::{
    action::Selection,
    command::Command,
    theme::{colors, space, text},
    widgets::{describe, describe_value, text_width},
    wording::{counted, grouped},
};

pub fn show(canvas: &Canvas, ui: &Ui, scene: &Scene, highlighted: Option<&Wire>) {
    let colors = colors(ui);
    let is_lifted =
        |wire: &Wire| matches!(&canvas.drag, Some(Drag::Wire { lifted: Some(lifted), .. }) if lifted == wire);
    let wires: Vec<_> = scene.wires.iter().filter(|(wire, _)| !is_lifted(wire)).collect();
    for (wire, path) in &wires {
        let is_marked = highlighted == Some(wire) || scene.workspace.selection.wire.as_ref() == Some(wire);
        let (width, color) = match (is_marked, wire.from.name == REJECTS) {
            (true, _) => (2.5, colors.accent),
            (false, true) => (1.5, colors.error),
            (false, false) => (1.5, colors.wire),
        };
        let stroke = Stroke::new(width * scene.zoom.max(0.7), color);
        match wire.from.name == REJECTS {
            true => ui.painter().extend(Shape::dashed_line(path, stroke, 4.0, 3.0)),
            false => _ = ui.painter().line(path.clone(), stroke),
        }
    }
    for (wire, path) in wires.into_iter().filter(|_| scene.is_legible()) {
        show_count(ui, scene, wire, middle(path));
    }
}

/// Marks the wire that a dragged step would go into, and which that step may well be hiding.
pub fn paint_over_steps(ui: &Ui, scene: &Scene, wire: &Wire) {
    for (_, path) in scene.wires.iter().filter(|(laid, _)| *laid == wire) {
        ui.painter().line(path.clone(), Stroke::new(space::S * scene.zoom, colors(ui).accent.gamma_multiply(0.35)));
    }
}

fn show_count(ui: &Ui, scene: &Scene, wire: &Wire, center: Pos2) {
    let (colors, workspace) = (colors(ui), scene.workspace);
    let rows = workspace.rows_at(&wire.from);
    let count = rows.map(|(rows, sampled)| format!("{}{}", short(rows), if sampled { "+" } else { "" }));
    let (words, ink) = match (&*wire.from.name, count) {
        (OUT, count) => (count.unwrap_or_default(), colors.weak),
        (REJECTS, _) => (rows.map_or(REJECTS.into(), |(rows, _)| counted(rows, "reject")), colors.error),
        (name, count) => (format!("{name} {}", count.unwrap_or_default()).trim_end().into(), colors.weak),
    };
    let font = scene.font(text::small());
    let size = vec2(text_width(ui, &words, font.clone()) + space::M * scene.zoom, 18.0 * scene.zoom);
    let pill = Rect::from_center_size(center, size.max(Vec2::splat(size.y)));
    let response = ui.interact(pill, ui.scope_id().with(wire), Sense::click());
    if !words.is_empty() {
        let is_marked = response.hovered() || workspace.selection.wire.as_ref() == Some(wire);
        let outline = Stroke::new(1.0, if is_marked { colors.accent } else { colors.outline });
        ui.painter().rect(pill, size.y / 2.0, colors.raised, outline, StrokeKind::Inside);
        ui.painter().text(center, Align2::CENTER_CENTER, &words, font, ink);
    }
    let (from, to) = (scene.pipeline.name_of(&wire.from.step), scene.pipeline.name_of(&wire.to.step));
    describe(ui, &response, Role::Button, &format!("Wire from {from} to {to}"));
    describe_value(&response, &words);
    if response.clicked() {
        workspace.select(Selection { wire: Some(wire.clone()), ..Selection::default() });
    }
}

/// What can be done to the selected wire, just above it.
pub fn show_buttons(ui: &mut Ui, scene: &Scene) {
    let selected = scene.wires.iter().find(|(wire, _)| scene.workspace.selection.wire.as_ref() == Some(wire));
    if let Some((_, path)) = selected {
        float(ui, middle(path) - vec2(32.0, 52.0), |ui| {
            [Command::AddStep, Command::Delete]
                .iter()
                .for_each(|command| command.icon_button(ui, scene.workspace, false));
        });
    }
}

/// A count that fits between two steps.
fn short(rows: u64) -> String {
    match rows {
        0..100_000 => grouped(rows),
        100_000..1_000_000 => format!("{}k", rows / 1000),
        _ => format!("{}.{}M", grouped(rows / 1_000_000), rows / 100_000 % 10),
    }
}
