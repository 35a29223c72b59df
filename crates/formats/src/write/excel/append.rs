//! Takes over the sheets of an existing workbook.
//!
//! Only values and their number formats are copied. That is all there is in a workbook that Weft wrote and no other
//! program has saved since; any other might lose formulas, charts or styles, and is refused.

use std::{collections::HashMap, io::BufReader};

use calamine::{DataRef, Reader, Xlsx};
use rust_xlsxwriter::Workbook;
use weft_model::Diagnostic;

use super::{
    WRITTEN_IN,
    cell::{Cell, NumberFormat},
    sheet::Sheet,
};
use crate::write::{
    Existing,
    existing::{cannot_append, unreadable},
};

pub(super) fn sheets_of(existing: Existing, into: &mut Workbook, has_header: bool) -> Result<Vec<Sheet>, Diagnostic> {
    let mut old = Xlsx::new(BufReader::new(existing.into_file())).map_err(unreadable)?;
    let saved = old.workbook_properties().map_err(unreadable)?.modified;
    if saved != Some(format!("{WRITTEN_IN}-01-01T00:00:00Z")) {
        return Err(cannot_append("another program saved it, and its formulas, charts and styles would be lost"));
    }
    let names = old.sheet_names();
    let copy = |name: String| {
        let mut reader = old.worksheet_cells_reader(&name).map_err(unreadable)?;
        let (mut sheet, mut formats) = (Sheet::new(into, &name)?, HashMap::new());
        let mut header = Vec::new();
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
            let (row, column) = cell.get_position();
            let value = match cell.get_value() {
                DataRef::String(text) => Cell::Text(text.clone()),
                DataRef::SharedString(text) => Cell::Text((*text).into()),
                DataRef::Bool(flag) => Cell::Boolean(*flag),
                DataRef::Int(number) => Cell::Number(*number as f64),
                DataRef::Float(number) => Cell::Number(*number),
                DataRef::DateTime(moment) => Cell::Number(moment.as_f64()),
                _ => Cell::Empty,
            };
            if has_header && row == 0 {
                header.resize(column as usize, String::new());
                header.push(if let Cell::Text(name) = value { name } else { String::new() });
                continue;
            }
            sheet.write_header(std::mem::take(&mut header))?;
            let stored = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
            let code = stored.map_or("General", |format| &format.format_code);
            let format = formats.entry(style).or_insert_with(|| NumberFormat::new(code.into()));
            sheet.write(row, column as usize, value, format)?;
        }
        sheet.write_header(header)?;
        Ok(sheet)
    };
    names.into_iter().map(copy).collect()
}
