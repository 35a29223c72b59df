//! Numbers, dates and other single values, as text.

use arrow::{datatypes::TimeUnit, temporal_conversions as epoch};
use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use weft_model::Diagnostic;

use super::{
    Style,
    column::{Column, Values},
    json,
};
use crate::types::MAX_PADDED_SCALE;

impl Column {
    /// Writes a value that is not null as a CSV cell would hold it, without the quotes.
    pub fn write_text(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        match &self.values {
            Values::Null => {}
            Values::Text { texts, .. } => out.extend_from_slice(texts.value(row).as_bytes()),
            Values::Json(documents) => json::write_unquoted(documents.value(row), out),
            Values::Boolean(_) | Values::Object(_) | Values::List(..) | Values::Map(..) => self.write_json(row, out)?,
            Values::Binary(blobs) => out.extend_from_slice(BASE64_STANDARD.encode(blobs.value(row)).as_bytes()),
            Values::Date(days) => self.style.write_date(date(days[row])?, out),
            Values::Time(nanoseconds) => self.style.write_time(time(nanoseconds[row])?, out),
            Values::Timestamp { ticks, unit, zoned } => {
                self.style.write_timestamp(timestamp(ticks[row], *unit)?, *zoned, out)
            }
            Values::Integer(_)
            | Values::Decimal(..)
            | Values::WideDecimal(_)
            | Values::Float(_)
            | Values::Single(_) => {
                let start = out.len();
                self.write_number(row, out)?;
                if self.style.decimal_comma
                    && let Some(point) = out[start..].iter_mut().find(|byte| **byte == b'.')
                {
                    *point = b',';
                }
            }
        }
        Ok(())
    }

    pub fn is_number(&self) -> bool {
        use Values::*;
        matches!(self.values, Integer(_) | Decimal(..) | WideDecimal(_) | Float(_) | Single(_))
    }

    /// The value, if it is NaN or an infinity.
    #[inline]
    pub fn non_finite(&self, row: usize) -> Option<f64> {
        match &self.values {
            Values::Float(floats) => Some(floats[row]),
            Values::Single(floats) => Some(floats[row].into()),
            _ => None,
        }
        .filter(|float| !float.is_finite())
    }

    /// Writes a number with a decimal point, and any other value not at all.
    #[inline]
    pub fn write_number(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let mut digits = itoa::Buffer::new();
        match &self.values {
            Values::Integer(integers) if self.style.scale.is_none() => {
                out.extend_from_slice(digits.format(integers[row]).as_bytes())
            }
            Values::Integer(integers) => self.style.write_decimal(digits.format(integers[row]), 0, out)?,
            Values::Decimal(units, scale) => {
                // Spelling 128 bits takes several times as long, and few numbers need them.
                let units = match i64::try_from(units[row]) {
                    Ok(narrow) => digits.format(narrow),
                    Err(_) => digits.format(units[row]),
                };
                self.style.write_decimal(units, *scale, out)?
            }
            Values::WideDecimal(units) => {
                self.style.write_decimal(&units.value(row).to_string(), units.scale(), out)?
            }
            Values::Float(floats) => self.write_float(floats[row], row, out)?,
            Values::Single(floats) => self.write_float(floats[row], row, out)?,
            _ => {}
        }
        Ok(())
    }

    fn write_float(&self, float: impl ryu::Float + ToString, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        match self.non_finite(row) {
            Some(odd) if odd.is_nan() => out.extend_from_slice(b"NaN"),
            Some(odd) => out.extend_from_slice(if odd > 0.0 { b"Infinity" } else { b"-Infinity" }),
            None if self.style.scale.is_some() => {
                let positional = float.to_string();
                let (whole, places) = positional.split_once('.').unwrap_or((&positional, ""));
                return self.style.write_places(whole.as_bytes(), 0, places.as_bytes(), out);
            }
            None => out.extend_from_slice(ryu::Buffer::new().format_finite(float).as_bytes()),
        }
        Ok(())
    }
}

impl Style {
    /// `units` is the number times ten to the power of `scale`.
    fn write_decimal(&self, units: &str, scale: i8, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let mut digits = units.as_bytes();
        if let [b'-', magnitude @ ..] = digits {
            out.push(b'-');
            digits = magnitude;
        }
        let Ok(scale) = usize::try_from(scale) else {
            let zeros = if digits == b"0" { 0 } else { scale.unsigned_abs().into() };
            return self.write_places(&[digits, &b"0".repeat(zeros)].concat(), 0, b"", out);
        };
        let (whole, places) = digits.split_at(digits.len().saturating_sub(scale));
        self.write_places(if whole.is_empty() { b"0" } else { whole }, scale - places.len(), places, out)
    }

    /// Writes `whole`, the point, so many `zeros`, and `places`.
    #[inline]
    fn write_places(&self, whole: &[u8], zeros: usize, places: &[u8], out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let start = out.len();
        out.extend_from_slice(whole);
        out.push(b'.');
        let first_place = out.len();
        out.resize(first_place + zeros, b'0');
        out.extend_from_slice(places);
        let scale = zeros + places.len();
        let padded = if scale > MAX_PADDED_SCALE as usize { 0 } else { scale };
        let fewest = self.scale.map_or(padded, usize::from);
        if fewest != scale {
            let needed = out[first_place..].iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1);
            if self.fixed_scale && self.scale.is_some() && needed > fewest {
                return Err(too_many_places(&out[start..first_place + needed], fewest));
            }
            out.resize(first_place + needed.max(fewest), b'0');
        }
        if out.len() == first_place {
            out.pop();
        }
        Ok(())
    }

    fn write_date(&self, date: NaiveDate, out: &mut Vec<u8>) {
        match self.date_format.as_ref().filter(|format| format.has_date()) {
            Some(format) => format.write(date.into(), out),
            None => write_iso_date(date, out),
        }
    }

    fn write_time(&self, time: NaiveTime, out: &mut Vec<u8>) {
        match self.date_format.as_ref().filter(|format| !format.has_date()) {
            Some(format) => format.write(NaiveDate::default().and_time(time), out),
            None => write_iso_time(time, out),
        }
    }

    fn write_timestamp(&self, moment: NaiveDateTime, zoned: bool, out: &mut Vec<u8>) {
        let format = self.date_format.as_ref().filter(|format| format.has_date());
        if let Some(format) = format.filter(|format| format.has_time()) {
            return format.write(moment, out);
        }
        // A format for dates must not cost a timestamp its time of day.
        self.write_date(moment.date(), out);
        out.push(if format.is_some() { b' ' } else { b'T' });
        write_iso_time(moment.time(), out);
        if zoned {
            out.push(b'Z');
        }
    }
}

#[cold]
fn too_many_places(magnitude: &[u8], scale: usize) -> Diagnostic {
    let magnitude = String::from_utf8_lossy(magnitude);
    Diagnostic::error(format!("{magnitude} has more than the {scale} decimal places that the structure allows"))
        .advise("Round it first, or change the structure.")
}

pub(crate) fn date(days: i32) -> Result<NaiveDate, Diagnostic> {
    NaiveDate::from_epoch_days(days).ok_or_else(beyond_the_calendar)
}

pub(crate) fn time(nanoseconds: i64) -> Result<NaiveTime, Diagnostic> {
    epoch::time64ns_to_time(nanoseconds).ok_or_else(|| Diagnostic::error("a time lies outside the 24 hours of a day"))
}

pub(crate) fn timestamp(ticks: i64, unit: TimeUnit) -> Result<NaiveDateTime, Diagnostic> {
    match unit {
        TimeUnit::Second => epoch::timestamp_s_to_datetime(ticks),
        TimeUnit::Millisecond => epoch::timestamp_ms_to_datetime(ticks),
        TimeUnit::Microsecond => epoch::timestamp_us_to_datetime(ticks),
        TimeUnit::Nanosecond => epoch::timestamp_ns_to_datetime(ticks),
    }
    .ok_or_else(beyond_the_calendar)
}

#[cold]
fn beyond_the_calendar() -> Diagnostic {
    Diagnostic::error("a date lies more than 262,000 years away, and cannot be spelled")
        .advise("Replace such dates with null or a real date first.")
}

/// The last `N` digits. `core::fmt` would take most of the time that writing a date needs.
fn padded<const N: usize>(mut number: u32) -> [u8; N] {
    let mut digits = [b'0'; N];
    for digit in digits.iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    digits
}

fn write_iso_date(date: NaiveDate, out: &mut Vec<u8>) {
    let Ok(year @ ..=9999) = u32::try_from(date.year()) else {
        return out.extend_from_slice(date.to_string().as_bytes());
    };
    let ([y1, y2, y3, y4], [m1, m2], [d1, d2]) = (padded(year), padded(date.month()), padded(date.day()));
    out.extend_from_slice(&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2]);
}

fn write_iso_time(time: NaiveTime, out: &mut Vec<u8>) {
    let ([h1, h2], [m1, m2], [s1, s2]) = (padded(time.hour()), padded(time.minute()), padded(time.second()));
    out.extend_from_slice(&[h1, h2, b':', m1, m2, b':', s1, s2]);
    let places = match time.nanosecond() {
        0 => return,
        fraction if fraction.is_multiple_of(1_000_000) => 3,
        fraction if fraction.is_multiple_of(1_000) => 6,
        _ => 9,
    };
    out.push(b'.');
    out.extend_from_slice(&padded::<9>(time.nanosecond())[..places]);
}
