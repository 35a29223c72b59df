//! A step's page of the manual. The designer carries it, so that it needs no network and is of the same version.

use egui::Ui;
use weft_model::Kind;

use crate::{
    theme::{colors, size, space, text},
    widgets::{Button, bar, columns, divider, label, prose},
};

const REFERENCE: &str = include_str!("../../../docs/steps.md");

/// Tells whether it is done.
pub fn show(ui: &mut Ui, kind: Kind) -> bool {
    let (colors, name) = (colors(ui), kind.about().label);
    let mut is_done = false;
    let close = |ui: &mut Ui| is_done = Button::new("Close").show(ui).clicked();
    bar(ui, size::CONTROL, close, |ui| _ = label(ui, &format!("Manual: {name}"), text::title(), colors.text));
    prose(ui, &kind.form().description, text::body(), colors.text);
    ui.add_space(space::S);
    let height = ui.content_rect().height() - 280.0;
    egui::ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
        for [setting, key, holds, notes] in settings_of(name) {
            divider(ui);
            columns(ui, &[0.24, 0.26, 0.5], 0.0, |ui, column| {
                let (words, font, color) = match column {
                    0 if key.contains('.') => (setting, text::body(), colors.text),
                    0 => (setting, text::strong(), colors.text),
                    1 => (holds, text::body(), colors.weak),
                    _ => (notes, text::body(), colors.text),
                };
                prose(ui, words, font, color);
            });
        }
    });
    is_done
}

/// The rows of the table in a step's section.
fn settings_of(name: &str) -> impl Iterator<Item = [&'static str; 4]> {
    let section = REFERENCE.split("\n## ").find(|section| section.lines().next() == Some(name)).unwrap_or_default();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| ")?.strip_suffix(" |")).skip(1);
    rows.filter_map(|row| Vec::from_iter(row.splitn(4, " | ")).try_into().ok())
}
