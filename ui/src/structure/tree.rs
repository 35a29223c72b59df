//! A structure as a tree. Only what is unfolded is walked, and only what is in sight is drawn.

use std::collections::{HashMap, HashSet, VecDeque};

use egui::{Align2, Color32, Key, Rect, Role, ScrollArea, Sense, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{Structure, Type, structure::Node, structure_edit::NodePath};

use super::examples::Examples;
use crate::{
    theme::{colors, radius, size, space, text, type_icon},
    widgets::{IconButton, Row, describe, describe_value, paint_leading_icon, paint_line},
};

const INDENT: f32 = 18.0;
const MOST_MATCHES: usize = 200;
/// Nodes down to this depth start unfolded, unless a definition holds their children.
const OPEN_DEPTH: usize = 4;
/// Where the type and the example start, as parts of the width.
const COLUMNS: [f32; 2] = [0.44, 0.72];

#[derive(Clone, Default)]
pub struct Tree {
    pub selected: NodePath,
    pub query: String,
    /// The nodes that the user has folded (false) or unfolded.
    folds: HashMap<NodePath, bool>,
    scrolls_to_selection: bool,
}

struct Line<'a> {
    path: NodePath,
    node: &'a Node,
}

impl Tree {
    /// Selects a node and brings it into sight.
    pub fn reveal(&mut self, path: NodePath) {
        self.folds.extend((0..path.len()).map(|depth| (path[..depth].to_vec(), true)));
        (self.selected, self.query, self.scrolls_to_selection) = (path, String::new(), true);
    }

    fn is_open(&self, line: &Line) -> bool {
        let at_first = line.path.is_empty() || (line.path.len() < OPEN_DEPTH && line.node.definition.is_none());
        self.folds.get(&line.path).copied().unwrap_or(at_first)
    }

    fn unfolded<'a>(&self, structure: &'a Structure) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        let mut pending = vec![Line { path: Vec::new(), node: &structure.root }];
        while let Some(line) = pending.pop() {
            if self.is_open(&line) {
                pending.extend(line.children(structure).rev());
            }
            lines.push(line);
        }
        lines
    }

    /// The shallowest first. Each definition is searched once, so that a recursive structure ends.
    fn matches<'a>(&self, structure: &'a Structure) -> Vec<Line<'a>> {
        let query = self.query.trim().to_lowercase();
        let (mut found, mut searched) = (Vec::new(), HashSet::new());
        let mut pending = VecDeque::from([Line { path: Vec::new(), node: &structure.root }]);
        while let Some(line) = pending.pop_front().filter(|_| found.len() < MOST_MATCHES) {
            if line.node.definition.as_ref().is_none_or(|name| searched.insert(name)) {
                pending.extend(line.children(structure));
            }
            if line.node.name.to_lowercase().contains(&query) {
                found.push(line);
            }
        }
        found
    }

    pub fn show(&mut self, ui: &mut Ui, structure: &Structure, examples: &Examples) {
        while structure.node(&self.selected).is_none() {
            self.selected.pop();
        }
        let is_search = !self.query.trim().is_empty();
        let lines = if is_search { self.matches(structure) } else { self.unfolded(structure) };
        ui.spacing_mut().item_spacing.y = 0.0;
        headings(ui, if examples.is_empty() { "DESCRIPTION" } else { "EXAMPLE" });
        if lines.is_empty() {
            Row::new("No node has that name").enabled(false).show(ui);
        }
        let mut area = ScrollArea::vertical().id_salt("nodes").auto_shrink(false);
        if std::mem::take(&mut self.scrolls_to_selection) {
            let above = lines.iter().position(|line| line.path == self.selected).unwrap_or(0) as f32 * size::ROW;
            area = area.vertical_scroll_offset((above - ui.available_height() / 2.0).max(0.0));
        }
        area.show_rows(ui, size::ROW, lines.len(), |ui, visible| {
            lines[visible].iter().for_each(|line| self.line(ui, structure, line, examples, is_search));
        });
    }

    fn line(&mut self, ui: &mut Ui, structure: &Structure, line: &Line, examples: &Examples, is_search: bool) {
        let colors = colors(ui);
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::ROW));
        let response = ui.interact(rect, ui.scope_id().with(&line.path), Sense::click());
        let (node, names) = (line.node, structure.names_along(&line.path));
        let name = if is_search && !names.is_empty() { names.join(" › ") } else { node.label() };
        if response.clicked() || response.gained_focus() {
            self.selected.clone_from(&line.path);
        }
        let fill = match () {
            _ if self.selected == line.path => colors.tint(colors.accent),
            _ if response.hovered() => colors.hover,
            _ => Color32::TRANSPARENT,
        };
        ui.painter().rect_filled(rect, radius::CONTROL, fill);
        describe(ui, &response, Role::Button, &format!("Node {name}"));
        describe_value(&response, &node.summary());

        let [first, kind, example] = cells(rect);
        let mut first = first.with_min_x(first.left() + if is_search { 0.0 } else { line.path.len() as f32 * INDENT });
        if is_search && response.clicked() {
            self.reveal(line.path.clone());
        } else if !is_search && !structure.children_of(node).is_empty() {
            let is_open = self.is_open(line);
            let (glyph, verb, key) = if is_open {
                (icon::CARET_DOWN, "Fold", Key::ArrowLeft)
            } else {
                (icon::CARET_RIGHT, "Unfold", Key::ArrowRight)
            };
            let caret = IconButton::new(glyph, &format!("{verb} {name}")).small().show_at(
                ui,
                first.left_center() + vec2(6.0, 0.0),
                response.id.with("fold"),
            );
            if caret.clicked()
                || response.double_clicked()
                || (response.has_focus() && ui.input(|input| input.key_pressed(key)))
            {
                self.folds.insert(line.path.clone(), !is_open);
            }
        }
        first.min.x += INDENT;
        let is_list = node.list || node.name_pattern.is_some();
        let (glyph, ink) =
            if is_list { (type_icon(Type::List), colors.accent) } else { (type_icon(node.kind), colors.weak) };
        let painter = ui.painter();
        let font = if node.kind.is_nested() { text::strong() } else { text::body() };
        paint_line(
            painter,
            paint_leading_icon(painter, first, glyph, ink),
            Align2::LEFT_CENTER,
            &name,
            font,
            colors.text,
        );
        paint_line(painter, kind, Align2::LEFT_CENTER, &node.summary(), text::body(), colors.weak);
        match examples.of(&names).filter(|_| !node.kind.is_nested()) {
            Some(value) => paint_line(painter, example, Align2::LEFT_CENTER, value, text::value(), colors.text),
            None => paint_line(painter, example, Align2::LEFT_CENTER, &node.description, text::small(), colors.faint),
        };
    }
}

impl<'a> Line<'a> {
    fn children(&self, structure: &'a Structure) -> impl DoubleEndedIterator<Item = Self> {
        let children = structure.children_of(self.node).iter().enumerate();
        children.map(|(index, node)| Self { path: [&self.path[..], &[index]].concat(), node })
    }
}

fn cells(row: Rect) -> [Rect; 3] {
    let row = row.shrink2(vec2(space::S, 0.0));
    let edges = [0.0, COLUMNS[0], COLUMNS[1], 1.0].map(|part| row.left() + part * row.width());
    [0, 1, 2].map(|cell| Rect::from_x_y_ranges(edges[cell]..=edges[cell + 1] - space::S, row.y_range()))
}

fn headings(ui: &mut Ui, last: &str) {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::ROW));
    for (cell, heading) in cells(rect).into_iter().zip(["NAME", "TYPE", last]) {
        paint_line(ui.painter(), cell, Align2::LEFT_CENTER, heading, text::caption(), colors(ui).weak);
    }
}
