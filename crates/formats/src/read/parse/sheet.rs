//! A workbook's sheet as CSV, so that one set of rules finds headers and types.
//!
//! Cells that are stored as text are in quotes. Numbers, dates and booleans are not. Each row is one row of the CSV.

use std::io::{self, BufWriter, Cursor, Read, Seek, Write};

use calamine::{Data, Dimensions, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use tempfile::SpooledTempFile;
use weft_model::{Diagnostic, diagnostic::unknown, field::position_of, format::ReadOptions};

use crate::read::{Meter, limits};

/// A larger sheet waits on disk.
const SPOOL_BYTES: usize = 16 << 20;

type Workbook = Sheets<Cursor<Vec<u8>>>;

fn damaged(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the file cannot be read as a workbook: {error}"))
        .advise("Check that it is complete and has no password, or save it again as .xlsx.")
}

/// The content tells the kind of workbook, since exports often have another kind's extension.
fn open(bytes: Vec<u8>) -> Result<Workbook, Diagnostic> {
    if bytes.starts_with(b"\xD0\xCF") {
        return Xls::new(Cursor::new(bytes)).map(Sheets::Xls).map_err(damaged);
    }
    let archive = zip::ZipArchive::new(Cursor::new(&bytes));
    let archive =
        archive.map_err(|_| damaged(if bytes.is_empty() { "it is empty" } else { "it is none, or is cut off" }))?;
    let unpacked = archive.decompressed_size().map_or(0, |size| u64::try_from(size).unwrap_or(u64::MAX));
    limits::check_unpacked(unpacked, bytes.len() as u64)?;
    let holds = |name| archive.index_for_name(name).is_some();
    match (holds("content.xml"), holds("xl/workbook.bin")) {
        (true, _) => Ods::new(Cursor::new(bytes)).map(Sheets::Ods).map_err(damaged),
        (_, true) => Xlsb::new(Cursor::new(bytes)).map(Sheets::Xlsb).map_err(damaged),
        _ => Xlsx::new(Cursor::new(bytes)).map(Sheets::Xlsx).map_err(damaged),
    }
}

/// The sheets that hold cells, those that are hidden last.
fn sheets_of(workbook: &Workbook) -> Vec<String> {
    let mut sheets: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    sheets.into_iter().map(|sheet| sheet.name.clone()).collect()
}

pub fn sheet_names(bytes: Vec<u8>) -> Result<Vec<String>, Diagnostic> {
    open(bytes).map(|workbook| sheets_of(&workbook))
}

/// The names of tables and ranges.
pub fn range_names(bytes: Vec<u8>) -> Result<Vec<String>, Diagnostic> {
    open(bytes).map(|mut workbook| names_of(&mut workbook))
}

fn names_of(workbook: &mut Workbook) -> Vec<String> {
    let defined = workbook.defined_names().iter().map(|(name, _)| name.clone());
    let mut names: Vec<String> = defined.filter(|name| !name.starts_with("_xlnm")).collect();
    if let Sheets::Xlsx(xlsx) = workbook
        && xlsx.load_tables().is_ok()
    {
        names.extend(xlsx.table_names().into_iter().cloned());
    }
    names
}

/// Also returns a note if the workbook has other sheets, and none was chosen.
pub fn as_csv(
    bytes: Vec<u8>,
    options: &ReadOptions,
    enough: usize,
    meter: &Meter,
) -> Result<(impl Read + Send + use<>, Option<Diagnostic>), Diagnostic> {
    let mut workbook = open(bytes)?;
    let (range_sheet, area) = match options.range.as_deref().filter(|range| !range.is_empty()) {
        Some(range) => locate(&mut workbook, range)?,
        None => (None, Dimensions::new((0, 0), (u32::MAX, u32::MAX))),
    };
    let sheets = sheets_of(&workbook);
    let names = sheets.iter().map(String::as_str);
    let candidates = match range_sheet.as_ref().or(options.sheet.as_ref()).filter(|sheet| !sheet.is_empty()) {
        Some(wanted) => {
            let place = position_of(wanted, names.clone()).ok_or_else(|| unknown("sheet", wanted, names))?;
            &sheets[place..=place]
        }
        None => &sheets[..],
    };
    let spool = BufWriter::new(SpooledTempFile::new(SPOOL_BYTES));
    let mut csv = Csv { text: Vec::new(), spool, bytes: 0, area, at: (0, area.start.1), width: 0 };
    let mut note = None;
    for (place, sheet) in candidates.iter().enumerate() {
        csv.add_sheet(&mut workbook, sheet, enough, meter)?;
        if csv.bytes > 0 {
            let others: Vec<String> = candidates[place + 1..].iter().map(|name| format!("`{name}`")).collect();
            let cause = format!("only the sheet `{sheet}` is read, and not {}", others.join(", "));
            note = (!others.is_empty()).then(|| Diagnostic::note(cause).advise("Choose a sheet by name (--sheet)."));
            break;
        }
    }
    Ok((csv.finish().map_err(unspooled)?, note))
}

/// The sheet and cells of a table, a named range, or a reference such as `Sales!$B$3:$F$90`.
fn locate(workbook: &mut Workbook, range: &str) -> Result<(Option<String>, Dimensions), Diagnostic> {
    let names = names_of(workbook);
    let Some(found) = position_of(range, names.iter().map(String::as_str)) else {
        return reference(range).ok_or_else(|| match names.is_empty() {
            true => Diagnostic::error(format!("`{range}` is not a range")).advise("Write one such as `B3:F90`."),
            false => unknown("table or range", range, names.iter().map(String::as_str)),
        });
    };
    let name = &names[found];
    let defined = workbook.defined_names().iter().find(|(defined, _)| defined == name);
    let place = match (defined.map(|(_, formula)| reference(formula)), workbook) {
        (None, Sheets::Xlsx(xlsx)) => {
            let table = xlsx.table_by_name(name).map_err(damaged)?;
            // A table's data starts below its header.
            let corners = table.data().start().zip(table.data().end());
            let area = corners.map(|((top, left), end)| Dimensions::new((top.saturating_sub(1), left), end));
            area.map(|area| (Some(table.sheet_name().to_owned()), area))
        }
        (place, _) => place.flatten(),
    };
    place.ok_or_else(|| Diagnostic::error(format!("`{name}` stands for no block of cells")))
}

fn reference(text: &str) -> Option<(Option<String>, Dimensions)> {
    let text = text.replace('$', "").replace(":.", ":");
    let (sheet, cells) = text.rsplit_once(['!', '.']).map_or((None, &*text), |(sheet, cells)| (Some(sheet), cells));
    let corner = |cell: &str, open_row: u32| {
        let (letters, digits) = cell.trim().split_at(cell.trim().bytes().take_while(u8::is_ascii_alphabetic).count());
        let letters = Some(letters.to_ascii_uppercase()).filter(|letters| (1..=3).contains(&letters.len()))?;
        let column = letters.bytes().fold(0, |number, letter| number * 26 + u32::from(letter - b'A') + 1);
        let row = if digits.is_empty() { open_row } else { digits.parse::<u32>().ok()?.checked_sub(1)? };
        Some((row, column - 1))
    };
    let area = match cells.split_once(':') {
        Some((first, last)) => Dimensions::new(corner(first, 0)?, corner(last, u32::MAX)?),
        None => Dimensions::new(corner(cells, u32::MAX).filter(|(row, _)| *row < u32::MAX)?, (u32::MAX, u32::MAX)),
    };
    Some((sheet.map(|sheet| sheet.trim_matches('\'').replace("''", "'")), area))
}

fn unspooled(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("the sheet cannot be put in a temporary file: {error}")).advise("Free some disk space.")
}

struct Csv {
    /// The cell at hand, with the separators before it.
    text: Vec<u8>,
    spool: BufWriter<SpooledTempFile>,
    bytes: usize,
    area: Dimensions,
    /// The row and column that the text has reached.
    at: (u32, u32),
    width: u32,
}

impl Csv {
    fn add_sheet(
        &mut self,
        workbook: &mut Workbook,
        sheet: &str,
        enough: usize,
        meter: &Meter,
    ) -> Result<(), Diagnostic> {
        let Sheets::Xlsx(xlsx) = workbook else {
            let range = workbook.worksheet_range(sheet).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            return range
                .used_cells()
                .try_for_each(|(row, column, value)| self.add((top + row as u32, left + column as u32), value));
        };
        let mut cells = xlsx.worksheet_cells_reader(sheet).map_err(damaged)?;
        while let Some(cell) = cells.next_cell().map_err(damaged)?.filter(|_| self.bytes < enough) {
            meter.check()?;
            self.add(cell.get_position(), &cell.get_value().clone().into())?;
        }
        Ok(())
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data) -> Result<(), Diagnostic> {
        let is_empty = matches!(value, Data::Empty) || matches!(value, Data::String(text) if text.is_empty());
        if is_empty || !self.area.contains(row, column) {
            return Ok(());
        }
        if (row, column) < self.at || row >= 1 << 24 || column >= 1 << 16 {
            return Err(damaged("its cells are out of order, or beyond the edge of a sheet"));
        }
        if row > self.at.0 {
            self.text.extend(std::iter::repeat_n(b'\n', (row - self.at.0) as usize));
            self.at = (row, self.area.start.1);
        }
        self.text.extend(std::iter::repeat_n(b',', (column - self.at.1) as usize));
        self.at.1 = column;
        self.width = self.width.max(column - self.area.start.1 + 1);
        let written = match value {
            Data::String(text) => write!(self.text, "\"{}\"", text.replace('"', "\"\"")),
            Data::Float(number) if *number != 0.0 && !(1e-15..1e21).contains(&number.abs()) => {
                write!(self.text, "{number:e}")
            }
            Data::DateTime(moment) => write!(self.text, "{}", spell(moment)),
            Data::DurationIso(duration) => write!(self.text, "{}", clock_of(duration).as_ref().unwrap_or(duration)),
            other => write!(self.text, "{other}"),
        };
        written.map_err(damaged)?;
        self.spool.write_all(&self.text).map_err(unspooled)?;
        self.bytes += self.text.drain(..).len();
        if self.bytes as u64 > limits::SHEET_BYTES { Err(limits::sheet_too_large()) } else { Ok(()) }
    }

    /// A sheet has no overlong rows: a value to the right of the header gets a column of its own.
    /// So the first line, which is not a row, tells the width.
    fn finish(self) -> io::Result<impl Read + Send> {
        let mut rows = self.spool.into_inner()?;
        rows.rewind()?;
        Ok(Cursor::new(format!("{}\n", self.width)).chain(rows))
    }
}

fn spell(moment: &ExcelDateTime) -> String {
    let clock = |millis: i64| {
        let whole = format!("{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
        if millis % 1000 == 0 { whole } else { format!("{whole}.{:03}", millis % 1000) }
    };
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        return format!("{}{}", if days < 0.0 { "-" } else { "" }, clock((days.abs() * 86_400_000.0).round() as i64));
    }
    match moment.as_datetime() {
        Some(instant) if instant.time() == chrono::NaiveTime::MIN => instant.date().to_string(),
        Some(instant) => instant.format("%Y-%m-%dT%H:%M:%S%.f").to_string(),
        None => days.to_string(),
    }
}

/// OpenDocument's `PT10H05M00S` as `10:05:00`.
fn clock_of(duration: &str) -> Option<String> {
    let (hours, rest) = duration.strip_prefix("PT")?.strip_suffix('S')?.split_once('H')?;
    let (minutes, seconds) = rest.split_once('M')?;
    Some(format!("{hours:0>2}:{minutes:0>2}:{seconds:0>2}"))
}
