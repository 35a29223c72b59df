//! What the expression editor offers for the word that is being typed.

use std::ops::Range;

use egui::{Area, Frame, Key, Modifiers, Order, Pos2, Response, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    Field, Type,
    expression::{TokenKind, quote_name, tokens, unquote},
    field::position_of,
    form::TextKind,
};

use super::{FormView, Spot, values::field_item};
use crate::{
    theme::{size, space},
    widgets::{Item, Row},
};

const MOST_OFFERS: usize = 8;

pub struct Offer {
    item: Item,
    pub text: String,
    pub replaces: Range<usize>,
}

#[derive(Clone, Default)]
pub struct Completion {
    /// Typing opens it. Merely moving the caret does not.
    is_open: bool,
    cursor: usize,
}

impl Completion {
    pub fn offers(&self, find: impl FnOnce() -> Vec<Offer>) -> Vec<Offer> {
        if self.is_open { find() } else { Vec::new() }
    }

    /// Takes the keys that steer the list, before the text box sees them. Gives the offer that was accepted.
    pub fn take_keys(&mut self, ui: &Ui, count: usize) -> Option<usize> {
        let pressed = |key| count > 0 && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        self.cursor = (self.cursor + usize::from(pressed(Key::ArrowDown))).saturating_sub(pressed(Key::ArrowUp).into());
        self.cursor = self.cursor.min(count.saturating_sub(1));
        self.is_open &= !pressed(Key::Escape);
        (pressed(Key::Enter) || pressed(Key::Tab)).then_some(self.cursor)
    }

    /// Gives the offer that the pointer went down on, which also takes the keyboard from the text box.
    pub fn show(&self, ui: &Ui, at: Pos2, offers: &[Offer]) -> Option<usize> {
        if offers.is_empty() {
            return None;
        }
        let area = Area::new(ui.scope_id().with("offers"))
            .order(Order::Foreground)
            .fade_in(false)
            .fixed_pos(at + vec2(-space::XL, space::S));
        let shown = area.show(ui, |ui| {
            Frame::popup(ui.style()).show(ui, |ui| {
                ui.set_width(size::MENU);
                ui.spacing_mut().item_spacing.y = 0.0;
                let rows = offers.iter().enumerate().map(|(index, Offer { item, .. })| {
                    let row = Row::new(&item.label).icon(item.icon.unwrap_or_default()).detail(&item.detail);
                    row.spoken(format!("Complete to {}", item.label)).selected(index == self.cursor).show(ui)
                });
                let rows: Vec<Response> = rows.collect();
                rows.iter().position(|row| row.contains_pointer() && ui.input(|input| input.pointer.primary_pressed()))
            })
        });
        shown.inner.inner
    }

    pub fn follow(&mut self, text_box: &Response) {
        let moved = text_box.ctx.input(|input| {
            input.pointer.any_pressed() || input.key_pressed(Key::ArrowLeft) || input.key_pressed(Key::ArrowRight)
        });
        if text_box.changed() {
            *self = Self { is_open: true, cursor: 0 };
        } else if moved || !text_box.has_focus() {
            self.is_open = false;
        }
    }
}

/// Where the `${` that is open at the end of a text has its expression.
pub fn embedded(text: &str) -> Option<usize> {
    text.rfind("${").map(|open| open + 2).filter(|start| !text[*start..].contains('}'))
}

impl FormView<'_> {
    pub(super) fn completions(&self, spot: &Spot, kind: TextKind, text: &str, caret: usize) -> Vec<Offer> {
        let Some(start) = (if kind.is_sql() { Some(0) } else { embedded(&text[..caret]) }) else { return Vec::new() };
        let source = &text[start..caret];
        let mut words = tokens(source);
        let is_word = |kind| matches!(kind, TokenKind::Name | TokenKind::Keyword | TokenKind::Parameter);
        let word = words
            .pop_if(|last| last.span.end == source.len() && is_word(last.kind))
            .map_or("", |last| &source[last.span]);
        let mut path = Vec::new();
        while let [.., holder, dot] = &words[..]
            && &source[dot.span.clone()] == "."
        {
            path.insert(0, unquote(&source[holder.span.clone()]));
            words.truncate(words.len() - 2);
        }
        if word.is_empty() && path.is_empty() && (kind.is_sql() || !source.is_empty()) {
            return Vec::new();
        }
        let typed = unquote(word).to_lowercase();
        let rank = |item: &Item| {
            item.label.to_lowercase().find(&typed).filter(|at| *at == 0 || item.icon != Some(icon::FUNCTION))
        };
        let mut known: Vec<_> = self
            .vocabulary(spot, kind, &path)
            .into_iter()
            .filter_map(|(item, text)| Some((rank(&item)?, item, text)))
            .collect();
        // A word that is whole needs no help, and Enter after it should not change it.
        let is_whole = tokens(word).first().is_some_and(|token| token.kind == TokenKind::Keyword)
            || known.iter().any(|(_, _, text)| text == word);
        known.sort_by_key(|(at, ..)| *at > 0);
        let offer = |(_, item, text)| Offer { item, text, replaces: caret - word.len()..caret };
        known.into_iter().take(if is_whole { 0 } else { MOST_OFFERS }).map(offer).collect()
    }

    /// All that an expression can name, each with its spelling. With a path, the fields within that.
    pub(super) fn vocabulary(&self, spot: &Spot, kind: TextKind, path: &[String]) -> Vec<(Item, String)> {
        let mut fields = self.fields_for(&spot.pointer, kind);
        if kind == TextKind::Query {
            let first = self.inputs.first().map(|(_, fields)| ("input", *fields));
            let tables = first.into_iter().chain(self.inputs.iter().map(|(name, fields)| (&**name, *fields)));
            let table = |(name, fields): (&str, &[Field])| Field {
                name: name.into(),
                kind: Type::Object,
                children: fields.to_vec(),
            };
            fields.extend(tables.filter(|(_, fields)| !fields.is_empty()).map(table));
        }
        let within = path.iter().fold(&fields[..], |fields, name| {
            position_of(name, fields.iter().map(|field| &*field.name)).map_or(&[], |index| fields[index].members())
        });
        let mut known: Vec<_> = within.iter().map(|field| (field_item(field), quote_name(&field.name))).collect();
        if path.is_empty() {
            let parameter = |name| {
                (Item::new(format!("${name}")).icon(icon::SLIDERS_HORIZONTAL).detail("parameter"), format!("${name}"))
            };
            known.extend(self.parameters().into_iter().map(parameter));
            known.extend(self.workspace.functions.iter().map(|function| {
                let item = Item::new(&function.name).icon(icon::FUNCTION).detail(&function.syntax);
                (Item { help: function.description.clone(), ..item }, format!("{}(", function.name))
            }));
        }
        known
    }
}
