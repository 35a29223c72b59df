//! Buttons, tabs and switches.

use egui::{
    Align2, Color32, CursorIcon, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, pos2, vec2,
};
use egui_phosphor::regular as icon;

use super::{describe, paint_icon, paint_leading_icon, paint_line, text_width};
use crate::theme::{colors, radius, size, space, text};

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Outlined,
    Primary,
    Quiet,
    Link,
}

#[must_use]
pub struct Button<'a> {
    label: &'a str,
    spoken: Option<&'a str>,
    icon: Option<&'a str>,
    look: Look,
    opens_menu: bool,
    enabled: bool,
}

impl<'a> Button<'a> {
    pub fn new(label: &'a str) -> Self {
        Self { label, spoken: None, icon: None, look: Look::Outlined, opens_menu: false, enabled: true }
    }

    /// The one thing that a screen is mostly for.
    pub fn primary(label: &'a str) -> Self {
        Self { look: Look::Primary, ..Self::new(label) }
    }

    /// It has no outline until it is hovered.
    pub fn quiet(label: &'a str) -> Self {
        Self { look: Look::Quiet, ..Self::new(label) }
    }

    pub fn link(label: &'a str) -> Self {
        Self { look: Look::Link, ..Self::new(label) }
    }

    pub fn icon(self, glyph: &'a str) -> Self {
        Self { icon: Some(glyph), ..self }
    }

    /// What screen readers call it, where the label alone says too little.
    pub fn spoken(self, name: &'a str) -> Self {
        Self { spoken: Some(name), ..self }
    }

    pub fn opens_menu(self) -> Self {
        Self { opens_menu: true, ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        const LONGEST_LABEL: f32 = 280.0;
        let colors = colors(ui);
        let (font, height, padding) = match self.look {
            Look::Link => (text::body(), size::SMALL_CONTROL, 0.0),
            Look::Quiet => (text::strong(), size::CONTROL, space::S),
            Look::Outlined | Look::Primary => (text::strong(), size::CONTROL, space::M),
        };
        let extras = self.icon.map_or(0.0, |_| size::ICON + 6.0) + if self.opens_menu { size::ICON + 2.0 } else { 0.0 };
        let width = text_width(ui, self.label, font.clone()).min(LONGEST_LABEL) + extras + 2.0 * padding;
        let sense = if self.enabled { Sense::click() } else { Sense::hover() };
        let (rect, response) = ui.allocate_exact_size(vec2(width, height), sense);
        let hovered = self.enabled && response.hovered();
        let (fill, outline, ink) = match self.look {
            Look::Primary if hovered => (colors.accent.lerp_to_gamma(colors.text, 0.15), None, colors.on_accent),
            Look::Primary => (colors.accent, None, colors.on_accent),
            Look::Outlined => (if hovered { colors.hover } else { colors.raised }, Some(colors.outline), colors.text),
            Look::Quiet => (if hovered { colors.hover } else { Color32::TRANSPARENT }, None, colors.text),
            Look::Link => (Color32::TRANSPARENT, None, if hovered { colors.text } else { colors.accent }),
        };
        let mut painter = ui.painter().clone();
        painter.multiply_opacity(if self.enabled { 1.0 } else { 0.45 });
        painter.rect(
            rect,
            radius::CONTROL,
            fill,
            outline.map_or(Stroke::NONE, |color| Stroke::new(1.0, color)),
            StrokeKind::Inside,
        );
        let mut inner = rect.shrink2(vec2(padding, 0.0));
        if let Some(glyph) = self.icon {
            inner = paint_leading_icon(&painter, inner, glyph, ink);
        }
        if self.opens_menu {
            paint_icon(&painter, inner.right_center() - vec2(6.0, 0.0), icon::CARET_DOWN, 12.0, colors.weak);
            inner.max.x -= size::ICON + 2.0;
        }
        paint_line(&painter, inner, Align2::LEFT_CENTER, self.label, font, ink);
        describe(ui, &response, Role::Button, self.spoken.unwrap_or(self.label));
        if self.enabled { response.on_hover_cursor(CursorIcon::PointingHand) } else { response }
    }
}

/// A button that shows only an icon. Its label is its tooltip.
#[must_use]
pub struct IconButton<'a> {
    glyph: &'a str,
    label: &'a str,
    side: f32,
    active: bool,
    enabled: bool,
    shy: bool,
}

impl<'a> IconButton<'a> {
    pub fn new(glyph: &'a str, label: &'a str) -> Self {
        Self { glyph, label, side: size::ROW, active: false, enabled: true, shy: false }
    }

    pub fn small(self) -> Self {
        Self { side: 20.0, ..self }
    }

    pub fn active(self, active: bool) -> Self {
        Self { active, ..self }
    }

    pub fn enabled(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }

    /// Keeps it out of sight until the pointer or the keyboard reaches it.
    pub fn shy(self, shy: bool) -> Self {
        Self { shy, ..self }
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let (id, rect) = ui.allocate_space(Vec2::splat(self.side));
        self.show_at(ui, rect.center(), id)
    }

    /// Lays it over what is already there.
    pub fn show_at(self, ui: &Ui, center: egui::Pos2, id: egui::Id) -> Response {
        let colors = colors(ui);
        let rect = Rect::from_center_size(center, Vec2::splat(self.side));
        let response = ui.interact(rect, id, if self.enabled { Sense::click() } else { Sense::hover() });
        let (fill, ink) = match () {
            _ if !self.enabled => (Color32::TRANSPARENT, colors.outline),
            _ if self.active => (colors.tint(colors.accent), colors.accent),
            _ if response.hovered() => (colors.hover, colors.text),
            _ => (Color32::TRANSPARENT, colors.weak),
        };
        if !self.shy || self.active || response.hovered() || response.has_focus() {
            ui.painter().rect_filled(rect, radius::CONTROL, fill);
            if self.glyph == icon::DOTS_THREE_VERTICAL {
                // The font's dots are too fine to see at this size.
                [-4.0, 0.0, 4.0]
                    .into_iter()
                    .for_each(|y| _ = ui.painter().circle_filled(center + vec2(0.0, y), 1.2, ink));
            } else {
                paint_icon(ui.painter(), center, self.glyph, size::ICON.min(self.side - 6.0), ink);
            }
        }
        describe(ui, &response, Role::Button, self.label);
        response.on_hover_text(self.label)
    }
}

#[must_use]
pub struct Tab<'a> {
    pub label: &'a str,
    pub selected: bool,
    /// A count, and its colour.
    pub badge: Option<(usize, Color32)>,
}

impl Tab<'_> {
    pub fn show(self, ui: &mut Ui) -> Response {
        const BADGE: Vec2 = vec2(22.0, 18.0);
        let colors = colors(ui);
        let label_width = text_width(ui, self.label, text::strong());
        let width = label_width + self.badge.map_or(0.0, |_| BADGE.x + 6.0);
        let (rect, response) = ui.allocate_exact_size(vec2(width, size::TABS), Sense::click());
        let font = if self.selected { text::strong() } else { text::body() };
        let ink = if self.selected || response.hovered() { colors.text } else { colors.weak };
        paint_line(
            ui.painter(),
            rect.with_max_x(rect.left() + label_width),
            Align2::CENTER_CENTER,
            self.label,
            font,
            ink,
        );
        if let Some((count, color)) = self.badge {
            let badge = Align2::RIGHT_CENTER.align_size_within_rect(BADGE, rect);
            ui.painter().rect_filled(badge, BADGE.y / 2.0, colors.tint(color));
            paint_line(ui.painter(), badge, Align2::CENTER_CENTER, &count.to_string(), text::caption(), color);
        }
        if self.selected {
            ui.painter().rect_filled(rect.with_min_y(rect.bottom() - 2.0), 1.0, colors.accent);
        }
        describe(ui, &response, Role::Button, &format!("{} tab", self.label));
        response
    }
}

/// One of several views, small enough to stand many in a row.
#[must_use]
pub struct Pill<'a> {
    pub label: &'a str,
    pub icon: &'a str,
    pub selected: bool,
    /// Its view has something set.
    pub marked: bool,
    /// It shows only its icon.
    pub bare: bool,
}

impl Pill<'_> {
    pub fn show(self, ui: &mut Ui) -> Response {
        let (colors, label) = (colors(ui), if self.bare { "" } else { self.label });
        let width = text_width(ui, label, text::body()) + if self.bare { size::ROW } else { size::ROW + space::S };
        let (rect, response) = ui.allocate_exact_size(vec2(width, size::SMALL_CONTROL), Sense::click());
        let (fill, ink) = match () {
            _ if self.selected => (colors.tint(colors.accent), colors.accent),
            _ if response.hovered() => (colors.hover, colors.text),
            _ => (Color32::TRANSPARENT, if self.marked { colors.text } else { colors.weak }),
        };
        ui.painter().rect_filled(rect, radius::CONTROL, fill);
        let words = paint_leading_icon(
            ui.painter(),
            rect.shrink2(vec2(6.0, 0.0)),
            self.icon,
            if self.marked { colors.accent } else { ink },
        );
        paint_line(ui.painter(), words, Align2::LEFT_CENTER, label, text::body(), ink);
        describe(ui, &response, Role::Button, &format!("{} tab", self.label));
        response
    }
}

/// A switch with its label after it. It was flipped if the response was clicked.
pub fn switch(ui: &mut Ui, label: &str, on: bool) -> Response {
    const TRACK: Vec2 = vec2(28.0, 16.0);
    let colors = colors(ui);
    let width = (TRACK.x + space::S + text_width(ui, label, text::body())).min(ui.available_width());
    let (rect, response) = ui.allocate_exact_size(vec2(width, size::SMALL_CONTROL), Sense::click());
    let track = Align2::LEFT_CENTER.align_size_within_rect(TRACK, rect);
    let shift = ui.animate_bool_responsive(response.id, on);
    ui.painter().rect_filled(track, TRACK.y / 2.0, colors.outline.lerp_to_gamma(colors.accent, shift));
    let knob = pos2(track.left() + TRACK.y / 2.0 + shift * (TRACK.x - TRACK.y), track.center().y);
    ui.painter().circle_filled(knob, TRACK.y / 2.0 - 2.0, colors.surface);
    paint_line(
        ui.painter(),
        rect.with_min_x(track.right() + space::S),
        Align2::LEFT_CENTER,
        label,
        text::body(),
        colors.text,
    );
    describe(ui, &response, Role::CheckBox, label);
    response.widget_info(|| WidgetInfo::selected(Role::CheckBox, true, on, label));
    response
}
