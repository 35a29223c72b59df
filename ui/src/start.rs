//! The screen before any project is open.

use egui::{Align2, CursorIcon, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, UiBuilder, Vec2, vec2};
use egui_phosphor::regular as icon;
use weft_model::message::{Request, Welcome};

use crate::{
    action::Outbox,
    command::Command,
    frame::top_bar::logo,
    theme::{colors, radius, space, text},
    widgets::{Row, caption, columns, describe, label, paint_icon, paint_line, scrolled},
    wording::file_name,
};

const WIDTH: f32 = 760.0;

pub fn show(ui: &mut Ui, welcome: &Welcome, outbox: &Outbox) {
    let (colors, window) = (colors(ui), ui.content_rect());
    ui.painter().rect_filled(window, 0.0, colors.recess);
    let column = Rect::from_center_size(window.center(), vec2(WIDTH.min(window.width()), window.height()));
    scrolled(&mut ui.new_child(UiBuilder::new().max_rect(column)), "start", space::L, |ui| {
        ui.add_space((window.height() - 560.0).max(0.0) * 0.42);
        ui.horizontal(|ui| {
            logo(ui, 34.0);
            label(ui, "Weft", text::display(), colors.text);
        });
        label(
            ui,
            "Draw how your data should flow, and see real rows at every step.",
            egui::FontId { size: 15.0, ..text::body() },
            colors.weak,
        );
        ui.add_space(space::XL);
        let starts = [
            (Command::NewProject, "Or drop any data file here"),
            (Command::OpenProject, "A folder, or a bundle"),
            (Command::Import, "Unpack it into a folder"),
        ];
        columns(ui, &[1.0; 3], 0.0, |ui, index| {
            let (command, hint) = starts[index];
            if tile(ui, command.icon(), command.label().trim_end_matches('…'), hint).clicked() {
                outbox.act(command);
            }
        });
        ui.add_space(space::XL);
        caption(ui, "Examples");
        for example in &welcome.examples {
            if tile(ui, icon::FLOW_ARROW, &example.title, &example.description).clicked() {
                outbox.act(Request::OpenExample { name: example.name.clone() });
            }
        }
        if !welcome.preferences.recent.is_empty() {
            ui.add_space(space::XL);
            caption(ui, "Recent");
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        for path in &welcome.preferences.recent {
            if Row::new(file_name(path)).icon(icon::FOLDER).detail(path).show(ui).clicked() {
                outbox.act(Request::Open { path: path.clone() });
            }
        }
    });
}

fn tile(ui: &mut Ui, glyph: &str, title: &str, hint: &str) -> Response {
    let colors = colors(ui);
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 72.0), Sense::click());
    let outline = Stroke::new(1.0, if response.hovered() { colors.accent } else { colors.outline });
    ui.painter().add(colors.card_shadow().as_shape(rect, radius::CARD));
    ui.painter().rect(rect, radius::CARD, colors.raised, outline, StrokeKind::Inside);
    let inner = rect.shrink(space::L);
    let badge = Rect::from_min_size(inner.min, Vec2::splat(inner.height()));
    ui.painter().rect_filled(badge, radius::CARD, colors.tint(colors.accent));
    paint_icon(ui.painter(), badge.center(), glyph, 22.0, colors.accent);
    let (first, second) = inner.with_min_x(badge.right() + space::M).split_top_bottom_at_fraction(0.52);
    paint_line(ui.painter(), first, Align2::LEFT_CENTER, title, text::strong(), colors.text);
    paint_line(ui.painter(), second, Align2::LEFT_CENTER, hint, text::small(), colors.weak);
    describe(ui, &response, Role::Button, title);
    response.on_hover_cursor(CursorIcon::PointingHand)
}
