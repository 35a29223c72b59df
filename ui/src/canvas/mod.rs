//! The pipeline canvas, drawn with egui's painter.

mod after;
mod camera;
mod changes;
mod drag;
pub mod layout;
mod notes;
mod overlay;
mod scene;
mod steps;
mod wires;

use egui::{DragAndDrop, Key, Mesh, PointerButton, Popup, Pos2, Rect, Response, Role, Sense, Ui, Vec2, vec2};
use weft_model::{Pipeline, Step, StepId, Wire, steps::Family};

use self::{
    camera::Camera,
    drag::Drag,
    scene::{CLICK_REACH, DROP_REACH, Scene},
};
use crate::{
    action::{Link, Placement, ProjectAction, Selection},
    command::Command,
    dialog::Dialog,
    theme::{colors, space},
    widgets::{describe, menu, menu_divider},
    workspace::Workspace,
};

/// A step on its way from the sidebar to the canvas.
pub struct DraggedStep(pub Step);

#[derive(Clone, Default)]
pub struct Canvas {
    pub camera: Camera,
    /// Where on the canvas the pointer is, while it is over it.
    pub pointer: Option<Pos2>,
    pub to_reveal: Option<StepId>,
    drag: Option<Drag>,
    /// The note that is being typed in, and whether it has been given the keyboard.
    edited_note: Option<(usize, bool)>,
}

impl Canvas {
    pub fn edit_note(&mut self, index: usize) {
        self.edited_note = Some((index, false));
    }

    pub fn show(&mut self, ui: &mut Ui, workspace: &Workspace, pipeline: &Pipeline) {
        let screen = ui.available_rect_before_wrap();
        ui.shrink_clip_rect(screen);
        // The edges are left to the panels around it, which are resized there.
        let background =
            ui.interact(screen.shrink(space::XS), ui.scope_id().with("canvas"), Sense::CLICK | Sense::DRAG);
        describe(ui, &background, Role::Unknown, "Canvas");
        let scene = self.lay_out(ui, workspace, pipeline, screen);
        self.paint_grid(ui, screen);

        let splicing = self.wire_to_splice(ui, &scene);
        notes::show(self, ui, &scene);
        let hovered = background.hover_pos().and_then(|point| scene.wire_near(point, CLICK_REACH));
        wires::show(self, ui, &scene, splicing.or(hovered));
        after::show_links(ui, &scene);
        steps::show(self, ui, &scene);
        changes::show(self, ui, &scene);
        after::show_grip(self, ui, &scene);
        splicing.into_iter().for_each(|wire| wires::paint_over_steps(ui, &scene, wire));
        self.answer_background(ui, &background, &scene);
        self.continue_drag(ui, &scene, splicing);
        if let Some(dragged) = background.dnd_release_payload::<DraggedStep>() {
            // A step that is dropped on another comes after it.
            let under =
                ui.pointer_latest_pos().and_then(|point| scene.step_near(point)).filter(|_| takes_rows(&dragged.0));
            let placement = match (splicing, under.and_then(|step| pipeline.main_output(step))) {
                (None, Some(port)) => Placement { at: None, link: Some(Link::After(port)) },
                _ => Placement { at: self.pointer, link: splicing.cloned().map(Link::Within) },
            };
            workspace.act(ProjectAction::AddStep { step: Box::new(dragged.0.clone()), placement });
        }
        walk_by_arrows(self, ui, &scene);
        overlay::show(self, ui, &scene, screen);
    }

    fn lay_out<'a>(&mut self, ui: &Ui, workspace: &'a Workspace, pipeline: &'a Pipeline, screen: Rect) -> Scene<'a> {
        let mut steps = layout::step_rects(pipeline);
        let mut notes: Vec<Rect> = pipeline.canvas.notes.iter().map(|note| notes::rect_of(ui, note)).collect();
        self.camera.frame(screen, layout::bounds(steps.values().chain(&notes).copied()));
        if let Some(rect) = self.to_reveal.take().and_then(|step| steps.get(&step).copied()) {
            self.camera.reveal(rect);
        }
        let pointer = ui.pointer_latest_pos().filter(|_| ui.rect_contains_pointer(screen));
        if let Some(pointer) = pointer {
            let (zoom, scroll) = ui.input(|input| (input.zoom_delta(), input.smooth_scroll_delta()));
            self.camera.zoom_by(zoom, pointer);
            self.camera.pan(scroll);
        }
        self.pointer = pointer.map(|pointer| self.camera.on_canvas(pointer));
        let (moved, shift) = self.moving(ui).unwrap_or_default();
        let place = |rect: &mut Rect, is_moved: bool| {
            *rect = self.camera.rect_on_screen(if is_moved { rect.translate(shift) } else { *rect });
        };
        steps.iter_mut().for_each(|(id, rect)| place(rect, moved.steps.contains(id)));
        notes.iter_mut().enumerate().for_each(|(index, rect)| place(rect, moved.notes.contains(&index)));
        let mut scene = Scene { workspace, pipeline, zoom: self.camera.zoom, steps, notes, wires: Vec::new() };
        scene.lay_wires(screen);
        scene
    }

    fn paint_grid(&self, ui: &Ui, screen: Rect) {
        let colors = colors(ui);
        ui.painter().rect_filled(screen, 0.0, colors.canvas);
        let pitch = 16.0 * self.camera.zoom * (1.0 / self.camera.zoom).log2().round().max(0.0).exp2();
        let origin = self.camera.on_screen(Pos2::ZERO) - screen.min;
        let first = screen.min + vec2(origin.x.rem_euclid(pitch), origin.y.rem_euclid(pitch));
        paint_dots(ui, screen, first, pitch);
    }

    /// The wire that would take in the step that is being dragged, if it were dropped now.
    fn wire_to_splice<'s>(&self, ui: &Ui, scene: &'s Scene) -> Option<&'s Wire> {
        let from_sidebar = DragAndDrop::payload::<DraggedStep>(ui);
        let loose = self.moving(ui).and_then(|(moved, _)| {
            let id = moved.only_step()?;
            let is_wired = scene.pipeline.wires_into(id).chain(scene.pipeline.wires_from(id)).next().is_some();
            scene.pipeline.steps.get(id).filter(|_| !is_wired)
        });
        let step = from_sidebar.as_ref().map(|dragged| &dragged.0).or(loose)?;

        scene.wire_near(self.camera.on_screen(self.pointer?), DROP_REACH).filter(|_| takes_rows(step))
    }

    fn answer_background(&mut self, ui: &Ui, background: &Response, scene: &Scene) {
        let workspace = scene.workspace;
        let pressed_at = ui.input(|input| input.pointer.press_origin());
        let pans = ui.input(|input| input.key_down(Key::Space) || input.modifiers.command);
        if background.dragged() && (pans || !background.dragged_by(PointerButton::Primary)) && self.drag.is_none() {
            self.camera.pan(background.drag_delta());
            ui.set_cursor_icon(egui::CursorIcon::Grabbing);
        } else if let Some(from) = pressed_at.filter(|_| background.drag_started_by(PointerButton::Primary)) {
            let kept = if ui.input(|input| input.modifiers.shift) {
                workspace.selection.clone()
            } else {
                Selection::default()
            };
            self.drag = Some(Drag::Select { from: self.camera.on_canvas(from), kept });
        }
        if let Some(point) = background.interact_pointer_pos() {
            let wire = scene.wire_near(point, CLICK_REACH).cloned();
            if background.double_clicked() {
                let placement = Placement { at: self.pointer, link: wire.map(Link::Within) };
                workspace.act(Dialog::FindStep { placement, near: Some(point) });
            } else if background.clicked() || background.secondary_clicked() {
                workspace.select(Selection { wire, ..Selection::default() });
            }
        }
        menu(Popup::context_menu(background), |ui| {
            if workspace.selection.wire.is_some() {
                return [Command::AddStep, Command::Delete].iter().for_each(|command| command.menu_row(ui, workspace));
            }
            [Command::AddStep, Command::AddReader, Command::AddNote]
                .iter()
                .for_each(|command| command.menu_row(ui, workspace));
            menu_divider(ui);
            [Command::SelectAll, Command::Tidy, Command::ZoomToFit]
                .iter()
                .for_each(|command| command.menu_row(ui, workspace));
        });
    }

    /// What steps and notes have in common: a click selects, Shift adds, and a drag moves all that is selected.
    fn answer_item(&mut self, ui: &Ui, response: &Response, item: Selection, workspace: &Workspace) {
        let mut all = Selection { wire: None, ..workspace.selection.clone() };
        let is_selected =
            item.steps.iter().all(|id| all.steps.contains(id)) && item.notes.iter().all(|n| all.notes.contains(n));
        if response.clicked() && ui.input(|input| input.modifiers.shift || input.modifiers.command) {
            all.steps.retain(|id| !item.steps.contains(id));
            all.notes.retain(|index| !item.notes.contains(index));
            if !is_selected {
                all.steps.extend(item.steps);
                all.notes.extend(item.notes);
            }
            workspace.select(all);
        } else if response.clicked() || (response.secondary_clicked() && !is_selected) {
            workspace.select(item);
        } else if let Some(from) =
            ui.input(|input| input.pointer.press_origin()).filter(|_| response.drag_started_by(PointerButton::Primary))
        {
            let moved = if is_selected { all } else { item };
            workspace.select(moved.clone());
            self.drag = Some(Drag::Move { from: self.camera.on_canvas(from), moved });
        }
        menu(Popup::context_menu(response), |ui| {
            let of_steps = [Command::Rename, Command::ToggleDisabled, Command::TogglePinned, Command::Extract];
            if !workspace.selection.steps.is_empty() {
                of_steps.iter().for_each(|command| command.menu_row(ui, workspace));
                menu_divider(ui);
            }
            let of_all = [Command::Cut, Command::Copy, Command::Duplicate, Command::Delete];
            of_all.iter().for_each(|command| command.menu_row(ui, workspace));
        });
    }
}

fn takes_rows(step: &Step) -> bool {
    step.settings.kind().about().family != Family::Source
}

/// An arrow key selects the nearest step in its direction.
fn walk_by_arrows(canvas: &mut Canvas, ui: &Ui, scene: &Scene) {
    if ui.memory(|memory| memory.focused().is_some() || memory.top_modal_layer().is_some()) || ui.any_popup_open() {
        return;
    }
    let arrows = [
        (Key::ArrowLeft, Vec2::LEFT),
        (Key::ArrowRight, Vec2::RIGHT),
        (Key::ArrowUp, Vec2::UP),
        (Key::ArrowDown, Vec2::DOWN),
    ];
    let Some((_, direction)) = arrows.into_iter().find(|(key, _)| ui.input(|input| input.key_pressed(*key))) else {
        return;
    };
    let here = scene.workspace.selection.steps.first().and_then(|id| scene.steps.get(id)).map(Rect::center);
    let cost = |rect: &Rect| {
        let Some(offset) = here.map(|here| rect.center() - here) else { return Some(rect.left()) };
        (offset.dot(direction) > 1.0).then(|| offset.dot(direction) + 3.0 * offset.dot(direction.rot90()).abs())
    };
    let nearest =
        scene.steps.iter().filter_map(|(id, rect)| Some((*id, cost(rect)?))).min_by(|a, b| a.1.total_cmp(&b.1));
    if let Some((id, _)) = nearest {
        scene.workspace.select(Selection::of_step(id));
        canvas.to_reveal = Some(id.clone());
    }
}

/// The grid of a canvas, from its first dot on.
pub fn paint_dots(ui: &Ui, screen: Rect, first: Pos2, pitch: f32) {
    let mut dots = Mesh::default();
    for row in 0..=(screen.height() / pitch) as usize {
        for column in 0..=(screen.width() / pitch) as usize {
            let corner = (first + vec2(column as f32, row as f32) * pitch).round();
            dots.add_colored_rect(Rect::from_min_size(corner, Vec2::splat(1.4)), colors(ui).dots);
        }
    }
    ui.painter().add(dots);
}
