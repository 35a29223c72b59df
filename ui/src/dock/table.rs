//! A port's rows as a table. Only the pages that are in sight are fetched.

use std::{collections::HashMap, rc::Rc};

use egui::{Align2, Id, Popup, Role, Sense, Stroke, Ui, vec2};
use egui_phosphor::regular as icon;
use egui_table::{CellInfo, Column, HeaderCellInfo, HeaderRow, PrefetchInfo, Table, TableDelegate};
use weft_model::{
    Diagnostic, Port,
    message::{Answer, PAGE_ROWS, Question},
    preview::{Cell, Page},
};

use super::{View, cells, profile};
use crate::{
    action::ProjectAction,
    form::DraggedField,
    theme::{colors, size, space, text, type_icon},
    widgets::{Row, describe, empty_state, menu, paint_icon, paint_leading_icon, paint_line, text_width},
    wording::grouped,
    workspace::Workspace,
};

const HEADER_HEIGHT: f32 = 52.0;
const ROW_HEIGHT: f32 = 26.0;
const NUMBERS_WIDTH: f32 = 52.0;

type Fetched = Rc<Result<Answer, Diagnostic>>;

struct Rows<'a> {
    first: &'a Page,
    /// What the columns measure when the table sizes them.
    widths: Vec<f32>,
    fetch: &'a dyn Fn(usize) -> Option<Fetched>,
    later: HashMap<usize, Fetched>,
    current: usize,
    clicked: Option<Clicked>,
}

pub(super) fn show(ui: &mut Ui, workspace: &Workspace, port: &Port, first: &Page, view: &mut View) {
    let fetch = |offset| workspace.outbox.ask(Question::Page { port: port.clone(), offset });
    match show_page(ui, Id::unique(port), first, workspace.row, &fetch) {
        Some(Clicked::Row { row, is_nested }) => {
            workspace.act(ProjectAction::ShowRow(row));
            *view = if is_nested { View::Tree } else { View::Table };
        }
        Some(Clicked::Field(field, bar)) => profile::answer_click(workspace, port, first, field, bar),
        None => {}
    }
}

pub enum Clicked {
    Row {
        row: usize,
        is_nested: bool,
    },
    /// A field's name, or one of its bars.
    Field(usize, Option<usize>),
}

/// `fetch` gives the later page at an offset.
pub fn show_page(
    ui: &mut Ui,
    id: Id,
    first: &Page,
    current: usize,
    fetch: &dyn Fn(usize) -> Option<Fetched>,
) -> Option<Clicked> {
    let room = ui.available_rect_before_wrap();
    ui.painter().rect_filled(room.with_max_y(room.top() + HEADER_HEIGHT), 0.0, colors(ui).recess);
    let numbers = Column::new(NUMBERS_WIDTH).range(NUMBERS_WIDTH..=NUMBERS_WIDTH).resizable(false);
    let mut widths: Vec<f32> = (0..first.fields.len()).map(|index| fitting_width(ui, first, index)).collect();
    let stretch = ((room.width() - NUMBERS_WIDTH - space::XS) / widths.iter().sum::<f32>()).clamp(1.0, 1.5);
    widths.iter_mut().for_each(|width| *width = (*width * stretch).floor());
    let fields = first
        .fields
        .iter()
        .enumerate()
        .map(|(index, field)| Column::new(widths[index]).range(48.0..=1200.0).id(id.with(&field.name)));
    let columns: Vec<Column> = std::iter::once(numbers).chain(fields).collect();
    let table = Table::new().id_salt(id).num_rows(first.available as u64).columns(columns).num_sticky_cols(1);
    let mut rows = Rows { first, widths, fetch, later: HashMap::new(), current, clicked: None };
    ui.push_id(id, |ui| table.headers([HeaderRow::new(HEADER_HEIGHT)]).show(ui, &mut rows));
    if first.available == 0 {
        let below =
            &mut ui.new_child(egui::UiBuilder::new().max_rect(room.with_min_y(room.top() + HEADER_HEIGHT + space::XL)));
        empty_state(below, icon::EMPTY, "No rows", "The fields are known, but no row comes through here.", None);
    }
    rows.clicked
}

fn fitting_width(ui: &Ui, page: &Page, index: usize) -> f32 {
    const LETTER: f32 = 7.3;
    let values = page.rows.iter().take(30).filter_map(|row| row.get(index));
    let longest = values.map(|cell| cells::brief(cell).chars().count()).max().unwrap_or(0);
    let name = text_width(ui, &page.fields[index].name, text::strong()) + size::ICON + space::S;
    (longest as f32 * LETTER + space::M).max(name).clamp(88.0, 280.0) + space::XL
}

impl TableDelegate for Rows<'_> {
    fn prepare(&mut self, info: &PrefetchInfo) {
        let numbers =
            (info.visible_rows.start as usize / PAGE_ROWS).max(1)..=info.visible_rows.end as usize / PAGE_ROWS;
        self.later.extend(numbers.filter_map(|number| Some((number, (self.fetch)(number * PAGE_ROWS)?))));
    }

    fn default_row_height(&self) -> f32 {
        ROW_HEIGHT
    }

    fn header_cell_ui(&mut self, ui: &mut Ui, cell: &HeaderCellInfo) {
        let (colors, rect) = (colors(ui), ui.max_rect());
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, Stroke::new(1.0, colors.divider));
        let Some(index) = cell.col_range.start.checked_sub(1) else { return };
        if ui.is_sizing_pass() {
            return ui.set_min_width(self.widths[index]);
        }
        let field = &self.first.fields[index];
        let (name, chart) = rect.shrink2(vec2(space::M, 6.0)).split_top_bottom_at_y(rect.top() + size::ROW);
        let response = ui
            .interact(name, ui.scope_id().with("field"), Sense::CLICK | Sense::DRAG)
            .on_hover_cursor(egui::CursorIcon::Grab);
        let words = paint_leading_icon(ui.painter(), name, type_icon(field.kind), colors.weak);
        paint_line(ui.painter(), words, Align2::LEFT_CENTER, &field.name, text::strong(), colors.text);
        describe(ui, &response, Role::Label, &format!("Field {}", field.name));
        response.dnd_set_drag_payload(DraggedField(vec![field.name.clone()]));
        if response.clicked() {
            self.clicked = Some(Clicked::Field(index, None));
        }
        if let Some(profile) = self.first.profiles.get(index) {
            response.on_hover_text(format!("{}\n{}", field.kind.word(), profile::facts(profile).join("\n")).trim_end());
            let bar = profile::histogram(ui, chart.shrink2(vec2(0.0, 1.0)), &field.name, &profile.histogram);
            self.clicked = bar.map(|bar| Clicked::Field(index, Some(bar))).or(self.clicked.take());
        }
    }

    fn row_ui(&mut self, ui: &mut Ui, row: u64) {
        let (colors, rect) = (colors(ui), ui.max_rect());
        if row as usize == self.current && row > 0 {
            ui.painter().rect_filled(rect, 0.0, colors.tint(colors.accent));
        } else if ui.rect_contains_pointer(rect) {
            ui.painter().rect_filled(rect, 0.0, colors.recess);
        }
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, Stroke::new(1.0, colors.divider));
    }

    fn cell_ui(&mut self, ui: &mut Ui, &CellInfo { col_nr, row_nr, .. }: &CellInfo) {
        let (colors, row, mut rect) = (colors(ui), row_nr as usize, ui.max_rect().shrink2(vec2(space::M, 0.0)));
        let Some(index) = col_nr.checked_sub(1) else {
            paint_line(
                ui.painter(),
                rect.with_min_x(rect.left() - space::S),
                Align2::RIGHT_CENTER,
                &grouped(row_nr + 1),
                text::small(),
                colors.faint,
            );
            return;
        };
        let page = match self.later.get(&(row / PAGE_ROWS)).map(|page| &**page) {
            Some(Ok(Answer::Page(page))) => page,
            _ if row < PAGE_ROWS => self.first,
            _ => return,
        };
        let Some(cell) = page.rows.get(row % PAGE_ROWS).and_then(|cells| cells.get(index)) else { return };
        let (words, is_nested) = (cells::brief(cell), matches!(cell, Cell::List(..) | Cell::Object(_)));
        if is_nested {
            paint_icon(ui.painter(), rect.left_center() + vec2(3.0, 0.0), icon::CARET_RIGHT, 10.0, colors.accent);
            rect.min.x += space::M;
        }
        let align = if self.first.fields[index].kind.is_number() { Align2::RIGHT_CENTER } else { Align2::LEFT_CENTER };
        let painted = paint_line(ui.painter(), rect, align, &words, text::value(), cells::ink(cell, colors));
        let response = ui.interact(ui.max_rect(), ui.scope_id().with("cell"), Sense::CLICK);
        describe(ui, &response, Role::Label, &words);
        if response.clicked() {
            self.clicked = Some(Clicked::Row { row, is_nested });
        }
        menu(Popup::context_menu(&response), |ui| {
            if Row::new("Copy the value").icon(icon::COPY).show(ui).clicked() {
                ui.copy_text(words.clone());
            }
        });
        if painted.width() > rect.width() - space::M {
            response.on_hover_text(words.chars().take(2000).collect::<String>());
        }
    }
}
