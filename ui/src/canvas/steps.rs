//! A step's box, its badge and its ports.

use egui::{Align2, Color32, CursorIcon, Painter, Pos2, Rect, Role, Sense, Stroke, StrokeKind, Ui, Vec2, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Port, Severity, Step, StepId,
    pipeline::{IN, OUT, REJECTS},
    steps::Arity,
};

use super::{
    Canvas,
    drag::Drag,
    scene::{Scene, Side},
    takes_rows,
};
use crate::{
    action::{Link, Placement, ProjectAction, Selection},
    command::Command,
    composition::child_of,
    dialog::Dialog,
    theme::{Colors, colors, radius, size, space, step_icon, text},
    widgets::{describe, describe_value, paint_icon, paint_line, prose},
    wording::{capitalized, explained},
};

const BADGE_RADIUS: f32 = 9.0;
const PORT_RADIUS: f32 = 4.5;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// No rows have reached it.
    Waiting,
    Ready,
    Running,
    Pinned,
    Disabled,
    Warning,
    Error,
}

impl State {
    fn of(scene: &Scene, id: &StepId, step: &Step, worst: Option<&Diagnostic>) -> Self {
        let workspace = scene.workspace;
        let has_rows =
            || workspace.preview.summary.ports.iter().any(|port| port.port.step == *id && port.rows.is_some());
        match (workspace.progress(), worst.map(|problem| problem.severity)) {
            _ if step.disabled => Self::Disabled,
            (Some(progress), _) if progress.finished.contains(id) => Self::Ready,
            (Some(_), _) => Self::Running,
            (_, Some(Severity::Error)) => Self::Error,
            _ if workspace.is_pinned(id) => Self::Pinned,
            (_, Some(Severity::Warning)) => Self::Warning,
            _ if has_rows() => Self::Ready,
            _ => Self::Waiting,
        }
    }

    fn look(self, colors: &Colors) -> (&'static str, &'static str, Color32) {
        match self {
            Self::Waiting => ("waiting", "", Color32::TRANSPARENT),
            Self::Ready => ("ready", icon::CHECK, colors.good),
            Self::Running => ("running", "", colors.accent),
            Self::Pinned => ("pinned", icon::PUSH_PIN, colors.flow),
            Self::Disabled => ("disabled", icon::POWER, colors.faint),
            Self::Warning => ("warning", icon::WARNING, colors.warning),
            Self::Error => ("error", icon::X, colors.error),
        }
    }
}

pub fn show(canvas: &mut Canvas, ui: &Ui, scene: &Scene) {
    let workspace = scene.workspace;
    let diagnostics = workspace.diagnostics();
    // Not `is_rect_visible`, which is false in a pass that egui discards, and would so close an open menu.
    for (id, rect) in scene.steps.iter().filter(|(_, rect)| ui.clip_rect().intersects(rect.expand(2.0 * space::XL))) {
        let (step, name) = (&scene.pipeline.steps[*id], scene.pipeline.name_of(id));
        let worst = diagnostics.iter().copied().find(|problem| problem.place.step.as_ref() == Some(id));
        let state = State::of(scene, id, step, worst);
        let response = ui.interact(*rect, ui.scope_id().with(("step", id)), Sense::click_and_drag());
        let outline = match workspace.selection.steps.contains(id) {
            true => paint_halo(ui, *rect, scene.zoom),
            false => Stroke::new(1.0, if response.hovered() { colors(ui).faint } else { colors(ui).outline }),
        };
        paint_box(ui, scene, *rect, (name, step), outline);
        paint_badge(ui, scene, rect.right_top() + vec2(-4.0, 2.0) * scene.zoom, state);
        describe(ui, &response, Role::Button, &format!("Step {name}"));
        describe_value(&response, state.look(colors(ui)).0);
        canvas.answer_item(ui, &response, Selection::of_step(id), workspace);
        if response.double_clicked() {
            match child_of(workspace, step) {
                Some(child) => workspace.act(ProjectAction::Open(child)),
                None => workspace.act(Command::Rename),
            }
        }
        if let Some(problem) = worst.filter(|problem| problem.severity > Severity::Note) {
            response.on_hover_ui(|ui| _ = prose(ui, &explained(problem), text::body(), colors(ui).text));
        } else if canvas.drag.is_none() {
            response.on_hover_ui(|ui| _ = ui.label(format!("{name}\n{}", step.settings.summary())));
        }
        for side in [Side::Input, Side::Output].into_iter().filter(|_| scene.is_legible()) {
            scene
                .port_names(id, side)
                .into_iter()
                .for_each(|name| show_port(canvas, ui, scene, Port::new((*id).clone(), name), side));
        }
    }
}

/// Marks something as selected, and gives the outline that goes with that.
pub fn paint_halo(ui: &Ui, rect: Rect, zoom: f32) -> Stroke {
    let accent = colors(ui).accent;
    ui.painter().rect_filled(rect.expand(4.0), radius::CARD * zoom + 4.0, accent.gamma_multiply(0.18));
    Stroke::new(1.5, accent)
}

fn paint_box(ui: &Ui, scene: &Scene, rect: Rect, (name, step): (&str, &Step), outline: Stroke) {
    let (colors, zoom, kind) = (colors(ui), scene.zoom, step.settings.kind());
    let mut painter: Painter = ui.painter().clone();
    painter.add(colors.card_shadow().as_shape(rect, radius::CARD * zoom));
    painter.rect(rect, radius::CARD * zoom, colors.raised, outline, StrokeKind::Inside);
    painter.multiply_opacity(if step.disabled { 0.4 } else { 1.0 });
    let color = colors.of_family(kind.about().family);
    let tile = Rect::from_center_size(rect.left_center() + vec2(28.0 * zoom, 0.0), Vec2::splat(size::CONTROL * zoom));
    painter.rect_filled(tile, space::S * zoom, color.gamma_multiply(if scene.is_legible() { 0.13 } else { 0.7 }));
    if scene.is_legible() {
        paint_icon(&painter, tile.center(), step_icon(kind), scene.font_size(18.0), color);
        let words = Rect::from_x_y_ranges(tile.right() + 9.0 * zoom..=rect.right() - space::S * zoom, tile.y_range());
        let (first, second) = words.split_top_bottom_at_fraction(0.52);
        paint_line(&painter, first, Align2::LEFT_CENTER, name, scene.font(text::strong()), colors.text);
        paint_line(
            &painter,
            second,
            Align2::LEFT_CENTER,
            &step.settings.summary(),
            scene.font(text::small()),
            colors.weak,
        );
    }
}

fn paint_badge(ui: &Ui, scene: &Scene, center: Pos2, state: State) {
    let (colors, radius) = (colors(ui), BADGE_RADIUS * scene.zoom);
    let (_, glyph, color) = state.look(colors);
    match state {
        State::Waiting => {}
        State::Running => {
            ui.painter().circle(center, radius, colors.raised, Stroke::new(1.0, colors.outline));
            let turned = (ui.time() * 5.0 % std::f64::consts::TAU) as f32;
            let arc = (0..=16).map(|part| center + Vec2::angled(turned + part as f32 * 0.28) * radius * 0.6);
            ui.painter().line(arc.collect(), Stroke::new(2.0 * scene.zoom, color));
            // Drawing at the screen's full rate would take processor time from the run.
            ui.request_repaint_after_secs(0.06);
        }
        _ => {
            ui.painter().circle(center, radius, color, Stroke::new(1.5 * scene.zoom, colors.canvas));
            // Twice, a hair apart, because the icon font has one thin weight.
            for nudge in [0.0, 0.01] {
                paint_icon(ui.painter(), center + Vec2::X * nudge, glyph, scene.font_size(12.0), colors.on_accent);
            }
        }
    }
}

fn show_port(canvas: &mut Canvas, ui: &Ui, scene: &Scene, port: Port, side: Side) {
    let (colors, zoom, pipeline) = (colors(ui), scene.zoom, scene.pipeline);
    let Some(center) = scene.port(&port, side) else { return };
    let wire =
        pipeline.wires.iter().rev().find(|wire| port == *if side == Side::Input { &wire.to } else { &wire.from });
    // Few readers have an input, so theirs shows only while a wire could be dropped on it.
    let step = &pipeline.steps[&port.step];
    let is_optional =
        side == Side::Input && !takes_rows(step) && step.inputs().iter().all(|input| input.arity == Arity::Optional);
    if is_optional && wire.is_none() && !matches!(canvas.drag, Some(Drag::Wire { side: Side::Output, .. })) {
        return;
    }
    let has_stub = side == Side::Output && wire.is_none() && canvas.drag.is_none();
    let stub = center + vec2(28.0 * zoom, 0.0);
    let reach = Vec2::splat(18.0 * zoom);
    let area = Rect::from_center_size(center, reach)
        .union(Rect::from_center_size(if has_stub { stub } else { center }, reach));
    let response = ui
        .interact(area, ui.scope_id().with((&port, side)), Sense::CLICK | Sense::DRAG)
        .on_hover_cursor(CursorIcon::Crosshair);
    let color = match () {
        _ if response.hovered() => colors.accent,
        _ if port.name == REJECTS => colors.error,
        _ => colors.wire,
    };
    if has_stub {
        ui.painter().line_segment([center, stub], Stroke::new(1.0, colors.outline));
        let tile = Rect::from_center_size(stub, Vec2::splat(size::ICON * zoom));
        ui.painter().rect(tile, 5.0 * zoom, colors.raised, Stroke::new(1.0, color), StrokeKind::Inside);
        paint_icon(
            ui.painter(),
            stub,
            icon::PLUS,
            scene.font_size(11.0),
            if response.hovered() { color } else { colors.weak },
        );
    }
    ui.painter().circle(center, PORT_RADIUS * zoom, colors.raised, Stroke::new(1.5 * zoom.max(0.8), color));
    let is_named = ![IN, OUT].contains(&&*port.name);
    if is_named && wire.is_none() {
        let (anchor, align) = match side {
            Side::Input => (area.left_center(), Align2::RIGHT_CENTER),
            Side::Output => (area.right_center() + vec2(space::XS, 0.0), Align2::LEFT_CENTER),
        };
        ui.painter().text(anchor, align, &port.name, scene.font(text::small()), colors.weak);
    }
    let words = [if is_named { &port.name } else { "" }, if side == Side::Input { "input" } else { "output" }];
    let label = format!("{} of {}", capitalized(words.join(" ").trim()), pipeline.name_of(&port.step));
    describe(ui, &response, Role::Button, &label);

    if response.drag_started() {
        canvas.drag = Some(match wire.filter(|_| side == Side::Input) {
            Some(wire) => Drag::Wire { anchor: wire.from.clone(), side: Side::Output, lifted: Some(wire.clone()) },
            None => Drag::Wire { anchor: port, side, lifted: None },
        });
    } else if response.on_hover_text(label).clicked() {
        let link = Some(if side == Side::Input { Link::Before(port) } else { Link::After(port) });
        scene.workspace.act(Dialog::FindStep { placement: Placement { at: None, link }, near: Some(stub) });
    }
}
