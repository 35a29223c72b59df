//! A wizard's heading.

use egui::{Align2, Ui, vec2};
use egui_phosphor::regular as icon;

use super::{bar, label, paint_icon, paint_line};
use crate::theme::{colors, size, space, text};

pub fn stages(ui: &mut Ui, title: &str, names: &[&str], current: usize) {
    let colors = colors(ui);
    let stages = |ui: &mut Ui| {
        for (place, name) in names.iter().enumerate().rev() {
            let (font, words, fill, ink) = match place == current {
                true => (text::strong(), colors.text, colors.accent, colors.on_accent),
                false => (text::body(), colors.weak, colors.hover, colors.weak),
            };
            label(ui, name, font, words);
            let (_, dot) = ui.allocate_space(vec2(20.0, 20.0));
            ui.painter().circle_filled(dot.center(), dot.width() / 2.0, fill);
            match place < current {
                true => paint_icon(ui.painter(), dot.center(), icon::CHECK, 12.0, colors.good),
                false => {
                    _ = paint_line(
                        ui.painter(),
                        dot,
                        Align2::CENTER_CENTER,
                        &(place + 1).to_string(),
                        text::caption(),
                        ink,
                    )
                }
            }
            ui.add_space(space::L);
        }
    };
    bar(ui, size::ROW, stages, |ui| _ = label(ui, title, text::title(), colors.text));
}
