//! A line of a list, a tree or a menu.

use egui::{Align2, Color32, Popup, Response, Role, Sense, Ui, vec2};

use egui_phosphor::regular as icon;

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

    /// Faint text after the label: a shortcut, a type or a sentence.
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
        describe(ui, &response, Role::Button, self.spoken.as_deref().unwrap_or(self.label));
        if !ui.clip_rect().intersects(rect) {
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
        if self.detail.ends_with('.') {
            // Sentences read best from a common left edge.
            let column = rest.with_min_x(rest.left().max(inner.left() + 88.0));
            paint_line(ui.painter(), column, Align2::LEFT_CENTER, self.detail, text::small(), colors.weak);
        } else if rest.width() > space::XL {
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

/// The heading of a part that unfolds. Tells whether that is open.
pub fn fold(ui: &mut Ui, id: egui::Id, title: &str, detail: &str) -> bool {
    super::with_state(ui, id, |ui, is_open: &mut bool| {
        let colors = colors(ui);
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::SMALL_CONTROL), Sense::click());
        *is_open ^= response.clicked();
        let ink = if response.hovered() { colors.accent } else { colors.text };
        let caret = if *is_open { icon::CARET_DOWN } else { icon::CARET_RIGHT };
        super::paint_icon(ui.painter(), rect.left_center() + vec2(5.0, 0.0), caret, 12.0, ink);
        paint_line(
            ui.painter(),
            rect.with_min_x(rect.left() + space::L),
            Align2::LEFT_CENTER,
            title,
            text::strong(),
            ink,
        );
        paint_line(ui.painter(), rect, Align2::RIGHT_CENTER, detail, text::small(), colors.weak);
        describe(ui, &response, Role::DisclosureTriangle, title);
        *is_open
    })
}

/// A node of a tree, with its value in a second column.
#[must_use]
pub struct TreeRow<'a> {
    pub id: egui::Id,
    pub depth: usize,
    pub icon: &'a str,
    pub name: &'a str,
    pub value: &'a str,
    pub color: Color32,
    /// For a node with children, whether they show at first.
    pub unfolds: Option<bool>,
}

impl TreeRow<'_> {
    /// Also tells whether the node's children are to be shown.
    pub fn show(self, ui: &mut Ui) -> (Response, bool) {
        const NAME_WIDTH: f32 = 280.0;
        let colors = colors(ui);
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), size::SMALL_CONTROL));
        let response = ui.interact(rect, self.id, Sense::click_and_drag());
        let is_flipped = ui.data(|data| data.get_temp(self.id)).unwrap_or(false) ^ response.clicked();
        if response.clicked() {
            ui.data_mut(|data| data.insert_temp(self.id, is_flipped));
        }
        let is_open = self.unfolds.is_some_and(|at_first| at_first ^ is_flipped);
        if ui.clip_rect().intersects(rect) {
            ui.painter().rect_filled(
                rect,
                radius::CONTROL,
                if response.hovered() { colors.hover } else { Color32::TRANSPARENT },
            );
            let name = rect.with_min_x(rect.left() + (self.depth + 1) as f32 * space::L + space::XS);
            let caret = self.unfolds.map_or("", |_| if is_open { icon::CARET_DOWN } else { icon::CARET_RIGHT });
            super::paint_icon(ui.painter(), name.left_center() - vec2(10.0, 0.0), caret, 11.0, colors.weak);
            let (name, value) = paint_leading_icon(ui.painter(), name, self.icon, colors.faint)
                .split_left_right_at_x(name.left().max(rect.left() + NAME_WIDTH / 2.0) + NAME_WIDTH / 2.0);
            paint_line(ui.painter(), name, Align2::LEFT_CENTER, self.name, text::body(), colors.text);
            paint_line(ui.painter(), value, Align2::LEFT_CENTER, self.value, text::value(), self.color);
            describe(ui, &response, Role::Label, &format!("{}: {}", self.name, self.value));
        }
        (response, is_open)
    }
}
