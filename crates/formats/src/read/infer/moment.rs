//! Dates, times and instants as text spells them.

use std::sync::Arc;

use chrono::{
    NaiveDate, Timelike,
    format::{Parsed, parse_and_remainder},
};
use weft_model::Diagnostic;

use crate::spell::date_format::DateFormat;

const MICROS_IN_A_DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moment {
    /// Since 1970.
    pub day: Option<i32>,
    /// Microseconds since midnight.
    pub time: Option<i64>,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
}

impl Moment {
    /// `2025-04-03`, `10:30:00`, or both, and any zone.
    #[inline]
    pub fn iso(text: &str) -> Option<Self> {
        let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = *text.as_bytes() else {
            return Self::default().with_time(text.as_bytes());
        };
        let year = two_digits(y1, y2)? * 100 + two_digits(y3, y4)?;
        let date = NaiveDate::from_ymd_opt(year as i32, two_digits(m1, m2)?, two_digits(d1, d2)?)?;
        Self { day: Some(date.to_epoch_days()), ..Self::default() }.followed_by(rest)
    }

    /// Whether `text` is in ISO form but for a fraction finer than a microsecond.
    pub fn is_too_fine(text: &str) -> bool {
        let parts = text
            .split_once('.')
            .filter(|(whole, _)| whole.ends_with(|last: char| last.is_ascii_digit()) && whole.contains(':'));
        parts.is_some_and(|(whole, rest)| {
            Self::iso(&[whole, rest.trim_start_matches(|c: char| c.is_ascii_digit())].concat()).is_some()
        })
    }

    #[inline]
    fn followed_by(self, rest: &[u8]) -> Option<Self> {
        match rest {
            [] => Some(self),
            [b'T' | b't' | b' ', time @ ..] | [b',', b' ', time @ ..] => self.with_time(time),
            zone => Some(Self { offset: Some(offset_of(zone)?), ..self }),
        }
    }

    fn with_time(self, text: &[u8]) -> Option<Self> {
        let (hour, minute, rest) = match *text {
            [h1, h2, b':', m1, m2, ref rest @ ..] => (two_digits(h1, h2)?, two_digits(m1, m2)?, rest),
            [h, b':', m1, m2, ref rest @ ..] => (two_digits(b'0', h)?, two_digits(m1, m2)?, rest),
            _ => return None,
        };
        let (second, micros, rest) = match *rest {
            [b':', s1, s2, b'.' | b',', ref fraction @ ..] => {
                let (digits, rest) =
                    fraction.split_at(fraction.iter().take_while(|byte| byte.is_ascii_digit()).count());
                (two_digits(s1, s2)?, micros_of(digits)?, rest)
            }
            [b':', s1, s2, ref rest @ ..] => (two_digits(s1, s2)?, 0, rest),
            _ => (0, 0, rest),
        };
        let (hour, offset) = match rest.trim_ascii_start() {
            [] => (hour, None),
            [b'A' | b'a', b'M' | b'm'] if (1..=12).contains(&hour) => (hour % 12, None),
            [b'P' | b'p', b'M' | b'm'] if (1..=12).contains(&hour) => (hour % 12 + 12, None),
            zone => (hour, Some(offset_of(zone)?)),
        };
        let time = i64::from((hour * 60 + minute) * 60 + second) * 1_000_000 + micros;
        (hour < 24 && minute < 60 && second < 60).then_some(Self { time: Some(time), offset, ..self })
    }

    /// Microseconds since 1970: in UTC if it has a zone, else on the wall clock.
    #[inline]
    pub fn instant(&self) -> Option<i64> {
        let local = i64::from(self.day?) * MICROS_IN_A_DAY + self.time.unwrap_or(0);
        Some(local - i64::from(self.offset.unwrap_or(0)) * 1_000_000)
    }
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    (tens.is_ascii_digit() && ones.is_ascii_digit()).then(|| u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
}

/// `None` if the fraction is finer than a microsecond.
fn micros_of(digits: &[u8]) -> Option<i64> {
    let six = digits.iter().chain(b"000000").take(6).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    (!digits.is_empty() && digits.iter().skip(6).all(|digit| *digit == b'0')).then_some(six)
}

fn offset_of(zone: &[u8]) -> Option<i32> {
    let (sign, hours, minutes) = match *zone {
        [b'Z' | b'z'] | [b'U', b'T', b'C'] => return Some(0),
        [sign @ (b'+' | b'-'), h1, h2] => (sign, two_digits(h1, h2)?, 0),
        [sign @ (b'+' | b'-'), h1, h2, m1, m2] | [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            (sign, two_digits(h1, h2)?, two_digits(m1, m2)?)
        }
        _ => return None,
    };
    let seconds = ((hours * 60 + minutes) * 60) as i32;
    (hours <= 14 && minutes < 60).then_some(if sign == b'-' { -seconds } else { seconds })
}

/// How a column spells its dates. A pattern that names only a date also takes a time after it.
#[derive(Clone, Debug, Default)]
pub enum Spelling {
    #[default]
    Iso,
    Pattern(Arc<(String, DateFormat)>),
}

impl PartialEq for Spelling {
    fn eq(&self, other: &Self) -> bool {
        self.pattern() == other.pattern()
    }
}

impl Spelling {
    pub fn new(pattern: Option<&str>) -> Result<Self, Diagnostic> {
        match pattern.filter(|pattern| !pattern.is_empty()) {
            Some(pattern) => Ok(Self::Pattern(Arc::new((pattern.to_owned(), DateFormat::new(pattern)?)))),
            None => Ok(Self::Iso),
        }
    }

    pub fn pattern(&self) -> Option<&str> {
        match self {
            Self::Iso => None,
            Self::Pattern(pattern) => Some(&pattern.0),
        }
    }

    #[inline]
    pub fn parse(&self, text: &str) -> Option<Moment> {
        match self {
            Self::Iso => Moment::iso(text),
            Self::Pattern(pattern) => by_format(text, &pattern.1),
        }
    }
}

fn by_format(text: &str, format: &DateFormat) -> Option<Moment> {
    let mut parts = Parsed::new();
    let rest = parse_and_remainder(&mut parts, text, format.items().iter()).ok()?;
    let mut moment = Moment { offset: parts.offset(), ..Moment::default() };
    if format.has_date() {
        // chrono would take the 25 of `03/04/25` for a year of four digits.
        if parts.year().is_some_and(|year| !(1000..=9999).contains(&year)) {
            return None;
        }
        if parts.day().is_none() {
            parts.set_day(1).ok()?;
        }
        moment.day = Some(parts.to_naive_date().ok()?.to_epoch_days());
    }
    if !format.has_time() {
        return moment.followed_by(rest.as_bytes());
    }
    let time = parts.to_naive_time().ok().filter(|_| rest.is_empty())?;
    moment.time = Some(i64::from(time.num_seconds_from_midnight()) * 1_000_000 + i64::from(time.nanosecond() / 1000));
    Some(moment)
}
