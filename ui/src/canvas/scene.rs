//! Where everything on the canvas is on screen, in this frame.

use egui::{Color32, FontId, Pos2, Rect, Stroke, Vec2, epaint::CubicBezierShape, vec2};
use indexmap::IndexMap;
use weft_model::{Pipeline, Port, StepId, Wire};

use super::layout::{PORT_PITCH, STEP};
use crate::workspace::Workspace;

/// How near the pointer must be to a wire for a click, and for a drop.
pub const CLICK_REACH: f32 = 6.0;
pub const DROP_REACH: f32 = 24.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Input,
    Output,
}

pub struct Scene<'a> {
    pub workspace: &'a Workspace,
    pub pipeline: &'a Pipeline,
    pub zoom: f32,
    pub steps: IndexMap<&'a StepId, Rect>,
    pub notes: Vec<Rect>,
    pub wires: Vec<(&'a Wire, Vec<Pos2>)>,
}

impl<'a> Scene<'a> {
    /// Lays the wires, once the steps have their places.
    pub fn lay_wires(&mut self, visible: Rect) {
        let lay = |wire: &'a Wire| {
            let (from, to) = (self.port(&wire.from, Side::Output)?, self.port(&wire.to, Side::Input)?);
            Rect::from_two_pos(from, to).expand(96.0).intersects(visible).then(|| (wire, curve(from, to, self.zoom)))
        };
        self.wires = self.pipeline.wires.iter().filter_map(lay).collect();
    }

    pub fn port_names(&self, step: &StepId, side: Side) -> Vec<String> {
        match (self.pipeline.steps.get(step), side) {
            (None, _) => Vec::new(),
            (Some(step), Side::Input) => step.inputs().iter().map(|input| input.name.into()).collect(),
            (Some(step), Side::Output) => step.outputs(),
        }
    }

    pub fn port(&self, port: &Port, side: Side) -> Option<Pos2> {
        let (rect, names) = (self.steps.get(&port.step)?, self.port_names(&port.step, side));
        let place = names.iter().position(|name| *name == port.name)? as f32 - (names.len() - 1) as f32 / 2.0;
        let edge = if side == Side::Input { rect.left_center() } else { rect.right_center() };
        Some(edge + vec2(0.0, place * PORT_PITCH * self.zoom))
    }

    pub fn wire_near(&self, point: Pos2, reach: f32) -> Option<&Wire> {
        let distance = |path: &[Pos2]| {
            path.windows(2).map(|pair| distance_to_segment(point, pair[0], pair[1])).fold(f32::MAX, f32::min)
        };
        let near =
            self.wires.iter().map(|(wire, path)| (*wire, distance(path))).filter(|(_, distance)| *distance <= reach);
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(wire, _)| wire)
    }

    pub fn step_near(&self, point: Pos2) -> Option<&StepId> {
        self.steps.iter().rev().find(|(_, rect)| rect.expand(DROP_REACH / 2.0).contains(point)).map(|(id, _)| *id)
    }

    /// Text is laid out anew at each zoom, so that it stays sharp. Few sizes keep the glyph cache small.
    pub fn font(&self, font: FontId) -> FontId {
        FontId { size: self.font_size(font.size), ..font }
    }

    pub fn font_size(&self, size: f32) -> f32 {
        ((size * self.zoom * 2.0).round() / 2.0).max(1.0)
    }

    /// Whether text would be large enough to read.
    pub fn is_legible(&self) -> bool {
        self.zoom >= 0.35
    }
}

/// A wire's path. A long one runs straight, and turns only near its end.
pub fn curve(from: Pos2, to: Pos2, zoom: f32) -> Vec<Pos2> {
    const SEGMENTS: usize = 24;
    if to.x < from.x - 32.0 * zoom {
        return way_back(from, to, zoom);
    }
    let bend = Pos2 { x: from.x.max(to.x - 112.0 * zoom), ..from };
    let span = to.x - bend.x;
    let reach = Vec2::X * if span >= 24.0 * zoom { span * 0.55 } else { (48.0 * zoom - span * 0.25).min(160.0 * zoom) };
    let points = [bend, bend + reach, to - reach, to];
    let bezier = CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, Stroke::NONE);
    let straight = (bend.x > from.x + 1.0).then_some(from);
    straight.into_iter().chain((0..=SEGMENTS).map(|index| bezier.sample(index as f32 / SEGMENTS as f32))).collect()
}

/// A wire to a step further left goes round, between the two steps' rows or else below them.
fn way_back(from: Pos2, to: Pos2, zoom: f32) -> Vec<Pos2> {
    let (clearance, rounding) = (Vec2::X * 18.0 * zoom, 14.0 * zoom);
    let has_gap = (to.y - from.y).abs() > STEP.y * 1.4 * zoom;
    let level = if has_gap { (from.y + to.y) / 2.0 } else { from.y.max(to.y) + STEP.y * zoom };
    let (out, back) = (from + clearance, to - clearance);
    let corners = [from, out, Pos2 { y: level, ..out }, Pos2 { y: level, ..back }, back, to];
    let rounded = corners.windows(3).flat_map(|three| {
        let [start, end] = [three[0], three[2]].map(|other| three[1] + (other - three[1]).normalized() * rounding);
        (0..=6)
            .map(|index| index as f32 / 6.0)
            .map(move |part| start.lerp(three[1], part).lerp(three[1].lerp(end, part), part))
    });
    [from].into_iter().chain(rounded).chain([to]).collect()
}

/// The point halfway along a path.
pub fn middle(path: &[Pos2]) -> Pos2 {
    let mut left = path.windows(2).map(|pair| pair[0].distance(pair[1])).sum::<f32>() / 2.0;
    for pair in path.windows(2) {
        let length = pair[0].distance(pair[1]);
        if left < length {
            return pair[0].lerp(pair[1], left / length);
        }
        left -= length;
    }
    path.first().copied().unwrap_or_default()
}

fn distance_to_segment(point: Pos2, a: Pos2, b: Pos2) -> f32 {
    let along = ((point - a).dot(b - a) / (b - a).length_sq().max(f32::EPSILON)).clamp(0.0, 1.0);
    point.distance(a.lerp(b, along))
}
