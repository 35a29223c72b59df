//! A port's rows as a table. Only the pages that are in sight are fetched.

use std::{collections::HashMap, rc::Rc};

use egui::{Align2, Popup, Sense, Stroke, Ui, WidgetType, vec2};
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

struct Rows<'a> {
    workspace: &'a Workspace,
    port: &'a Port,
    first: &'a Page,
    pages: HashMap<usize, Rc<Result<Answer, Diagnostic>>>,
    view: &'a mut View,
}

pub fn show(ui: &mut Ui, workspace: &Workspace, port: &Port, first: &Page, view: &mut View) {
    let room = ui.available_rect_before_wrap();
    ui.painter().rect_filled(room.with_max_y(room.top() + HEADER_HEIGHT), 0.0, colors(ui).recess);
    let numbers = Column::new(NUMBERS_WIDTH).range(NUMBERS_WIDTH..=NUMBERS_WIDTH).resizable(false);
    let fields = first.fields.iter().enumerate().map(|(index, field)| {
        Column::new(fitting_width(ui, first, index)).range(48.0..=1200.0).id(egui::Id::new((port, &field.name)))
    });
    let columns: Vec<Column> = std::iter::once(numbers).chain(fields).collect();
    let table = Table::new().id_salt(port).num_rows(first.available as u64).columns(columns).num_sticky_cols(1);
    table
        .headers([HeaderRow::new(HEADER_HEIGHT)])
        .show(ui, &mut Rows { workspace, port, first, pages: HashMap::new(), view });
    if first.available == 0 {
        let below =
            &mut ui.new_child(egui::UiBuilder::new().max_rect(room.with_min_y(room.top() + HEADER_HEIGHT + space::XL)));
        empty_state(below, icon::EMPTY, "No rows", "The fields are known, but no row comes through here.", None);
    }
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
        for number in info.visible_rows.start as usize / PAGE_ROWS..=info.visible_rows.end as usize / PAGE_ROWS {
            let page =
                self.workspace.outbox.ask(Question::Page { port: self.port.clone(), offset: number * PAGE_ROWS });
            self.pages.extend(page.map(|page| (number, page)));
        }
    }

    fn default_row_height(&self) -> f32 {
        ROW_HEIGHT
    }

    fn header_cell_ui(&mut self, ui: &mut Ui, cell: &HeaderCellInfo) {
        let (colors, rect) = (colors(ui), ui.max_rect());
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, Stroke::new(1.0, colors.divider));
        let Some(index) = cell.col_range.start.checked_sub(1) else { return };
        let field = &self.first.fields[index];
        let (name, chart) = rect.shrink2(vec2(space::M, 6.0)).split_top_bottom_at_y(rect.top() + size::ROW);
        let response = ui.interact(name, ui.id().with("field"), Sense::DRAG).on_hover_cursor(egui::CursorIcon::Grab);
        let words = paint_leading_icon(ui.painter(), name, type_icon(field.kind), colors.weak);
        paint_line(ui.painter(), words, Align2::LEFT_CENTER, &field.name, text::strong(), colors.text);
        describe(ui, &response, WidgetType::Label, &format!("Field {}", field.name));
        response.dnd_set_drag_payload(DraggedField(vec![field.name.clone()]));
        if let Some(profile) = self.first.profiles.get(index) {
            response.on_hover_text(format!("{}\n{}", field.kind.word(), profile::facts(profile).join("\n")).trim_end());
            profile::histogram(ui, chart.shrink2(vec2(0.0, 1.0)), ui.id().with("histogram"), &profile.histogram);
        }
    }

    fn row_ui(&mut self, ui: &mut Ui, row: u64) {
        let (colors, rect) = (colors(ui), ui.max_rect());
        if row as usize == self.workspace.row && row > 0 {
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
        let Some(Ok(Answer::Page(page))) = self.pages.get(&(row / PAGE_ROWS)).map(|page| &**page) else { return };
        let Some(cell) = page.rows.get(row % PAGE_ROWS).and_then(|cells| cells.get(index)) else { return };
        let (words, is_nested) = (cells::brief(cell), matches!(cell, Cell::List(..) | Cell::Object(_)));
        if is_nested {
            paint_icon(ui.painter(), rect.left_center() + vec2(3.0, 0.0), icon::CARET_RIGHT, 10.0, colors.accent);
            rect.min.x += space::M;
        }
        let align = if self.first.fields[index].kind.is_number() { Align2::RIGHT_CENTER } else { Align2::LEFT_CENTER };
        let painted = paint_line(ui.painter(), rect, align, &words, text::value(), cells::ink(cell, colors));
        let response = ui.interact(ui.max_rect(), ui.id().with("cell"), Sense::CLICK);
        describe(ui, &response, WidgetType::Label, &words);
        if response.clicked() {
            self.workspace.act(ProjectAction::ShowRow(row));
            *self.view = if is_nested { View::Tree } else { View::Table };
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
