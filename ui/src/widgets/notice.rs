//! Text that explains: problems, and what to do with an empty panel.

use egui::{Align, Color32, FontId, Frame, Layout, Response, TextFormat, Ui, UiBuilder, text::LayoutJob, vec2};
use weft_model::{Diagnostic, diagnostic::Fix};

use super::{Button, icon_label, label, paint_icon};
use crate::{
    theme::{colors, radius, severity_icon, space, text},
    wording::{explained, whereabouts},
};

/// Wrapped text in which `names` between backticks look like values.
pub fn prose(ui: &mut Ui, sentences: &str, font: FontId, color: Color32) -> Response {
    let mut job = LayoutJob::default();
    for (index, part) in sentences.split('`').enumerate() {
        let font = if index % 2 == 0 { font.clone() } else { FontId::monospace(font.size - 0.5) };
        job.append(part, 0.0, TextFormat { valign: Align::Center, ..TextFormat::simple(font, color) });
    }
    ui.add(egui::Label::new(job).wrap())
}

/// Tells whether the problem's fix was clicked.
pub fn problem_card(ui: &mut Ui, problem: &Diagnostic) -> bool {
    let colors = colors(ui);
    let color = colors.of_severity(problem.severity);
    let frame = Frame::new().fill(colors.tint(color)).corner_radius(radius::CONTROL).inner_margin(space::S);
    let mut fixed = false;
    frame.show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().item_spacing = vec2(6.0, 2.0);
        ui.horizontal_top(|ui| {
            icon_label(ui, severity_icon(problem.severity), color);
            ui.vertical(|ui| {
                prose(ui, &explained(problem), text::body(), colors.text);
                let place = whereabouts(problem);
                if !place.is_empty() {
                    label(ui, &place, text::small(), colors.weak);
                }
                if let Some(fix) = &problem.fix {
                    let words = match fix {
                        Fix::Replace(with) => format!("Use {with}"),
                        Fix::WidenStructure { structure, .. } => format!("Widen {structure} to fit"),
                    };
                    fixed = Button::link(&words).icon(egui_phosphor::regular::WRENCH).spoken("Fix").show(ui).clicked();
                }
            });
        });
    });
    fixed
}

/// Fills a panel that has nothing to show. Tells whether the button, if there is one, was clicked.
pub fn empty_state(ui: &mut Ui, glyph: &str, title: &str, advice: &str, button: Option<Button<'_>>) -> bool {
    const SIZE: egui::Vec2 = vec2(400.0, 152.0);
    let colors = colors(ui);
    let room = ui.available_rect_before_wrap();
    let rect = egui::Rect::from_center_size(room.center(), SIZE.min(room.size() - vec2(space::XL, 0.0)));
    let ui = &mut ui.new_child(UiBuilder::new().max_rect(rect).layout(Layout::top_down(Align::Center)));
    ui.spacing_mut().item_spacing.y = 6.0;
    let (_, tile) = ui.allocate_space(vec2(40.0, 40.0));
    ui.painter().rect_filled(tile, radius::CARD, colors.tint(colors.accent));
    paint_icon(ui.painter(), tile.center(), glyph, 22.0, colors.accent);
    ui.add_space(2.0);
    label(ui, title, text::strong(), colors.text);
    prose(ui, advice, text::body(), colors.weak);
    ui.add_space(space::XS);
    button.is_some_and(|button| button.show(ui).clicked())
}
