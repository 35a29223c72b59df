//! Text that is there to be copied: an address, a command, a token.

use egui::{Frame, Label, Margin, RichText, Ui, vec2};
use egui_phosphor::regular as icon;

use super::IconButton;
use crate::theme::{colors, radius, size, space, text};

/// The button is named "Copy `what`".
pub fn copy_line(ui: &mut Ui, what: &str, line: &str) {
    const CONFIRMED_SECONDS: f64 = 1.5;
    let (colors, id) = (colors(ui), ui.scope_id().with(("copy", what)));
    let frame = Frame::new().fill(colors.recess).stroke((1.0, colors.divider)).corner_radius(radius::CONTROL);
    let shown = frame.inner_margin(Margin { right: size::CONTROL as i8, ..Margin::from(space::S) }).show(ui, |ui| {
        ui.take_available_width();
        ui.add(Label::new(RichText::new(line).font(text::value()).color(colors.text)).wrap().selectable(true));
    });
    let now = ui.input(|input| input.time);
    let is_copied = ui.data(|data| data.get_temp::<f64>(id)).is_some_and(|at| now - at < CONFIRMED_SECONDS);
    if is_copied {
        ui.request_repaint_after_secs(CONFIRMED_SECONDS as f32);
    }
    let (glyph, label) = (if is_copied { icon::CHECK } else { icon::COPY }, format!("Copy {what}"));
    let corner = shown.response.rect.right_top() + vec2(-space::L, space::L + 1.0);
    if IconButton::new(glyph, &label).small().active(is_copied).show_at(ui, corner, id).clicked() {
        ui.copy_text(line.into());
        ui.data_mut(|data| data.insert_temp(id, now));
        ui.request_repaint();
    }
}
