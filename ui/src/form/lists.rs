//! The controls for lists: names in a row of chips, and groups of settings on cards.

use egui::{Align2, Popup, Rect, Role, Sense, Ui, vec2};
use egui_phosphor::regular as icon;
use serde_json::{Map, Value};
use weft_model::{
    edit::SettingEdit,
    field::free_name,
    form::{Control, Setting, TextKind},
};

use super::{
    DraggedField, FormView, Spot,
    values::{choice_items, default_hint},
};
use crate::{
    theme::{colors, radius, size, space, text},
    widgets::{
        Button, IconButton, Input, Item, Row, Select, bar, card, columns, describe, label, menu, paint_leading_icon,
        paint_line, text_width,
    },
};

impl FormView<'_> {
    pub(super) fn show_list(&self, ui: &mut Ui, spot: &Spot, item: &Control) {
        let items = spot.value.as_array().map_or(&[][..], Vec::as_slice);
        match item {
            Control::Choice(choices) => self.show_chips(ui, spot, items, choice_items(choices)),
            Control::Text(kind) => self.show_chips(ui, spot, items, self.names(spot, *kind)),
            Control::Group(_) | Control::OneOf { .. } => {
                ui.spacing_mut().item_spacing.y = 6.0;
                for index in 0..items.len() {
                    let pointer = format!("{}/{index}", spot.pointer);
                    ui.push_id(index, |ui| self.show_card(ui, spot, item, &pointer, Some((index, items.len()))));
                }
                self.offer_card(ui, spot, item, items);
            }
            _ => {
                let shown: Vec<String> = items.iter().map(Value::to_string).collect();
                if let Some(typed) =
                    self.input(ui, spot).hint("Such as 10, 8, 24").font(text::value()).live(ui, &shown.join(", "))
                {
                    let counts =
                        typed.split(|c: char| !c.is_ascii_digit()).filter_map(|count| count.parse::<u32>().ok());
                    self.set(&spot.pointer, counts.collect());
                }
            }
        }
    }

    fn add(&self, spot: &Spot, item: Value) {
        self.edit(SettingEdit::AddItem { list: spot.pointer.clone(), item });
    }

    fn show_chips(&self, ui: &mut Ui, spot: &Spot, chosen: &[Value], options: Vec<(Item, Value)>) {
        if !chosen.is_empty() {
            ui.horizontal_wrapped(|ui| {
                ui.spacing_mut().item_spacing = vec2(space::XS, space::XS);
                for (index, value) in chosen.iter().enumerate() {
                    let known = options.iter().find(|(_, known)| known == value).map(|(item, _)| item.clone());
                    self.show_chip(
                        ui,
                        spot,
                        index,
                        &known.unwrap_or_else(|| Item::new(value.as_str().unwrap_or_default())),
                    );
                }
            });
        }
        let spoken = format!("Add to {}", spot.label);
        if options.is_empty() {
            let typed = Input::new(ui.scope_id().with("name"), &spoken).hint("Type a name, then Enter").settled(ui, "");
            typed.into_iter().for_each(|name| self.add(spot, name.into()));
        } else {
            let (items, values): (Vec<Item>, Vec<Value>) =
                options.into_iter().filter(|(_, value)| !chosen.contains(value)).unzip();
            let hint =
                Some(default_hint(spot.setting)).filter(|hint| chosen.is_empty() && hint != "None").unwrap_or_default();
            bar(
                ui,
                size::SMALL_CONTROL,
                |ui| _ = label(ui, &hint, text::small(), colors(ui).faint),
                |ui| {
                    let button = ui
                        .scope_builder(egui::UiBuilder::new().scope_id(self.id.with((&spot.pointer, "add"))), |ui| {
                            Button::link("Add").icon(icon::PLUS).spoken(&spoken).show(ui)
                        });
                    Select::list(&button.inner, &items, None, false)
                        .into_iter()
                        .for_each(|index| self.add(spot, values[index].clone()));
                },
            );
        }
        let area = ui.interact(ui.min_rect(), ui.scope_id().with("drop"), Sense::hover());
        area.dnd_release_payload::<DraggedField>()
            .into_iter()
            .for_each(|field| self.add(spot, field.0.join(".").into()));
        (0..chosen.len()).for_each(|index| {
            self.problems_at(&format!("{}/{index}", spot.pointer)).for_each(|problem| self.show_problem(ui, problem))
        });
    }

    /// A chip is dragged onto another to take its place.
    fn show_chip(&self, ui: &mut Ui, spot: &Spot, index: usize, item: &Item) {
        struct DraggedChip(String, usize);

        let colors = colors(ui);
        let is_faulty = self.problems_at(&format!("{}/{index}", spot.pointer)).next().is_some();
        let width = text_width(ui, &item.label, text::body()) + item.icon.map_or(0.0, |_| size::ICON + 6.0) + 32.0;
        let (rect, response) = ui.allocate_exact_size(vec2(width.min(ui.max_rect().width()), 26.0), Sense::DRAG);
        let is_target = response.dnd_hover_payload::<DraggedChip>().is_some() || response.dragged();
        let fill = match () {
            _ if is_target => colors.tint(colors.accent),
            _ if is_faulty => colors.tint(colors.error),
            _ => colors.hover,
        };
        ui.painter().rect_filled(rect, radius::CONTROL, fill);
        let inner = Rect::from_x_y_ranges(rect.left() + space::S..=rect.right() - space::XL, rect.y_range());
        let inner = item.icon.map_or(inner, |glyph| paint_leading_icon(ui.painter(), inner, glyph, colors.weak));
        paint_line(ui.painter(), inner, Align2::LEFT_CENTER, &item.label, text::body(), colors.text);
        describe(ui, &response, Role::Label, &item.label);
        response.dnd_set_drag_payload(DraggedChip(spot.pointer.clone(), index));
        if let Some(dragged) = response.dnd_release_payload::<DraggedChip>().filter(|dragged| dragged.0 == spot.pointer)
        {
            self.edit(SettingEdit::MoveItem { list: spot.pointer.clone(), from: dragged.1, to: Some(index) });
        }
        let remove = format!("Remove {}", item.label);
        if IconButton::new(icon::X, &remove)
            .small()
            .show_at(ui, rect.right_center() - vec2(space::M, 0.0), response.id.with("remove"))
            .clicked()
        {
            self.edit(SettingEdit::MoveItem { list: spot.pointer.clone(), from: index, to: None });
        }
    }

    /// `place` is the card's index in its list, and the list's length.
    pub(super) fn show_card(
        &self,
        ui: &mut Ui,
        list: &Spot,
        control: &Control,
        pointer: &str,
        place: Option<(usize, usize)>,
    ) {
        let value = self.values.pointer(pointer).unwrap_or(&Value::Null);
        let (title, settings) = match control {
            Control::OneOf { tag, choices } => {
                let choice = choices.iter().find(|choice| value[tag] == *choice.value);
                choice.map_or((None, &[][..]), |choice| (Some(&choice.label), &choice.settings))
            }
            Control::Group(settings) => (None, &settings[..]),
            _ => return,
        };
        let spots = self.spots(settings, pointer, Some(place.map_or(1, |(index, _)| index + 1)));
        card(ui, |ui| {
            ui.spacing_mut().item_spacing.y = space::XS;
            let actions = |ui: &mut Ui| place.into_iter().for_each(|place| self.offer_moves(ui, list, place));
            let mut rest = &spots[..];
            match title {
                Some(title) => _ = bar(ui, 20.0, actions, |ui| _ = label(ui, title, text::strong(), colors(ui).text)),
                None => rest = self.show_line(ui, rest, Some(&actions)),
            }
            while !rest.is_empty() {
                rest = self.show_line(ui, rest, None);
            }
            self.problems_at(pointer).for_each(|problem| self.show_problem(ui, problem));
        });
    }

    /// Shows one setting, or two small ones side by side. Gives those that are left.
    fn show_line<'s>(&self, ui: &mut Ui, spots: &'s [Spot<'s>], tail: Option<&dyn Fn(&mut Ui)>) -> &'s [Spot<'s>] {
        let is_small = |spot: &Spot| {
            let is_wide = matches!(
                spot.setting.control,
                Control::List(_)
                    | Control::Group(_)
                    | Control::OneOf { .. }
                    | Control::Switch
                    | Control::Text(TextKind::Expression | TextKind::Condition)
            );
            !is_wide && self.computed(&spot.pointer).is_none()
        };
        let (line, rest) =
            spots.split_at(spots.iter().take(2).take_while(|spot| is_small(spot)).count().max(1).min(spots.len()));
        columns(ui, &vec![1.0; line.len()], tail.map_or(0.0, |_| 20.0), |ui, index| match line.get(index) {
            Some(spot) => _ = ui.push_id(&spot.pointer, |ui| self.show_labelled(ui, spot)),
            None => {
                ui.add_space(26.0);
                tail.into_iter().for_each(|tail| tail(ui));
            }
        });
        line.iter().for_each(|spot| self.show_problems(ui, spot));
        rest
    }

    fn offer_moves(&self, ui: &mut Ui, list: &Spot, (index, count): (usize, usize)) {
        let button =
            IconButton::new(icon::DOTS_THREE_VERTICAL, &format!("Move or remove item {}", index + 1)).small().show(ui);
        let moves = [
            ("Move up", icon::ARROW_UP, index > 0, index.checked_sub(1)),
            ("Move down", icon::ARROW_DOWN, index + 1 < count, Some(index + 1)),
            ("Remove", icon::TRASH, true, None),
        ];
        menu(Popup::menu(&button), |ui| {
            for (label, glyph, enabled, to) in moves {
                if Row::new(label).icon(glyph).enabled(enabled).show(ui).clicked() {
                    self.edit(SettingEdit::MoveItem { list: list.pointer.clone(), from: index, to });
                }
            }
        });
    }

    fn offer_card(&self, ui: &mut Ui, spot: &Spot, control: &Control, items: &[Value]) {
        let button = Button::link("Add").icon(icon::PLUS).spoken(&format!("Add to {}", spot.label)).show(ui);
        match control {
            Control::OneOf { tag, choices } => {
                let options: Vec<Item> = choice_items(choices).into_iter().map(|(item, _)| item).collect();
                Select::list(&button, &options, None, true)
                    .into_iter()
                    .for_each(|index| self.add(spot, choices[index].blank(tag)));
            }
            Control::Group(settings) if button.clicked() => self.add(spot, self.proposal(settings, items)),
            _ => {}
        }
    }

    /// A new item, with the names that it needs, and with a field that both inputs have where it pairs them.
    fn proposal(&self, settings: &[Setting], items: &[Value]) -> Value {
        let is_taken = |key: &str, name: &str| items.iter().any(|item| item[key] == name);
        let pairs = settings.iter().find(|setting| setting.control == Control::Text(TextKind::RightField));
        let (left, right) = (self.fields_for("", TextKind::Field), self.fields_for("", TextKind::RightField));
        let shared = pairs.and_then(|pair| {
            let mut names = left.iter().map(|field| &field.name).filter(|name| !is_taken(&pair.key, name));
            names.find(|name| right.iter().any(|field| field.name == **name))
        });
        let propose = |setting: &Setting| {
            let fresh = |stem| free_name(stem, |name| is_taken(&setting.key, name));
            let name = match setting.control {
                Control::Text(TextKind::Field | TextKind::RightField) => shared?.clone(),
                Control::Text(TextKind::PortName) => fresh("route"),
                Control::Text(TextKind::NewName) if setting.required => fresh("field"),
                _ => return None,
            };
            Some(name.into())
        };
        let value = |setting: &Setting| propose(setting).unwrap_or_else(|| setting.blank.clone());
        let all = settings.iter().map(|setting| (setting.key.clone(), value(setting)));
        all.filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
    }
}
