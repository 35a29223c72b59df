//! One sheet. Its rows go to a temporary file as they come, so memory stays flat.

use rust_xlsxwriter::{Format, Workbook, Worksheet};
use weft_model::Diagnostic;

use super::cell::{Cell, NumberFormat};
use crate::write::sink::unwritable;

const MAX_ROWS: u32 = 1_048_576;
/// In UTF-16 units.
const MAX_NAME: usize = 31;
/// The first rows set the columns' widths, within these bounds.
const MEASURED_ROWS: u32 = 200;
const WIDTHS: (usize, usize) = (8, 60);

pub(super) struct Sheet {
    pub name: String,
    pub header: Vec<String>,
    pub next_row: u32,
    cells: Worksheet,
    widths: Vec<usize>,
}

impl Sheet {
    pub fn new(workbook: &mut Workbook, name: &str) -> Result<Self, Diagnostic> {
        let mut cells = workbook.new_worksheet_with_constant_memory().map_err(unwritable)?;
        cells.set_name(name).map_err(unwritable)?;
        Ok(Self { name: name.into(), header: Vec::new(), next_row: 0, cells, widths: Vec::new() })
    }

    pub fn write_header(&mut self, names: Vec<String>) -> Result<(), Diagnostic> {
        if !names.is_empty() {
            let bold = Format::new().set_bold();
            for (column, name) in (0..).zip(&names) {
                self.cells.write_string_with_format(0, column, name, &bold).map_err(unwritable)?;
            }
            self.cells.set_freeze_panes(1, 0).map_err(unwritable)?;
            self.widths = names.iter().map(|name| name.chars().count()).collect();
            (self.header, self.next_row) = (names, 1);
        }
        Ok(())
    }

    /// Rows must come in order.
    pub fn write(&mut self, row: u32, column: usize, cell: Cell, format: &NumberFormat) -> Result<(), Diagnostic> {
        if row >= MAX_ROWS {
            return Err(Diagnostic::error(format!("there are more rows than the {MAX_ROWS} that a sheet has"))
                .advise("Spread them over sheets with a name such as ${year}, or write CSV or Parquet."));
        }
        self.next_row = row + 1;
        if row < MEASURED_ROWS {
            self.widths.resize(self.widths.len().max(column + 1), 0);
            self.widths[column] = self.widths[column].max(cell.width(format));
        }
        let column = u16::try_from(column).map_err(unwritable)?;
        let written = match cell {
            Cell::Empty => return Ok(()),
            Cell::Boolean(flag) => self.cells.write_boolean(row, column, flag),
            Cell::Number(number) => self.cells.write_number_with_format(row, column, number, &format.format),
            Cell::Text(text) => self.cells.write_string(row, column, text),
        };
        written.map(drop).map_err(unwritable)
    }

    pub fn finish(mut self) -> Result<Worksheet, Diagnostic> {
        for (column, width) in (0..).zip(self.widths) {
            self.cells.set_column_width(column, (width.clamp(WIDTHS.0, WIDTHS.1) + 2) as f64).map_err(unwritable)?;
        }
        Ok(self.cells)
    }
}

/// The nearest name that Excel allows and that is not taken, in whatever case.
pub(super) fn free_name(wanted: &str, taken: &[String]) -> String {
    let legal = wanted.replace(|character: char| character.is_control() || r"[]:*?/\".contains(character), "_");
    let with_ending = |ending: String| {
        let mut room = MAX_NAME - ending.len();
        let fits = |character: &char| room.checked_sub(character.len_utf16()).map(|left| room = left).is_some();
        let stem: String = legal.chars().take_while(fits).collect();
        format!("{}{ending}", stem.trim_matches('\''))
    };
    let is_free =
        |name: &String| !taken.iter().map(String::as_str).chain(["", "History"]).any(|other| is_same(name, other));
    let endings = std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
    endings.map(with_ending).find(is_free).expect("the numbers never end")
}

pub(super) fn is_same(name: &str, other: &str) -> bool {
    name.to_lowercase() == other.to_lowercase()
}
