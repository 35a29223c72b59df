//! What the hub tells of its events. None of it changes anything.

use std::sync::Arc;

use rusqlite::{Connection, params};
use weft_model::{
    AssetKind, Project, Type,
    diagnostic::unknown,
    hub::{
        Table,
        report::{
            Backlog, EventPage, EventQuery, EventStatus, ListedEvent, ListedPart, Overview, Show, Stock,
            SubscriberEvent,
        },
    },
    preview::{Cell, Page},
    test::cell_of,
};

use crate::{
    Fault, Hub,
    consume::described,
    content::Rows,
    database::Sql,
    position::{Place, Position, code},
    spelled,
};

/// How many of an event's files are listed.
const LISTED_PARTS: i64 = 100;

impl Hub {
    pub fn overview(&self, project: &Project) -> Result<Overview, Fault> {
        self.read(|database| {
            let mut overview = Overview::default();
            for name in project.topics.keys() {
                overview.topics.insert(name.clone(), stock(database, project.stored_name(AssetKind::Topic, name))?);
            }
            for (name, place) in Place::all(project) {
                overview.subscriptions.insert(name.clone(), backlog(database, &Position::read(database, &place)?)?);
            }
            Ok(overview)
        })
    }

    pub fn events(&self, project: &Project, query: &EventQuery) -> Result<EventPage, Fault> {
        let subscribed = query.subscription.as_deref().map(|name| project.subscription(name)).transpose()?;
        let topic = query.topic.as_deref().or(subscribed.map(|subscription| &*subscription.topic));
        let names = || project.topics.keys().map(String::as_str);
        if let Some(topic) = topic.filter(|topic| !project.topics.contains_key(*topic)) {
            return Err(unknown("topic", topic, names()).into());
        }
        let chosen = names().filter(|name| topic.is_none_or(|topic| topic == *name));
        let topics: Vec<&str> = chosen.map(|name| project.stored_name(AssetKind::Topic, name)).collect();
        let is_wanted = |(name, place): &(&String, Place)| {
            topics.contains(&&*place.topic) && query.subscription.as_ref().is_none_or(|wanted| wanted == *name)
        };
        let (names, places): (Vec<_>, Vec<_>) = Place::all(project).filter(is_wanted).unzip();
        self.read(|database| {
            let positions = places.iter().map(|place| Position::read(database, place));
            let positions: Vec<Position> = positions.collect::<Result<_, _>>()?;
            let ids = newest(database, query, &topics, &positions)?;
            let list = |id: &i64| listed(database, project, *id, names.iter().copied().zip(&positions));
            let events = ids.iter().take(EventQuery::PAGE).filter_map(|id| list(id).transpose());
            Ok(EventPage { events: events.collect::<Result<_, _>>()?, has_older: ids.len() > EventQuery::PAGE })
        })
    }

    /// The first rows that an event has in a table.
    pub fn page(self: &Arc<Self>, event: i64, table: &Table, most: usize) -> Result<Page, Fault> {
        let mut stored = Rows::new(self, table, &self.read(|database| described(database, &[event]))?);
        let mut rows = Vec::new();
        while rows.len() < most {
            let Some((_, values)) = stored.read()? else { break };
            rows.push(
                values.into_iter().map(|json| if json.is_empty() { Cell::Null } else { cell_of(json) }).collect(),
            );
        }
        let field = |column: &weft_model::hub::Column| weft_model::Field {
            name: column.name.clone(),
            kind: Type::from(column.kind),
            children: Vec::new(),
        };
        Ok(Page { fields: table.columns.iter().map(field).collect(), available: rows.len(), rows, ..Page::default() })
    }
}

fn stock(database: &Connection, topic: &str) -> Result<Stock, Fault> {
    let count = |refused: bool| {
        let select = "SELECT count(*) FROM events WHERE topic = ? AND refused = ?";
        database.number(select, params![topic, refused]).map(|count| count.unwrap_or_default() as u64)
    };
    let last = database.number("SELECT at FROM events WHERE topic = ? AND refused = 0 ORDER BY id DESC", [topic])?;
    Ok(Stock { events: count(false)?, refused: count(true)?, last_published: last.map(spelled) })
}

fn backlog(database: &Connection, position: &Position) -> Result<Backlog, Fault> {
    let count = |status| {
        let select = "SELECT count(*) FROM deliveries INDEXED BY unsettled
            WHERE subscription = ? AND status = ? AND status < 3";
        database.number(select, [position.id, code(status)]).map(|count| count.unwrap_or_default() as u64)
    };
    let mut delayed = count(EventStatus::Delayed)?;
    for (above, last) in position.stretches_without_rows() {
        let select = "SELECT count(*) FROM events WHERE topic = ? AND refused = 0 AND id > ? AND id <= ?";
        delayed += database.number(select, params![position.place.topic, above, last])?.unwrap_or_default() as u64;
    }
    let oldest = described(database, &position.oldest(database, EventStatus::Delayed, 0, 1)?)?;
    let error = database.first("SELECT notification_error FROM subscriptions WHERE id = ?", [position.id])?;
    Ok(Backlog {
        delayed,
        processing: count(EventStatus::Processing)?,
        errors: count(EventStatus::Error)?,
        waiting_since: oldest.first().map(|event| spelled(event.at)),
        notification_error: error.and_then(|(error,): (Option<String>,)| error).filter(|_| delayed > 0),
    })
}

/// The ids that a query finds: a page of them, and more if there are more.
fn newest(database: &Connection, query: &EventQuery, topics: &[&str], of: &[Position]) -> Result<Vec<i64>, Fault> {
    let (upto, most) = (query.before.map_or(i64::MAX, |before| before.saturating_sub(1)), EventQuery::PAGE as i64 + 1);
    let published = |topic: &str, refused: bool, (above, last): (i64, i64)| {
        let select = "SELECT id FROM events WHERE topic = ? AND refused = ? AND id > ? AND id <= ?
            ORDER BY id DESC LIMIT ?";
        database.numbers(select, params![topic, refused, above, last.min(upto), most])
    };
    let mut ids = Vec::new();
    for topic in topics.iter().filter(|_| query.subscription.is_none() && query.show != Show::Waiting) {
        ids.extend(published(topic, true, (0, upto))?);
        if query.show == Show::All {
            ids.extend(published(topic, false, (0, upto))?);
        }
    }
    for position in of {
        let (statuses, stretches): (&[EventStatus], Vec<_>) = match query.show {
            Show::All => (&[], vec![(position.start, upto)]),
            Show::Waiting => {
                (&[EventStatus::Delayed, EventStatus::Processing], position.stretches_without_rows().collect())
            }
            Show::Errors => (&[EventStatus::Error], Vec::new()),
        };
        for status in statuses {
            let select = "SELECT event FROM deliveries INDEXED BY unsettled
                WHERE subscription = ? AND status = ? AND status < 3 AND event <= ? ORDER BY event DESC LIMIT ?";
            ids.extend(database.numbers(select, [position.id, code(*status), upto, most])?);
        }
        for stretch in stretches {
            ids.extend(published(&position.place.topic, false, stretch)?);
        }
    }
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids.dedup();
    Ok(ids)
}

fn listed<'a>(
    database: &Connection,
    project: &Project,
    id: i64,
    subscriptions: impl Iterator<Item = (&'a String, &'a Position<'a>)>,
) -> Result<Option<ListedEvent>, Fault> {
    let select = "SELECT topic, publication, at, error FROM events WHERE id = ?";
    let Some((topic, publication, at, error)) = database.first::<(String, String, i64, _)>(select, [id])? else {
        return Ok(None);
    };
    let topic = project.name_of_stored(AssetKind::Topic, &topic);
    let tables = project.topics.get(&topic).map_or(&[][..], |topic| &topic.tables);
    let select =
        "SELECT name, sum(rows), sum(bytes) FROM parts WHERE event = ? GROUP BY name ORDER BY min(rowid) LIMIT ?";
    let parts =
        database.all(select, [id, LISTED_PARTS])?.into_iter().map(|(name, rows, bytes): (String, Option<i64>, i64)| {
            let table = tables.iter().find(|table| rows.is_some() && table.stored_name() == name);
            let name = table.map_or(name, |table| table.name.clone());
            ListedPart { name, rows: rows.map(|rows| rows as u64), bytes: bytes as u64 }
        });
    let mut subscribers = Vec::new();
    for (name, position) in subscriptions {
        let Some(status) = position.status(database, id)? else { continue };
        let select = "SELECT consumption, changed, error FROM deliveries WHERE event = ? AND subscription = ?";
        let (consumption, changed, error): (_, Option<i64>, _) =
            database.first(select, [id, position.id])?.unwrap_or_default();
        let changed = changed.map(spelled);
        subscribers.push(SubscriberEvent { subscription: name.clone(), status, consumption, changed, error });
    }
    let (publication, parts) = (project.name_of_stored(AssetKind::Publication, &publication), parts.collect());
    Ok(Some(ListedEvent { id, topic, publication, published: spelled(at), error, parts, subscribers }))
}
