//! Values in PostgreSQL's binary and text forms.

use std::error::Error;

use arrow::datatypes::DataType;
use bytes::{Buf, BufMut, BytesMut};
use chrono::Datelike;
use serde_json::value::RawValue;
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use weft_model::field::ValueType;

use crate::database::{Fault, Result, Typing, Value};

/// PostgreSQL counts from 2000.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;
const NEGATIVE: u16 = 0x4000;

/// The types that travel in binary, under the names that `format_type` gives them. Any other travels as text.
pub const NATIVE: &[(&str, Type, ValueType)] = &[
    ("boolean", Type::BOOL, ValueType::Boolean),
    ("smallint", Type::INT2, ValueType::Integer),
    ("integer", Type::INT4, ValueType::Integer),
    ("bigint", Type::INT8, ValueType::Integer),
    ("real", Type::FLOAT4, ValueType::Float),
    ("double precision", Type::FLOAT8, ValueType::Float),
    ("numeric", Type::NUMERIC, ValueType::Decimal),
    ("text", Type::TEXT, ValueType::Text),
    ("name", Type::NAME, ValueType::Text),
    ("character varying", Type::VARCHAR, ValueType::Text),
    ("bpchar", Type::BPCHAR, ValueType::Text),
    ("uuid", Type::UUID, ValueType::Text),
    ("bytea", Type::BYTEA, ValueType::Binary),
    ("date", Type::DATE, ValueType::Date),
    ("time without time zone", Type::TIME, ValueType::Time),
    ("timestamp without time zone", Type::TIMESTAMP, ValueType::Timestamp),
    ("timestamp with time zone", Type::TIMESTAMPTZ, ValueType::ZonedTimestamp),
    ("json", Type::JSON, ValueType::Json),
    ("jsonb", Type::JSONB, ValueType::Json),
];

/// A type without its length or precision, since a cast to those would cut a value short.
pub fn unsized_type(native: &str) -> String {
    let bare = match native.split_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?.1))) {
        Some((before, after)) if !native.contains('"') => [before, after].concat(),
        _ => native.into(),
    };
    match &*bare {
        "character" | "character[]" => bare.replace("character", "bpchar"),
        "bit" | "bit[]" => bare.replace("bit", "varbit"),
        _ => bare,
    }
}

pub fn native_type(native: &str) -> Option<&'static (&'static str, Type, ValueType)> {
    let bare = unsized_type(native);
    NATIVE.iter().find(|(name, ..)| *name == bare)
}

/// The precision and scale in a numeric's type modifier. A negative scale counts as none.
pub fn numeric_digits(modifier: i32) -> Option<(u32, u32)> {
    let packed = u32::try_from(modifier).ok()?.checked_sub(4)?;
    Some((packed >> 16, packed & 0xFFFF)).filter(|(_, scale)| *scale <= 1000)
}

/// `None` for a type that must be cast to be read.
pub fn typing_of(column: &tokio_postgres::Column) -> Option<Typing> {
    match NATIVE.iter().find(|(_, known, _)| known == column.type_()) {
        Some((.., ValueType::Decimal)) => Some(Typing::decimal(numeric_digits(column.type_modifier()))),
        Some((.., kind)) => Some(Typing::of(*kind)),
        None => (*column.type_() == Type::VOID).then_some(Typing::Open(DataType::Null)),
    }
}

/// A value of a type in [`NATIVE`]. One that Weft's type lacks, such as an infinite date, comes as text.
impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(kind: &Type, mut raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        let infinity = |is_negative| Self::Text(if is_negative { "-infinity" } else { "infinity" }.into());
        Ok(match *kind {
            Type::VOID => Self::Null,
            Type::BOOL => Self::Boolean(raw.try_get_u8()? != 0),
            Type::INT2 => Self::Integer(raw.try_get_i16()?.into()),
            Type::INT4 => Self::Integer(raw.try_get_i32()?.into()),
            Type::INT8 => Self::Integer(raw.try_get_i64()?),
            Type::FLOAT4 => Self::narrow_float(raw.try_get_f32()?),
            Type::FLOAT8 => Self::Float(raw.try_get_f64()?),
            Type::NUMERIC => read_numeric(raw)?,
            Type::UUID => Self::Text(uuid::Uuid::from_slice(raw)?.to_string().into()),
            Type::BYTEA => Self::Binary(raw.into()),
            Type::TIME => Self::Time(raw.try_get_i64()?),
            Type::DATE => match raw.try_get_i32()? {
                days @ (i32::MIN | i32::MAX) => infinity(days < 0),
                days => Self::Date(days + EPOCH_DAYS),
            },
            Type::TIMESTAMP | Type::TIMESTAMPTZ => match raw.try_get_i64()? {
                micros if micros == i64::MIN || micros > i64::MAX - EPOCH_MICROS => infinity(micros < 0),
                micros if *kind == Type::TIMESTAMP => Self::Timestamp(micros + EPOCH_MICROS),
                micros => Self::Zoned(micros + EPOCH_MICROS),
            },
            Type::JSON => Self::Json(str::from_utf8(raw)?.trim().into()),
            Type::JSONB => Self::Json(str::from_utf8(raw.get(1..).unwrap_or_default())?.into()),
            _ => Self::Text(str::from_utf8(raw)?.into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A numeric is groups of four digits, and the power of 10000 that the first group has.
fn read_numeric(mut raw: &[u8]) -> Result<Value<'static>, Box<dyn Error + Sync + Send>> {
    let (count, weight) = (i32::from(raw.try_get_u16()?), i32::from(raw.try_get_i16()?));
    let (sign, scale) = (raw.try_get_u16()?, i32::from(raw.try_get_u16()?));
    match sign {
        0 | NEGATIVE => {}
        0xC000 => return Ok(Value::Text("NaN".into())),
        _ => return Ok(Value::Text(if sign == 0xD000 { "Infinity" } else { "-Infinity" }.into())),
    }
    let group = |power: i32| {
        let place = usize::try_from(weight - power).ok().filter(|place| *place < count as usize);
        place.and_then(|place| raw.get(place * 2..place * 2 + 2)).map_or(0, |mut bytes| bytes.get_u16())
    };
    let (last, spare) = (-(scale + 3) / 4, (4 - scale % 4) % 4);
    let groups = (last..=weight.max(0)).rev().map(group);
    if weight.max(0) - last < 9 {
        let digits =
            groups.fold(0, |digits: i128, group| digits * 10_000 + i128::from(group)) / 10_i128.pow(spare as u32);
        return Ok(Value::Decimal(if sign == NEGATIVE { -digits } else { digits }, scale as u8));
    }
    let digits: String = groups.map(|group| format!("{group:04}")).collect();
    let (whole, fraction) = digits[..digits.len() - spare as usize].split_at(4 * (weight.max(0) + 1) as usize);
    let sign = if sign == NEGATIVE { "-" } else { "" };
    Ok(Value::number(&format!("{sign}{whole}.{fraction}")).ok_or("a number is damaged")?)
}

fn write_numeric(digits: i128, scale: u8, out: &mut BytesMut) {
    let (mut rest, mut groups, mut count) = (digits.unsigned_abs(), [0; 12], 0);
    let mut size = 10_u128.pow(u32::from((scale + 3) % 4 + 1));
    while rest > 0 {
        groups[count] = (rest % size) as u16 * (10_000 / size as u16);
        (rest, size, count) = (rest / size, 10_000, count + 1);
    }
    let weight = count as i16 - i16::from(scale.div_ceil(4)) - 1;
    out.put_i32(8 + 2 * count as i32);
    let header = [count as u16, weight as u16, if digits < 0 { NEGATIVE } else { 0 }, scale.into()];
    header.into_iter().chain(groups[..count].iter().rev().copied()).for_each(|word| out.put_u16(word));
}

/// One field of a binary COPY.
pub fn write(value: &Value, kind: &Type, out: &mut BytesMut) -> Result<()> {
    let misfit = || Fault::Row(format!("{value} does not fit the type {kind}"));
    let mut put = |parts: &[&[u8]]| {
        out.put_i32(parts.iter().map(|part| part.len()).sum::<usize>() as i32);
        parts.iter().for_each(|part| out.put_slice(part));
    };
    match (value, kind) {
        (Value::Null, _) => out.put_i32(-1),
        (Value::Integer(number), &Type::INT2) => put(&[&i16::try_from(*number).map_err(|_| misfit())?.to_be_bytes()]),
        (Value::Integer(number), &Type::INT4) => put(&[&i32::try_from(*number).map_err(|_| misfit())?.to_be_bytes()]),
        (Value::Integer(number) | Value::Time(number), _) => put(&[&number.to_be_bytes()]),
        (Value::Decimal(digits, scale), _) => write_numeric(*digits, *scale, out),
        (Value::Float(number), &Type::FLOAT4) => match *number as f32 {
            narrow if narrow.is_finite() != number.is_finite() || (narrow == 0.0 && *number != 0.0) => {
                return Err(misfit());
            }
            narrow => put(&[&narrow.to_be_bytes()]),
        },
        (Value::Float(number), _) => put(&[&number.to_be_bytes()]),
        (Value::Boolean(truth), _) => put(&[&[u8::from(*truth)]]),
        (Value::Date(days), _) => put(&[&days.checked_sub(EPOCH_DAYS).ok_or_else(misfit)?.to_be_bytes()]),
        (Value::Timestamp(micros) | Value::Zoned(micros), _) => {
            put(&[&micros.checked_sub(EPOCH_MICROS).ok_or_else(misfit)?.to_be_bytes()]);
        }
        (Value::Text(text), &Type::UUID) => put(&[uuid::Uuid::try_parse(text).map_err(|_| misfit())?.as_bytes()]),
        (Value::Json(json), &Type::JSONB) => put(&[&[1], json.as_bytes()]),
        (Value::Text(text) | Value::Json(text), _) => put(&[text.as_bytes()]),
        (Value::Binary(bytes), _) => put(&[bytes]),
    }
    Ok(())
}

/// As the server reads it from text. `None` for null.
pub fn spelled(value: &Value) -> Option<String> {
    Some(match (value, value.moment()) {
        (Value::Null, _) => return None,
        (Value::Binary(bytes), _) => bytes.iter().fold("\\x".to_owned(), |hex, byte| hex + &format!("{byte:02x}")),
        (_, Some(moment)) if !(1..=9999).contains(&moment.year()) => {
            let (plain, (is_common_era, year)) = (value.to_string(), moment.year_ce());
            let after_year = plain[1..].split_once('-').unwrap_or_default().1;
            format!("{year:04}-{after_year}{}", if is_common_era { "" } else { " BC" })
        }
        _ => value.to_string(),
    })
}

/// `{"a",NULL}`
pub fn array_literal(items: impl Iterator<Item = Option<String>>) -> String {
    let item = |item: Option<String>| match item {
        Some(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        None => "NULL".into(),
    };
    format!("{{{}}}", items.map(item).collect::<Vec<_>>().join(","))
}

/// A JSON list as an array of any number of dimensions.
pub fn array_from_json(json: &str) -> Option<String> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let inner: Option<Vec<String>> = items.iter().map(|item| array_from_json(item.get())).collect();
    let text = |item: &&RawValue| serde_json::from_str(item.get()).unwrap_or_else(|_| Some(item.get().into()));
    Some(inner.map_or_else(|| array_literal(items.iter().map(text)), |inner| format!("{{{}}}", inner.join(","))))
}

/// A bound value. As text, it suits whichever type the server wants in its place.
#[derive(Debug)]
pub struct Bound(pub Option<String>);

impl ToSql for Bound {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let Some(text) = &self.0 else { return Ok(IsNull::Yes) };
        out.put_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// The type that the value would have as a literal. That of quoted text is left to the server.
pub fn literal_type(value: &Value) -> Type {
    match value {
        Value::Null | Value::Text(_) | Value::Json(_) => Type::UNKNOWN,
        Value::Integer(number) if i32::try_from(*number).is_ok() => Type::INT4,
        Value::Integer(_) => Type::INT8,
        Value::Decimal(..) => Type::NUMERIC,
        Value::Float(_) => Type::FLOAT8,
        Value::Boolean(_) => Type::BOOL,
        Value::Date(_) => Type::DATE,
        Value::Time(_) => Type::TIME,
        Value::Timestamp(_) => Type::TIMESTAMP,
        Value::Zoned(_) => Type::TIMESTAMPTZ,
        Value::Binary(_) => Type::BYTEA,
    }
}
