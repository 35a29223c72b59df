//! SQLite keeps integers, floats, text and blobs in any column. A declared type only says what they stand for.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use rusqlite::types::{Value as Stored, ValueRef};
use serde_json::value::RawValue;
use weft_formats::types::{self, MAX_DIGITS};
use weft_model::field::ValueType;

use crate::database::{Fault, Result, Typing, Value};

/// `None` for a column that declares no type that is known here.
pub fn kind_of(declared: &str) -> Option<ValueType> {
    const WORDS: &[(&[&str], ValueType)] = &[
        (&["JSON"], ValueType::Json),
        (&["BOOL"], ValueType::Boolean),
        (&["INT"], ValueType::Integer),
        (&["CHAR", "CLOB", "TEXT", "UUID"], ValueType::Text),
        (&["TIMESTAMPTZ", "WITH TIME ZONE", "DATETIMEOFFSET"], ValueType::ZonedTimestamp),
        (&["TIMESTAMP", "DATETIME"], ValueType::Timestamp),
        (&["DATE"], ValueType::Date),
        (&["TIME"], ValueType::Time),
        (&["BLOB", "BINARY"], ValueType::Binary),
        (&["REAL", "FLOA", "DOUB"], ValueType::Float),
        (&["DEC", "NUM", "MONEY"], ValueType::Decimal),
    ];
    let declared = declared.to_uppercase();
    WORDS.iter().find(|(words, _)| words.iter().any(|word| declared.contains(word))).map(|(_, kind)| *kind)
}

pub fn typing_of(declared: &str) -> Typing {
    use arrow::datatypes::DataType;
    let places = || declared.split_once(',')?.1.trim_matches([' ', ')']).parse::<u8>().ok();
    Typing::Open(match kind_of(declared) {
        Some(ValueType::Decimal) => DataType::Decimal128(MAX_DIGITS, places().unwrap_or(0).min(MAX_DIGITS) as i8),
        Some(kind) => types::data_type(kind),
        None => DataType::Null,
    })
}

/// The value as its column declares it, or else as it is stored.
pub fn read(stored: ValueRef<'_>, kind: Option<ValueType>) -> Value<'_> {
    let plain = match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Float(number),
        ValueRef::Text(bytes) => {
            str::from_utf8(bytes).map_or(Value::Binary(bytes.into()), |text| Value::Text(text.into()))
        }
        ValueRef::Blob(bytes) => Value::Binary(bytes.into()),
    };
    let meant = match (kind, &plain) {
        (Some(ValueType::Boolean), Value::Integer(truth @ (0 | 1))) => Some(Value::Boolean(*truth == 1)),
        (Some(ValueType::Decimal), Value::Float(number)) => Value::number(&number.to_string()),
        (Some(ValueType::Decimal), Value::Binary(digits)) => str::from_utf8(digits).ok().and_then(Value::number),
        (Some(ValueType::Json), Value::Text(text)) if serde_json::from_str::<&RawValue>(text).is_ok() => {
            Some(Value::Json(text.trim().to_owned().into()))
        }
        (Some(ValueType::Json), Value::Text(_) | Value::Integer(_) | Value::Float(_)) => {
            Some(Value::Json(plain.to_json().into()))
        }
        (Some(ValueType::Time), Value::Text(text)) => {
            text.parse::<NaiveTime>().ok().filter(is_in_microseconds).map(Value::time)
        }
        (Some(kind @ (ValueType::Date | ValueType::Timestamp | ValueType::ZonedTimestamp)), Value::Text(text)) => {
            moment(text, kind)
        }
        _ => None,
    };
    meant.unwrap_or(plain)
}

fn is_in_microseconds(time: &impl Timelike) -> bool {
    time.nanosecond().is_multiple_of(1000)
}

fn moment(text: &str, kind: ValueType) -> Option<Value<'static>> {
    let (moment, kind) = match text.parse::<NaiveDate>() {
        Ok(date) if kind == ValueType::Date => return Some(Value::date(date)),
        Ok(date) => (date.and_time(NaiveTime::MIN), kind),
        Err(_) => match text.replacen(' ', "T", 1).parse::<NaiveDateTime>() {
            Ok(moment) => (moment, kind),
            Err(_) => (DateTime::parse_from_rfc3339(text).ok()?.naive_utc(), ValueType::ZonedTimestamp),
        },
    };
    let micros = Some(moment).filter(is_in_microseconds)?.and_utc().timestamp_micros();
    Some(if kind == ValueType::ZonedTimestamp { Value::Zoned(micros) } else { Value::Timestamp(micros) })
}

/// A decimal is a number where one holds it exactly, and else text.
pub fn stored(value: &Value) -> Result<Stored> {
    Ok(match value {
        Value::Null => Stored::Null,
        Value::Integer(number) => Stored::Integer(*number),
        Value::Boolean(truth) => Stored::Integer((*truth).into()),
        Value::Float(number) if number.is_nan() => return Err(Fault::Row("SQLite would turn NaN into null".into())),
        Value::Float(number) => Stored::Real(*number),
        Value::Binary(bytes) => Stored::Blob(bytes.to_vec()),
        Value::Decimal(_, scale) => {
            let spelled = value.to_string();
            let shortest = if *scale > 0 { spelled.trim_end_matches('0').trim_end_matches('.') } else { &spelled };
            match (shortest.parse::<i64>(), shortest.parse::<f64>()) {
                (Ok(whole), _) => Stored::Integer(whole),
                (_, Ok(float)) if float.to_string() == shortest => Stored::Real(float),
                _ => Stored::Text(spelled),
            }
        }
        other => Stored::Text(other.to_string()),
    })
}
