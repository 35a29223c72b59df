//! Values as the designer shows them.

use arrow::{
    array::{Array, ArrayRef, AsArray},
    datatypes::DataType,
};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use weft_formats::{spell::to_text, types::type_of};
use weft_model::{Type, preview::Cell};

/// How many of a list's items travel to the screen.
const SHOWN_ITEMS: usize = 100;
/// How many characters of a text do.
const SHOWN_CHARACTERS: usize = 4000;

pub fn cells_of(values: &ArrayRef) -> Vec<Cell> {
    let mut cells: Vec<Cell> = match values.data_type() {
        DataType::Struct(fields) => {
            let mut children: Vec<_> =
                values.as_struct().columns().iter().map(|child| cells_of(child).into_iter()).collect();
            let names = || fields.iter().map(|field| field.name().clone());
            (0..values.len())
                .map(|_| Cell::Object(names().zip(children.iter_mut().filter_map(Iterator::next)).collect()))
                .collect()
        }
        DataType::List(_) => {
            let list =
                |items: ArrayRef| Cell::List(cells_of(&items.slice(0, items.len().min(SHOWN_ITEMS))), items.len());
            values.as_list::<i32>().iter().map(|items| items.map_or(Cell::Null, list)).collect()
        }
        DataType::LargeUtf8 => {
            values.as_string::<i64>().iter().map(|json| json.map_or(Cell::Null, json_cell)).collect()
        }
        other => {
            let cell = match type_of(other) {
                Type::Text => Cell::Text,
                kind if kind.is_number() => Cell::Number,
                _ => Cell::Other,
            };
            match to_text(values) {
                Ok(texts) => texts.iter().map(|text| text.map_or(Cell::Null, |text| cell(shortened(text)))).collect(),
                Err(problem) => vec![Cell::Other(problem.cause.clone()); values.len()],
            }
        }
    };
    if let Some(nulls) = values.logical_nulls() {
        cells.iter_mut().zip(&nulls).filter(|(_, is_valid)| !is_valid).for_each(|(cell, _)| *cell = Cell::Null);
    }
    cells
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(SHOWN_CHARACTERS).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Numbers stay as they are spelled.
fn json_cell(json: &str) -> Cell {
    let parsed = match json.trim_start().as_bytes().first() {
        Some(b'{') => serde_json::from_str::<IndexMap<String, &RawValue>>(json).map(|entries| {
            Cell::Object(entries.into_iter().map(|(key, value)| (key, json_cell(value.get()))).collect())
        }),
        Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(json).map(|items| {
            Cell::List(items.iter().take(SHOWN_ITEMS).map(|item| json_cell(item.get())).collect(), items.len())
        }),
        Some(b'"') => serde_json::from_str::<String>(json).map(|text| Cell::Text(shortened(&text))),
        Some(b't' | b'f') => Ok(Cell::Other(json.into())),
        Some(b'n') => Ok(Cell::Null),
        _ => Ok(Cell::Number(json.into())),
    };
    parsed.unwrap_or_else(|_| Cell::Other(shortened(json)))
}
