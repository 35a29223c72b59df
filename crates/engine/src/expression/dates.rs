//! Date functions that reach 9999-12-31. DataFusion's go through nanoseconds, which end in 2262.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, StringArray},
    compute::kernels::numeric,
    datatypes::{DataType, Date32Type, Int64Type, TimestampMicrosecondType},
    error::ArrowError,
};
use chrono::{DateTime, Datelike, Days, NaiveDate, NaiveDateTime, Timelike};
use datafusion::{
    common::ScalarValue,
    error::Result,
    logical_expr::{Expr, Operator, binary_expr},
};
use weft_formats::{spell::date_format::DateFormat, types};
use weft_model::{Diagnostic, Type, diagnostic::unknown};

use super::kernel::Typed;
use crate::{explain, values};

type Truncate = fn(NaiveDateTime) -> Option<NaiveDateTime>;

const UNITS: &[(&str, Truncate)] = &[
    ("year", |at| midnight(NaiveDate::from_ymd_opt(at.year(), 1, 1))),
    ("quarter", |at| midnight(NaiveDate::from_ymd_opt(at.year(), at.month0() / 3 * 3 + 1, 1))),
    ("month", |at| midnight(at.date().with_day(1))),
    ("week", |at| midnight(at.date().checked_sub_days(Days::new(at.weekday().num_days_from_monday().into())))),
    ("day", |at| midnight(Some(at.date()))),
    ("hour", |at| at.date().and_hms_opt(at.hour(), 0, 0)),
    ("minute", |at| at.date().and_hms_opt(at.hour(), at.minute(), 0)),
    ("second", |at| at.with_nanosecond(0)),
];

fn midnight(day: Option<NaiveDate>) -> Option<NaiveDateTime> {
    day?.and_hms_opt(0, 0, 0)
}

/// A date or timestamp, as a timestamp of the same zone.
fn instant(operand: Typed) -> Result<Typed> {
    let zoned = operand.kind() == Type::ZonedTimestamp;
    operand.cast(&if zoned { types::zoned_timestamp() } else { types::TIMESTAMP }, None)
}

/// `date_trunc`. A date stays a date.
pub fn truncate(unit: &Typed, value: Typed) -> Result<Typed> {
    let unit = unit.literal_text().unwrap_or_default().to_lowercase();
    let Some((_, truncate)) = UNITS.iter().find(|(name, _)| *name == unit) else {
        return Err(explain::carry(unknown("unit", &unit, UNITS.iter().map(|(name, _)| *name))));
    };
    let is_date = value.kind() == Type::Date;
    let value = instant(value)?;
    let returns = value.data_type.clone();
    let truncated = Typed::call(format!("start of {unit}"), [value], returns, move |of| {
        let truncated =
            of[0].as_primitive::<TimestampMicrosecondType>().try_unary::<_, TimestampMicrosecondType, _>(|micros| {
                let start = DateTime::from_timestamp_micros(micros).and_then(|at| truncate(at.naive_utc()));
                start
                    .map(|start| start.and_utc().timestamp_micros())
                    .ok_or_else(|| Diagnostic::error("a date is out of range"))
            });
        Ok(Arc::new(truncated?.with_data_type(of[0].data_type().clone())))
    });
    if is_date { truncated.cast(&DataType::Date32, None) } else { Ok(truncated) }
}

/// `to_char`, with the formats that files use.
pub fn format(value: Typed, format: &str) -> Result<Typed> {
    let pattern = DateFormat::new(format).map_err(explain::carry)?;
    let value = match value.kind() {
        Type::Time if !pattern.has_date() => value.conform(&types::TIME),
        _ => instant(value)?,
    };
    Ok(Typed::call(format!("spell as {format}"), [value], types::TEXT, move |of| {
        // A time of day counts as that time on the first day of 1970.
        let micros = arrow::compute::cast(&of[0], &DataType::Int64).map_err(explain::arrow)?;
        let spell = |micros| {
            Some(DateTime::from_timestamp_micros(micros?)?.format_with_items(pattern.items().iter()).to_string())
        };
        Ok(Arc::new(micros.as_primitive::<Int64Type>().iter().map(spell).collect::<StringArray>()))
    }))
}

/// Sums and differences of dates.
pub fn arithmetic(op: Operator, left: Typed, right: Typed) -> Expr {
    use Type::*;
    let has_hours =
        matches!(right.expr.as_literal(), Some(ScalarValue::IntervalMonthDayNano(Some(span))) if span.nanoseconds != 0);
    let (left, right) = match (left.kind(), op, right.kind()) {
        (Integer, Operator::Plus, Date) => return arithmetic(op, right, left),
        (Date, Operator::Plus | Operator::Minus, Integer) => {
            let operands = [left, right.conform(&DataType::Int64)];
            return Typed::call(format!("{op} days"), operands, DataType::Date32, move |of| add_days(op, of)).expr;
        }
        (Date | Timestamp | ZonedTimestamp, Operator::Minus, Date | Timestamp | ZonedTimestamp) => {
            let common = values::comparable(&left.data_type, &right.data_type).unwrap_or(types::TIMESTAMP);
            (left.conform(&common), right.conform(&common))
        }
        // On a date, Arrow would drop the hours.
        (Date, ..) if has_hours => (left.conform(&types::TIMESTAMP), right),
        _ => (left, right),
    };
    binary_expr(left.expr, op, right.expr)
}

fn add_days(op: Operator, operands: &[ArrayRef]) -> Result<ArrayRef, Diagnostic> {
    let days = arrow::compute::cast(&operands[0], &DataType::Int64).map_err(explain::arrow)?;
    let add = if op == Operator::Plus { numeric::add } else { numeric::sub };
    let dates = add(&days, &operands[1]).and_then(|days| {
        days.as_primitive::<Int64Type>()
            .try_unary::<_, Date32Type, _>(|day| i32::try_from(day).map_err(|_| ArrowError::DivideByZero))
    });
    Ok(Arc::new(dates.map_err(|_| Diagnostic::error("the date is out of range"))?))
}
