//! Values in MySQL's binary protocol.

use chrono::{Datelike, NaiveDate, Timelike};
use mysql_async::{
    Column, Value as Cell,
    consts::{ColumnFlags, ColumnType::*},
};
use weft_model::field::ValueType;

use crate::database::{Fault, Result, Typing, Value};

const BINARY_CHARSET: u16 = 63;

pub fn kind_of(column: &Column) -> ValueType {
    match column.column_type() {
        MYSQL_TYPE_TINY if column.column_length() == 1 => ValueType::Boolean,
        MYSQL_TYPE_LONGLONG if column.flags().contains(ColumnFlags::UNSIGNED_FLAG) => ValueType::Decimal,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR | MYSQL_TYPE_BIT => ValueType::Integer,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => ValueType::Decimal,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => ValueType::Float,
        MYSQL_TYPE_DATE => ValueType::Date,
        MYSQL_TYPE_TIME => ValueType::Time,
        MYSQL_TYPE_DATETIME => ValueType::Timestamp,
        MYSQL_TYPE_TIMESTAMP => ValueType::ZonedTimestamp,
        MYSQL_TYPE_JSON => ValueType::Json,
        MYSQL_TYPE_NULL => ValueType::Text,
        _ if column.character_set() == BINARY_CHARSET => ValueType::Binary,
        _ => ValueType::Text,
    }
}

pub fn typing_of(column: &Column, kind: ValueType) -> Typing {
    match kind {
        ValueType::Decimal => {
            let scale = u32::from(column.decimals());
            let sign = u32::from(!column.flags().contains(ColumnFlags::UNSIGNED_FLAG));
            Typing::decimal(Some((column.column_length().saturating_sub(sign + scale.min(1)), scale)))
        }
        ValueType::Integer if column.column_type() == MYSQL_TYPE_BIT => Typing::mostly(kind),
        ValueType::Text | ValueType::Integer | ValueType::Float | ValueType::Binary | ValueType::Json => {
            Typing::of(kind)
        }
        _ => Typing::mostly(kind),
    }
}

pub fn unsigned(number: u64) -> Value<'static> {
    number.try_into().map_or(Value::Decimal(number.into(), 0), Value::Integer)
}

/// What Weft's type cannot hold, such as a zero date or 800 hours, comes as text.
pub fn read<'a>(cell: &'a Cell, kind: ValueType, column: &Column) -> Value<'a> {
    let spelled = || Value::Text(cell.as_sql(true).trim_matches('\'').to_owned().into());
    match *cell {
        Cell::NULL => Value::Null,
        Cell::Int(truth @ (0 | 1)) if kind == ValueType::Boolean => Value::Boolean(truth == 1),
        Cell::Int(number) => Value::Integer(number),
        Cell::UInt(number) => unsigned(number),
        Cell::Float(number) => Value::narrow_float(number),
        Cell::Double(number) => Value::Float(number),
        Cell::Time(false, 0, hours, minutes, seconds, micros) => Value::Time(
            ((i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * 1_000_000 + i64::from(micros),
        ),
        Cell::Time(..) => spelled(),
        Cell::Date(year, month, day, hour, minute, second, micros) => {
            let date = NaiveDate::from_ymd_opt(year.into(), month.into(), day.into());
            match date.and_then(|date| date.and_hms_micro_opt(hour.into(), minute.into(), second.into(), micros)) {
                Some(moment) if kind == ValueType::Date => Value::date(moment.date()),
                Some(moment) => Value::exact_moment(moment, kind == ValueType::ZonedTimestamp),
                None => spelled(),
            }
        }
        Cell::Bytes(ref bits) if column.column_type() == MYSQL_TYPE_BIT => {
            unsigned(bits.iter().fold(0, |all, byte| all << 8 | u64::from(*byte)))
        }
        Cell::Bytes(ref bytes) => match (kind, str::from_utf8(bytes)) {
            (ValueType::Binary, _) | (_, Err(_)) => Value::Binary(bytes.into()),
            (ValueType::Decimal, Ok(text)) => Value::number(text).unwrap_or(Value::Text(text.into())),
            (ValueType::Json, Ok(text)) => Value::json_or_text(text),
            (_, Ok(text)) => Value::Text(text.into()),
        },
    }
}

pub fn sent(value: &Value) -> Result<Cell> {
    Ok(match (value, value.moment()) {
        (Value::Null, _) => Cell::NULL,
        (Value::Integer(number), _) => Cell::Int(*number),
        (Value::Boolean(truth), _) => Cell::Int((*truth).into()),
        (Value::Float(number), _) if number.is_finite() => Cell::Double(*number),
        (Value::Float(_), _) => return Err(Fault::Row(format!("MySQL has no number {value}"))),
        (Value::Binary(bytes), _) => Cell::Bytes(bytes.to_vec()),
        (_, Some(at)) if (0..=9999).contains(&at.year()) => {
            let (hour, minute, second) = (at.hour() as u8, at.minute() as u8, at.second() as u8);
            Cell::Date(at.year() as u16, at.month() as u8, at.day() as u8, hour, minute, second, at.nanosecond() / 1000)
        }
        _ => Cell::Bytes(value.to_string().into_bytes()),
    })
}
