//! The controls that every panel is made of. They draw and report clicks, and know nothing of projects.

mod button;
mod copy;
mod input;
mod notice;
mod row;
mod select;
mod stages;

use egui::{
    Align, Align2, Color32, FontId, Id, Layout, Painter, Pos2, Rect, Response, RichText, Role, Sense, Stroke,
    StrokeKind, Ui, UiBuilder, WidgetInfo,
    text::{LayoutJob, TextWrapping},
    vec2,
};

pub use self::{
    button::{Button, IconButton, Pill, Tab, switch},
    copy::copy_line,
    input::{Input, input_frame, outline_input},
    notice::{empty_state, problem_card, prose},
    row::{Row, TreeRow, fold, menu, menu_divider},
    select::{Item, Select, pick_list},
    stages::stages,
};
use crate::theme::{colors, radius, size, space, text};

/// Paints one line of text, cut short with an ellipsis if it is wider than `within`.
pub fn paint_line(painter: &Painter, within: Rect, align: Align2, line: &str, font: FontId, color: Color32) -> Rect {
    const LONGEST: usize = 400;
    let line = line.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    let mut job = LayoutJob::simple_singleline(line, font, color);
    job.wrap = TextWrapping::truncate_at_width(within.width().max(0.0) + 1.0);
    let galley = painter.layout_job(job);
    let rect = align.align_size_within_rect(galley.size(), within);
    painter.galley(rect.min, galley, color);
    rect
}

pub fn paint_icon(painter: &Painter, center: Pos2, glyph: &str, size: f32, color: Color32) {
    painter.text(center, Align2::CENTER_CENTER, glyph, text::icon(size), color);
}

/// Paints an icon at the left of `rect`, and gives what is left of that for text.
pub fn paint_leading_icon(painter: &Painter, rect: Rect, glyph: &str, color: Color32) -> Rect {
    paint_icon(painter, rect.left_center() + vec2(size::ICON / 2.0, 0.0), glyph, size::ICON, color);
    rect.with_min_x(rect.left() + size::ICON + 6.0)
}

pub fn text_width(ui: &Ui, line: &str, font: FontId) -> f32 {
    ui.painter().layout_no_wrap(line.into(), font, Color32::PLACEHOLDER).size().x.ceil()
}

/// Names a control for screen readers, and rings it when the keyboard has reached it.
pub fn describe(ui: &Ui, response: &Response, kind: Role, label: &str) {
    response.widget_info(|| WidgetInfo::labeled(kind, response.enabled(), label));
    if response.has_focus() {
        let ring = Stroke::new(2.0, colors(ui).accent);
        ui.painter().rect_stroke(response.rect, radius::CONTROL, ring, StrokeKind::Middle);
    }
}

/// Tells screen readers what a control holds.
pub fn describe_value(response: &Response, value: &str) {
    response.ctx.accesskit_node_builder(response.id, |node| node.set_value(value));
}

pub fn label(ui: &mut Ui, line: &str, font: FontId, color: Color32) -> Response {
    ui.label(RichText::new(line).font(font).color(color))
}

/// A label that is cut short rather than wrapped.
pub fn short_label(ui: &mut Ui, line: &str, font: FontId, color: Color32) -> Response {
    ui.add(egui::Label::new(RichText::new(line).font(font).color(color)).truncate())
}

pub fn icon_label(ui: &mut Ui, glyph: &str, color: Color32) {
    let (_, rect) = ui.allocate_space(vec2(size::ICON, size::ICON));
    paint_icon(ui.painter(), rect.center(), glyph, size::ICON, color);
}

/// The small capitals above a control or a list.
pub fn caption(ui: &mut Ui, title: &str) -> Response {
    let title = RichText::new(title.to_uppercase()).font(text::caption()).extra_letter_spacing(0.5);
    ui.add(egui::Label::new(title.color(colors(ui).weak)).truncate())
}

pub fn divider(ui: &mut Ui) {
    let (rect, _) = ui.allocate_exact_size(vec2(ui.available_width(), 1.0), Sense::hover());
    ui.painter().rect_filled(rect, 0.0, colors(ui).divider);
}

/// A strip across the whole width. Its end is filled first, from the right, and its start gets the room that is left.
pub fn bar(ui: &mut Ui, height: f32, end: impl FnOnce(&mut Ui), start: impl FnOnce(&mut Ui)) -> Rect {
    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
    let mut right = ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::right_to_left(Align::Center)));
    end(&mut right);
    let rest = rect.with_max_x(right.cursor().right().max(rect.left()));
    start(&mut ui.new_child(UiBuilder::new().max_rect(rest).layout(Layout::left_to_right(Align::Center))));
    rect
}

/// Cells side by side, sharing the width by their weights. `tail` points at the end are kept for one more cell.
pub fn columns(ui: &mut Ui, weights: &[f32], tail: f32, mut cell: impl FnMut(&mut Ui, usize)) {
    const GAP: f32 = 6.0;
    let gaps = GAP * (weights.len() as f32 - 1.0 + f32::from(tail > 0.0));
    let unit = (ui.available_width() - gaps - tail) / weights.iter().sum::<f32>();
    let widths = weights.iter().map(|weight| (weight * unit).floor()).chain((tail > 0.0).then_some(tail));
    let mut whole = Rect::from_min_size(ui.cursor().min, vec2(ui.available_width(), 0.0));
    let mut left = whole.left();
    for (index, width) in widths.enumerate() {
        let rect = Rect::from_x_y_ranges(left..=left + width, whole.top()..=ui.max_rect().bottom().max(whole.top()));
        let mut inner =
            ui.new_child(UiBuilder::new().id_salt(index).max_rect(rect).layout(Layout::top_down(Align::Min)));
        cell(&mut inner, index);
        whole.max.y = whole.max.y.max(inner.min_rect().bottom());
        left += width + GAP;
    }
    ui.advance_cursor_after_rect(whole);
}

/// A box around controls that belong together.
pub fn card<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let colors = colors(ui);
    let frame = egui::Frame::new().fill(colors.recess).stroke((1.0, colors.divider)).corner_radius(radius::CARD);
    let shown = frame.inner_margin(space::S).show(ui, |ui| {
        ui.take_available_width();
        contents(ui)
    });
    shown.inner
}

/// Contents that scroll, with a margin around them.
pub fn scrolled(ui: &mut Ui, id: impl egui::AsIdSalt, margin: f32, contents: impl FnOnce(&mut Ui)) {
    egui::ScrollArea::vertical().id_salt(id).auto_shrink(false).content_margin(margin).show(ui, contents);
}

/// Lends out a bit of state that only one control cares about, such as whether it is unfolded.
pub fn with_state<T: Clone + Default + Send + Sync + 'static, R>(
    ui: &mut Ui,
    id: Id,
    with: impl FnOnce(&mut Ui, &mut T) -> R,
) -> R {
    let mut state = ui.data(|data| data.get_temp(id)).unwrap_or_default();
    let result = with(ui, &mut state);
    ui.data_mut(|data| data.insert_temp(id, state));
    result
}
