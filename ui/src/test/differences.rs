//! A test's differences, as a table.

use egui::Ui;
use weft_model::test::{TestResult, Verdict};

use crate::{
    theme::{colors, space, text},
    widgets::{caption, columns, divider, label, short_label},
    wording::{counted, grouped},
};

const WEIGHTS: [f32; 5] = [1.2, 0.4, 1.6, 2.4, 2.4];

pub fn show(ui: &mut Ui, result: &TestResult) {
    if result.differences.is_empty() {
        return;
    }
    let colors = colors(ui);
    ui.spacing_mut().item_spacing.y = space::XS + 2.0;
    let (titles, found_ink) = match result.verdict {
        Verdict::Updated => (["Step", "Row", "Field", "Was expected", "Now expected"], colors.good),
        _ => (["Step", "Row", "Field", "Expected", "Found"], colors.error),
    };
    columns(ui, &WEIGHTS, 0.0, |ui, column| _ = caption(ui, titles[column]));
    for (index, difference) in result.differences.iter().enumerate() {
        divider(ui);
        let row = difference.row.map(|row| grouped(row as u64)).unwrap_or_default();
        let cells = [
            (&difference.step, text::body(), colors.text),
            (&row, text::value(), colors.weak),
            (&difference.field, text::body(), colors.text),
            (&difference.expected, text::value(), colors.text),
            (&difference.found, text::value(), found_ink),
        ];
        ui.push_id(index, |ui| {
            columns(ui, &WEIGHTS, 0.0, |ui, column| {
                let (words, font, ink) = &cells[column];
                short_label(ui, words, font.clone(), *ink);
            });
        });
    }
    let more = result.difference_count - result.differences.len();
    if more > 0 {
        label(ui, &format!("and {}", counted(more as u64, "more difference")), text::body(), colors.weak);
    }
}
