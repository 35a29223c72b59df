//! The rows that a test gives and expects, one table at a time.

use std::{rc::Rc, sync::Arc};

use egui::{ScrollArea, Ui};
use egui_phosphor::regular as icon;
use indexmap::IndexMap;
use weft_model::{
    Field, Pipeline, Test, Type,
    message::{Answer, PAGE_ROWS},
    preview::{Cell, Page},
    test::{FieldTypes, Row, cell_of},
};

use crate::{
    dock::table::show_page,
    theme::{size, space},
    widgets::{Tab, bar, divider, empty_state, with_state},
};

struct Part<'a> {
    title: String,
    fields: &'a FieldTypes,
    rows: &'a [Row],
    file: Option<&'a str>,
}

#[derive(Clone, Default)]
struct Shown {
    index: usize,
    /// The rows that were last shown, and their first page, so that not every frame reads them.
    read: Option<Arc<(Vec<Row>, Page)>>,
}

pub fn show(ui: &mut Ui, test: &Test, pipeline: Option<&Pipeline>) {
    let name_of = |key: &String| {
        let step = pipeline.and_then(|pipeline| pipeline.steps.iter().find(|(id, _)| id.0 == *key));
        step.map(|(_, step)| &step.name).filter(|name| !name.is_empty()).unwrap_or(key).clone()
    };
    let expected = test.expect.iter().map(|(key, it)| Part {
        title: format!("Expected: {}", name_of(key)),
        fields: &it.fields,
        rows: &it.rows,
        file: it.file.as_deref(),
    });
    let given = test.given.iter().map(|(key, it)| Part {
        title: format!("Given: {}", name_of(key)),
        fields: &it.fields,
        rows: &it.rows,
        file: it.file.as_deref(),
    });
    let parts: Vec<Part> = expected.chain(given).collect();
    with_state(ui, ui.scope_id().with("rows"), |ui, shown: &mut Shown| {
        ui.spacing_mut().item_spacing.y = 0.0;
        bar(ui, size::TABS, |_| {}, |ui| _ = ScrollArea::horizontal().show(ui, |ui| shown.show_tabs(ui, &parts)));
        divider(ui);
        parts.get(shown.index).or(parts.first()).into_iter().for_each(|part| shown.show_part(ui, part));
    });
}

impl Shown {
    fn show_tabs(&mut self, ui: &mut Ui, parts: &[Part]) {
        ui.add_space(space::L);
        ui.spacing_mut().item_spacing.x = space::XL;
        for (index, part) in parts.iter().enumerate() {
            if (Tab { label: &part.title, selected: index == self.index, badge: None }).show(ui).clicked() {
                (self.index, self.read) = (index, None);
            }
        }
    }

    fn show_part(&mut self, ui: &mut Ui, part: &Part) {
        if let Some(file) = part.file {
            empty_state(ui, icon::FILE_TEXT, "These rows are in a file", &format!("`{file}`"), None);
            return;
        }
        self.read.take_if(|read| read.0 != part.rows);
        let read = self.read.get_or_insert_with(|| Arc::new((part.rows.to_vec(), page(part, &fields_of(part), 0))));
        let first = &read.1;
        if first.fields.is_empty() {
            empty_state(ui, icon::EMPTY, "No rows", "No row comes through here.", None);
            return;
        }
        let fetch = |offset| Some(Rc::new(Ok(Answer::Page(page(part, &first.fields, offset)))));
        show_page(ui, ui.scope_id().with(&part.title), first, usize::MAX, &fetch);
    }
}

fn entries(row: &Row) -> IndexMap<String, Cell> {
    if let Cell::Object(entries) = cell_of(row.json()) { entries.into_iter().collect() } else { IndexMap::new() }
}

fn fields_of(part: &Part) -> Vec<Field> {
    let mut kinds: IndexMap<String, Type> = part.fields.iter().map(|(name, it)| (name.clone(), it.kind())).collect();
    for (name, cell) in part.rows.iter().flat_map(entries) {
        kinds.entry(name).or_insert(match cell {
            Cell::Text(_) => Type::Text,
            Cell::Number(_) => Type::Decimal,
            _ => Type::Json,
        });
    }
    kinds.into_iter().map(|(name, kind)| Field { name, kind, children: Vec::new() }).collect()
}

fn page(part: &Part, fields: &[Field], offset: usize) -> Page {
    let cells = |row| {
        let mut entries = entries(row);
        fields.iter().map(|field| entries.swap_remove(&field.name).unwrap_or(Cell::Null)).collect()
    };
    Page {
        fields: fields.to_vec(),
        profiles: vec![Default::default(); fields.len()],
        offset,
        rows: part.rows.iter().skip(offset).take(PAGE_ROWS).map(cells).collect(),
        available: part.rows.len(),
    }
}
