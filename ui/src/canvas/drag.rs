//! Gestures that last. Each changes the pipeline once, when the pointer is let go.

use egui::{Key, Pos2, Rect, Stroke, StrokeKind, Ui, Vec2};
use weft_model::{Port, StepId, Wire, edit::Edit, pipeline::Note};

use super::{
    Canvas, after,
    layout::{self, STEP},
    scene::{Scene, Side, curve},
};
use crate::{
    action::{Link, Placement, Selection},
    dialog::Dialog,
    theme::{colors, radius, space},
};

/// Its points are on the canvas.
#[derive(Clone)]
pub enum Drag {
    Select {
        from: Pos2,
        kept: Selection,
    },
    Move {
        from: Pos2,
        moved: Selection,
    },
    /// `lifted` is the wire whose end was picked up.
    Wire {
        anchor: Port,
        side: Side,
        lifted: Option<Wire>,
    },
    /// An after link from this step.
    After(StepId),
}

impl Canvas {
    /// What is being moved, and how far.
    pub(super) fn moving(&self, ui: &Ui) -> Option<(Selection, Vec2)> {
        let Some(Drag::Move { from, moved }) = &self.drag else { return None };
        let shift = self.camera.on_canvas(ui.pointer_latest_pos()?) - *from;
        Some((moved.clone(), layout::point(layout::snapped(shift.to_pos2())).to_vec2()))
    }

    pub(super) fn continue_drag(&mut self, ui: &Ui, scene: &Scene, splicing: Option<&Wire>) {
        let Some((drag, pointer)) = self.drag.clone().zip(ui.pointer_latest_pos()) else { return self.drag = None };
        if ui.input(|input| input.key_pressed(Key::Escape)) {
            ui.request_repaint();
            return self.drag = None;
        }
        let is_over = !ui.input(|input| input.pointer.primary_down());
        match drag {
            Drag::Select { from, kept } => {
                select_box(ui, scene, Rect::from_two_pos(self.camera.on_screen(from), pointer), kept)
            }
            Drag::After(first) => after::continue_drag(ui, scene, &first, pointer, is_over),
            Drag::Move { .. } if is_over => self.drop_moved(ui, scene, splicing),
            Drag::Move { .. } => ui.set_cursor_icon(egui::CursorIcon::Grabbing),
            Drag::Wire { anchor, side, lifted } if is_over => self.drop_wire(scene, (anchor, side), lifted, pointer),
            Drag::Wire { anchor, side, .. } => paint_loose_wire(ui, scene, (&anchor, side), pointer),
        }
        // The canvas follows a pointer that leaves it.
        let overshoot = pointer - ui.clip_rect().shrink(space::S).clamp(pointer);
        if is_over {
            self.drag = None;
        } else {
            self.camera.pan(-overshoot.clamp(Vec2::splat(-space::L), Vec2::splat(space::L)) / 2.0);
        }
        if is_over || overshoot != Vec2::ZERO {
            ui.request_repaint();
        }
    }

    fn drop_moved(&self, ui: &Ui, scene: &Scene, splicing: Option<&Wire>) {
        let Some((moved, _)) = self.moving(ui) else { return };
        let corner = |rect: &Rect| self.camera.on_canvas(rect.min);
        let steps = scene.steps.iter().filter(|(id, _)| moved.steps.contains(id));
        scene
            .workspace
            .edit(Edit::Move(steps.map(|(id, rect)| ((*id).clone(), layout::snapped(corner(rect)))).collect()));
        for (index, (note, rect)) in scene.pipeline.canvas.notes.iter().zip(&scene.notes).enumerate() {
            if moved.notes.contains(&index) {
                let note = Some(Note { position: layout::snapped(corner(rect)), ..note.clone() });
                scene.workspace.edit(Edit::SetNote { index, note });
            }
        }
        if let Some((step, wire)) = moved.only_step().zip(splicing) {
            scene.workspace.edit(Edit::Move(layout::room_for(scene.pipeline, step, corner(&scene.steps[step]), wire)));
            scene.workspace.edit(Edit::Splice { step: step.clone(), wire: wire.clone() });
        }
    }

    fn drop_wire(&self, scene: &Scene, (anchor, side): (Port, Side), lifted: Option<Wire>, pointer: Pos2) {
        let wire = wire_to(scene, (&anchor, side), pointer);
        let is_on_nothing = scene.step_near(pointer).is_none();
        match (wire, lifted) {
            (Some(wire), lifted) => {
                if let Some(lifted) = lifted.filter(|lifted| *lifted != wire && !scene.pipeline.would_cycle(&wire)) {
                    scene.workspace.edit(Edit::Disconnect(lifted));
                }
                scene.workspace.edit(Edit::Connect(wire));
            }
            (None, Some(lifted)) if is_on_nothing => scene.workspace.edit(Edit::Disconnect(lifted)),
            (None, None) if is_on_nothing => {
                let (link, towards) =
                    if side == Side::Output { (Link::After(anchor), 1.0) } else { (Link::Before(anchor), -1.0) };
                let at = self.pointer.map(|point| point + Vec2::X * towards * STEP.x / 2.0);
                scene
                    .workspace
                    .act(Dialog::FindStep { placement: Placement { at, link: Some(link) }, near: Some(pointer) });
            }
            (None, _) => {}
        }
    }
}

fn select_box(ui: &Ui, scene: &Scene, area: Rect, kept: Selection) {
    let accent = colors(ui).accent;
    ui.painter().rect(area, radius::SMALL, accent.gamma_multiply(0.08), Stroke::new(1.0, accent), StrokeKind::Inside);
    let steps = scene.steps.iter().filter(|(id, rect)| rect.intersects(area) || kept.steps.contains(id));
    let notes =
        (0..scene.notes.len()).filter(|index| scene.notes[*index].intersects(area) || kept.notes.contains(index));
    let selection =
        Selection { steps: steps.map(|(id, _)| (*id).clone()).collect(), notes: notes.collect(), wire: None };
    if selection != scene.workspace.selection {
        scene.workspace.select(selection);
    }
}

/// The wire that letting go here would make: to the port at the pointer, or to the step's open one.
fn wire_to(scene: &Scene, (anchor, side): (&Port, Side), pointer: Pos2) -> Option<Wire> {
    let step = scene.step_near(pointer).filter(|step| **step != anchor.step)?;
    let other = if side == Side::Output { Side::Input } else { Side::Output };
    let distance = |port: &Port| scene.port(port, other).map_or(f32::MAX, |point| point.distance(pointer));
    let ports = scene.port_names(step, other).into_iter().map(|name| Port::new(step.clone(), name));
    let aimed = ports.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|port| distance(port) < space::XL);
    Some(match side {
        Side::Output => Wire { from: anchor.clone(), to: aimed.or_else(|| scene.pipeline.open_input(step))? },
        Side::Input => Wire { from: aimed.or_else(|| scene.pipeline.main_output(step))?, to: anchor.clone() },
    })
}

fn paint_loose_wire(ui: &Ui, scene: &Scene, (anchor, side): (&Port, Side), pointer: Pos2) {
    let colors = colors(ui);
    let wire = wire_to(scene, (anchor, side), pointer);
    let color =
        if wire.as_ref().is_some_and(|wire| scene.pipeline.would_cycle(wire)) { colors.error } else { colors.accent };
    let snapped = wire.and_then(|wire| scene.port(&wire.from, Side::Output).zip(scene.port(&wire.to, Side::Input)));
    let loose =
        scene.port(anchor, side).map(|fixed| if side == Side::Output { (fixed, pointer) } else { (pointer, fixed) });
    if let Some((from, to)) = snapped.or(loose) {
        ui.painter().line(curve(from, to, scene.zoom), Stroke::new(2.0, color));
        [from, to].into_iter().for_each(|end| _ = ui.painter().circle_filled(end, 5.0 * scene.zoom, color));
    }
}
