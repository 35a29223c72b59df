//! Values as TDS carries them.

use arrow::datatypes::DataType;
use chrono::{DateTime, NaiveTime, TimeDelta};
use tiberius::{
    ColumnData, ColumnType, ToSql,
    numeric::Numeric,
    time::{Date, DateTime2, DateTimeOffset, Time},
};
use weft_formats::types::MAX_DIGITS;
use weft_model::{catalogue::Column, field::ValueType};

use super::dialect::base_type;
use crate::database::{Fault, Result, Typing, Value};

const DAY: i64 = 86_400_000_000;
const DAYS_FROM_YEAR_1: i64 = 719_162;
const DAYS_FROM_1900: i64 = 25_567;
const LAST_DAY: i64 = 3_652_058;
/// Below this, a float still tells every amount of money from the next.
const EXACT_MONEY: f64 = 1e11;

pub fn typing_of(kind: ColumnType, known: Option<&Column>) -> Typing {
    use ColumnType::*;
    let with_places =
        |kind| if known.is_some_and(|known| known.scale < Some(7)) { Typing::of(kind) } else { Typing::mostly(kind) };
    match kind {
        _ if known.is_some_and(|known| known.kind == ValueType::Json) => Typing::of(ValueType::Json),
        Bit | Bitn => Typing::of(ValueType::Boolean),
        Int1 | Int2 | Int4 | Int8 | Intn => Typing::of(ValueType::Integer),
        Float4 | Float8 | Floatn => Typing::of(ValueType::Float),
        Money | Money4 => Typing::decimal(Some((19, 4))),
        Decimaln | Numericn => Typing::decimal(known.and_then(|known| Some((MAX_DIGITS.into(), known.scale?.into())))),
        Daten => Typing::of(ValueType::Date),
        Datetime | Datetime4 | Datetimen => Typing::of(ValueType::Timestamp),
        Timen => with_places(ValueType::Time),
        Datetime2 => with_places(ValueType::Timestamp),
        DatetimeOffsetn => with_places(ValueType::ZonedTimestamp),
        BigVarBin | BigBinary | Image | Udt => Typing::of(ValueType::Binary),
        Null | SSVariant => Typing::Open(DataType::Null),
        _ => Typing::of(ValueType::Text),
    }
}

fn nanoseconds(time: Time) -> i64 {
    time.increments() as i64 * 10_i64.pow(9 - u32::from(time.scale().min(9)))
}

/// A datetimeoffset travels in UTC.
fn moment(at: DateTime2, is_utc: bool) -> Value<'static> {
    let since_1970 = TimeDelta::days(i64::from(at.date().days()) - DAYS_FROM_YEAR_1)
        + TimeDelta::nanoseconds(nanoseconds(at.time()));
    Value::exact_moment(DateTime::UNIX_EPOCH.naive_utc() + since_1970, is_utc)
}

pub fn read<'a>(cell: &'a ColumnData, column: &tiberius::Column, is_json: bool) -> Result<Value<'a>> {
    let from_1900 = |days: i64, micros: i64| Value::Timestamp((days - DAYS_FROM_1900) * DAY + micros);
    let value = match cell {
        ColumnData::F64(Some(money)) if matches!(column.column_type(), ColumnType::Money | ColumnType::Money4) => {
            if money.abs() >= EXACT_MONEY {
                let cause = format!(
                    "the money in `{}` is too large to be read exactly: cast it to decimal(19,4)",
                    column.name()
                );
                return Err(Fault::Statement(cause));
            }
            Some(Value::Decimal((money * 1e4).round() as i128, 4))
        }
        ColumnData::U8(number) => number.map(|number| Value::Integer(number.into())),
        ColumnData::I16(number) => number.map(|number| Value::Integer(number.into())),
        ColumnData::I32(number) => number.map(|number| Value::Integer(number.into())),
        ColumnData::I64(number) => number.map(Value::Integer),
        ColumnData::F32(number) => number.map(Value::narrow_float),
        ColumnData::F64(number) => number.map(Value::Float),
        ColumnData::Bit(truth) => truth.map(Value::Boolean),
        ColumnData::String(text) => {
            text.as_deref().map(|text| if is_json { Value::json_or_text(text) } else { Value::Text(text.into()) })
        }
        ColumnData::Guid(id) => id.map(|id| Value::Text(id.to_string().into())),
        ColumnData::Binary(bytes) => bytes.as_deref().map(|bytes| Value::Binary(bytes.into())),
        ColumnData::Numeric(number) => number.map(|number| Value::Decimal(number.value(), number.scale())),
        ColumnData::Xml(xml) => xml.as_ref().map(|xml| Value::Text(xml.to_string().into())),
        // The server shows its 1/300 seconds as the nearest millisecond.
        ColumnData::DateTime(at) => {
            at.map(|at| from_1900(at.days().into(), (i64::from(at.seconds_fragments()) * 10 + 1) / 3 * 1000))
        }
        ColumnData::SmallDateTime(at) => {
            at.map(|at| from_1900(at.days().into(), i64::from(at.seconds_fragments()) * 60_000_000))
        }
        ColumnData::Time(time) => time.map(nanoseconds).map(|nanos| match nanos % 1000 {
            0 => Value::Time(nanos / 1000),
            _ => Value::Text((NaiveTime::MIN + TimeDelta::nanoseconds(nanos)).to_string().into()),
        }),
        ColumnData::Date(date) => date.map(|date| Value::Date((i64::from(date.days()) - DAYS_FROM_YEAR_1) as i32)),
        ColumnData::DateTime2(at) => at.map(|at| moment(at, false)),
        ColumnData::DateTimeOffset(at) => at.map(|at| moment(at.datetime2(), true)),
    };
    Ok(value.unwrap_or(Value::Null))
}

pub struct Bound<'a>(pub ColumnData<'a>);

impl<'a> Bound<'a> {
    pub fn of(value: &'a Value) -> Result<Self> {
        Self::with_places(value.borrowed(), 7)
    }

    /// A time is sent with this many places, which must be enough for it.
    pub fn with_places(value: Value<'a>, places: u8) -> Result<Self> {
        let misfit = |value: &Value| Fault::Row(format!("SQL Server cannot hold {value}"));
        let date = |days: i64| {
            Some(days + DAYS_FROM_YEAR_1)
                .filter(|days| (0..=LAST_DAY).contains(days))
                .map(|days| Date::new(days as u32))
        };
        let time = |micros: i64| Time::new(micros as u64 * 10 / 10_u64.pow(7 - u32::from(places)), places);
        let moment = |micros: i64| Some(DateTime2::new(date(micros.div_euclid(DAY))?, time(micros.rem_euclid(DAY))));
        Ok(Self(match value {
            Value::Null => ColumnData::String(None),
            Value::Text(text) | Value::Json(text) => ColumnData::String(Some(text)),
            Value::Integer(number) => ColumnData::I64(Some(number)),
            Value::Decimal(digits, scale) if scale < MAX_DIGITS => {
                ColumnData::Numeric(Some(Numeric::new_with_scale(digits, scale)))
            }
            Value::Decimal(..) => ColumnData::String(Some(value.to_string().into())),
            Value::Float(number) if number.is_finite() => ColumnData::F64(Some(number)),
            Value::Float(_) => return Err(misfit(&value)),
            Value::Boolean(truth) => ColumnData::Bit(Some(truth)),
            Value::Date(days) => ColumnData::Date(Some(date(days.into()).ok_or_else(|| misfit(&value))?)),
            Value::Time(micros) => ColumnData::Time(Some(time(micros))),
            Value::Timestamp(micros) => ColumnData::DateTime2(Some(moment(micros).ok_or_else(|| misfit(&value))?)),
            Value::Zoned(micros) => {
                ColumnData::DateTimeOffset(Some(DateTimeOffset::new(moment(micros).ok_or_else(|| misfit(&value))?, 0)))
            }
            Value::Binary(bytes) => ColumnData::Binary(Some(bytes)),
        }))
    }
}

impl ToSql for Bound<'_> {
    fn to_sql(&self) -> ColumnData<'_> {
        self.0.clone()
    }
}

pub fn require_unrounded(value: &Value, column: &Column) -> Result<()> {
    let is_rounded = match (value, base_type(column)) {
        (Value::Timestamp(micros), "datetime") => ![0, 3000, 7000].contains(&micros.rem_euclid(10_000)),
        (Value::Timestamp(micros), "smalldatetime") => micros % 60_000_000 != 0,
        _ => false,
    };
    if is_rounded { Err(Fault::Row(format!("{value} would change if it became {}", column.native))) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(cell: ColumnData, kind: ColumnType) -> Result<String> {
        read(&cell, &tiberius::Column::new("c".into(), kind), false).map(|value| value.to_string())
    }

    #[test]
    fn every_type_comes_back_as_it_was_sent_at_its_extremes() {
        let (first, last) = (-DAYS_FROM_YEAR_1 * DAY, (LAST_DAY - DAYS_FROM_YEAR_1 + 1) * DAY - 1);
        let values = [
            Value::Null,
            Value::Integer(i64::MIN),
            Value::Decimal(1 - 10_i128.pow(38), 10),
            Value::Float(f64::MAX),
            Value::Boolean(true),
            Value::Text("日本 😀".into()),
            Value::Binary(vec![0, 255].into()),
            Value::Date((first / DAY) as i32),
            Value::Time(DAY - 1),
            Value::Timestamp(first),
            Value::Timestamp(last),
            Value::Timestamp(-1),
            Value::Zoned(last),
        ];
        let column = tiberius::Column::new("c".into(), ColumnType::Null);
        for value in &values {
            assert_eq!(read(&Bound::of(value).unwrap().0, &column, false).unwrap(), *value);
        }
        assert!(Bound::of(&Value::Timestamp(last + 1)).is_err() && Bound::of(&Value::Float(f64::NAN)).is_err());
    }

    #[test]
    fn offsets_money_and_odd_fractions_are_exact_or_refused() {
        let noon =
            |ticks: u64| DateTime2::new(Date::new(DAYS_FROM_YEAR_1 as u32), Time::new(432_000_000_000 + ticks, 7));
        let in_paris = ColumnData::DateTimeOffset(Some(DateTimeOffset::new(noon(0), 60)));
        assert_eq!(spelled(in_paris, ColumnType::DatetimeOffsetn).unwrap(), "1970-01-01 12:00:00+00:00");
        assert_eq!(
            spelled(ColumnData::DateTime2(Some(noon(1))), ColumnType::Datetime2).unwrap(),
            "1970-01-01T12:00:00.000000100"
        );
        let old = ColumnData::DateTime(Some(tiberius::time::DateTime::new(0, 2)));
        assert_eq!(spelled(old, ColumnType::Datetime).unwrap(), "1900-01-01 00:00:00.007");
        assert_eq!(spelled(ColumnData::F64(Some(19.99)), ColumnType::Money).unwrap(), "19.9900");
        assert!(spelled(ColumnData::F64(Some(9e14)), ColumnType::Money).is_err());
    }
}
