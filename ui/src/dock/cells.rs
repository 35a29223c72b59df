//! Values, as the screen spells them.

use egui::Color32;
use weft_model::preview::Cell;

use crate::{theme::Colors, wording::counted};

/// One line. An object shows its first values, and a list its length.
pub fn brief(cell: &Cell) -> String {
    const VALUES_OF_AN_OBJECT: usize = 8;
    match cell {
        Cell::Null => "null".into(),
        Cell::Text(text) if text.is_empty() => "empty text".into(),
        Cell::Text(text) | Cell::Number(text) | Cell::Other(text) => text.clone(),
        Cell::List(_, length) => counted(*length as u64, "item"),
        Cell::Object(members) => {
            let values = members.iter().filter(|(_, cell)| *cell != Cell::Null).take(VALUES_OF_AN_OBJECT);
            values.map(|(_, cell)| brief(cell)).collect::<Vec<_>>().join(", ")
        }
    }
}

/// Words that stand for a value are fainter than a value that spells them.
pub fn ink(cell: &Cell, colors: &Colors) -> Color32 {
    match cell {
        Cell::Null => colors.faint,
        Cell::Text(text) if text.is_empty() => colors.faint,
        Cell::List(..) | Cell::Object(_) => colors.weak,
        _ => colors.text,
    }
}
