//! Stored rows as Arrow.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, Int64Array, RecordBatch, StringBuilder, TimestampMicrosecondArray},
    datatypes::{DataType, Field, Schema, SchemaRef},
};
use weft_formats::{
    read::parse_column,
    types::{self, MAX_DIGITS},
};
use weft_model::{
    Diagnostic,
    field::{ValueType, free_name},
    hub::Table,
};

use crate::{
    Fault, Hub, Published,
    content::Rows,
    layout::{in_field, unquoted},
};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 4 << 20;

/// The rows that some events have in one table. It blocks.
pub struct Batches {
    pub schema: SchemaRef,
    rows: Rows,
    /// How many of the fields are the table's own.
    width: usize,
}

impl Batches {
    pub fn new(hub: &Arc<Hub>, table: &Table, events: &[Published], event_fields: bool) -> Result<Self, Fault> {
        let schema = Self::schema_of(table, &digits_of(hub, table, events)?, event_fields);
        Ok(Self { schema, rows: Rows::new(hub, table, events), width: table.columns.len() })
    }

    /// `digits` has the most that each decimal column needs before and after the point, where that is known.
    pub fn schema_of(table: &Table, digits: &[(usize, usize)], event_fields: bool) -> SchemaRef {
        let field = |(place, column): (usize, &weft_model::hub::Column)| {
            let data_type = match (column.kind, digits.get(place).copied().unwrap_or_default()) {
                (ValueType::Decimal, (whole, places)) if whole + places > MAX_DIGITS.into() => types::JSON,
                (ValueType::Decimal, (_, places)) => DataType::Decimal128(MAX_DIGITS, places as i8),
                (kind, _) => types::data_type(kind),
            };
            Field::new(&column.name, data_type, true)
        };
        let added = [("event_id", DataType::Int64), ("event_published", types::zoned_timestamp())];
        let added = added.into_iter().filter(|_| event_fields).map(|(name, data_type)| {
            Field::new(free_name(name, |name| table.columns.iter().any(|it| it.name == name)), data_type, true)
        });
        Schema::new(table.columns.iter().enumerate().map(field).chain(added).collect::<Vec<_>>()).into()
    }

    fn read(&mut self) -> Result<Option<RecordBatch>, Fault> {
        let fields = &self.schema.fields()[..self.width];
        let mut texts: Vec<StringBuilder> = fields.iter().map(|_| StringBuilder::new()).collect();
        let (mut events, mut bytes) = (Vec::new(), 0);
        while events.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some((event, values)) = self.rows.read()? else { break };
            for ((json, texts), field) in values.into_iter().zip(&mut texts).zip(fields) {
                bytes += json.len();
                match json {
                    "" => texts.append_null(),
                    _ if *field.data_type() == types::JSON => texts.append_value(json),
                    _ => texts.append_value(unquoted(json)?),
                }
            }
            events.push(event);
        }
        if events.is_empty() {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for (mut texts, field) in texts.into_iter().zip(fields) {
            columns.push(parse_column(&texts.finish(), field.data_type(), None).map_err(|problem| {
                let advice = "It was published while the column had another type. Change that back, or discard it.";
                in_field(problem, field.name()).advise(advice)
            })?);
        }
        if self.schema.fields().len() > self.width {
            let times = TimestampMicrosecondArray::from_iter_values(events.iter().map(|event| event.at * 1000));
            columns.push(Arc::new(Int64Array::from_iter_values(events.iter().map(|event| event.id))) as ArrayRef);
            columns.push(Arc::new(times.with_timezone_utc()));
        }
        let rows = RecordBatch::try_new(self.schema.clone(), columns);
        Ok(Some(rows.map_err(|error| Diagnostic::error(error.to_string()))?))
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Each decimal is stored with its own places, so a column's type is known only from all of its values.
fn digits_of(hub: &Arc<Hub>, table: &Table, events: &[Published]) -> Result<Vec<(usize, usize)>, Fault> {
    let places = 0..table.columns.len();
    let decimals: Vec<usize> = places.filter(|place| table.columns[*place].kind == ValueType::Decimal).collect();
    let mut digits = vec![(0, 0); table.columns.len()];
    let mut rows = Rows::new(hub, table, if decimals.is_empty() { &[] } else { events });
    while let Some((_, values)) = rows.read()? {
        for &place in &decimals {
            let number = values[place].trim_matches('"').trim_start_matches(['-', '0']);
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            digits[place] = (digits[place].0.max(whole.len()), digits[place].1.max(fraction.len()));
        }
    }
    Ok(digits)
}
