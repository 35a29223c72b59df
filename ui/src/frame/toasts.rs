//! Short messages at the foot of the window, which go away by themselves.

use egui::{Align2, Area, Frame, Id, Order, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{Diagnostic, Severity};

use crate::{
    theme::{colors, severity_icon, space, text},
    widgets::{IconButton, icon_label, label, prose},
    wording::{explained, whereabouts},
};

const MOST: usize = 4;
const WIDTH: f32 = 440.0;

#[derive(Default)]
pub struct Toasts {
    /// Each with the time at which it goes, once it has been shown.
    shown: Vec<(Diagnostic, Option<f64>)>,
}

impl Toasts {
    pub fn add(&mut self, message: Diagnostic) {
        self.shown.retain(|(other, _)| *other != message);
        self.shown.drain(..self.shown.len().saturating_sub(MOST - 1));
        self.shown.push((message, None));
    }

    pub fn show(&mut self, ui: &Ui) {
        if self.shown.is_empty() {
            return;
        }
        let now = ui.time();
        let area = Area::new(Id::unique("toasts"))
            .order(Order::Foreground)
            .anchor(Align2::RIGHT_BOTTOM, -vec2(space::L, space::L));
        area.show(ui, |ui| {
            ui.set_max_width(WIDTH);
            self.shown.retain_mut(|(message, until)| {
                let seconds = if message.severity == Severity::Note { 4.0 } else { 12.0 };
                let left = *until.get_or_insert(now + seconds) - now;
                ui.request_repaint_after_secs(left.max(0.0) as f32);
                !show_one(ui, message) && left > 0.0
            });
        });
    }
}

/// Tells whether it was dismissed.
fn show_one(ui: &mut Ui, message: &Diagnostic) -> bool {
    let colors = colors(ui);
    let shown = Frame::popup(ui.style()).inner_margin(space::M).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            match message.severity {
                Severity::Note => icon_label(ui, icon::CHECK_CIRCLE, colors.good),
                severity => icon_label(ui, severity_icon(severity), colors.of_severity(severity)),
            }
            ui.vertical(|ui| {
                ui.set_max_width(WIDTH - 4.0 * space::XL);
                ui.spacing_mut().item_spacing.y = 2.0;
                prose(ui, &explained(message), text::body(), colors.text);
                if message.place.file.is_some() {
                    label(ui, &whereabouts(message), text::small(), colors.weak);
                }
            });
            let (id, rect) = ui.allocate_space(vec2(space::L, space::L));
            IconButton::new(icon::X, "Dismiss").small().show_at(ui, rect.center(), id).clicked()
        })
    });
    shown.inner.inner
}
