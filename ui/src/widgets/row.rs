//! A line of a list, a tree or a menu.

use egui::{Align2, Color32, Popup, Response, Sense, Ui, WidgetType, vec2};

use super::{describe, divider, paint_leading_icon, paint_line};
use crate::theme::{colors, radius, size, space, text};

#[must_use]
#[derive(Default)]
pub struct Row<'a> {
    label: &'a str,
    spoken: Option<String>,
    icon: Option<&'a str>,
    icon_color: Option<Color32>,
    detail: &'a str,
    selected: bool,
    disabled: bool,
    draggable: bool,
}

impl<'a> Row<'a> {
    pub fn new(label: &'a str) -> Self {
        Self { label, ..Self::default() }
    }

    pub fn icon(self, glyph: &'a str) -> Self {
        Self { icon: Some(glyph), ..self }
    }

    pub fn icon_color(self, color: Color32) -> Self {
        Self { icon_color: Some(color), ..self }
    }

    /// Faint text at the end, such as a shortcut or a type.
    pub fn detail(self, detail: &'a str) -> Self {
        Self { detail, ..self }
    }

    /// What screen readers call it, where the label alone says too little.
    pub fn spoken(self, name: String) -> Self {
        Self { spoken: Some(name), ..self }
    }

    pub fn selected(self, selected: bool) -> Self {
        Self { selected, ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { disabled: !enabled, ..self }
    }

    pub fn draggable(self) -> Self {
        Self { draggable: true, ..self }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let colors = colors(ui);
        let sense = match (self.disabled, self.draggable) {
            (true, _) => Sense::hover(),
            (false, true) => Sense::click_and_drag(),
            (false, false) => Sense::click(),
        };
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::ROW), sense);
        describe(ui, &response, WidgetType::Button, self.spoken.as_deref().unwrap_or(self.label));
        if !ui.is_rect_visible(rect) {
            return response;
        }
        let (fill, ink, icon_ink) = match () {
            _ if self.disabled => (Color32::TRANSPARENT, colors.faint, colors.faint),
            _ if self.selected => (colors.tint(colors.accent), colors.accent, colors.accent),
            _ if response.hovered() => (colors.hover, colors.text, colors.text),
            _ => (Color32::TRANSPARENT, colors.text, colors.weak),
        };
        ui.painter().rect_filled(rect, radius::CONTROL, fill);
        let mut inner = rect.shrink2(vec2(space::S, 0.0));
        if let Some(glyph) = self.icon {
            inner = paint_leading_icon(ui.painter(), inner, glyph, self.icon_color.unwrap_or(icon_ink));
            inner.min.x += 2.0;
        }
        let used = paint_line(ui.painter(), inner, Align2::LEFT_CENTER, self.label, text::body(), ink);
        let rest = inner.with_min_x(used.right() + space::L);
        if rest.width() > space::XL {
            paint_line(ui.painter(), rest, Align2::RIGHT_CENTER, self.detail, text::small(), colors.faint);
        }
        response
    }
}

/// Fills a menu, such as `Popup::menu(&button)` or `Popup::context_menu(&response)`, with rows.
pub fn menu(popup: Popup<'_>, rows: impl FnOnce(&mut Ui)) {
    popup.gap(space::XS).show(|ui| {
        ui.set_width(size::MENU);
        ui.spacing_mut().item_spacing.y = 0.0;
        rows(ui);
    });
}

pub fn menu_divider(ui: &mut Ui) {
    ui.add_space(space::XS);
    divider(ui);
    ui.add_space(space::XS);
}
