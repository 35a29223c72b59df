//! Workbooks. Rows go to a temporary file as they come, so memory stays flat.

use std::collections::HashMap;

use arrow::{
    array::{RecordBatch, StructArray},
    datatypes::SchemaRef,
};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use weft_model::Diagnostic;

use super::{Encoder, Refusal, Sink, Target, sink::unwritable};
use crate::{
    spell::{
        column::{Column, Values, members},
        in_field, scalar,
    },
    types::MAX_PADDED_SCALE,
};

const MAX_ROWS: u32 = 1_048_576;
const MAX_COLUMNS: usize = 16_384;
/// In UTF-16 units, as is the next.
const MAX_TEXT: usize = 32_767;
const MAX_SHEET_NAME: usize = 31;
/// Excel turns any further digits into zeros.
const MAX_DIGITS: usize = 15;
/// The first rows set the columns' widths, within these bounds.
const MEASURED_ROWS: u32 = 200;
const WIDTHS: (usize, usize) = (8, 60);

pub(super) struct ExcelFile {
    target: Target,
    sink: Sink,
    workbook: Workbook,
    names: Vec<String>,
    sheet: Option<Sheet>,
}

struct Sheet {
    cells: Worksheet,
    next_row: u32,
    widths: Vec<usize>,
}

enum Cell {
    Empty,
    Boolean(bool),
    Number(f64),
    Text(String),
}

impl ExcelFile {
    pub fn new(target: Target, sink: Sink) -> Self {
        Self { target, sink, workbook: Workbook::new(), names: Vec::new(), sheet: None }
    }

    fn end_sheet(&mut self) -> Result<(), XlsxError> {
        let Some(Sheet { mut cells, widths, .. }) = self.sheet.take() else { return Ok(()) };
        for (column, width) in (0..).zip(widths) {
            cells.set_column_width(column, (width.clamp(WIDTHS.0, WIDTHS.1) + 2) as f64)?;
        }
        self.workbook.push_worksheet(cells);
        Ok(())
    }

    fn start_sheet(&mut self, name: &str, columns: &[&str]) -> Result<(), XlsxError> {
        self.end_sheet()?;
        let mut cells = self.workbook.new_worksheet_with_constant_memory()?;
        cells.set_name(name)?;
        let has_header = self.target.options.header.unwrap_or(true) && !columns.is_empty();
        if has_header {
            let bold = Format::new().set_bold();
            for (column, name) in (0..).zip(columns) {
                cells.write_string_with_format(0, column, *name, &bold)?;
            }
            cells.set_freeze_panes(1, 0)?;
        }
        let widths = columns.iter().map(|name| name.chars().count()).collect();
        self.sheet = Some(Sheet { cells, next_row: has_header.into(), widths });
        Ok(())
    }

    /// The nearest name that Excel allows and no other sheet has, in whatever case.
    fn free_sheet_name(&self, wanted: &str) -> String {
        let legal = wanted.replace(|c: char| c.is_control() || r"[]:*?/\".contains(c), "_");
        let with_ending = |ending: String| {
            let mut room = MAX_SHEET_NAME - ending.len();
            let fits = |character: &char| room.checked_sub(character.len_utf16()).map(|left| room = left).is_some();
            let stem: String = legal.chars().take_while(fits).collect();
            format!("{}{ending}", stem.trim_matches('\''))
        };
        let is_taken = |name: &str| {
            let names = self.names.iter().map(String::as_str).chain(["", "History"]);
            names.into_iter().any(|taken| taken.to_lowercase() == name.to_lowercase())
        };
        let endings = std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
        endings.map(with_ending).find(|name| !is_taken(name)).expect("the numbers never end")
    }
}

impl Encoder for ExcelFile {
    fn start(&mut self, sheet: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        let count = schema.fields().len();
        if count > MAX_COLUMNS {
            return Err(Diagnostic::error(format!(
                "a sheet has {MAX_COLUMNS} columns, and the rows have {count} fields"
            ))
            .advise("Drop some fields, or write CSV or Parquet."));
        }
        let name = self.free_sheet_name(sheet.unwrap_or(&format!("Sheet{}", self.names.len() + 1)));
        let order = self.target.guide()?.arrange(schema.fields().iter().map(|field| field.name().as_str()));
        let columns: Vec<_> = order.into_iter().map(|(field, _)| schema.field(field).name().as_str()).collect();
        self.start_sheet(&name, &columns).map_err(unwritable)?;
        let renamed = sheet.filter(|wanted| *wanted != name).map(|wanted| {
            Diagnostic::warning(format!("Excel cannot take the sheet name `{wanted}` here, so the sheet is `{name}`"))
        });
        self.names.push(name);
        Ok(renamed.into_iter().collect())
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        let members = members(&StructArray::from(rows.clone()), &self.target.guide()?)?;
        let sheet = self.sheet.as_mut().expect("a writer starts its encoder first");
        let codes: Vec<_> = members.iter().map(|member| number_format(&member.column)).collect();
        let formats: HashMap<_, _> = codes.iter().map(|code| (code, Format::new().set_num_format(code))).collect();
        let formats: Vec<_> = codes.iter().map(|code| &formats[code]).collect();
        let mut refusals = Vec::new();
        for row in 0..rows.num_rows() {
            let cells = members.iter().map(|member| cell(&member.column, row).map_err(|p| in_field(p, &member.name)));
            match cells.collect() {
                Ok(cells) => sheet.write_row(cells, &formats, &codes)?,
                Err(problem) => refusals.push(Refusal { row, problem }),
            }
        }
        Ok(refusals)
    }

    fn finish(mut self: Box<Self>) -> Result<(), Diagnostic> {
        self.end_sheet().map_err(unwritable)?;
        // The time of writing would make each run's bytes differ.
        let created = ExcelDateTime::from_ymd(2000, 1, 1).map_err(unwritable)?;
        self.workbook.set_properties(&DocProperties::new().set_creation_datetime(&created));
        self.workbook.save_to_writer(&mut self.sink).map_err(unwritable)?;
        self.sink.finish()
    }
}

impl Sheet {
    fn write_row(&mut self, cells: Vec<Cell>, formats: &[&Format], codes: &[String]) -> Result<(), Diagnostic> {
        let row = self.next_row;
        if row == MAX_ROWS {
            return Err(Diagnostic::error(format!("there are more rows than the {MAX_ROWS} that a sheet has"))
                .advise("Spread them over sheets with a name such as ${year}, or write CSV or Parquet."));
        }
        for (position, cell) in cells.into_iter().enumerate() {
            if row < MEASURED_ROWS {
                self.widths[position] = self.widths[position].max(match &cell {
                    Cell::Text(text) => text.chars().count(),
                    Cell::Number(number) => format!("{number:.0}").len() + codes[position].len(),
                    Cell::Empty | Cell::Boolean(_) => 0,
                });
            }
            let column = position as u16;
            match cell {
                Cell::Empty => continue,
                Cell::Boolean(flag) => self.cells.write_boolean(row, column, flag),
                Cell::Number(number) => self.cells.write_number_with_format(row, column, number, formats[position]),
                Cell::Text(text) => self.cells.write_string(row, column, text),
            }
            .map_err(unwritable)?;
        }
        self.next_row += 1;
        Ok(())
    }
}

fn number_format(column: &Column) -> String {
    let chosen = column.style.date_format.as_deref();
    let date = chosen.filter(|format| format.has_date()).map_or("yyyy-mm-dd", |format| format.for_excel());
    let places = |scale: usize| format!("0.{}", "0".repeat(scale)).trim_end_matches('.').to_owned();
    match &column.values {
        Values::Date(_) => date.into(),
        Values::Time(_) => chosen.filter(|format| !format.has_date()).map_or("hh:mm:ss", |f| f.for_excel()).into(),
        Values::Timestamp { zoned, .. } => {
            let time =
                if chosen.is_some_and(|format| format.has_date() && format.has_time()) { "" } else { " hh:mm:ss" };
            format!("{date}{time}{}", if *zoned { " \"UTC\"" } else { "" })
        }
        // Excel's own format would show an id of twelve digits as 1.23457E+11.
        Values::Integer(_) => places(column.style.scale.unwrap_or(0).into()),
        Values::Decimal(_, scale @ ..=MAX_PADDED_SCALE) => places(usize::try_from(*scale).unwrap_or(0)),
        _ => "General".into(),
    }
}

/// A value that Excel cannot hold exactly in its own type becomes text.
fn cell(column: &Column, row: usize) -> Result<Cell, Diagnostic> {
    let number = match &column.values {
        _ if column.is_null(row) => return Ok(Cell::Empty),
        Values::Boolean(flags) => return Ok(Cell::Boolean(flags.value(row))),
        Values::Float(floats) => Some(floats[row]).filter(|float| float.is_normal() || *float == 0.0),
        Values::Date(days) => serial(scalar::date(days[row])?.into()),
        Values::Time(nanoseconds) => part_of_day(scalar::time(nanoseconds[row])?),
        Values::Timestamp { ticks, unit, .. } => serial(scalar::timestamp(ticks[row], *unit)?),
        _ => None,
    };
    if let Some(number) = number {
        return Ok(Cell::Number(number));
    }
    let mut text = Vec::new();
    column.write_text(row, &mut text)?;
    let text = String::from_utf8_lossy(&text).into_owned();
    let is_number = match &column.values {
        Values::Json(documents) => !documents.value(row).trim_start().starts_with('"'),
        _ => column.is_number(),
    };
    if let Some(number) = is_number.then(|| exact_number(&text)).flatten() {
        return Ok(Cell::Number(number));
    }
    if text.len() > MAX_TEXT && text.encode_utf16().count() > MAX_TEXT {
        return Err(Diagnostic::error(format!("the text is longer than the {MAX_TEXT} characters that a cell holds"))
            .advise("Shorten or split it first, or write CSV."));
    }
    Ok(Cell::Text(text))
}

fn exact_number(spelled: &str) -> Option<f64> {
    let mantissa = spelled.split(['e', 'E']).next()?;
    let digits = mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    spelled.parse().ok().filter(|number: &f64| digits == 0 || (digits <= MAX_DIGITS && number.is_normal()))
}

/// Excel's days. It believes in a 29 February 1900, so only later dates mean the same to every program.
fn serial(moment: NaiveDateTime) -> Option<f64> {
    let (first, last) = (NaiveDate::from_ymd_opt(1900, 3, 1)?, NaiveDate::from_ymd_opt(9999, 12, 31)?);
    let days = (first..=last).contains(&moment.date()).then(|| (moment.date() - first).num_days() + 61)?;
    Some(days as f64 + part_of_day(moment.time())?)
}

/// Excel keeps milliseconds.
fn part_of_day(time: NaiveTime) -> Option<f64> {
    let milliseconds = time.num_seconds_from_midnight() * 1000 + time.nanosecond() / 1_000_000;
    time.nanosecond().is_multiple_of(1_000_000).then_some(f64::from(milliseconds) / 86_400_000.0)
}
