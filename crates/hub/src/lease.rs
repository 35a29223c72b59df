//! How a consumption ends: its consumer settles it, or it lapses.

use std::{path::Path, sync::Arc, time::Duration};

use rusqlite::Connection;
use weft_model::hub::report::EventStatus;

use crate::{
    Fault, FaultKind, Hub, Subscriber,
    database::{HOLDERS, Sql},
    draft::is_locked,
    position::{Position, code, status_of},
    writer::Transaction,
};

#[derive(Clone, Debug)]
pub enum Outcome {
    Completed,
    /// The events wait again.
    Released,
    Failed(String),
}

impl Hub {
    /// Saying the same twice is harmless, since the first reply may have been lost.
    pub async fn settle(&self, subscriber: Arc<Subscriber>, id: i64, outcome: Outcome) -> Result<(), Fault> {
        self.write(move |transaction| settle(transaction, &subscriber, id, &outcome)).await
    }

    /// Lets a lease last this long from now.
    pub async fn renew(&self, subscriber: Arc<Subscriber>, id: i64, time: Duration) -> Result<(), Fault> {
        self.write(move |transaction| {
            let (status, _) = find(transaction, &Position::read(transaction, &subscriber.place)?, id)?;
            if status != EventStatus::Processing {
                return Err(has_ended(id, status));
            }
            let update = "UPDATE consumptions SET expires = ? WHERE id = ? AND holder IS NULL";
            transaction.run(update, [transaction.now + time.as_millis() as i64, id]).map(drop)
        })
        .await
    }

    /// The events of a consumption that has not ended.
    pub fn leased(&self, subscriber: &Subscriber, id: i64) -> Result<Vec<i64>, Fault> {
        match self.read(|database| find(database, &Position::read(database, &subscriber.place)?, id))? {
            (EventStatus::Processing, events) => Ok(events),
            (status, _) => Err(has_ended(id, status)),
        }
    }

    /// Lets the events of lapsed consumptions wait again, as the next take would.
    pub fn reclaim(&self, subscriber: &Arc<Subscriber>) -> Result<(), Fault> {
        let position = |database: &Connection| Position::read(database, &subscriber.place);
        if self.read(|database| lapsed(database, &self.folder, &position(database)?))?.is_empty() {
            return Ok(());
        }
        let place = subscriber.place.clone();
        let reclaimed = self.write(move |transaction| reclaim(transaction, &mut Position::read(transaction, &place)?));
        futures::executor::block_on(reclaimed)
    }
}

pub(crate) fn settle(transaction: &Transaction, by: &Subscriber, id: i64, outcome: &Outcome) -> Result<(), Fault> {
    let mut position = Position::read(transaction, &by.place)?;
    let ending = match outcome {
        Outcome::Completed => (EventStatus::Completed, None),
        Outcome::Released => (EventStatus::Delayed, None),
        Outcome::Failed(cause) => (EventStatus::Error, Some(cause.as_str())),
    };
    match find(transaction, &position, id)? {
        (EventStatus::Processing, events) => end(transaction, &mut position, id, &events, ending),
        (status, _) if status == ending.0 => Ok(()),
        (status, _) => Err(has_ended(id, status)),
    }
}

pub(crate) fn reclaim(transaction: &Transaction, position: &mut Position) -> Result<(), Fault> {
    let lapsed = lapsed(transaction, transaction.folder, position)?;
    lapsed.iter().try_for_each(|(id, events)| end(transaction, position, *id, events, (EventStatus::Delayed, None)))
}

/// Each consumption whose time is up or whose holder is gone, with its events.
pub(crate) fn lapsed(database: &Connection, folder: &Path, position: &Position) -> Result<Vec<(i64, Vec<i64>)>, Fault> {
    let select = "SELECT id, holder FROM consumptions
        WHERE subscription = ? AND status = ? AND (holder IS NOT NULL OR expires <= ?)";
    let open =
        database.all::<(i64, Option<String>)>(select, [position.id, code(EventStatus::Processing), crate::now()])?;
    let is_held = |holder: &String| is_locked(&folder.join(HOLDERS).join(holder));
    let lapsed = open.into_iter().filter(|(_, holder)| !holder.as_ref().is_some_and(is_held));
    lapsed.map(|(id, _)| Ok((id, find(database, position, id)?.1))).collect()
}

/// The status that a consumption gave its events, and their ids.
pub(crate) fn find(database: &Connection, position: &Position, id: i64) -> Result<(EventStatus, Vec<i64>), Fault> {
    let select = "SELECT status, events FROM consumptions WHERE id = ? AND subscription = ?";
    let Some((status, events)) = database.first::<(i64, String)>(select, [id, position.id])? else {
        let cause = format!("this subscription has no consumption {id}, or its events are no longer stored");
        return Err(Fault::new(FaultKind::Missing, cause));
    };
    Ok((status_of(status), serde_json::from_str(&events)?))
}

fn end(
    transaction: &Transaction,
    position: &mut Position,
    id: i64,
    events: &[i64],
    ending: (EventStatus, Option<&str>),
) -> Result<(), Fault> {
    transaction.run("UPDATE consumptions SET status = ? WHERE id = ?", [code(ending.0), id])?;
    position.mark(transaction, events, ending, None)
}

fn has_ended(id: i64, status: EventStatus) -> Fault {
    let how = match status {
        EventStatus::Completed => "has been acknowledged",
        EventStatus::Error => "has been reported as failed",
        _ => "has lapsed or been released, and its events were offered again",
    };
    Fault::new(FaultKind::Conflict, format!("the lease {id} {how}"))
}
