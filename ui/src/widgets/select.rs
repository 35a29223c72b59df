//! Picking from a list, by pointer or by typing.

use egui::{
    Align2, Color32, Id, Key, Modifiers, Popup, PopupCloseBehavior, Response, Role, ScrollArea, Sense, Ui, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    Input, Row, describe, describe_value, label, outline_input, paint_icon, paint_leading_icon, paint_line, text_width,
    with_state,
};
use crate::theme::{colors, radius, size, space, text};

/// A list with more items than this gets a search box.
const SHORT_LIST: usize = 9;

#[derive(Clone, Default)]
pub struct Item {
    pub label: String,
    pub icon: Option<&'static str>,
    pub color: Option<Color32>,
    pub detail: String,
    pub help: String,
}

impl Item {
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    pub fn icon(self, glyph: &'static str) -> Self {
        Self { icon: Some(glyph), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// Lower is better, and `None` is no match.
    fn rank(&self, query: &str) -> Option<u8> {
        let label = self.label.to_lowercase();
        let has_words = |text: &str| query.split_whitespace().all(|word| text.contains(word));
        let all = format!("{label} {} {}", self.detail, self.help).to_lowercase();
        [label == query, label.starts_with(query), has_words(&label), has_words(&all)]
            .iter()
            .position(|is| *is)
            .map(|rank| rank as u8)
    }
}

#[derive(Clone, Default)]
struct Search {
    query: String,
    cursor: usize,
    /// The search starts afresh when its list has been out of sight.
    last_pass: u64,
}

/// Items to pick from. With a hint, they get a search box that has the keyboard.
pub fn pick_list(ui: &mut Ui, id: Id, hint: Option<&str>, items: &[Item], current: Option<usize>) -> Option<usize> {
    const HEIGHT: f32 = 11.5 * size::ROW;
    with_state(ui, id.with("search"), |ui, search: &mut Search| {
        let pass = ui.cumulative_pass_nr();
        let is_fresh = search.last_pass + 1 < pass;
        if is_fresh {
            *search = Search { cursor: current.unwrap_or(0), ..Search::default() };
        }
        search.last_pass = pass;
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (up, down, enter) = (pressed(Key::ArrowUp), pressed(Key::ArrowDown), !is_fresh && pressed(Key::Enter));
        ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        ui.spacing_mut().item_spacing.y = 0.0;
        if let Some(hint) = hint {
            let response = Input::new(id, hint).hint(hint).icon(icon::MAGNIFYING_GLASS).edit(ui, &mut search.query);
            if !response.has_focus() {
                response.request_focus();
            }
            search.cursor *= usize::from(!response.changed());
            ui.add_space(6.0);
        }
        let query = search.query.trim().to_lowercase();
        let mut matches: Vec<_> =
            items.iter().enumerate().filter_map(|(index, item)| Some((item.rank(&query)?, index))).collect();
        matches.sort_unstable();
        search.cursor =
            (search.cursor + usize::from(down)).saturating_sub(up.into()).min(matches.len().saturating_sub(1));
        let mut picked = matches.get(search.cursor).filter(|_| enter).map(|(_, index)| *index);
        let height = HEIGHT.min(matches.len().max(1) as f32 * size::ROW);
        ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
            for (place, (_, index)) in matches.iter().enumerate() {
                let response = item_row(ui, &items[*index], place == search.cursor);
                if place == search.cursor && (up || down || is_fresh) {
                    response.scroll_to_me(None);
                }
                picked = picked.or(response.clicked().then_some(*index));
            }
            if matches.is_empty() {
                Row::new(if items.is_empty() { "Nothing to choose yet" } else { "Nothing matches" })
                    .enabled(false)
                    .show(ui);
            }
        });
        picked
    })
}

fn item_row(ui: &mut Ui, item: &Item, selected: bool) -> Response {
    let mut row =
        Row::new(&item.label).spoken(format!("Choose {}", item.label)).detail(&item.detail).selected(selected);
    if let Some(glyph) = item.icon {
        row = row.icon(glyph);
    }
    if let Some(color) = item.color {
        row = row.icon_color(color);
    }
    let response = row.show(ui);
    if item.help.is_empty() {
        return response;
    }
    response.on_hover_ui(|ui| _ = label(ui, &item.help, text::body(), colors(ui).text))
}

/// A box that shows one item, and opens the list of all.
#[must_use]
pub struct Select<'a> {
    /// For screen readers.
    pub label: &'a str,
    pub items: &'a [Item],
    pub current: Option<usize>,
    /// What it shows while no item is current.
    pub placeholder: &'a str,
    pub faulty: bool,
}

impl<'a> Select<'a> {
    pub fn new(label: &'a str, items: &'a [Item], current: Option<usize>) -> Self {
        Self { label, items, current, placeholder: "Choose", faulty: false }
    }

    /// Gives the item that was picked.
    pub fn show(self, ui: &mut Ui) -> Option<usize> {
        let colors = colors(ui);
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), size::CONTROL), Sense::click());
        ui.painter().rect_filled(rect, radius::CONTROL, colors.surface);
        outline_input(ui, &response, self.faulty);
        let mut inner = rect.shrink2(vec2(space::S, 0.0));
        let current = self.current.and_then(|index| self.items.get(index));
        if let Some(glyph) = current.and_then(|item| item.icon) {
            inner = paint_leading_icon(ui.painter(), inner, glyph, colors.weak);
        }
        let (shown, ink) = current.map_or((self.placeholder, colors.faint), |item| (&item.label, colors.text));
        // In a narrow box the words matter more than the caret.
        let has_caret =
            rect.width() > size::MENU / 2.0 || text_width(ui, shown, text::body()) + space::M < inner.width();
        if has_caret {
            paint_icon(ui.painter(), inner.right_center() - vec2(5.0, 0.0), icon::CARET_DOWN, 12.0, colors.weak);
            inner.max.x -= space::M;
        }
        paint_line(ui.painter(), inner, Align2::LEFT_CENTER, shown, text::body(), ink);
        describe(ui, &response, Role::ComboBox, self.label);
        describe_value(&response, shown);
        Self::list(&response, self.items, self.current, true)
    }

    /// The list alone, opened by any button. One that does not close lets several items be picked in a row.
    pub fn list(button: &Response, items: &[Item], current: Option<usize>, closes: bool) -> Option<usize> {
        let popup = Popup::menu(button).gap(space::XS).close_behavior(PopupCloseBehavior::CloseOnClickOutside);
        let shown = popup.show(|ui| {
            ui.set_width((button.rect.width() - space::M).max(size::MENU));
            let picked = pick_list(
                ui,
                button.id.with("list"),
                (items.len() > SHORT_LIST).then_some("Type to find"),
                items,
                current,
            );
            if picked.is_some() && closes {
                ui.close();
            }
            picked
        });
        if button.clicked() {
            // Otherwise Enter would press the button again, and not pick.
            button.surrender_focus();
        }
        shown?.inner
    }
}
