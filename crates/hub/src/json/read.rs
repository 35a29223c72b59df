//! A publish's body, read a row at a time.

use std::{fmt, io};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use weft_model::{Diagnostic, diagnostic::unknown};

use crate::{Draft, Fault, Layout, Publisher, Sealed, layout::given_twice};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn read_slice(body: &[u8], publisher: &Publisher, draft: Draft) -> Result<Sealed, Fault> {
    read(serde_json::Deserializer::from_slice(body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body)), publisher, draft)
}

pub fn read_stream(body: impl io::Read, publisher: &Publisher, draft: Draft) -> Result<Sealed, Fault> {
    let mut body = io::BufReader::with_capacity(64 << 10, body);
    if io::BufRead::fill_buf(&mut body).is_ok_and(|start| start.starts_with(BYTE_ORDER_MARK)) {
        io::BufRead::consume(&mut body, BYTE_ORDER_MARK.len());
    }
    read(serde_json::Deserializer::from_reader(body), publisher, draft)
}

fn read<'de>(
    mut json: serde_json::Deserializer<impl serde_json::de::Read<'de>>,
    publisher: &Publisher,
    draft: Draft,
) -> Result<Sealed, Fault> {
    let mut reading = Reading { publisher, draft, line: String::new(), at: At::default(), fault: None };
    let Err(error) = json.deserialize_map(&mut reading).and_then(|()| json.end()) else { return reading.draft.seal() };
    let mut fault = reading.fault.unwrap_or_else(|| {
        let what = match error.classify() {
            serde_json::error::Category::Data => "the body has the wrong shape",
            serde_json::error::Category::Io => "the body could not be read",
            _ => "the body is not valid JSON",
        };
        Diagnostic::error(format!("{what}: {error}")).into()
    });
    fault.problem.cause = format!("{}{}", reading.at, fault.problem.cause);
    Err(fault)
}

struct Reading<'a> {
    publisher: &'a Publisher,
    draft: Draft,
    line: String,
    at: At<'a>,
    /// serde's errors hold only text, so the real one waits here.
    fault: Option<Fault>,
}

#[derive(Default)]
struct At<'a> {
    table: Option<&'a str>,
    row: Option<u64>,
    /// Only while its value is being parsed.
    field: Option<&'a str>,
}

impl fmt::Display for At<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(table) = self.table else { return Ok(()) };
        write!(f, "table `{table}`")?;
        self.row.iter().try_for_each(|row| write!(f, ", row {row}"))?;
        f.write_str(": ")?;
        self.field.iter().try_for_each(|field| write!(f, "in the field `{field}`, "))
    }
}

impl Reading<'_> {
    fn check<T, E: de::Error>(&mut self, outcome: Result<T, impl Into<Fault>>) -> Result<T, E> {
        outcome.map_err(|fault| {
            self.fault = Some(fault.into());
            E::custom("refused")
        })
    }
}

impl<'de> Visitor<'de> for &mut Reading<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with a list of rows for each table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut tables: A) -> Result<(), A::Error> {
        let publisher = self.publisher;
        let find = |name: &str| match name {
            "" => Err(unknown("table", name, publisher.topic.tables.iter().map(|table| table.name.as_str()))),
            name => publisher.layout(name),
        };
        while let Some(found) = tables.next_key_seed(Name(&find))? {
            let layout = self.check(found)?;
            self.at.table = Some(&layout.table.name);
            let begun = self.draft.begin_table(layout);
            self.check(begun)?;
            tables.next_value_seed(Table { reading: self, layout })?;
            self.at = At::default();
        }
        Ok(())
    }
}

/// Looks a key up without copying it.
struct Name<F>(F);

impl<'de, T, F: FnOnce(&str) -> T> DeserializeSeed<'de> for Name<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<T, D::Error> {
        json.deserialize_str(self)
    }
}

impl<T, F: FnOnce(&str) -> T> Visitor<'_> for Name<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<T, E> {
        Ok(self.0(name))
    }
}

struct Table<'r, 'a> {
    reading: &'r mut Reading<'a>,
    layout: &'a Layout,
}

impl<'de> DeserializeSeed<'de> for Table<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Table<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<(), A::Error> {
        for row in 1.. {
            self.reading.at.row = Some(row);
            if rows.next_element_seed(Row(&mut self))?.is_none() {
                break;
            }
        }
        Ok(())
    }
}

struct Row<'t, 'r, 'a>(&'t mut Table<'r, 'a>);

impl<'de> DeserializeSeed<'de> for Row<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Row<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row, which is an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (layout, reading) = (self.0.layout, &mut *self.0.reading);
        let mut values: Vec<Option<Box<RawValue>>> = vec![None; layout.table.columns.len()];
        while let Some(found) = fields.next_key_seed(Name(|name: &str| layout.place_of(name)))? {
            let place = reading.check(found)?;
            let name = &layout.table.columns[place].name;
            reading.at.field = Some(name);
            let earlier = values[place].replace(fields.next_value()?);
            reading.at.field = None;
            reading.check(earlier.map_or(Ok(()), |_| Err(given_twice(name))))?;
        }
        let spelled = layout.spell_row(values.iter().map(|value| Some(value.as_ref()?.get())), &mut reading.line);
        let added = spelled.map_err(Fault::from).and_then(|()| reading.draft.add_rows(reading.line.as_bytes(), 1));
        reading.check(added)
    }
}
