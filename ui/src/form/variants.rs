//! The control for a choice that brings settings of its own.

use egui::{Frame, Margin, Stroke, Ui};
use serde_json::Value;
use weft_model::form::Choice;

use super::{
    FormView, Spot,
    values::{choice_items, default_hint},
};
use crate::{
    theme::{colors, space},
    widgets::{Item, Select},
};

impl FormView<'_> {
    pub(super) fn show_variant(&self, ui: &mut Ui, spot: &Spot, tag: &str, choices: &[Choice]) {
        let chosen = choices.iter().position(|choice| spot.value[tag] == *choice.value);
        // An absent setting has its default, which is the first choice unless it may be left out.
        let chosen = chosen.or((!spot.setting.optional).then_some(0));
        let none = spot.setting.optional.then(|| Item::new(default_hint(spot.setting)));
        let items: Vec<Item> = choice_items(choices).into_iter().map(|(item, _)| item).chain(none).collect();
        let current = chosen.unwrap_or(choices.len());
        let select = Select { faulty: self.is_faulty(spot), ..Select::new(&spot.label, &items, Some(current)) };
        if let Some(picked) = select.show(ui).filter(|picked| *picked != current) {
            self.set(&spot.pointer, choices.get(picked).map_or(Value::Null, |choice| choice.blank(tag)));
        }
        let Some(choice) = chosen.and_then(|index| choices.get(index)) else {
            if choices.iter().any(|choice| choice.value == "keyring") {
                self.offer_keyring(ui, spot);
            }
            return;
        };
        let (spots, before) = (self.spots(&choice.settings, &spot.pointer, spot.number), self.edits.borrow().len());
        if !spots.is_empty() {
            ui.add_space(space::XS);
            indented(ui, |ui| {
                self.show_settings(ui, spots);
                if choice.value == "keyring" {
                    self.offer_keyring(ui, spot);
                }
            });
        }
        if spot.value.is_null() && self.edits.borrow().len() > before {
            self.set(&spot.pointer, choice.blank(tag));
            self.edits.borrow_mut()[before..].rotate_right(1);
        }
    }
}

/// Settings that belong to the control above them.
pub(super) fn indented(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let shown = Frame::new().inner_margin(Margin { left: space::M as i8, ..Margin::ZERO }).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = space::S;
        contents(ui);
    });
    let rect = shown.response.rect;
    ui.painter().vline(rect.left() + 1.0, rect.y_range(), Stroke::new(2.0, colors(ui).divider));
}
