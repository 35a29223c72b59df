//! A small table to type in, or to paste a spreadsheet's cells into.

use egui::{Event, ScrollArea, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::form::TextKind;

use super::{FormView, Spot};
use crate::{
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Input, columns, label, short_label},
};

const NARROWEST_COLUMN: f32 = 88.0;

type Cells = Vec<Vec<Option<String>>>;

impl FormView<'_> {
    pub(super) fn show_grid(&self, ui: &mut Ui, spot: &Spot) {
        let names = self.typed_columns();
        if names.is_empty() {
            label(ui, "Add a field with no expression, to type its values here.", text::body(), colors(ui).weak);
            return;
        }
        let before: Cells = serde_json::from_value(spot.value.clone()).unwrap_or_default();
        let (mut rows, weights, room) = (before.clone(), vec![1.0; names.len()], ui.available_width());
        ScrollArea::horizontal().show(ui, |ui| {
            ui.set_width(room.max(names.len() as f32 * NARROWEST_COLUMN));
            ui.spacing_mut().item_spacing.y = space::XS;
            columns(ui, &weights, 20.0, |ui, column| {
                _ = short_label(ui, names.get(column).unwrap_or(&""), text::small(), colors(ui).weak)
            });
            for row in 0..before.len() {
                if !ui.clip_rect().intersects(
                    ui.cursor().with_max_y(ui.cursor().top() + size::CONTROL).expand2(vec2(0.0, size::TOP_BAR)),
                ) {
                    ui.allocate_space(vec2(0.0, size::CONTROL));
                    continue;
                }
                columns(ui, &weights, 20.0, |ui, column| match names.get(column) {
                    Some(name) => self.show_cell(ui, &mut rows, (row, column), name, names.len()),
                    None => {
                        ui.add_space(6.0);
                        if IconButton::new(icon::X, &format!("Remove row {}", row + 1)).small().show(ui).clicked() {
                            rows.remove(row);
                        }
                    }
                });
            }
        });
        if Button::link("Add a row").icon(icon::PLUS).show(ui).clicked() {
            rows.push(vec![None; names.len()]);
        }
        if rows != before {
            self.set(&spot.pointer, rows.into());
        }
    }

    fn show_cell(&self, ui: &mut Ui, rows: &mut Cells, (row, column): (usize, usize), name: &str, width: usize) {
        let id = self.id.with(("cell", row, column));
        let pasted = if ui.memory(|memory| memory.has_focus(id)) { take_pasted_block(ui) } else { None };
        if pasted.is_some() {
            ui.memory_mut(|memory| memory.surrender_focus(id));
        }
        let mut current = rows.get(row).and_then(|cells| cells.get(column)?.clone()).unwrap_or_default();
        let label = format!("{name}, row {}", row + 1);
        let typed =
            Input::new(id, &label).hint("null").font(text::value()).edit(ui, &mut current).changed().then_some(current);
        let Some(block) = pasted.or(typed) else { return };
        for (down, line) in block.trim_end_matches(['\r', '\n']).split('\n').enumerate() {
            rows.resize(rows.len().max(row + down + 1), Vec::new());
            let cells = &mut rows[row + down];
            cells.resize(cells.len().max(width), None);
            for (cell, text) in cells[column..].iter_mut().zip(line.trim_end_matches('\r').split('\t')) {
                *cell = (!text.is_empty()).then(|| text.into());
            }
        }
    }

    /// The names that the form makes, but for those that have an expression beside them.
    fn typed_columns(&self) -> Vec<&str> {
        let all = self.form.walk(self.values);
        let of_kind = |wanted| all.iter().filter(move |found| found.text().is_some_and(|(kind, _)| kind == wanted));
        let item_of = |pointer: &str| pointer.rsplit_once('/').map(|(item, _)| item.to_owned());
        let computed: Vec<_> = of_kind(TextKind::Expression).map(|found| item_of(&found.pointer)).collect();
        of_kind(TextKind::NewName)
            .filter(|found| !computed.contains(&item_of(&found.pointer)))
            .filter_map(|found| found.value.as_str())
            .collect()
    }
}

/// Pasted text that spans several cells.
fn take_pasted_block(ui: &Ui) -> Option<String> {
    ui.input_mut(|input| {
        let place =
            input.events.iter().position(|event| matches!(event, Event::Paste(text) if text.contains(['\t', '\n'])))?;
        if let Event::Paste(text) = input.events.remove(place) { Some(text) } else { None }
    })
}
