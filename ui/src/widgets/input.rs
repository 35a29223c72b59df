//! A box to type in.

use egui::{
    Color32, FontId, Frame, Id, Key, Margin, Response, RichText, Stroke, StrokeKind, TextEdit, Ui,
    text::{CCursor, CCursorRange},
    vec2,
};

use super::paint_leading_icon;
use crate::theme::{colors, radius, size, space, text};

#[must_use]
pub struct Input<'a> {
    id: Id,
    label: &'a str,
    hint: &'a str,
    icon: Option<&'a str>,
    font: FontId,
    color: Option<Color32>,
    lines: usize,
    bare: bool,
    compact: bool,
    faulty: bool,
    takes_focus: bool,
}

impl<'a> Input<'a> {
    /// The label is for screen readers.
    pub fn new(id: Id, label: &'a str) -> Self {
        let font = text::body();
        Self {
            id,
            label,
            hint: "",
            icon: None,
            font,
            color: None,
            lines: 1,
            bare: false,
            compact: false,
            faulty: false,
            takes_focus: false,
        }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint, ..self }
    }

    pub fn icon(self, glyph: &'a str) -> Self {
        Self { icon: Some(glyph), ..self }
    }

    pub fn font(self, font: FontId) -> Self {
        Self { font, ..self }
    }

    pub fn color(self, color: Color32) -> Self {
        Self { color: Some(color), ..self }
    }

    pub fn lines(self, lines: usize) -> Self {
        Self { lines, ..self }
    }

    /// It looks like a label until it is hovered.
    pub fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    /// Low enough for a row of tabs.
    pub fn compact(self) -> Self {
        Self { compact: true, ..self }
    }

    pub fn faulty(self, faulty: bool) -> Self {
        Self { faulty, ..self }
    }

    /// Takes the keyboard now, with all its text selected.
    pub fn take_focus(self, takes_focus: bool) -> Self {
        Self { takes_focus, ..self }
    }

    pub fn edit(self, ui: &mut Ui, value: &mut String) -> Response {
        let colors = colors(ui);
        if self.takes_focus {
            let mut state = TextEdit::load_state(ui, self.id).unwrap_or_default();
            state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(value.chars().count()))));
            state.store(ui, self.id);
            ui.memory_mut(|memory| memory.request_focus(self.id));
        }
        let mut frame = input_frame(ui);
        frame.inner_margin.left += self.icon.map_or(0, |_| size::ICON as i8 + 6);
        if self.compact {
            (frame.inner_margin.top, frame.inner_margin.bottom) = (4, 4);
        }
        if self.bare {
            frame = frame.fill(Color32::TRANSPARENT).inner_margin(Margin::symmetric(6, 4));
        }
        let edit = match self.lines {
            1 => TextEdit::singleline(value).align(egui::Align2::LEFT_CENTER),
            lines => TextEdit::multiline(value).desired_rows(lines),
        };
        let edit = edit.id(self.id).frame(frame).desired_width(f32::INFINITY);
        let edit = edit.min_size(vec2(0.0, if self.bare || self.compact { size::ROW } else { size::CONTROL }));
        let edit = edit.hint_text(RichText::new(self.hint).font(FontId::proportional(self.font.size))).font(self.font);
        let response = ui.add(edit.text_color(self.color.unwrap_or(colors.text)));

        if let Some(glyph) = self.icon {
            paint_leading_icon(ui.painter(), response.rect.shrink(space::S), glyph, colors.faint);
        }
        if !self.bare || response.hovered() || response.has_focus() {
            outline_input(ui, &response, self.faulty);
        }
        ui.accesskit_node_builder(self.id, |node| node.set_label(self.label));
        response
    }

    /// Gives the new text after each keystroke.
    pub fn live(self, ui: &mut Ui, value: &str) -> Option<String> {
        let (response, draft) = self.drafted(ui, value);
        response.changed().then_some(draft)
    }

    /// Gives the new text when the user has finished with it. Escape takes it back.
    pub fn settled(self, ui: &mut Ui, value: &str) -> Option<String> {
        let had_draft = ui.data(|data| data.get_temp::<Draft>(self.id)).is_some();
        let (response, draft) = self.drafted(ui, value);
        let has_ended = had_draft && !ui.memory(|memory| memory.has_focus(response.id));
        (has_ended && draft != value && !ui.input(|input| input.key_pressed(Key::Escape))).then_some(draft)
    }

    /// While the box has the keyboard it shows what was typed, whatever the model has made of that.
    fn drafted(self, ui: &mut Ui, value: &str) -> (Response, String) {
        let (id, pass) = (self.id, ui.cumulative_pass_nr());
        let kept = ui.data_mut(|data| data.remove_temp::<Draft>(id)).filter(|draft| draft.pass + 1 >= pass);
        let mut text = kept.map_or_else(|| value.into(), |draft| draft.text);
        let response = self.edit(ui, &mut text);
        if ui.memory(|memory| memory.has_focus(id)) {
            ui.data_mut(|data| data.insert_temp(id, Draft { text: text.clone(), pass }));
        }
        (response, text)
    }
}

#[derive(Clone, Default)]
struct Draft {
    text: String,
    /// A draft lapses when its box is no longer drawn.
    pass: u64,
}

pub fn input_frame(ui: &Ui) -> Frame {
    Frame::new().fill(colors(ui).surface).corner_radius(radius::CONTROL).inner_margin(Margin::symmetric(9, 7))
}

pub fn outline_input(ui: &Ui, response: &Response, faulty: bool) {
    let colors = colors(ui);
    let (width, color) = match (response.has_focus(), faulty) {
        (true, _) => (1.5, colors.accent),
        (false, true) => (1.0, colors.error),
        (false, false) => (1.0, if response.hovered() { colors.faint } else { colors.outline }),
    };
    ui.painter().rect_stroke(response.rect, radius::CONTROL, Stroke::new(width, color), StrokeKind::Inside);
}
