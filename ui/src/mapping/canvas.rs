//! The two columns, each of which scrolls by itself, and the tools above them.

use std::sync::Arc;

use egui::{
    Align, DragAndDrop, Id, Rect, Role, ScrollArea, Sense, Shape, Ui, UiBuilder, pos2, scroll_area::ScrollSource, vec2,
};
use egui_phosphor::regular as icon;
use weft_model::Mapping;

use super::{
    MappingAction, Pick, act, cards, gestures,
    scene::{Column, HEADER, LINE, Scene, Sight, search},
    wires::Span,
};
use crate::{
    canvas::paint_dots,
    command::Command,
    theme::{colors, size, space},
    widgets::{Button, Input, describe, with_state},
    workspace::Workspace,
};

/// The room beside a card, for its ports and its column's scroll bar.
const MARGIN: f32 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Sources,
    Targets,
}

#[derive(Clone, Default)]
struct Canvas {
    sight: Sight,
    /// What the matches in `sight` were found for.
    searched: Option<Arc<(String, Mapping, bool)>>,
    /// The selection that was last brought into sight.
    revealed: Option<Pick>,
}

fn query_id(workspace: &Workspace) -> Id {
    Id::unique(("field search", &workspace.folder, &workspace.active))
}

/// The end of the row of tabs, from the right.
pub fn show_tools(ui: &mut Ui, workspace: &Workspace) {
    const SEARCH_WIDTH: f32 = 168.0;
    let command = Command::AutoMap;
    if Button::link(command.label()).icon(command.icon()).enabled(workspace.can(command)).show(ui).clicked() {
        workspace.act(command);
    }
    with_state(ui, query_id(workspace), |ui, query: &mut String| {
        let (_, rect) = ui.allocate_space(vec2(SEARCH_WIDTH.min(ui.available_width() / 3.0), size::ROW));
        let ui = &mut ui.new_child(UiBuilder::new().max_rect(rect).layout(egui::Layout::top_down(Align::Min)));
        let input =
            Input::new(Id::unique("find a field"), "Find a field").hint("Find a field").icon(icon::MAGNIFYING_GLASS);
        if input.compact().edit(ui, query).lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Escape)) {
            query.clear();
        }
    });
}

pub fn show(ui: &mut Ui, workspace: &Workspace, mapping: &Mapping) {
    let screen = ui.available_rect_before_wrap();
    ui.shrink_clip_rect(screen);
    ui.painter().rect_filled(screen, 0.0, colors(ui).canvas);
    paint_dots(ui, screen, screen.min + vec2(space::S, space::S), space::L);
    let background = ui.interact(screen.shrink(space::XS), ui.scope_id().with("canvas"), Sense::CLICK);
    describe(ui, &background, Role::Unknown, "Canvas");
    with_state(ui, ui.scope_id().with(&workspace.folder), |ui, canvas: &mut Canvas| {
        canvas.follow_search(ui, workspace, mapping);
        let to_reveal = canvas.follow_selection(workspace);
        let scene = Scene::new(workspace, mapping, &canvas.sight);
        let left = screen
            .with_max_x(screen.left() + (screen.width() * 0.32).clamp(200.0, 400.0).min(screen.width() * 0.4).round());
        let right = screen.with_min_x(screen.right() - (screen.width() * 0.52).min(720.0).round());
        let below_the_cards = ui.painter().add(Shape::Noop);
        let mut column = |side, rect| show_column(ui, &scene, side, rect, to_reveal.as_ref(), &mut canvas.sight);
        let (from, to) = (column(Side::Sources, left), column(Side::Targets, right));
        let span = Span { from: from.right_top(), to: to.left_top(), screen };
        let hovered = background.hover_pos().and_then(|point| span.strand_near(&scene, point));
        ui.painter().set(below_the_cards, span.shapes(ui, &scene, hovered));
        span.paint_dragged(ui, &scene);
        if background.clicked() {
            act(workspace, MappingAction::Pick(hovered.map(|strand| Pick::Node(strand.node.clone()))));
        }
        gestures::take_dropped_step(ui, workspace, screen, (left.right() + right.left()) / 2.0);
        gestures::walk_by_arrows(ui, &scene, &mut canvas.sight);
    });
}

impl Canvas {
    fn follow_search(&mut self, ui: &Ui, workspace: &Workspace, mapping: &Mapping) {
        let query: String = ui.data(|data| data.get_temp(query_id(workspace))).unwrap_or_default();
        let (query, is_pending) = (query.trim(), workspace.preview.is_pending());
        if query.is_empty() {
            // What was picked among the matches must not vanish with the search.
            self.revealed.take_if(|_| self.searched.is_some());
            (self.searched, self.sight.found) = (None, None);
        } else if self
            .searched
            .as_deref()
            .is_none_or(|last| (&*last.0, &last.1, last.2) != (query, mapping, is_pending))
        {
            self.sight.found = Some(Arc::new(search(workspace, mapping, query)));
            self.searched = Some(Arc::new((query.into(), mapping.clone(), is_pending)));
        }
    }

    /// Unfolds the way to a new selection, and gives that.
    fn follow_selection(&mut self, workspace: &Workspace) -> Option<Pick> {
        let picked = workspace.focus.picked.clone();
        let new = picked.clone().filter(|_| std::mem::replace(&mut self.revealed, picked.clone()) != picked);
        self.revealed = picked;
        let is_text = |pick: &Pick| matches!(pick, Pick::Node(at) if at.names().last() == Some(&"#text"));
        let holders = new.iter().flat_map(|pick| pick.lineage().skip(1 + usize::from(is_text(pick))));
        self.sight.folds.extend(holders.map(|holder| (holder, true)));
        new
    }
}

/// Gives where the column's cards lie on the screen, scrolled as they are.
fn show_column(
    ui: &mut Ui,
    scene: &Scene,
    side: Side,
    rect: Rect,
    to_reveal: Option<&Pick>,
    sight: &mut Sight,
) -> Rect {
    let column: &Column = if side == Side::Sources { &scene.left } else { &scene.right };
    let ui = &mut ui.new_child(UiBuilder::new().id_salt(side).max_rect(rect));
    let area =
        ScrollArea::vertical().auto_shrink(false).scroll_source(ScrollSource::SCROLL_BAR | ScrollSource::MOUSE_WHEEL);
    let shown = area.show(ui, |ui| {
        let (_, whole) =
            ui.allocate_space(vec2(rect.width(), column.height() + cards::invitation_height(column) + space::L));
        let cards = whole.shrink2(vec2(MARGIN, 0.0));
        if let Some((_, middle)) = to_reveal.and_then(|pick| column.anchor(pick)) {
            let line = Rect::from_center_size(pos2(cards.center().x, cards.top() + middle), vec2(1.0, LINE + HEADER));
            ui.scroll_to_rect_animation(line, None, egui::style::ScrollAnimation::none());
        }
        scroll_under_a_drag(ui, rect);
        column.cards.iter().for_each(|card| cards::show(ui, scene, card, cards, sight));
        cards::show_invitation(ui, scene, side, column, cards);
        cards
    });
    shown.inner
}

/// A wire that is being dragged reaches lines out of sight by the wheel, or by waiting at an edge.
fn scroll_under_a_drag(ui: &Ui, rect: Rect) {
    let Some(pointer) =
        ui.pointer_latest_pos().filter(|pointer| DragAndDrop::has_any_payload(ui) && rect.contains(*pointer))
    else {
        return;
    };
    let pull = (rect.top() + space::L - pointer.y).max(0.0) - (pointer.y + space::L - rect.bottom()).max(0.0);
    let delta = vec2(0.0, pull + ui.input(|input| input.smooth_scroll_delta().y));
    if delta.y != 0.0 {
        ui.scroll_with_delta_animation(delta, egui::style::ScrollAnimation::none());
        ui.request_repaint();
    }
}
