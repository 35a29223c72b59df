//! One row at a time, as a tree.

use egui::{Id, Ui};
use egui_phosphor::regular as icon;
use weft_model::{
    Field, Port, Type,
    message::{Answer, PAGE_ROWS, Question},
    preview::{Cell, Page},
};

use super::cells;
use crate::{
    action::ProjectAction,
    form::DraggedField,
    theme::{colors, size, space, text, type_icon},
    widgets::{IconButton, Row, TreeRow, bar, label, scrolled},
    wording::grouped,
    workspace::Workspace,
};

pub fn show(ui: &mut Ui, workspace: &Workspace, port: &Port, first: &Page) {
    let row = workspace.row.min(first.available.saturating_sub(1));
    bar(
        ui,
        size::TABS,
        |_| {},
        |ui| {
            ui.add_space(space::M);
            ui.spacing_mut().item_spacing.x = 2.0;
            let next = Some(row + 1).filter(|next| *next < first.available);
            for (glyph, name, target) in
                [(icon::CARET_LEFT, "Previous row", row.checked_sub(1)), (icon::CARET_RIGHT, "Next row", next)]
            {
                if IconButton::new(glyph, name).enabled(target.is_some()).show(ui).clicked() {
                    workspace.act(ProjectAction::ShowRow(target.unwrap_or(row)));
                }
            }
            let place =
                format!("Row {} of {}", grouped(first.available.min(row + 1) as u64), grouped(first.available as u64));
            label(ui, &place, text::body(), colors(ui).weak);
        },
    );
    let answer = workspace.outbox.ask(Question::Page { port: port.clone(), offset: row / PAGE_ROWS * PAGE_ROWS });
    let Some(Ok(Answer::Page(page))) = answer.as_deref() else { return };
    scrolled(ui, ("tree", port), space::S, |ui| {
        for (field, cell) in page.fields.iter().zip(page.rows.get(row % PAGE_ROWS).into_iter().flatten()) {
            let path = vec![field.name.clone()];
            Branch { id: Id::unique((port, &field.name)), name: &field.name, field: Some(field), path, depth: 0 }
                .show(ui, cell);
        }
    });
}

struct Branch<'a> {
    id: Id,
    name: &'a str,
    field: Option<&'a Field>,
    /// The names by which an expression reaches it.
    path: Vec<String>,
    depth: usize,
}

impl Branch<'_> {
    fn show(self, ui: &mut Ui, cell: &Cell) {
        let Self { id, name, field, path, depth } = self;
        let unfolds = matches!(cell, Cell::List(..) | Cell::Object(_)).then_some(depth == 0 || name == "1");
        let (icon, color) = (type_icon(field.map_or(Type::Json, |field| field.kind)), cells::ink(cell, colors(ui)));
        let (response, is_open) =
            TreeRow { id, depth, icon, name, value: &cells::brief(cell), color, unfolds }.show(ui);
        response.dnd_set_drag_payload(DraggedField(path.clone()));
        let (children, depth) = (field.map_or(&[][..], |field| &field.children), depth + 1);
        match cell {
            Cell::Object(members) if is_open => {
                for (name, cell) in members {
                    let (field, path) = (
                        children.iter().find(|child| child.name == *name),
                        [&path[..], std::slice::from_ref(name)].concat(),
                    );
                    Branch { id: id.with(name), name, field, path, depth }.show(ui, cell);
                }
            }
            Cell::List(items, length) if is_open => {
                for (index, cell) in items.iter().enumerate() {
                    let name = &(index + 1).to_string();
                    Branch { id: id.with(index), name, field: children.first(), path: path.clone(), depth }
                        .show(ui, cell);
                }
                if *length > items.len() {
                    Row::new(&format!("and {} more", grouped((length - items.len()) as u64))).enabled(false).show(ui);
                }
            }
            _ => {}
        }
    }
}
