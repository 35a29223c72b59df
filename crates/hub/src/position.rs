//! Where a subscription stands in its topic.
//!
//! The events above its floor are its own. Each of them up to its cursor has a row in `deliveries`, and those beyond
//! are all delayed. So nothing here grows with the events that are stored.

use std::sync::Arc;

use rusqlite::{Connection, params};
use weft_model::{AssetId, AssetKind, Diagnostic, Project, Subscription, Topic, hub::report::EventStatus};

use crate::{
    Fault, Hub,
    database::Sql,
    publish::{require_sound, sound_topic},
    writer::Transaction,
};

/// By their numbers in the database. The index of unsettled deliveries holds the first three.
const STATUSES: [EventStatus; 5] =
    [EventStatus::Delayed, EventStatus::Processing, EventStatus::Error, EventStatus::Completed, EventStatus::Discarded];

pub fn code(status: EventStatus) -> i64 {
    STATUSES.iter().position(|other| *other == status).unwrap_or_default() as i64
}

pub fn status_of(code: i64) -> EventStatus {
    STATUSES.get(code as usize).copied().unwrap_or(EventStatus::Error)
}

/// A subscription, ready for use.
pub struct Subscriber {
    pub name: String,
    pub settings: Subscription,
    pub topic: Topic,
    pub(crate) place: Place,
}

/// All that the store needs to know of a subscription.
#[derive(Clone)]
pub(crate) struct Place {
    pub name: String,
    pub topic: String,
    earliest: Option<i64>,
}

impl Subscriber {
    pub fn of(project: &Project, name: &str) -> Result<Arc<Self>, Diagnostic> {
        let settings = project.subscription(name)?.clone();
        require_sound(project, &AssetId::new(AssetKind::Subscription, name))?;
        let (topic, place) = (sound_topic(project, &settings.topic)?.0, Place::of(project, name, &settings));
        Ok(Arc::new(Self { name: name.into(), settings, topic, place }))
    }
}

impl Place {
    fn of(project: &Project, name: &str, settings: &Subscription) -> Self {
        Self {
            name: project.stored_name(AssetKind::Subscription, name).into(),
            topic: project.stored_name(AssetKind::Topic, &settings.topic).into(),
            earliest: settings.earliest().unwrap_or_default(),
        }
    }

    /// Each subscription's name and place. One with a mistake in it must not miss events while that is mended.
    pub fn all(project: &Project) -> impl Iterator<Item = (&String, Self)> {
        let subscribed = project.subscriptions.iter().filter(|(_, settings)| !settings.topic.is_empty());
        subscribed.map(|(name, settings)| (name, Self::of(project, name, settings)))
    }
}

impl Hub {
    /// From now on, events wait for each of the project's subscriptions. Whoever publishes calls this first.
    pub async fn register(&self, project: &Project) -> Result<(), Fault> {
        let places: Vec<Place> = Place::all(project).map(|(_, place)| place).collect();
        self.write(move |transaction| places.iter().try_for_each(|place| Position::enter(transaction, place).map(drop)))
            .await
    }
}

pub(crate) struct Position<'a> {
    pub place: &'a Place,
    /// 0 if it has not been registered.
    pub id: i64,
    /// Below `floor` if it asks for earlier events that it has yet to be given.
    pub start: i64,
    pub floor: i64,
    pub cursor: i64,
    pub notified: i64,
    asks_for_more: bool,
}

impl<'a> Position<'a> {
    /// Where it stands, or would once it were registered.
    pub fn read(database: &Connection, place: &'a Place) -> Result<Self, Fault> {
        let select = "SELECT id, since, floor, cursor, notified FROM subscriptions WHERE name = ? AND topic = ?";
        let (id, since, floor, cursor, notified): (_, Option<i64>, _, _, _) =
            match database.first(select, [&place.name, &place.topic])? {
                Some(known) => known,
                None => {
                    let newest = "SELECT max(id) FROM events WHERE topic = ? AND refused = 0";
                    let newest = database.number(newest, [&place.topic])?.unwrap_or_default();
                    (0, None, newest, newest, newest)
                }
            };
        let wanted = place.earliest.filter(|earliest| since.is_none_or(|since| *earliest < since));
        let select = "SELECT id FROM events WHERE topic = ? AND refused = 0 AND id <= ? AND at >= ? ORDER BY id";
        let first = wanted.map(|at| database.number(select, params![place.topic, floor, at])).transpose()?.flatten();
        let start = first.map_or(floor, |first| first - 1);
        Ok(Self { place, id, start, floor, cursor, notified, asks_for_more: wanted.is_some() })
    }

    /// Registers it if need be.
    pub fn enter(transaction: &Transaction, place: &'a Place) -> Result<Self, Fault> {
        let position = Self::read(transaction, place)?;
        let Self { id, start, floor, .. } = position;
        if id == 0 {
            let insert = "INSERT INTO subscriptions VALUES (NULL, ?1, ?2, ?3, ?4, ?4, ?4, NULL)";
            transaction.run(insert, params![place.name, place.topic, place.earliest, start])?;
        } else if position.asks_for_more {
            position.add_delayed(transaction, start, floor)?;
            let update = "UPDATE subscriptions SET since = ?1, floor = ?2, notified = min(notified, ?2) WHERE id = ?3";
            transaction.run(update, params![place.earliest, start, id])?;
        } else {
            return Ok(position);
        }
        Self::read(transaction, place)
    }

    /// The first of its events after `after` that have this status, which must be an unsettled one.
    pub fn oldest(&self, database: &Connection, status: EventStatus, after: i64, most: i64) -> Result<Vec<i64>, Fault> {
        let select = "SELECT event FROM deliveries INDEXED BY unsettled
            WHERE subscription = ? AND status = ? AND status < 3 AND event > ? ORDER BY event LIMIT ?";
        let mut ids = database.numbers(select, [self.id, code(status), after, most])?;
        let select = "SELECT id FROM events WHERE topic = ? AND refused = 0 AND id > ? AND id <= ? ORDER BY id LIMIT ?";
        for (above, last) in self.stretches_without_rows().filter(|_| status == EventStatus::Delayed) {
            ids.extend(database.numbers(select, params![self.place.topic, above.max(after), last, most])?);
        }
        ids.sort_unstable();
        ids.truncate(most as usize);
        Ok(ids)
    }

    /// The events above the first id, up to the second, are delayed although they have no delivery.
    pub fn stretches_without_rows(&self) -> impl Iterator<Item = (i64, i64)> + use<> {
        [(self.start, self.floor), (self.cursor, i64::MAX)].into_iter().filter(|(above, last)| above < last)
    }

    /// `None` if the event is not one of its own.
    pub fn status(&self, database: &Connection, event: i64) -> Result<Option<EventStatus>, Fault> {
        if self.stretches_without_rows().any(|(above, last)| above < event && event <= last) {
            let select = "SELECT id FROM events WHERE id = ? AND topic = ? AND refused = 0";
            return Ok(database.number(select, params![event, self.place.topic])?.map(|_| EventStatus::Delayed));
        }
        let select = "SELECT status FROM deliveries WHERE event = ? AND subscription = ?";
        Ok(database.number(select, [event, self.id])?.map(status_of))
    }

    /// Gives some of its events, in order, a status. `consumption` replaces the last one's id if it is given.
    pub fn mark(
        &mut self,
        transaction: &Transaction,
        events: &[i64],
        (status, error): (EventStatus, Option<&str>),
        consumption: Option<i64>,
    ) -> Result<(), Fault> {
        let (Some(&first), Some(&last)) = (events.first(), events.last()) else { return Ok(()) };
        let upsert = "INSERT INTO deliveries VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
            SET status = ?3, consumption = coalesce(?4, consumption), changed = ?5, error = ?6";
        for event in events {
            transaction.run(upsert, params![event, self.id, code(status), consumption, transaction.now, error])?;
        }
        if last > self.cursor {
            self.add_delayed(transaction, self.cursor, last)?;
            transaction.run("UPDATE subscriptions SET cursor = ? WHERE id = ?", [last, self.id])?;
            self.cursor = last;
        }
        if status == EventStatus::Delayed {
            // They are ready once more, which the subscriber must hear of.
            transaction
                .run("UPDATE subscriptions SET notified = min(notified, ?) WHERE id = ?", [first - 1, self.id])?;
        }
        Ok(())
    }

    fn add_delayed(&self, transaction: &Transaction, above: i64, last: i64) -> Result<(), Fault> {
        let insert = "INSERT OR IGNORE INTO deliveries (event, subscription, status)
            SELECT id, ?, 0 FROM events WHERE topic = ? AND refused = 0 AND id > ? AND id <= ?";
        transaction.run(insert, params![self.id, self.place.topic, above, last]).map(drop)
    }
}
