//! Adds events.

use std::sync::Arc;

use rusqlite::params;
use weft_model::{AssetId, AssetKind, Diagnostic, Project, Topic};

use crate::{
    Consumption, Fault, FaultKind, Hub, Layout, Outcome, Sealed, database::Sql, draft::name_of, lease,
    writer::Transaction,
};

/// The most of a refusal's cause that is kept.
const LONGEST_CAUSE: usize = 2000;

/// A publication, ready for use.
pub struct Publisher {
    pub topic: Topic,
    layouts: Vec<Arc<Layout>>,
    stored_name: String,
    stored_topic: String,
}

/// One event that is to be published.
pub struct Submission {
    pub publisher: Arc<Publisher>,
    pub contents: Vec<Sealed>,
    pub key: Option<Key>,
}

/// Makes a repeated publish harmless.
pub struct Key {
    pub name: String,
    /// Tells a repeat from other data under the same name.
    pub digest: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub event: i64,
    pub rows: u64,
    /// The key had been used, and this is the first publish's receipt.
    pub is_repeat: bool,
}

impl Publisher {
    pub fn of(project: &Project, name: &str) -> Result<Arc<Self>, Diagnostic> {
        let publication = project.publication(name)?;
        let (topic, stored_topic) = sound_topic(project, &publication.topic)?;
        let layouts = topic.tables.iter().map(|table| Layout::of(table).map(Arc::new)).collect::<Result<_, _>>()?;
        let stored_name = project.stored_name(AssetKind::Publication, name).into();
        Ok(Arc::new(Self { topic, layouts, stored_name, stored_topic }))
    }

    /// That of the table of this name. With no name, that of the only one.
    pub fn layout(&self, table: &str) -> Result<&Arc<Layout>, Diagnostic> {
        let table = self.topic.table(table)?;
        let found = self.layouts.iter().find(|layout| layout.table.name == table.name);
        Ok(found.expect("each table has a layout"))
    }
}

/// A topic and its stored name, unless a mistake in it could mix data up.
pub(crate) fn sound_topic(project: &Project, name: &str) -> Result<(Topic, String), Diagnostic> {
    let topic = project.topic(name)?.clone();
    require_sound(project, &AssetId::new(AssetKind::Topic, name))?;
    Ok((topic, project.stored_name(AssetKind::Topic, name).into()))
}

pub(crate) fn require_sound(project: &Project, id: &AssetId) -> Result<(), Diagnostic> {
    project.definition_problems(id).into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)
}

impl Hub {
    pub async fn publish(&self, submission: Submission) -> Result<Receipt, Fault> {
        self.write(|transaction| append(transaction, submission)).await
    }

    /// Publishes and acknowledges all of these, or none.
    pub async fn commit(
        &self,
        submissions: Vec<Submission>,
        consumed: Vec<Arc<Consumption>>,
    ) -> Result<Vec<Receipt>, Fault> {
        let work = move |transaction: &mut Transaction| {
            for consumption in &consumed {
                lease::settle(transaction, &consumption.subscriber, consumption.id, &Outcome::Completed)?;
            }
            let receipts = submissions.into_iter().map(|submission| append(transaction, submission));
            // A consumption's lock must last until the commit.
            Ok((receipts.collect::<Result<_, _>>()?, consumed))
        };
        Ok(self.write(work).await?.0)
    }

    /// Records a publish that was refused, as an error event.
    pub async fn refuse(&self, publisher: Arc<Publisher>, cause: &str) -> Result<i64, Fault> {
        let cause = cause[..cause.floor_char_boundary(LONGEST_CAUSE)].to_owned();
        self.write(move |transaction| add_event(transaction, &publisher, 0, Some(&cause))).await
    }
}

fn append(transaction: &mut Transaction, submission: Submission) -> Result<Receipt, Fault> {
    let Submission { publisher, contents, key } = submission;
    if let Some(key) = &key
        && let Some(receipt) = receipt_of(transaction, &publisher, key)?
    {
        return Ok(receipt);
    }
    let rows: u64 = contents.iter().map(Sealed::rows).sum();
    let event = add_event(transaction, &publisher, contents.iter().map(|content| content.bytes).sum(), None)?;
    for Sealed { stretches, memory, file, .. } in contents {
        let file_name = file.as_ref().map(name_of);
        for part in stretches {
            let content = file.is_none().then(|| &memory[part.start as usize..][..part.bytes as usize]);
            let (rows, bytes, start) = (part.rows.map(|rows| rows as i64), part.bytes as i64, part.start as i64);
            let values = params![event, part.name, rows, bytes, file_name, start, content];
            transaction.run("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
        }
        file.into_iter().for_each(|file| transaction.keep(file));
    }
    if let Some(Key { name, digest }) = key {
        let values = params![publisher.stored_name, name, digest, event, rows as i64, transaction.now];
        transaction.run("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?)", values)?;
    }
    Ok(Receipt { event, rows, is_repeat: false })
}

fn add_event(transaction: &mut Transaction, by: &Publisher, bytes: u64, error: Option<&str>) -> Result<i64, Fault> {
    let id = transaction.next_id();
    let values = params![id, by.stored_topic, error.is_some(), by.stored_name, transaction.now, bytes as i64, error];
    transaction.run("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
    Ok(id)
}

fn receipt_of(transaction: &Transaction, publisher: &Publisher, key: &Key) -> Result<Option<Receipt>, Fault> {
    let select = "SELECT event, rows, digest = ? FROM keys WHERE publication = ? AND key = ?";
    match transaction.first::<(i64, i64, bool)>(select, params![key.digest, publisher.stored_name, key.name])? {
        Some((event, _, false)) => {
            let cause = format!("this idempotency key has published other data, as the event {event}");
            Err(Fault::new(FaultKind::Conflict, cause).advise("Give each publish a key of its own."))
        }
        known => Ok(known.map(|(event, rows, _)| Receipt { event, rows: rows as u64, is_repeat: true })),
    }
}
