//! Separated values, as RFC 4180 has them and as people save them.

use std::ops::Range;

use weft_model::{Diagnostic, Structure, format::ReadOptions};

use super::{
    Opening, Syntax, SyntaxError,
    cells::{BadRow, Cell, Cells, Key, Kind, NONE, ROOTS},
    header::{self, SAMPLE_ROWS, SampleRow},
    patterns::Patterns,
};
use crate::read::infer::number::Number;

#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub separator: u8,
    /// A space follows every separator, and belongs to no value.
    spaced: bool,
    /// Every cell is in quotes, so `""` is all that the file has for null.
    quotes_all: bool,
    /// The text was made from a sheet: quotes mark the cells that are stored as text.
    pub is_sheet: bool,
    columns: Vec<Key>,
}

pub fn open(
    text: &str,
    is_sheet: bool,
    options: &ReadOptions,
    structure: Option<&Structure>,
) -> Result<Opening, Diagnostic> {
    let (announced, start) = announced_separator(text).unzip();
    let sheet_width = text.split_once('\n').map(|(width, _)| width).filter(|_| is_sheet);
    let start = sheet_width.map(|width| width.len() + 1).or(start).unwrap_or(0);
    let skip = options.skip_rows.unwrap_or(0) as usize;
    let separator = match options.separator.as_deref().filter(|separator| !separator.is_empty()) {
        _ if is_sheet => b',',
        Some(chosen) => separator_named(chosen)?,
        None => announced.unwrap_or_else(|| likeliest_separator(text, start, skip)),
    };
    let mut dialect = Dialect { separator, is_sheet, ..Dialect::default() };
    let mut sample = Sample::of(text, start, skip, &dialect);
    if sample.is_spaced(text) {
        dialect.spaced = true;
        sample = Sample::of(text, start, skip, &dialect);
    }
    let width = sheet_width.and_then(|width| width.parse().ok()).unwrap_or(0);
    let Some(header) = header::find(&sample.rows, width, options, structure) else {
        return Ok(Opening { syntax: Syntax::Csv(dialect), start: sample.end, notes: Vec::new() });
    };
    let mut filled = sample.rows.iter().zip(&sample.all_quoted).skip(header.first_row);
    dialect.quotes_all = !is_sheet && filled.all(|(row, all_quoted)| *all_quoted || row.extent() == 0);
    dialect.columns = header.columns;
    Ok(Opening { syntax: Syntax::Csv(dialect), start: header.start, notes: header.notes })
}

/// Excel's `sep=;` line, and its end.
fn announced_separator(text: &str) -> Option<(u8, usize)> {
    let line = text.get(..text.bytes().take(10).position(|byte| matches!(byte, b'\r' | b'\n'))?)?;
    let [separator] = line.trim_matches('"').strip_prefix("sep=")?.as_bytes() else { return None };
    Some((*separator, after_line_end(text.as_bytes(), line.len())))
}

fn separator_named(name: &str) -> Result<u8, Diagnostic> {
    match name.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [separator] if !b"\"\r\n".contains(separator) => Ok(*separator),
        _ => Err(Diagnostic::error(format!("`{name}` cannot be a separator"))
            .advise("Use one ASCII character other than a quote, or `tab`.")),
    }
}

/// The separator that gives most rows the same width. Commas also stand in numbers and sentences, so they lose a tie.
fn likeliest_separator(text: &str, start: usize, skip: usize) -> u8 {
    let evenness = |separator: &u8| {
        let rows = Sample::of(text, start, skip, &Dialect { separator: *separator, ..Dialect::default() }).rows;
        let mut widths: Vec<usize> = rows.iter().filter(|row| row.extent() > 0).map(|row| row.cells.len()).collect();
        let first = widths.first().copied();
        widths.sort_unstable();
        let alike = widths.chunk_by(|a, b| a == b).filter(|alike| alike[0] > 1);
        let splits_header = first.is_some_and(|width| width > 1);
        let best = alike.map(|alike| (alike.len(), Some(alike[0]) == first)).max();
        // A stray `;` or `|` in a table of one column does not split it.
        best.filter(|(rows, _)| splits_header || rows * 2 > widths.len())
    };
    let start_of_text = &text.as_bytes()[start..text.len().min(start + (1 << 16))];
    let present = b",|;\t".iter().filter(|separator| memchr::memchr(**separator, start_of_text).is_some());
    let best = match present.clone().count() {
        1 if present.clone().eq(b",") => None,
        _ => present.filter_map(|separator| Some((evenness(separator)?, *separator))).max_by_key(|(score, _)| *score),
    };
    match best {
        Some((_, separator)) if separator != b',' => separator,
        _ if is_one_column_of_numbers(&text[start..]) => b';',
        _ => b',',
    }
}

/// A name above numbers such as `12,5`.
fn is_one_column_of_numbers(text: &str) -> bool {
    let mut lines = text.lines().take(SAMPLE_ROWS).filter(|line| !line.is_empty());
    lines.next().is_some_and(|name| !name.contains([',', ';'])) && lines.all(header::is_number)
}

/// A table's first rows.
struct Sample {
    rows: Vec<SampleRow>,
    all_quoted: Vec<bool>,
    /// Where each cell that follows a separator starts.
    later_cells: Vec<usize>,
    end: usize,
}

impl Sample {
    fn of(text: &str, start: usize, skip: usize, dialect: &Dialect) -> Self {
        let patterns = Patterns::default();
        let mut cells = Cells::new(text, &patterns);
        let mut sample = Self { rows: Vec::new(), all_quoted: Vec::new(), later_cells: Vec::new(), end: start };
        let (mut row, mut skipped) = (Vec::new(), 0);
        while sample.end < text.len() && sample.rows.len() < SAMPLE_ROWS {
            // The parser will report a malformed row.
            let Ok(end) = split_row(&mut cells, sample.end..text.len(), dialect, &mut row) else { break };
            let start = std::mem::replace(&mut sample.end, end);
            let is_quoted = |cell: &Cell| text[cell.span()].starts_with('"');
            let name_of = |cell: &Cell| match is_quoted(cell) && !dialect.is_sheet {
                true => cells.content(cell).to_owned(),
                false => cells.content(cell).trim().to_owned(),
            };
            let names: Vec<String> = row.iter().map(name_of).collect();
            // Any number of empty rows may stand above a table.
            let is_further_gap = sample.rows.last().is_some_and(|last| last.extent() == 0) && names.concat().is_empty();
            skipped += 1;
            if skipped > skip && !is_further_gap {
                sample.all_quoted.push(row.iter().all(is_quoted));
                sample
                    .later_cells
                    .extend(row[1..].iter().filter(|cell| cell.end > cell.start).map(|cell| cell.span().start));
                sample.rows.push(SampleRow { start, end, cells: names });
            }
        }
        sample
    }

    fn is_spaced(&self, text: &str) -> bool {
        // Splitting `a, "b, c"` with the space kept gives a cell too many, but that one starts with a space too.
        let spaced = self.later_cells.iter().filter(|start| text.as_bytes()[**start] == b' ').count();
        let in_first_row = self.rows.iter().find(|row| row.extent() > 1).map(|row| row.start..row.end);
        let first =
            self.later_cells.iter().filter(|start| in_first_row.as_ref().is_some_and(|row| row.contains(start)));
        spaced > 0
            && spaced * 10 >= self.later_cells.len() * 9
            && first.into_iter().all(|at| text.as_bytes()[*at] == b' ')
    }
}

pub fn parse(
    cells: &mut Cells,
    range: Range<usize>,
    document: u32,
    dialect: &Dialect,
    last: bool,
) -> Result<(), SyntaxError> {
    let mut table = Table::new(cells, &dialect.columns, range.clone(), document);
    let is_one_column = table.columns.len() == 1;
    // In a table of one column an empty line is a null, unless only more of them follow.
    let filled_end = if last { range.start + cells.text[range.clone()].trim_ascii_end().len() } else { range.end };
    let (mut row, mut at) = (Vec::new(), range.start);
    while at < range.end {
        cells.last_start = at;
        let end = split_row(cells, at..range.end, dialect, &mut row)?;
        for cell in row.iter_mut().take_while(|_| dialect.is_sheet).filter(|cell| cell.kind == Kind::Plain) {
            cell.kind = Number::parse(cells.content(cell), None).map_or(Kind::Plain, |_| Kind::Number);
        }
        table.add(cells, &row, is_one_column && at < filled_end);
        at = end;
    }
    if last {
        table.finish(cells);
    }
    Ok(())
}

/// Puts rows of cells into their columns.
pub(super) struct Table {
    columns: Vec<u32>,
    document: u32,
}

impl Table {
    pub fn new(cells: &mut Cells, keys: &[Key], range: Range<usize>, document: u32) -> Self {
        cells.column_mut(ROOTS).lists.push(Cell::new(document, Kind::Row, range));
        Self { columns: keys.iter().map(|key| cells.find_or_add(ROOTS, key.clone())).collect(), document }
    }

    /// Looks at the file's last row.
    pub fn finish(&self, cells: &mut Cells) {
        let rows = &cells.column(ROOTS).cells;
        let Some(row) = rows.last().filter(|row| row.parent == self.document && self.columns.len() > 1) else { return };
        let last_cells = self.columns.iter().filter_map(|column| cells.column(*column).cells.last());
        let first_value = last_cells.filter(|cell| cell.start >= row.start).find(|cell| cell.kind != Kind::Null);
        let note = first_value.and_then(|cell| Some((cell.span().start, header::closing_total(cells.content(cell))?)));
        cells.notes.extend(note);
    }

    #[inline]
    pub fn add(&mut self, cells: &mut Cells, row: &[Cell], keep_if_empty: bool) {
        let (Some(first), Some(last)) = (row.first(), row.last()) else { return };
        let span = first.start as usize..last.end as usize;
        let is_blank = |cell: &Cell| cell.kind == Kind::Null || cells.text[cell.span()].trim_ascii_start().is_empty();
        if !keep_if_empty && row.iter().all(is_blank) {
            cells.empty_rows += u64::from(row.len() > 1);
            return;
        }
        let width = self.columns.len();
        if row.len() > width && !row[width..].iter().all(is_blank) {
            let problem =
                Diagnostic::error(format!("the row has {} values, but the table has {width} columns", row.len()))
                    .advise("Put quotes around a value that holds the separator, or give the header another name.");
            cells.bad_rows.push(BadRow { span, problem });
            return;
        }
        let parent = cells.column_mut(ROOTS).push(Cell::new(self.document, Kind::Row, span));
        for (column, cell) in self.columns.iter().zip(row) {
            cells.column_mut(*column).push(Cell { parent, ..*cell });
        }
    }
}

/// Splits the row that `range` starts with, and returns where the next one starts.
#[inline]
fn split_row(
    cells: &mut Cells,
    range: Range<usize>,
    dialect: &Dialect,
    row: &mut Vec<Cell>,
) -> Result<usize, SyntaxError> {
    let bytes = &cells.text.as_bytes()[..range.end];
    let mut at = range.start;
    row.clear();
    loop {
        while dialect.spaced && bytes.get(at) == Some(&b' ') {
            at += 1;
        }
        let cell = match bytes.get(at) {
            Some(b'"') => quoted(cells, at..range.end, dialect)?,
            _ => unquoted(bytes, at, at, dialect.separator),
        };
        row.push(cell);
        at = cell.end as usize;
        if bytes.get(at) != Some(&dialect.separator) {
            return Ok(after_line_end(bytes, at));
        }
        at += 1;
    }
}

pub(super) fn after_line_end(bytes: &[u8], at: usize) -> usize {
    match bytes[at..] {
        [b'\r', b'\n', ..] => at + 2,
        [] => at,
        _ => at + 1,
    }
}

/// The cell from `start` to the first separator or line end after `from`.
#[inline]
fn unquoted(bytes: &[u8], start: usize, from: usize, separator: u8) -> Cell {
    // Most cells are too short to repay a call to `memchr`, so this looks at eight bytes at a time.
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let matching = |word: u64, byte: u8| {
        let difference = word ^ (ONES * u64::from(byte));
        difference.wrapping_sub(ONES) & !difference & (ONES << 7)
    };
    let mut end = from;
    loop {
        let Some(word) = bytes[end..].first_chunk().map(|word| u64::from_le_bytes(*word)) else {
            end += bytes[end..].iter().take_while(|byte| ![separator, b'\n', b'\r'].contains(byte)).count();
            break;
        };
        let found = matching(word, separator) | matching(word, b'\n') | matching(word, b'\r');
        end += found.trailing_zeros() as usize / 8;
        if found != 0 {
            break;
        }
    }
    Cell::new(NONE, if end == start { Kind::Null } else { Kind::Plain }, start..end)
}

fn quoted(cells: &mut Cells, range: Range<usize>, dialect: &Dialect) -> Result<Cell, SyntaxError> {
    let (text, start) = (&cells.text[..range.end], range.start);
    let bytes = text.as_bytes();
    let (mut close, mut is_escaped) = (start + 1, false);
    loop {
        close += memchr::memchr(b'"', &bytes[close..]).ok_or_else(|| {
            let problem = Diagnostic::error("the quote that opens here is never closed")
                .advise("Close it, or get a complete copy if the file is cut off.");
            SyntaxError { offset: start, problem, truncated: true }
        })?;
        if bytes.get(close + 1) != Some(&b'"') {
            break;
        }
        (close, is_escaped) = (close + 2, true);
    }
    let whole = unquoted(bytes, start, close + 1, dialect.separator);
    let inner = &text[start + 1..close];
    if !bytes[close + 1..whole.end as usize].trim_ascii().is_empty() {
        // In `"Big" Al` the quotes are part of the value. But one that is left open must not swallow other cells.
        if !inner.bytes().any(|byte| [dialect.separator, b'\n', b'\r'].contains(&byte)) {
            return Ok(whole);
        }
        let problem = Diagnostic::error("the quote that opens here is closed in the middle of a value")
            .advise("Close it at the value's end, and double each quote within.");
        return Err(SyntaxError::at(start, problem));
    }
    let kind = match inner.is_empty() {
        true if dialect.quotes_all => Kind::Null,
        _ if dialect.is_sheet => Kind::Label,
        _ => Kind::Plain,
    };
    let content = if is_escaped { cells.keep(&inner.replace("\"\"", "\"")) } else { start + 1..close };
    Ok(Cell { kind, ..whole }.holding(content))
}
