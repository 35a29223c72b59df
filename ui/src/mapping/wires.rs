//! The wires, which run in the gap between the two columns.

use egui::{Color32, DragAndDrop, LayerId, Order, Pos2, Rect, Shape, Stroke, Ui, epaint::CubicBezierShape, pos2, vec2};
use weft_model::mapping::Use;

use super::{
    Pick,
    gestures::{DraggedMissing, DraggedNode},
    scene::{Scene, Strand},
};
use crate::{form::DraggedField, theme::colors};

/// How near a wire a click must be.
const REACH: f32 = 6.0;

/// The top of each column's edge that faces the other.
pub struct Span {
    pub from: Pos2,
    pub to: Pos2,
    pub screen: Rect,
}

impl Span {
    /// `None` if neither end is in sight.
    fn path(&self, strand: &Strand) -> Option<Vec<Pos2>> {
        let (from, to) = (self.from + vec2(0.0, strand.from.1), self.to + vec2(0.0, strand.to.1));
        let near = self.screen.expand(self.screen.height() / 2.0).y_range();
        let is_seen = self.screen.y_range().contains(from.y) || self.screen.y_range().contains(to.y);
        is_seen.then(|| curve(pos2(from.x, near.clamp(from.y)), pos2(to.x, near.clamp(to.y))))
    }

    pub fn strand_near<'s>(&self, scene: &'s Scene, point: Pos2) -> Option<&'s Strand> {
        let distance = |strand: &Strand| self.path(strand)?.iter().map(|on| on.distance(point)).reduce(f32::min);
        let all =
            scene.strands.iter().filter_map(|strand| Some((strand, distance(strand).filter(|far| *far < REACH)?)));
        all.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(strand, _)| strand)
    }

    pub fn shapes(&self, ui: &Ui, scene: &Scene, hovered: Option<&Strand>) -> Shape {
        let colors = colors(ui);
        let dims = scene.strands.iter().any(|strand| strand.is_picked);
        let mut strands: Vec<&Strand> = scene.strands.iter().collect();
        strands.sort_by_key(|strand| strand.is_picked);
        let shape = |strand: &Strand| {
            let is_marked = strand.is_picked || hovered.is_some_and(|other| std::ptr::eq(other, strand));
            let (width, color) = match (strand.purpose, is_marked) {
                _ if strand.is_broken => (1.5, colors.error),
                (Use::Loop, true) => (3.0, colors.flow),
                (Use::Loop, false) => (3.0, colors.canvas.lerp_to_gamma(colors.flow, 0.55)),
                (Use::Steering, _) => (1.25, colors.accent),
                (Use::Value, true) => (2.0, colors.accent),
                (Use::Value, false) => (1.5, colors.wire),
            };
            let stroke =
                Stroke::new(width, if dims && !is_marked { colors.canvas.lerp_to_gamma(color, 0.5) } else { color });
            Some(match (self.path(strand)?, strand.is_broken || strand.purpose == Use::Steering) {
                (path, true) => Shape::Vec(Shape::dashed_line(&path, stroke, 4.0, 3.0)),
                (path, false) => Shape::line(path, stroke),
            })
        };
        Shape::Vec(strands.into_iter().filter_map(shape).collect())
    }

    /// The wires that follow the pointer, above everything else.
    pub fn paint_dragged(&self, ui: &Ui, scene: &Scene) {
        let Some(pointer) = ui.pointer_latest_pos() else { return };
        let painter =
            ui.layer_painter(LayerId::new(Order::Foreground, ui.scope_id().with("wire"))).with_clip_rect(self.screen);
        let draw = |from: Pos2, to: Pos2| _ = painter.line(curve(from, to), Stroke::new(2.0, colors(ui).accent));
        if let Some((_, middle)) =
            DragAndDrop::payload::<DraggedField>(ui).and_then(|field| scene.left.anchor(&Pick::Field(field.0.clone())))
        {
            // Over the targets it ends at their ports, and hides no name.
            draw(self.from + vec2(0.0, middle), pos2(pointer.x.min(self.to.x), pointer.y));
        } else if let Some(missing) = DragAndDrop::payload::<DraggedMissing>(ui) {
            let pick = Pick::Missing(missing.0.clone());
            scene.strands_at(&pick).for_each(|strand| draw(pointer, self.to + vec2(0.0, strand.to.1)));
        } else if let Some(node) = DragAndDrop::payload::<DraggedNode>(ui).filter(|node| node.is_wires) {
            let strands = scene.strands.iter().filter(|strand| strand.node.is_within(&node.at));
            strands.for_each(|strand| draw(self.from + vec2(0.0, strand.from.1), pointer));
        }
    }
}

fn curve(from: Pos2, to: Pos2) -> Vec<Pos2> {
    const SEGMENTS: usize = 64;
    let reach = vec2(((to.x - from.x).abs() * 0.5).max(24.0), 0.0);
    let bezier = CubicBezierShape::from_points_stroke(
        [from, from + reach, to - reach, to],
        false,
        Color32::TRANSPARENT,
        Stroke::NONE,
    );
    (0..=SEGMENTS).map(|index| bezier.sample(index as f32 / SEGMENTS as f32)).collect()
}
