//! One value on its way between Arrow and a driver.

use std::{borrow::Cow, fmt};

use arrow::{
    array::{Array, AsArray, RecordBatch},
    datatypes::{
        DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, Time64MicrosecondType, TimestampMicrosecondType,
    },
    temporal_conversions::{date32_to_datetime, time64us_to_time, timestamp_us_to_datetime},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use weft_formats::types::{MAX_DIGITS, MAX_PADDED_SCALE};

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Text(Cow<'a, str>),
    Integer(i64),
    /// The digits, and how many of them come after the point.
    Decimal(i128, u8),
    Float(f64),
    Boolean(bool),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 1970.
    Timestamp(i64),
    /// Microseconds since 1970, in UTC.
    Zoned(i64),
    Binary(Cow<'a, [u8]>),
    /// Valid JSON. A number with more digits than a decimal holds travels so too.
    Json(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// The array must have one of Weft's types that are not nested.
    pub fn at(values: &'a dyn Array, row: usize) -> Self {
        match values.data_type() {
            DataType::Null => Self::Null,
            _ if values.is_null(row) => Self::Null,
            DataType::Utf8 => Self::Text(values.as_string::<i32>().value(row).into()),
            DataType::Int64 => Self::Integer(values.as_primitive::<Int64Type>().value(row)),
            DataType::Decimal128(_, scale) => {
                let (mut digits, mut scale) = (values.as_primitive::<Decimal128Type>().value(row), *scale);
                let is_padded = scale > MAX_PADDED_SCALE;
                while is_padded && scale > 0 && digits % 10 == 0 {
                    (digits, scale) = (digits / 10, scale - 1);
                }
                Self::Decimal(digits, scale as u8)
            }
            DataType::Float64 => Self::Float(values.as_primitive::<Float64Type>().value(row)),
            DataType::Boolean => Self::Boolean(values.as_boolean().value(row)),
            DataType::Date32 => Self::Date(values.as_primitive::<Date32Type>().value(row)),
            DataType::Time64(_) => Self::Time(values.as_primitive::<Time64MicrosecondType>().value(row)),
            DataType::Timestamp(_, zone) => {
                let micros = values.as_primitive::<TimestampMicrosecondType>().value(row);
                if zone.is_some() { Self::Zoned(micros) } else { Self::Timestamp(micros) }
            }
            DataType::Binary => Self::Binary(values.as_binary::<i32>().value(row).into()),
            DataType::LargeUtf8 => Self::Json(values.as_string::<i64>().value(row).into()),
            other => unreachable!("{other} is converted before it reaches a database"),
        }
    }

    pub fn row(rows: &'a RecordBatch, row: usize) -> impl Iterator<Item = Self> + Send {
        rows.columns().iter().map(move |column| Self::at(column, row))
    }

    /// A number in plain digits, such as `-12.50`, with every one of them kept.
    pub fn number(text: &str) -> Option<Value<'static>> {
        let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let whole = whole.trim_start_matches('0');
        if whole.len() + fraction.len() <= MAX_DIGITS.into() {
            return Some(Value::Decimal(format!("{sign}{digits}").parse().ok()?, fraction.len() as u8));
        }
        let (whole, fraction) = (if whole.is_empty() { "0" } else { whole }, fraction.trim_end_matches('0'));
        let shortest = format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." });
        if shortest.len() < text.len() { Self::number(&shortest) } else { Some(Value::Json(shortest.into())) }
    }

    pub fn date(date: NaiveDate) -> Self {
        Self::Date(Date32Type::from_naive_date(date))
    }

    pub fn time(time: NaiveTime) -> Self {
        Self::Time(i64::from(time.num_seconds_from_midnight()) * 1_000_000 + i64::from(time.nanosecond() / 1000))
    }

    pub fn timestamp(moment: NaiveDateTime) -> Self {
        Self::Timestamp(moment.and_utc().timestamp_micros())
    }

    /// A date at midnight, a timestamp, or a zoned one in UTC.
    pub fn moment(&self) -> Option<NaiveDateTime> {
        match self {
            Self::Date(days) => date32_to_datetime(*days),
            Self::Timestamp(micros) | Self::Zoned(micros) => timestamp_us_to_datetime(*micros),
            _ => None,
        }
    }

    /// Roughly the room that it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(text) | Self::Json(text) => text.len(),
            Self::Binary(bytes) => bytes.len(),
            _ => 8,
        }
    }

    /// A 32-bit float by its shortest spelling. Widening 0.1 directly would show digits that nobody stored.
    pub fn narrow_float(number: f32) -> Self {
        Self::Float(number.to_string().parse().unwrap_or(number.into()))
    }

    /// A moment, which is text if it is finer than Weft's microseconds.
    pub fn exact_moment(moment: NaiveDateTime, is_utc: bool) -> Self {
        let micros = moment.and_utc().timestamp_micros();
        match (moment.nanosecond().is_multiple_of(1000), is_utc) {
            (true, false) => Self::Timestamp(micros),
            (true, true) => Self::Zoned(micros),
            (false, _) => Self::Text(format!("{moment:?}{}", if is_utc { "Z" } else { "" }).into()),
        }
    }

    /// The content of a column that is meant for JSON, and may hold any text.
    pub fn json_or_text(text: &'a str) -> Self {
        serde_json::from_str::<&serde_json::value::RawValue>(text)
            .map_or(Self::Text(text.into()), |json| Self::Json(json.get().into()))
    }

    /// A value of a catalogue that is a whole number.
    pub fn count(&self) -> Option<i64> {
        self.to_string().parse().ok()
    }

    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            Self::Json(json) => Value::Json(Cow::Borrowed(json)),
            Self::Binary(bytes) => Value::Binary(Cow::Borrowed(bytes)),
            other => other.clone(),
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Integer(number) => Value::Integer(number),
            Self::Decimal(digits, scale) => Value::Decimal(digits, scale),
            Self::Float(number) => Value::Float(number),
            Self::Boolean(truth) => Value::Boolean(truth),
            Self::Date(days) => Value::Date(days),
            Self::Time(micros) => Value::Time(micros),
            Self::Timestamp(micros) => Value::Timestamp(micros),
            Self::Zoned(micros) => Value::Zoned(micros),
            Self::Binary(bytes) => Value::Binary(bytes.into_owned().into()),
            Self::Json(json) => Value::Json(json.into_owned().into()),
        }
    }

    pub fn to_json(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Integer(_) | Self::Decimal(..) | Self::Boolean(_) | Self::Json(_) => self.to_string(),
            Self::Float(number) if number.is_finite() => self.to_string(),
            _ => serde_json::Value::from(self.to_string()).to_string(),
        }
    }
}

/// As SQL databases read it: `2024-02-29 23:59:59.5`, with `+00:00` if it is zoned. Binary is in base64.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.moment()) {
            (Self::Null, _) => f.write_str("null"),
            (Self::Text(text) | Self::Json(text), _) => f.write_str(text),
            (Self::Integer(number), _) => write!(f, "{number}"),
            (Self::Decimal(digits, 0), _) => write!(f, "{digits}"),
            (Self::Decimal(digits, scale), _) => {
                let padded = format!("{:0>width$}", digits.unsigned_abs(), width = usize::from(*scale) + 1);
                let (whole, fraction) = padded.split_at(padded.len() - usize::from(*scale));
                write!(f, "{}{whole}.{fraction}", if *digits < 0 { "-" } else { "" })
            }
            (Self::Float(number), _) => write!(f, "{number:?}"),
            (Self::Boolean(truth), _) => write!(f, "{truth}"),
            (Self::Binary(bytes), _) => f.write_str(&BASE64_STANDARD.encode(bytes)),
            (Self::Time(micros), _) => match time64us_to_time(*micros) {
                Some(time) => write!(f, "{time}"),
                None => f.write_str("24:00:00"),
            },
            (Self::Date(_), Some(moment)) => write!(f, "{}", moment.date()),
            (Self::Timestamp(_), Some(moment)) => write!(f, "{moment}"),
            (Self::Zoned(_), Some(moment)) => write!(f, "{moment}+00:00"),
            (Self::Date(_) | Self::Timestamp(_) | Self::Zoned(_), None) => f.write_str("out of range"),
        }
    }
}
