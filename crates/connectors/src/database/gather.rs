//! Turns the values that a driver reads into batches.

use std::sync::Arc;

use arrow::{
    array::{
        ArrayRef, BinaryBuilder, BooleanBuilder, Date32Builder, Decimal128Builder, Float64Builder, Int64Builder,
        LargeStringBuilder, NullArray, RecordBatch, RecordBatchOptions, StringBuilder, Time64MicrosecondBuilder,
        TimestampMicrosecondBuilder,
    },
    datatypes::{DataType, Field, Schema},
};
use tokio::sync::mpsc::Sender;
use weft_formats::types::{self, MAX_DIGITS};
use weft_model::field::{ValueType, free_name};

use super::{Fault, Result, Value};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 4 << 20;

/// What is known of a result's column before its values come.
#[derive(Clone, Debug, PartialEq)]
pub enum Typing {
    /// Every value is of this Weft type.
    Fixed(DataType),
    /// The values tell the type, as with a decimal of no set scale. This is the type if they are all null, and a
    /// decimal has at least its scale.
    Open(DataType),
}

impl Typing {
    pub fn of(kind: ValueType) -> Self {
        Self::Fixed(types::data_type(kind))
    }

    /// For a column whose type in the database holds more than Weft's, such as a zero date.
    pub fn mostly(kind: ValueType) -> Self {
        Self::Open(types::data_type(kind))
    }

    /// A decimal, with its precision and scale if the database sets them.
    pub fn decimal(digits: Option<(u32, u32)>) -> Self {
        match digits {
            Some((precision, scale)) if precision.max(scale) <= MAX_DIGITS.into() => {
                Self::Fixed(DataType::Decimal128(precision.max(scale).max(1) as u8, scale as i8))
            }
            _ => Self::Open(DataType::Decimal128(MAX_DIGITS, 0)),
        }
    }
}

/// Some of a result's rows. The first part comes even if there are none.
pub struct Part {
    pub rows: RecordBatch,
    /// Whether every later part has the same fields. If not, the reader unites them.
    pub is_settled: bool,
}

/// A driver calls `start`, then `push` for each value and `end_row` for each row, and last `finish`. One that blocks
/// waits for these with `futures::executor::block_on`.
pub struct Gather {
    sender: Sender<Part>,
    columns: Vec<(String, Cells)>,
    next: usize,
    rows: usize,
    bytes: usize,
    has_sent: bool,
}

impl Gather {
    pub fn new(sender: Sender<Part>) -> Self {
        Self { sender, columns: Vec::new(), next: 0, rows: 0, bytes: 0, has_sent: false }
    }

    /// A blank or repeated name gets a generated one.
    pub fn start(&mut self, columns: impl IntoIterator<Item = (String, Typing)>) {
        self.columns.clear();
        for (place, (name, typing)) in columns.into_iter().enumerate() {
            let wanted = if name.is_empty() { format!("column_{}", place + 1) } else { name };
            let name = free_name(&wanted, |name| self.columns.iter().any(|(taken, _)| taken == name));
            self.columns.push((name, Cells::new(typing)));
        }
    }

    pub fn push(&mut self, value: Value) -> Result<()> {
        self.bytes += value.bytes();
        let (name, cells) = &mut self.columns[self.next];
        self.next += 1;
        cells.push(value).map_err(|value| {
            Fault::Statement(format!("the column `{name}` holds {value}, which its type cannot: cast it in a Query"))
        })
    }

    /// Whether it is time to [`Self::send`].
    pub fn end_row(&mut self) -> bool {
        (self.next, self.rows) = (0, self.rows + 1);
        self.rows >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }

    /// Waits until the reader has room. Fails with [`Fault::Abandoned`] if it wants no more.
    pub async fn send(&mut self) -> Result<()> {
        let is_settled = self.columns.iter().all(|(_, cells)| !matches!(cells, Cells::Open(..)));
        let arrays: Vec<ArrayRef> = self.columns.iter_mut().map(|(_, cells)| cells.finish()).collect();
        let field =
            |((name, _), array): (&(String, Cells), &ArrayRef)| Field::new(name, array.data_type().clone(), true);
        let schema = Schema::new(self.columns.iter().zip(&arrays).map(field).collect::<Vec<_>>());
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        let rows = RecordBatch::try_new_with_options(schema.into(), arrays, &options)?;
        (self.rows, self.bytes) = (0, 0);
        self.send_part(Part { rows, is_settled }).await
    }

    /// For a driver that makes its own batches, in Weft's types.
    pub async fn send_part(&mut self, part: Part) -> Result<()> {
        self.has_sent = true;
        self.sender.send(part).await.map_err(|_| Fault::Abandoned)
    }

    pub async fn finish(mut self) -> Result<()> {
        if self.rows > 0 || !self.has_sent { self.send().await } else { Ok(()) }
    }
}

enum Cells {
    Text(StringBuilder),
    Json(LargeStringBuilder),
    Integer(Int64Builder),
    Decimal(Decimal128Builder, u8),
    Float(Float64Builder),
    Boolean(BooleanBuilder),
    Date(Date32Builder),
    Time(Time64MicrosecondBuilder),
    Timestamp(TimestampMicrosecondBuilder),
    Binary(BinaryBuilder),
    Open(Vec<Value<'static>>, DataType),
}

impl Cells {
    fn new(typing: Typing) -> Self {
        let data_type = match typing {
            Typing::Fixed(data_type) => data_type,
            Typing::Open(least) => return Self::Open(Vec::new(), least),
        };
        match data_type {
            DataType::Utf8 => Self::Text(StringBuilder::with_capacity(0, 0)),
            DataType::LargeUtf8 => Self::Json(LargeStringBuilder::with_capacity(0, 0)),
            DataType::Int64 => Self::Integer(Int64Builder::with_capacity(0)),
            DataType::Decimal128(_, scale) => {
                Self::Decimal(Decimal128Builder::with_capacity(0).with_data_type(data_type), scale as u8)
            }
            DataType::Float64 => Self::Float(Float64Builder::with_capacity(0)),
            DataType::Boolean => Self::Boolean(BooleanBuilder::with_capacity(0)),
            DataType::Date32 => Self::Date(Date32Builder::with_capacity(0)),
            DataType::Time64(_) => Self::Time(Time64MicrosecondBuilder::with_capacity(0)),
            DataType::Timestamp(..) => {
                Self::Timestamp(TimestampMicrosecondBuilder::with_capacity(0).with_data_type(data_type))
            }
            DataType::Binary => Self::Binary(BinaryBuilder::with_capacity(0, 0)),
            other => Self::Open(Vec::new(), other),
        }
    }

    /// Gives back a value that does not fit exactly.
    fn push<'a>(&mut self, value: Value<'a>) -> Result<(), Value<'a>> {
        match (self, &value) {
            (Self::Open(values, _), Value::Json(json)) if json == "null" => values.push(Value::Null),
            (Self::Open(values, _), _) => values.push(value.into_owned()),
            (cells, Value::Null) => cells.push_null(),
            (Self::Text(cells), Value::Text(text)) => cells.append_value(text),
            (Self::Json(cells), Value::Json(json)) => cells.append_option(Some(json).filter(|json| *json != "null")),
            (Self::Json(cells), other) => cells.append_value(other.to_json()),
            (Self::Integer(cells), Value::Integer(number)) => cells.append_value(*number),
            (Self::Integer(cells), _) => {
                cells.append_value(scaled(&value, 0).and_then(|digits| digits.try_into().ok()).ok_or(value)?);
            }
            (Self::Decimal(cells, scale), _) => cells.append_value(scaled(&value, *scale).ok_or(value)?),
            (Self::Float(cells), Value::Float(number)) => cells.append_value(*number),
            (Self::Float(cells), Value::Integer(number)) if number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => {
                cells.append_value(*number as f64);
            }
            (Self::Boolean(cells), Value::Boolean(truth)) => cells.append_value(*truth),
            (Self::Date(cells), Value::Date(days)) => cells.append_value(*days),
            (Self::Time(cells), Value::Time(micros)) => cells.append_value(*micros),
            (Self::Timestamp(cells), Value::Timestamp(micros) | Value::Zoned(micros)) => cells.append_value(*micros),
            (Self::Timestamp(cells), Value::Date(days)) => cells.append_value(i64::from(*days) * 86_400_000_000),
            (Self::Binary(cells), Value::Binary(bytes)) => cells.append_value(bytes),
            _ => return Err(value),
        }
        Ok(())
    }

    fn push_null(&mut self) {
        match self {
            Self::Text(cells) => cells.append_null(),
            Self::Json(cells) => cells.append_null(),
            Self::Integer(cells) => cells.append_null(),
            Self::Decimal(cells, _) => cells.append_null(),
            Self::Float(cells) => cells.append_null(),
            Self::Boolean(cells) => cells.append_null(),
            Self::Date(cells) => cells.append_null(),
            Self::Time(cells) => cells.append_null(),
            Self::Timestamp(cells) => cells.append_null(),
            Self::Binary(cells) => cells.append_null(),
            Self::Open(values, _) => values.push(Value::Null),
        }
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Text(cells) => Arc::new(cells.finish()),
            Self::Json(cells) => Arc::new(cells.finish()),
            Self::Integer(cells) => Arc::new(cells.finish()),
            Self::Decimal(cells, _) => Arc::new(cells.finish()),
            Self::Float(cells) => Arc::new(cells.finish()),
            Self::Boolean(cells) => Arc::new(cells.finish()),
            Self::Date(cells) => Arc::new(cells.finish()),
            Self::Time(cells) => Arc::new(cells.finish()),
            Self::Timestamp(cells) => Arc::new(cells.finish()),
            Self::Binary(cells) => Arc::new(cells.finish()),
            Self::Open(values, least) => array_of(&std::mem::take(values), least),
        }
    }
}

/// An exact number's digits at another scale, if none is lost.
fn scaled(value: &Value, to: u8) -> Option<i128> {
    let (digits, from) = match *value {
        Value::Integer(number) => (number.into(), 0),
        Value::Decimal(digits, scale) => (digits, scale),
        _ => return None,
    };
    let factor = 10_i128.checked_pow(to.abs_diff(from).into())?;
    let digits =
        if to >= from { digits.checked_mul(factor)? } else { (digits % factor == 0).then(|| digits / factor)? };
    (digits.unsigned_abs() < 10_u128.pow(MAX_DIGITS.into())).then_some(digits)
}

/// The values in the one type that holds them all, which is json if nothing else does. With none but nulls, the type
/// is `least`.
pub fn array_of(values: &[Value], least: &DataType) -> ArrayRef {
    let mut data_type = DataType::Null;
    for value in values.iter().filter(|value| **value != Value::Null) {
        data_type = match (data_type, type_of(value)) {
            (DataType::Decimal128(_, a), DataType::Decimal128(_, b)) => DataType::Decimal128(MAX_DIGITS, a.max(b)),
            (so_far, own) if so_far == own || so_far.is_null() => own,
            (DataType::Int64, wider) | (wider, DataType::Int64) if wider.is_numeric() => wider,
            (DataType::Date32, wider @ DataType::Timestamp(..))
            | (wider @ DataType::Timestamp(..), DataType::Date32) => wider,
            _ => types::JSON,
        };
    }
    let data_type = match (data_type, least) {
        (DataType::Null, DataType::Null) => return Arc::new(NullArray::new(values.len())),
        (DataType::Null, _) | (DataType::Int64, DataType::Decimal128(..)) => least.clone(),
        (DataType::Decimal128(_, own), DataType::Decimal128(_, least)) => {
            DataType::Decimal128(MAX_DIGITS, own.max(*least))
        }
        (own, _) => own,
    };
    let built = [data_type, types::JSON].into_iter().find_map(|data_type| {
        let mut cells = Cells::new(Typing::Fixed(data_type));
        values.iter().all(|value| cells.push(value.borrowed()).is_ok()).then(|| cells.finish())
    });
    built.expect("json holds any value")
}

fn type_of(value: &Value) -> DataType {
    match value {
        Value::Null => DataType::Null,
        Value::Text(_) => types::TEXT,
        Value::Integer(_) => DataType::Int64,
        Value::Decimal(_, scale) => DataType::Decimal128(MAX_DIGITS, *scale as i8),
        Value::Float(_) => DataType::Float64,
        Value::Boolean(_) => DataType::Boolean,
        Value::Date(_) => DataType::Date32,
        Value::Time(_) => types::TIME,
        Value::Timestamp(_) => types::TIMESTAMP,
        Value::Zoned(_) => types::zoned_timestamp(),
        Value::Binary(_) => DataType::Binary,
        Value::Json(_) => types::JSON,
    }
}
