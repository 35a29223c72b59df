//! Values as a workbook holds them.

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use rust_xlsxwriter::Format;
use weft_model::Diagnostic;

use crate::{
    spell::{
        column::{Column, Values},
        scalar,
    },
    types::MAX_PADDED_SCALE,
};

/// In UTF-16 units.
const MAX_TEXT: usize = 32_767;
/// Excel turns any further digits into zeros.
const MAX_DIGITS: usize = 15;

pub(super) enum Cell {
    Empty,
    Boolean(bool),
    Number(f64),
    Text(String),
}

impl Cell {
    /// About how many characters it shows.
    pub fn width(&self, format: &NumberFormat) -> usize {
        match self {
            Self::Text(text) => text.chars().count(),
            Self::Number(_) if format.code.contains(['y', 'h']) => format.code.len(),
            Self::Number(number) => format!("{number:.0}").len() + format.code.len(),
            Self::Empty | Self::Boolean(_) => 0,
        }
    }
}

pub(super) struct NumberFormat {
    code: String,
    pub format: Format,
}

impl NumberFormat {
    pub fn new(code: String) -> Self {
        Self { format: Format::new().set_num_format(&code), code }
    }

    pub fn of(column: &Column) -> Self {
        Self::new(number_format(column))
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
pub(super) fn cell(column: &Column, row: usize) -> Result<Cell, Diagnostic> {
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
    spelled
        .parse()
        .ok()
        .filter(|number: &f64| (digits == 0 && *number == 0.0) || (digits <= MAX_DIGITS && number.is_normal()))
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
