//! Where steps stand, in the canvas's own points.

use std::collections::{HashMap, HashSet};

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use indexmap::IndexMap;
use weft_model::{Pipeline, Step, StepId, Wire, pipeline::Position};

pub const STEP: Vec2 = vec2(176.0, 56.0);
/// From one step's corner to the next one's.
pub const PITCH: Vec2 = vec2(240.0, 96.0);
pub const PORT_PITCH: f32 = 20.0;
const GRID: f32 = 8.0;

pub fn point(position: Position) -> Pos2 {
    pos2(position.x as f32, position.y as f32)
}

pub fn snapped(point: Pos2) -> Position {
    let snap = |value: f32| ((value / GRID).round() * GRID) as i32;
    Position { x: snap(point.x), y: snap(point.y) }
}

fn size_of(step: &Step) -> Vec2 {
    vec2(STEP.x, STEP.y.max(step.outputs().len() as f32 * PORT_PITCH + 16.0))
}

pub fn step_rects(pipeline: &Pipeline) -> IndexMap<&StepId, Rect> {
    let missing: HashMap<StepId, Position> = missing_positions(pipeline).into_iter().collect();
    let corner = |id| pipeline.canvas.positions.get(id).or(missing.get(id)).copied().unwrap_or_default();
    pipeline.steps.iter().map(|(id, step)| (id, Rect::from_min_size(point(corner(id)), size_of(step)))).collect()
}

pub fn bounds(rects: impl IntoIterator<Item = Rect>) -> Rect {
    rects.into_iter().reduce(Rect::union).unwrap_or(Rect::ZERO)
}

/// Places for the steps that have none, below those that have.
pub fn missing_positions(pipeline: &Pipeline) -> Vec<(StepId, Position)> {
    let positions = &pipeline.canvas.positions;
    if pipeline.steps.keys().all(|id| positions.contains_key(id)) {
        return Vec::new();
    }
    let floor = positions.values().map(|position| position.y as f32 + PITCH.y).reduce(f32::max).unwrap_or(0.0);
    let mut missing = arrange(pipeline, pos2(pipeline.corner().x as f32, floor));
    missing.retain(|(id, _)| !positions.contains_key(id));
    missing
}

/// New places for all steps, below the notes that stood above them.
pub fn tidy(pipeline: &Pipeline) -> Vec<(StepId, Position)> {
    arrange(pipeline, bounds(step_rects(pipeline).into_values()).min)
}

/// Each step goes one column after its last feeder, and as nearly level with its feeders as its neighbours allow.
fn arrange(pipeline: &Pipeline, corner: Pos2) -> Vec<(StepId, Position)> {
    let mut column_of: IndexMap<&StepId, usize> = pipeline.steps.keys().map(|id| (id, 0)).collect();
    for id in pipeline.in_order() {
        let feeders = pipeline.wires_into(id).filter_map(|wire| column_of.get(&wire.from.step));
        column_of[id] = feeders.max().map_or(0, |column| column + 1);
    }
    // A source stands just before the first step that it feeds, so that its wire crosses no other column.
    for id in pipeline.steps.keys().filter(|id| pipeline.wires_into(id).next().is_none()) {
        let fed = pipeline.wires_from(id).filter_map(|wire| column_of.get(&wire.to.step));
        column_of[id] = fed.min().map_or(0, |column| column.saturating_sub(1));
    }
    let stages = pipeline.stages();
    let mut placed: IndexMap<&StepId, Pos2> = IndexMap::new();
    for column in 0..=column_of.values().copied().max().unwrap_or(0) {
        let members = column_of.iter().filter(|(_, own)| **own == column).map(|(id, _)| *id);
        let mut wishes: Vec<_> = members.map(|id| (id, wished_level(pipeline, id, &placed))).collect();
        wishes.sort_by(|(a, a_level), (b, b_level)| {
            let by_level = a_level.unwrap_or(f32::MAX).total_cmp(&b_level.unwrap_or(f32::MAX));
            by_level
                .then_with(|| stages.of(a).cmp(&stages.of(b)))
                .then_with(|| port_rank(pipeline, a).cmp(&port_rank(pipeline, b)))
        });
        let mut floor = None;
        for (id, wish) in wishes {
            let level = wish.into_iter().chain(floor).reduce(f32::max).unwrap_or(0.0);
            floor = Some(level + size_of(&pipeline.steps[id]).y + PITCH.y - STEP.y);
            placed.insert(id, pos2(column as f32 * PITCH.x, level));
        }
    }
    let top = placed.values().map(|point| point.y).fold(0.0, f32::min);
    placed.into_iter().map(|(id, point)| (id.clone(), snapped(corner + point.to_vec2() - vec2(0.0, top)))).collect()
}

/// The mean level of a step's feeders. Steps with one feeder in common fan out around it.
fn wished_level(pipeline: &Pipeline, id: &StepId, placed: &IndexMap<&StepId, Pos2>) -> Option<f32> {
    let level = |wire: &Wire| {
        let siblings = pipeline.wires_from(&wire.from.step).count();
        Some(placed.get(&wire.from.step)?.y - (siblings - 1) as f32 * PITCH.y / 2.0)
    };
    let levels: Vec<f32> = pipeline.wires_into(id).filter_map(level).collect();
    (!levels.is_empty()).then(|| levels.iter().sum::<f32>() / levels.len() as f32)
}

/// Orders equals by the ports that they are wired to, so that their wires do not cross.
fn port_rank(pipeline: &Pipeline, id: &StepId) -> (Option<usize>, Option<(usize, usize)>) {
    let from = pipeline.wires_into(id).next().and_then(|wire| {
        pipeline.steps.get(&wire.from.step)?.outputs().iter().position(|name| *name == wire.from.name)
    });
    let to = pipeline.wires_from(id).next().and_then(|wire| {
        let place = pipeline.inputs_of(&wire.to.step).iter().position(|other| *other == wire)?;
        Some((pipeline.steps.get_index_of(&wire.to.step)?, place))
    });
    (from, to)
}

/// The corner of `wanted`, moved down until it touches no step.
pub fn clear_below(pipeline: &Pipeline, mut wanted: Rect) -> Pos2 {
    let rects = step_rects(pipeline);
    let mut in_the_way: Vec<Rect> = rects.into_values().collect();
    in_the_way.sort_by(|a, b| a.top().total_cmp(&b.top()));
    for rect in in_the_way {
        if rect.expand(GRID).intersects(wanted) {
            wanted = wanted.translate(vec2(0.0, rect.bottom() + PITCH.y - STEP.y - wanted.top()));
        }
    }
    wanted.min
}

/// Moves that give a step at `corner` room within a wire.
pub fn room_for(pipeline: &Pipeline, step: &StepId, mut corner: Pos2, wire: &Wire) -> Vec<(StepId, Position)> {
    let rects = step_rects(pipeline);
    let Some((from, to)) = rects.get(&wire.from.step).zip(rects.get(&wire.to.step)) else { return Vec::new() };
    let mut moves = Vec::new();
    if to.left() > from.left() {
        corner.x = corner.x.max(from.left() + PITCH.x);
        let shift = vec2((corner.x + PITCH.x - to.left()).max(0.0), 0.0);
        let later: HashSet<StepId> = pipeline.downstream_of(&wire.to.step);
        let moved = rects.iter().filter(|(id, _)| later.contains(**id) || ***id == wire.to.step);
        moves.extend(moved.map(|(id, rect)| ((*id).clone(), snapped(rect.min + shift))));
    }
    moves.push((step.clone(), snapped(corner)));
    moves
}
