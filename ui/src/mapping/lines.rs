//! One line of a tree: its name, its port, its chips, and its type or what is wrong with it.

use egui::{Align2, Color32, Rect, Response, Role, Sense, Stroke, Ui, Vec2, pos2, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Diagnostic, Type,
    mapping::{Address, Branch, Part, Use},
    naming::TEXT_FIELD,
};

use super::{
    MappingAction, Pick, act, gestures,
    parts::glyph_of,
    scene::{Line, Scene, Sight},
};
use crate::{
    theme::{colors, radius, severity_icon, size, space, text, type_icon},
    widgets::{describe, describe_value, paint_icon, paint_leading_icon, paint_line, prose, text_width},
    wording::explained,
};

const PORT: f32 = 4.0;
/// How far from the card's edge a port can be gripped.
const GRIP: f32 = 9.0;

/// From the card's edge to a line's icon.
pub fn indent(depth: usize) -> f32 {
    space::XL + depth as f32 * 14.0
}

/// What screen readers call a line.
fn spoken(pick: &Pick) -> String {
    match pick {
        Pick::Field(path) => format!("Source {}", path.join(".")),
        Pick::Missing(path) => format!("Missing {}", path.join(".")),
        Pick::Node(at) => {
            let turn =
                |name: &str, turn: usize| if turn == 0 { name.to_owned() } else { format!("{name} {}", turn + 1) };
            let names = at.path.iter().map(|(name, count)| turn(name, *count));
            format!("Target {}", [turn(&at.target, at.row)].into_iter().chain(names).collect::<Vec<_>>().join("."))
        }
        Pick::End(end) => end.name().into(),
    }
}

pub fn show(ui: &Ui, scene: &Scene, line: &Line, rect: Rect, sight: &mut Sight) {
    let (colors, label) = (colors(ui), spoken(&line.pick));
    let response = ui.interact(rect.expand2(vec2(GRIP, 0.0)), ui.scope_id().with(&line.pick), Sense::click_and_drag());
    describe(ui, &response, Role::Button, &label);
    let is_lit = scene.workspace.focus.picked.as_ref() == Some(&line.pick)
        || scene.strands_at(&line.pick).any(|strand| strand.is_picked && strand.purpose != Use::Steering);
    if is_lit || response.hovered() {
        ui.painter().rect_filled(
            rect,
            0.0,
            if is_lit { colors.raised.lerp_to_gamma(colors.accent, 0.14) } else { colors.hover },
        );
    }
    if let Pick::Node(at) = &line.pick
        && let Some(mark) = scene.changed.get(at)
    {
        let (_, glyph, color) = crate::dock::changes::look_of(ui, *mark);
        ui.painter().rect_filled(rect, 0.0, color.gamma_multiply(0.16));
        paint_icon(ui.painter(), rect.left_center() + vec2(14.0, 0.0), glyph, 14.0, color);
    }
    gestures::answer(ui, scene, line, &response, rect);
    paint_port(ui, scene, line, rect, is_lit || response.hovered());

    let mut rest = Rect::from_x_y_ranges(
        rect.left() + indent(line.depth).min(rect.width() / 2.0)..=rect.right() - space::M,
        rect.y_range(),
    );
    if let Some(is_open) = line.is_open.filter(|_| sight.found.is_none()) {
        let caret = Rect::from_center_size(rest.left_center() - vec2(space::S, 0.0), vec2(14.0, rect.height()));
        let button = ui.interact(caret, response.id.with("fold"), Sense::CLICK);
        describe(ui, &button, Role::Button, &format!("{} {label}", if is_open { "Fold" } else { "Unfold" }));
        let ink = if button.hovered() { colors.accent } else { colors.faint };
        paint_icon(ui.painter(), caret.center(), if is_open { icon::CARET_DOWN } else { icon::CARET_RIGHT }, 11.0, ink);
        if button.clicked() || response.double_clicked() {
            sight.folds.insert(line.pick.clone(), !is_open);
        }
    }
    let chips = line.branch.as_ref().map(|branch| chips_of(scene, line, branch)).unwrap_or_default();
    let flag = line.branch.as_ref().and_then(|branch| flag_of(ui, scene, line, branch));
    describe_value(&response, flag.as_ref().map_or(line.kind.word(), |flag| flag.words));
    if let Some(flag) = &flag {
        rest.max.x = flag.show(ui, &response, rest);
    }
    rest.min.x = paint_name(ui, line, rest) + 6.0;
    let kind = if flag.is_some() || line.kind.is_nested() || line.kind == Type::Null { "" } else { line.kind.word() };
    let (kind_width, wanted) =
        (text_width(ui, kind, text::small()), chips.iter().map(|chip| chip.width(ui) + space::XS).sum::<f32>());
    if kind_width + wanted.min(chips.len() as f32 * 96.0) < rest.width() {
        paint_line(ui.painter(), rest, Align2::RIGHT_CENTER, kind, text::small(), colors.faint);
        rest.max.x -= kind_width;
    }
    show_chips(ui, scene, &chips, &response, &line.pick, rest);
}

/// Gives where the name ends.
fn paint_name(ui: &Ui, line: &Line, rest: Rect) -> f32 {
    let colors = colors(ui);
    let is_gone = matches!(line.pick, Pick::Missing(_)) || line.branch.as_ref().is_some_and(|branch| branch.is_stray);
    let (glyph, color) = match line.kind {
        _ if is_gone => (icon::QUESTION, colors.error),
        _ if line.is_list => (type_icon(Type::List), colors.flow),
        _ if line.name.starts_with('@') => (icon::AT, colors.weak),
        Type::Null => (icon::TEXTBOX, colors.faint),
        kind => (type_icon(kind), colors.weak),
    };
    let name = if line.name == TEXT_FIELD { "(text)" } else { line.name.trim_start_matches('@') };
    let font = if line.kind.is_nested() { text::strong() } else { text::body() };
    let is_idle = line.branch.as_ref().is_some_and(|branch| branch.node.is_none() && !branch.is_required());
    let ink = if is_gone {
        colors.error
    } else if is_idle {
        colors.weak
    } else {
        colors.text
    };
    let room = paint_leading_icon(ui.painter(), rest, glyph, color);
    let end = paint_line(ui.painter(), room, Align2::LEFT_CENTER, name, font, ink).right();
    if !line.branch.as_ref().is_some_and(Branch::is_required) {
        return end;
    }
    ui.painter().text(pos2(end + 2.0, rest.center().y), Align2::LEFT_CENTER, "*", text::body(), colors.target).right()
}

fn paint_port(ui: &Ui, scene: &Scene, line: &Line, rect: Rect, is_lit: bool) {
    let colors = colors(ui);
    let center = if line.branch.is_some() { rect.left_center() } else { rect.right_center() };
    let strands: Vec<_> = scene.strands_at(&line.pick).filter(|strand| strand.purpose != Use::Steering).collect();
    let color = match () {
        _ if strands.iter().any(|strand| strand.is_broken) => colors.error,
        _ if line.is_list && (line.kind.is_nested() || strands.iter().any(|strand| strand.purpose == Use::Loop)) => {
            colors.flow
        }
        _ if is_lit => colors.accent,
        _ => colors.wire,
    };
    ui.painter().circle(center, PORT, if strands.is_empty() { colors.raised } else { color }, Stroke::new(1.5, color));
}

/// What is wrong with a node, at the end of its line.
struct Flag<'a> {
    glyph: &'static str,
    words: &'static str,
    color: Color32,
    problem: Option<&'a Diagnostic>,
}

fn flag_of<'a>(ui: &Ui, scene: &Scene<'a>, line: &Line, branch: &Branch) -> Option<Flag<'a>> {
    // A folded line answers for all that it hides.
    let is_meant =
        |at: &Address| *at == branch.address || (line.is_open == Some(false) && at.is_within(&branch.address));
    if let Some((_, part, problem)) = scene.problems.iter().find(|(at, ..)| is_meant(at)) {
        let words = match part {
            _ if branch.is_stray => "not in the structure",
            Some(Part::Value) if problem.cause.starts_with("this gives") => "wrong type",
            _ if problem.cause.starts_with("there is no") => "missing field",
            Some(Part::Value) if problem.cause.contains("has many") => "many values",
            _ => "",
        };
        let color = colors(ui).of_severity(problem.severity);
        return Some(Flag { glyph: severity_icon(problem.severity), words, color, problem: Some(problem) });
    }
    let flag = Flag { glyph: icon::WARNING, words: "required", color: colors(ui).warning, problem: None };
    scene.unfilled.iter().any(is_meant).then_some(flag)
}

impl Flag<'_> {
    /// Gives where it starts.
    fn show(&self, ui: &Ui, line: &Response, rest: Rect) -> f32 {
        let words = paint_line(ui.painter(), rest, Align2::RIGHT_CENTER, self.words, text::small(), self.color);
        let start = words.left() - size::ICON - 2.0;
        paint_icon(ui.painter(), pos2(start + size::ICON / 2.0, rest.center().y), self.glyph, 14.0, self.color);
        if let Some(problem) = self.problem {
            line.clone().on_hover_ui(|ui| _ = prose(ui, &explained(problem), text::body(), colors(ui).text));
        }
        start - space::XS
    }
}

struct Chip {
    glyph: &'static str,
    words: String,
    /// What a click opens: a node's part, or else its target's settings.
    opens: Option<(Address, Part)>,
    is_faulty: bool,
}

impl Chip {
    const BARE: f32 = 22.0;

    fn width(&self, ui: &Ui) -> f32 {
        Self::BARE + text_width(ui, &self.words, text::small()) + 6.0
    }
}

fn chips_of(scene: &Scene, line: &Line, branch: &Branch) -> Vec<Chip> {
    let target = &scene.mapping.targets[&branch.address.target];
    let each_file = Chip { glyph: icon::FILES, words: "one file each".into(), opens: None, is_faulty: false };
    let mut chips = Vec::from_iter((line.depth == 0 && target.has_name_mask()).then_some(each_file));
    for part in Part::ALL {
        let is_of_value = matches!(part, Part::Value | Part::Constant | Part::Table | Part::Type);
        let at =
            if is_of_value && line.is_open == Some(false) { branch.value_address() } else { branch.address.clone() };
        let Some(words) = target.node(&at).and_then(|node| part.summary(node)) else { continue };
        let is_faulty =
            scene.problems.iter().any(|(own, wrong, problem)| *own == at && *wrong == Some(part) && problem.is_error());
        chips.push(Chip { glyph: glyph_of(part), words, opens: Some((at, part)), is_faulty });
    }
    chips
}

/// Where room is short, the longest chips give way first, down to their icons.
fn show_chips(ui: &Ui, scene: &Scene, chips: &[Chip], line: &Response, pick: &Pick, mut rest: Rect) {
    let colors = colors(ui);
    let mut widths: Vec<f32> = chips.iter().map(|chip| chip.width(ui)).collect();
    let room = rest.width() - chips.len() as f32 * space::XS;
    // The loop's chip says what its wire shows, so it is the first to lose its words.
    let is_loop = |chip: &Chip| chip.opens.as_ref().is_some_and(|(_, part)| *part == Part::Loop);
    if let Some(index) = chips.iter().position(is_loop).filter(|_| widths.iter().sum::<f32>() > room && chips.len() > 1)
    {
        widths[index] = Chip::BARE;
    }
    let fits = |most: &f32| widths.iter().map(|width| width.min(*most)).sum::<f32>() <= room;
    let most = (0..=(room.max(0.0) / 2.0) as usize).rev().map(|half| half as f32 * 2.0).find(fits).unwrap_or(0.0);
    for (index, chip) in chips.iter().enumerate() {
        let width = if widths[index] > most && most < 2.0 * Chip::BARE { Chip::BARE } else { widths[index].min(most) };
        if width > rest.width() {
            break;
        }
        let rect = Align2::LEFT_CENTER.align_size_within_rect(Vec2::new(width, 18.0), rest);
        rest.min.x = rect.right() + space::XS;
        let response = ui.interact(rect, line.id.with(index), Sense::CLICK);
        let title = chip.opens.as_ref().map_or("Files", |(_, part)| part.label());
        describe(ui, &response, Role::Button, &format!("{title} of {}", spoken(pick)));
        describe_value(&response, &chip.words);
        let (fill, ink) = match () {
            _ if chip.is_faulty => (colors.tint(colors.error), colors.error),
            _ if response.hovered() => (colors.tint(colors.accent), colors.accent),
            _ => (colors.weak.gamma_multiply(0.13), colors.weak),
        };
        ui.painter().rect_filled(rect, radius::CONTROL - 1.0, fill);
        paint_icon(ui.painter(), rect.left_center() + vec2(Chip::BARE / 2.0, 0.0), chip.glyph, 12.0, ink);
        if width > Chip::BARE {
            let words = Rect::from_x_y_ranges(rect.left() + Chip::BARE - 1.0..=rect.right() - 6.0, rect.y_range());
            paint_line(ui.painter(), words, Align2::LEFT_CENTER, &chip.words, text::small(), ink);
        }
        if response.on_hover_text(format!("{title}: {}", chip.words)).clicked() {
            let settings = || MappingAction::Pick(pick.end().map(Pick::End));
            act(scene.workspace, chip.opens.clone().map_or_else(settings, |(at, part)| MappingAction::Open(at, part)));
        }
    }
}
