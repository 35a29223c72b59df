//! A canvas as SVG.

use indexmap::IndexSet;
use maud::{Html, html};
use weft_model::{
    Mapping, Pipeline, StepId,
    mapping::{Origin, Sources, Use},
};

const STEP: (i32, i32) = (176, 56);
const LINE: i32 = 22;
const COLUMN: i32 = 320;

fn wire((x1, y1): (i32, i32), (x2, y2): (i32, i32), is_dashed: bool) -> Html {
    let middle = x1.midpoint(x2);
    html! { path.dashed[is_dashed] d=(format!("M{x1} {y1}C{middle} {y1} {middle} {y2} {x2} {y2}")) {} }
}

fn cut(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn of_pipeline(pipeline: &Pipeline) -> Html {
    // Steps that have no place yet stand in a row above the others.
    let order = pipeline.in_order();
    let corner = |id: &StepId| match pipeline.canvas.positions.get(id) {
        Some(position) => (position.x, position.y),
        None => (order.iter().position(|other| *other == id).unwrap_or(0) as i32 * 240, -96),
    };
    let (xs, ys): (Vec<i32>, Vec<i32>) = pipeline.steps.keys().map(corner).unzip();
    let [(left, width), (top, height)] = [(xs, STEP.0), (ys, STEP.1)].map(|(all, size)| {
        let least = all.iter().min().copied().unwrap_or(0);
        (least - 8, all.iter().max().map_or(0, |most| most - least) + size + 16)
    });
    html! {
        svg viewBox=(format!("{left} {top} {width} {height}")) width=(width) role="img" {
            @for it in &pipeline.wires {
                @let (from, to) = (corner(&it.from.step), corner(&it.to.step));
                (wire((from.0 + STEP.0, from.1 + STEP.1 / 2), (to.0, to.1 + STEP.1 / 2), it.from.name == weft_model::pipeline::REJECTS))
            }
            @for (id, step) in &pipeline.steps {
                @let (x, y) = corner(id);
                rect x=(x) y=(y) width=(STEP.0) height=(STEP.1) rx="10" {}
                text.name x=(x + 12) y=(y + 24) { (cut(pipeline.name_of(id), 20)) }
                text.weak x=(x + 12) y=(y + 42) { (cut(&step.settings.summary(), 24)) }
            }
        }
    }
}

/// The fields that are wired: those of the sources on the left, and those of the targets on the right.
pub fn of_mapping(mapping: &Mapping, sources: &Sources) -> Html {
    let ends = Vec::from_iter(mapping.wires(sources).into_iter().map(|wire| {
        let (Origin::Field(path) | Origin::Missing(path)) = &wire.from;
        (path.join("."), [vec![&*wire.to.target], wire.to.names()].concat().join("."), wire.purpose != Use::Value)
    }));
    let (left, right): (IndexSet<_>, IndexSet<_>) = ends.iter().map(|(from, to, _)| (from, to)).unzip();
    let level = |names: &IndexSet<&String>, name: &String| (names.get_index_of(&name).unwrap_or(0) as i32 + 1) * LINE;
    let (width, height) = (3 * COLUMN, (left.len().max(right.len()) as i32 + 1) * LINE);
    html! {
        svg viewBox=(format!("0 0 {width} {height}")) width=(width) role="img" {
            @for (from, to, steers) in &ends {
                (wire((COLUMN + 8, level(&left, from) - 4), (2 * COLUMN - 8, level(&right, to) - 4), *steers))
            }
            @for name in &left { text x=(COLUMN) y=(level(&left, name)) text-anchor="end" { (cut(name, 44)) } }
            @for name in &right { text x=(2 * COLUMN) y=(level(&right, name)) { (cut(name, 44)) } }
        }
    }
}
