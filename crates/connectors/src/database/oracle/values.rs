use arrow::{array::RecordBatch, datatypes::DataType};
use chrono::{Datelike, NaiveDate, Timelike};
use oracledb::{Metadata, OracleNumber, OracleTimestamp, Row, ToDbValue};
use weft_model::field::ValueType;

use crate::database::{Fault, Result, Typing, Value};

/// `NUMBER(19)` is the usual place for 64 bits, although it holds a little more.
pub fn is_integer(precision: Option<i64>, scale: Option<i64>) -> bool {
    scale == Some(0) && precision.is_some_and(|precision| (1..=19).contains(&precision))
}

fn kind_of(column: &Metadata) -> ValueType {
    match column.db_type().name().trim_start_matches("DB_TYPE_") {
        "NUMBER" if is_integer(Some(column.precision().into()), Some(column.scale().into())) => ValueType::Integer,
        "NUMBER" | "BINARY_INTEGER" => ValueType::Decimal,
        "BINARY_DOUBLE" | "BINARY_FLOAT" => ValueType::Float,
        "BOOLEAN" => ValueType::Boolean,
        "RAW" | "LONG_RAW" | "BLOB" => ValueType::Binary,
        "DATE" | "TIMESTAMP" => ValueType::Timestamp,
        "TIMESTAMP_TZ" | "TIMESTAMP_LTZ" => ValueType::ZonedTimestamp,
        _ => ValueType::Text,
    }
}

pub fn typing_of(column: &Metadata, is_json: bool) -> Typing {
    match kind_of(column) {
        _ if is_json => Typing::of(ValueType::Json),
        ValueType::Decimal => Typing::decimal(
            u32::try_from(column.scale())
                .ok()
                .filter(|_| column.precision() > 0)
                .map(|scale| (column.precision().into(), scale)),
        ),
        kind @ ValueType::Integer if column.precision() > 18 => Typing::mostly(kind),
        kind @ (ValueType::Timestamp | ValueType::ZonedTimestamp) if column.scale() > 6 => Typing::mostly(kind),
        kind => Typing::of(kind),
    }
}

pub fn read(row: &Row, place: usize, is_json: bool) -> Result<Value<'static>> {
    let column = &row.columns()[place];
    let value = match kind_of(column) {
        ValueType::Integer | ValueType::Decimal => row.get::<Option<String>>(place)?.map(|text| {
            text.parse().map(Value::Integer).ok().or_else(|| Value::number(&text)).unwrap_or(Value::Json(text.into()))
        }),
        ValueType::Float if column.db_type() == oracledb::DB_TYPE_BINARY_FLOAT => {
            row.get::<Option<f32>>(place)?.map(Value::narrow_float)
        }
        ValueType::Float => row.get::<Option<f64>>(place)?.map(Value::Float),
        ValueType::Boolean => row.get::<Option<bool>>(place)?.map(Value::Boolean),
        ValueType::Binary => row.get::<Option<Vec<u8>>>(place)?.map(|bytes| Value::Binary(bytes.into())),
        kind @ (ValueType::Timestamp | ValueType::ZonedTimestamp) => {
            row.get::<Option<OracleTimestamp>>(place)?.map(|at| {
                let date = NaiveDate::from_ymd_opt(at.year().into(), at.month().into(), at.day().into());
                let moment = date.and_then(|date| {
                    date.and_hms_nano_opt(at.hour().into(), at.minute().into(), at.second().into(), at.nanoseconds())
                });
                moment.map_or_else(
                    || Value::Text(at.to_string().into()),
                    |moment| Value::exact_moment(moment, kind == ValueType::ZonedTimestamp),
                )
            })
        }
        _ => row
            .get::<Option<String>>(place)?
            .map(|text| if is_json { Value::json_or_text(&text).into_owned() } else { Value::Text(text.into()) }),
    };
    Ok(value.unwrap_or(Value::Null))
}

pub fn all_sent(values: &[Value]) -> Result<Vec<Box<dyn ToDbValue>>> {
    values.iter().map(|value| sent(value, &DataType::Null)).collect()
}

pub fn row_sent(rows: &RecordBatch, row: usize) -> Result<Vec<Box<dyn ToDbValue>>> {
    rows.columns().iter().map(|cells| sent(&Value::at(cells, row), cells.data_type())).collect()
}

/// All the rows of an array must bind the same types, so a null has that of its column. The session's zone is UTC.
fn sent(value: &Value, of_column: &DataType) -> Result<Box<dyn ToDbValue>> {
    let misfit = || Fault::Row(format!("Oracle cannot hold {value}"));
    Ok(match (value, value.moment()) {
        (Value::Null, _) => Box::new(match of_column {
            DataType::Int64 | DataType::Decimal128(..) => oracledb::DB_TYPE_NUMBER,
            DataType::Float64 => oracledb::DB_TYPE_BINARY_DOUBLE,
            DataType::Boolean => oracledb::DB_TYPE_BOOLEAN,
            DataType::Binary => oracledb::DB_TYPE_RAW,
            DataType::Date32 | DataType::Timestamp(..) => oracledb::DB_TYPE_TIMESTAMP,
            _ => return Ok(Box::new(None::<String>)),
        }),
        (Value::Integer(number), _) => Box::new(*number),
        (Value::Decimal(..), _) => Box::new(value.to_string().parse::<OracleNumber>().map_err(|_| misfit())?),
        (Value::Float(number), _) => Box::new(*number),
        (Value::Boolean(truth), _) => Box::new(*truth),
        (Value::Binary(bytes), _) => Box::new(bytes.to_vec()),
        (_, Some(at)) if (1..=9999).contains(&at.year()) => {
            let (year, month, day) = (at.year() as i16, at.month() as u8, at.day() as u8);
            Box::new(OracleTimestamp::new_timestamp(
                year,
                month,
                day,
                at.hour() as u8,
                at.minute() as u8,
                at.second() as u8,
                at.nanosecond(),
            ))
        }
        (_, Some(_)) => return Err(misfit()),
        _ => Box::new(value.to_string()),
    })
}
