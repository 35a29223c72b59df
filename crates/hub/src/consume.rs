//! Hands events to their subscribers.

use std::{sync::Arc, time::Duration};

use rusqlite::{Connection, params};
use tempfile::NamedTempFile;
use weft_model::hub::report::{EventStatus, Remedy};

use crate::{
    Fault, FaultKind, Hub, Subscriber,
    database::{HOLDERS, Sql},
    draft::{locked_file_in, name_of},
    lease,
    position::{Position, code},
    writer::Transaction,
};

/// The bytes of events that go into a reply in one piece.
const SMALL_REPLY: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    /// At most this many of the waiting events.
    Oldest(usize),
    /// One waiting event, by its id.
    Event(i64),
    /// The events of an earlier consumption, by its id.
    Again(i64),
}

/// How long the events are the consumer's alone, unless it settles them first. Then they wait again.
#[derive(Clone, Copy, Debug)]
pub enum Hold {
    For(Duration),
    /// Until the [`Consumption`] is dropped, or the process ends.
    WhileKept,
    /// They are completed at once, unless they are too large to send in one piece. Then, as `WhileKept`.
    IfLarge,
    /// They are completed at once.
    Not,
}

#[derive(Clone, Copy, Debug)]
pub struct Published {
    pub id: i64,
    pub at: i64,
    pub bytes: u64,
}

/// Events that one consumer has taken, oldest first.
pub struct Consumption {
    pub id: i64,
    pub subscriber: Arc<Subscriber>,
    pub events: Vec<Published>,
    pub expires: Option<i64>,
    holder: Option<NamedTempFile>,
}

impl Consumption {
    pub fn is_held(&self) -> bool {
        self.holder.is_some()
    }

    pub fn is_large(&self) -> bool {
        is_large(&self.events)
    }
}

fn is_large(events: &[Published]) -> bool {
    events.iter().map(|event| event.bytes).sum::<u64>() > SMALL_REPLY
}

impl Hub {
    /// `None` if nothing waits.
    pub async fn take(&self, by: Arc<Subscriber>, wanted: Wanted, hold: Hold) -> Result<Option<Consumption>, Fault> {
        self.write(move |transaction| take(transaction, by, wanted, hold)).await
    }

    /// Takes for several subscriptions at one moment, so that events that were published together stay together.
    pub async fn take_together(&self, all: Vec<(Arc<Subscriber>, usize)>) -> Result<Vec<Consumption>, Fault> {
        self.write(move |transaction| {
            let taken = all.into_iter().map(|(by, most)| take(transaction, by, Wanted::Oldest(most), Hold::WhileKept));
            taken.filter_map(Result::transpose).collect()
        })
        .await
    }

    /// The events that a take would get. It changes nothing.
    pub fn peek(&self, subscriber: &Subscriber, most: usize) -> Result<Vec<Published>, Fault> {
        self.read(|database| {
            let position = Position::read(database, &subscriber.place)?;
            let mut ids = waiting(database, &position, subscriber, most)?;
            ids.extend(lease::lapsed(database, &self.folder, &position)?.into_iter().flat_map(|(_, events)| events));
            ids.sort_unstable();
            ids.truncate(most);
            described(database, &ids)
        })
    }

    /// Whether the oldest event that a take would get has failed before. `None` if nothing waits.
    pub fn next_has_failed(&self, subscriber: &Subscriber) -> Result<Option<bool>, Fault> {
        let Some(next) = self.peek(subscriber, 1)?.pop() else { return Ok(None) };
        let status = self.read(|database| Position::read(database, &subscriber.place)?.status(database, next.id))?;
        Ok(Some(status == Some(EventStatus::Error)))
    }

    pub async fn remedy(&self, subscriber: Arc<Subscriber>, event: i64, remedy: Remedy) -> Result<(), Fault> {
        self.write(move |transaction| {
            let mut position = enter(transaction, &subscriber)?;
            require(transaction, &position, event, |status| status.remedies().contains(&remedy))?;
            let status = if remedy == Remedy::Discard { EventStatus::Discarded } else { EventStatus::Delayed };
            position.mark(transaction, &[event], (status, None), None)
        })
        .await
    }
}

fn enter<'a>(transaction: &Transaction, subscriber: &'a Subscriber) -> Result<Position<'a>, Fault> {
    let mut position = Position::enter(transaction, &subscriber.place)?;
    lease::reclaim(transaction, &mut position)?;
    Ok(position)
}

fn take(
    transaction: &mut Transaction,
    subscriber: Arc<Subscriber>,
    wanted: Wanted,
    hold: Hold,
) -> Result<Option<Consumption>, Fault> {
    let mut position = enter(transaction, &subscriber)?;
    let ids = match wanted {
        Wanted::Oldest(most) => waiting(transaction, &position, &subscriber, most)?,
        Wanted::Event(id) => require(transaction, &position, id, |it| it == EventStatus::Delayed).map(|()| vec![id])?,
        Wanted::Again(earlier) => {
            let (_, ids) = lease::find(transaction, &position, earlier)?;
            ids.iter().try_for_each(|id| require(transaction, &position, *id, |it| it != EventStatus::Processing))?;
            ids
        }
    };
    if ids.is_empty() {
        return Ok(None);
    }
    let (id, events) = (transaction.next_id(), described(transaction, &ids)?);
    let (expires, is_kept) = match hold {
        Hold::For(time) => (Some(transaction.now + time.as_millis() as i64), false),
        Hold::WhileKept => (None, true),
        Hold::IfLarge => (None, is_large(&events)),
        Hold::Not => (None, false),
    };
    let holder = is_kept.then(|| locked_file_in(&transaction.folder.join(HOLDERS))).transpose()?;
    let status = if is_kept || expires.is_some() { EventStatus::Processing } else { EventStatus::Completed };
    let (holder_name, listed) = (holder.as_ref().map(name_of), serde_json::to_string(&ids)?);
    let values = params![id, position.id, code(status), expires, holder_name, listed];
    transaction.run("INSERT INTO consumptions VALUES (?, ?, ?, ?, ?, ?)", values)?;
    position.mark(transaction, &ids, (status, None), Some(id))?;
    Ok(Some(Consumption { id, subscriber, events, expires, holder }))
}

/// An application says itself when it wants a failed event again. A pipeline or a folder tries again, in order.
fn waiting(database: &Connection, position: &Position, by: &Subscriber, most: usize) -> Result<Vec<i64>, Fault> {
    let mut ids = position.oldest(database, EventStatus::Delayed, 0, most as i64)?;
    if !by.settings.delivery.is_api() {
        ids.extend(position.oldest(database, EventStatus::Error, 0, most as i64)?);
        ids.sort_unstable();
        ids.truncate(most);
    }
    Ok(ids)
}

fn require(
    database: &Connection,
    position: &Position,
    event: i64,
    fits: impl Fn(EventStatus) -> bool,
) -> Result<(), Fault> {
    match position.status(database, event)? {
        Some(status) if fits(status) => Ok(()),
        Some(status) => {
            let cause = format!("for this subscription, the status of the event {event} is {}", status.word());
            Err(Fault::new(FaultKind::Conflict, cause))
        }
        None => Err(Fault::new(FaultKind::Missing, format!("this subscription has no stored event {event}"))),
    }
}

pub(crate) fn described(database: &Connection, ids: &[i64]) -> Result<Vec<Published>, Fault> {
    let describe = |&id: &i64| match database.first::<(i64, i64)>("SELECT at, bytes FROM events WHERE id = ?", [id])? {
        Some((at, bytes)) => Ok(Published { id, at, bytes: bytes as u64 }),
        None => Err(Fault::new(FaultKind::Missing, format!("the event {id} is no longer stored"))),
    };
    ids.iter().map(describe).collect()
}
