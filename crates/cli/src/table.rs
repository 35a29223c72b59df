//! A CSV file as an aligned table, for people.

use std::{
    io::{self, Write},
    path::Path,
};

use unicode_width::UnicodeWidthStr;

use crate::console::printable;

/// A longer value is shown whole, and pushes only its own row out of line.
const WIDEST: usize = 60;

#[derive(Clone, Default)]
struct Column {
    width: usize,
    has_words: bool,
}

/// Reads the file twice, so that a table of any length needs no memory.
pub fn print(file: &Path, out: &mut dyn Write) -> io::Result<()> {
    let rows = || csv::ReaderBuilder::new().has_headers(false).from_path(file).map(csv::Reader::into_records);
    let mut columns: Vec<Column> = Vec::new();
    for (number, row) in rows()?.enumerate() {
        let row = row?;
        columns.resize(row.len(), Column::default());
        for (column, value) in columns.iter_mut().zip(&row) {
            column.width = column.width.max(printable(value).width().min(WIDEST));
            column.has_words |= number > 0 && !value.is_empty() && value.parse::<f64>().is_err();
        }
    }
    for (number, row) in rows()?.enumerate() {
        let cells: Vec<String> = columns.iter().zip(&row?).map(|(column, value)| column.pad(value)).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
        if number == 0 {
            let rules: Vec<String> = columns.iter().map(|column| "─".repeat(column.width)).collect();
            writeln!(out, "{}", rules.join("  "))?;
        }
    }
    Ok(())
}

impl Column {
    fn pad(&self, value: &str) -> String {
        let value = printable(value);
        let padding = " ".repeat(self.width.saturating_sub(value.width()));
        if self.has_words { value + &padding } else { padding + &value }
    }
}
