//! Reads what events hold.

use std::{
    fs::File,
    io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom},
    path::PathBuf,
    sync::Arc,
    vec::IntoIter,
};

use weft_model::hub::Table;

use crate::{
    Fault, FaultKind, Hub, Published,
    consume::described,
    database::{CONTENTS, Sql},
};

type Bytes = Box<dyn BufRead + Send>;

/// A table's rows or a file, within an event.
pub struct Part {
    pub name: String,
    /// `None` for a file.
    pub rows: Option<u64>,
    pub bytes: u64,
    stored: Stored,
}

enum Stored {
    Here(Vec<u8>),
    InFile { path: PathBuf, start: u64 },
}

impl Part {
    pub fn open(self) -> Result<Bytes, Fault> {
        match self.stored {
            Stored::Here(content) => Ok(Box::new(Cursor::new(content))),
            Stored::InFile { path, start } => {
                let mut file = File::open(path)?;
                if file.metadata()?.len() < start + self.bytes {
                    return Err(Fault::new(FaultKind::Storage, format!("the stored `{}` is cut short", self.name)));
                }
                file.seek(SeekFrom::Start(start))?;
                Ok(Box::new(BufReader::with_capacity(64 << 10, file.take(self.bytes))))
            }
        }
    }
}

impl Hub {
    pub fn files(&self, event: i64) -> Result<Vec<Part>, Fault> {
        self.parts(event, true)
    }

    fn parts(&self, event: i64, are_files: bool) -> Result<Vec<Part>, Fault> {
        type Row = (String, Option<i64>, i64, Option<String>, i64, Option<Vec<u8>>);
        let select = "SELECT name, rows, bytes, file, start, content FROM parts WHERE event = ? ORDER BY rowid";
        let rows: Vec<Row> = self.read(|database| {
            let rows = database.all(select, [event])?;
            if rows.is_empty() { described(database, &[event]).map(|_| rows) } else { Ok(rows) }
        })?;
        let part = |(name, rows, bytes, file, start, content): Row| {
            if rows.is_none() != are_files {
                let (held, holds) = if are_files { ("rows", "files") } else { ("files", "tables") };
                let cause = format!("the event {event} holds {held}, but the topic now holds {holds}");
                return Err(Fault::new(FaultKind::Conflict, cause).advise("Discard it, or change the topic back."));
            }
            let stored = match file {
                Some(name) => {
                    crate::draft::check_file_name(&name)?;
                    Stored::InFile { path: self.folder.join(CONTENTS).join(name), start: start as u64 }
                }
                None => Stored::Here(content.unwrap_or_default()),
            };
            Ok(Part { name, rows: rows.map(|rows| rows as u64), bytes: bytes as u64, stored })
        };
        rows.into_iter().map(part).collect()
    }
}

/// The rows that some events have in one table, with the columns that it has now.
pub(crate) struct Rows {
    hub: Arc<Hub>,
    table: Table,
    events: IntoIter<Published>,
    event: Option<Published>,
    parts: IntoIter<Part>,
    lines: Bytes,
    /// The first line of the part that is being read, and for each of its columns, the place in the table.
    header: String,
    places: Vec<Option<usize>>,
    line: String,
}

impl Rows {
    pub fn new(hub: &Arc<Hub>, table: &Table, events: &[Published]) -> Self {
        Self {
            hub: hub.clone(),
            table: table.clone(),
            events: Vec::from(events).into_iter(),
            event: None,
            parts: IntoIter::default(),
            lines: Box::new(std::io::empty()),
            header: String::new(),
            places: Vec::new(),
            line: String::new(),
        }
    }

    /// The next row's event, and its values as JSON. Null is empty.
    pub fn read(&mut self) -> Result<Option<(Published, Vec<&str>)>, Fault> {
        while !self.read_line()? {
            if !self.open_next_part()? {
                return Ok(None);
            }
        }
        let mut values = vec![""; self.table.columns.len()];
        for (value, place) in self.line.split('\t').zip(&self.places) {
            place.iter().for_each(|place| values[*place] = value);
        }
        Ok(self.event.map(|event| (event, values)))
    }

    fn read_line(&mut self) -> Result<bool, Fault> {
        self.line.clear();
        Ok(self.lines.read_line(&mut self.line)? > 0)
    }

    fn open_next_part(&mut self) -> Result<bool, Fault> {
        let part = loop {
            if let Some(part) = self.parts.find(|part| part.name == self.table.stored_name()) {
                break part;
            }
            self.event = self.events.next();
            let Some(event) = self.event else { return Ok(false) };
            self.parts = self.hub.parts(event.id, false)?.into_iter();
        };
        self.lines = part.open()?;
        if self.read_line()? && self.line != self.header {
            let place = |name: &String| self.table.columns.iter().position(|column| column.stored_name() == name);
            self.places = serde_json::from_str::<Vec<String>>(&self.line)?.iter().map(place).collect();
            self.header.clone_from(&self.line);
        }
        Ok(true)
    }
}
