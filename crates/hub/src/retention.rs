//! Drops what has been kept long enough.

use std::{fs, time::Duration};

use futures::executor::block_on;
use rusqlite::{Connection, params};
use weft_model::{AssetKind, Project, Topic, hub::report::EventStatus};

use crate::{
    Fault, Hub,
    database::{CONTENTS, HOLDERS, Sql},
    draft::is_locked,
    position::{Place, Position, code, status_of},
    writer::Transaction,
};

const DAY: i64 = 24 * 60 * 60 * 1000;
/// What was just completed may still be on its way, and a file that was just made may not be locked yet.
const GRACE: Duration = Duration::from_secs(60);
const KEY_DAYS: i64 = 7;
/// How many events one transaction looks at, so that publishes do not wait.
const AT_A_TIME: i64 = 500;

/// One topic's retention, as the times before which things go.
#[derive(Clone)]
struct Rule {
    topic: String,
    subscriptions: Vec<Place>,
    consumed: i64,
    unconsumed: Option<i64>,
}

#[derive(PartialEq)]
enum Fate {
    Stays,
    Consumed,
    Unconsumed,
}

impl Hub {
    /// Gives each topic that lost unconsumed events to its limit, and how many. It ends early once `goes_on` says no.
    pub fn expire(&self, project: &Project, now: i64, goes_on: impl Fn() -> bool) -> Result<Vec<(String, u64)>, Fault> {
        // A subscription whose file cannot be read may be waiting for anything.
        if project.broken.iter().any(|broken| broken.id.kind == AssetKind::Subscription) {
            return Ok(Vec::new());
        }
        block_on(self.register(project))?;
        let mut lost = Vec::new();
        for (name, topic) in &project.topics {
            let count = self.expire_topic(&Rule::of(project, name, topic, now), &goes_on)?;
            lost.extend((count > 0).then(|| (name.clone(), count)));
        }
        let keys =
            "DELETE FROM keys WHERE (publication, key) IN (SELECT publication, key FROM keys WHERE at < ? LIMIT ?)";
        let drop_keys = move |transaction: &mut Transaction| transaction.run(keys, [now - KEY_DAYS * DAY, AT_A_TIME]);
        while goes_on() && block_on(self.write(drop_keys))? > 0 {}
        self.remove_unused_files(now)?;
        Ok(lost)
    }

    fn expire_topic(&self, rule: &Rule, goes_on: impl Fn() -> bool) -> Result<u64, Fault> {
        let (mut after, mut lost) = (0, 0);
        while goes_on() {
            let looked = self.read(|database| {
                let select = "SELECT id, at FROM events WHERE topic = ? AND refused = 0 AND id > ? ORDER BY id LIMIT ?";
                let events = database.all(select, params![rule.topic, after, AT_A_TIME])?;
                rule.judge(database, events)
            })?;
            let Some((last, _, _)) = looked.last() else { break };
            after = *last;
            let due = looked.into_iter().filter(|(_, _, fate)| *fate != Fate::Stays);
            let (due, rule): (Vec<_>, _) = (due.map(|(id, at, _)| (id, at)).collect(), rule.clone());
            if !due.is_empty() {
                lost += block_on(self.write(move |transaction| rule.drop_events(transaction, due)))?;
            }
        }
        while goes_on() {
            let rule = rule.clone();
            if block_on(self.write(move |transaction| rule.drop_records(transaction)))? == 0 {
                break;
            }
        }
        Ok(lost)
    }

    /// Those of dropped events, and those that a process left when it was killed.
    fn remove_unused_files(&self, now: i64) -> Result<(), Fault> {
        let folders = [CONTENTS, HOLDERS].into_iter().filter_map(|name| fs::read_dir(self.folder.join(name)).ok());
        for entry in folders.flatten().flatten() {
            let changed = entry.metadata().and_then(|facts| facts.modified());
            let is_old = changed.is_ok_and(|changed| changed + GRACE < crate::moment(now).into());
            let (select, name) = ("SELECT event FROM parts WHERE file = ?", entry.file_name());
            // A publisher lets go of its file only after the commit, so the order of these two matters.
            if is_old
                && !is_locked(&entry.path())
                && self.read(|database| database.number(select, [name.to_string_lossy()]))?.is_none()
            {
                // A reader on Windows may still have it open. Then it goes next time.
                fs::remove_file(entry.path()).ok();
            }
        }
        Ok(())
    }
}

impl Rule {
    fn of(project: &Project, name: &str, settings: &Topic, now: i64) -> Self {
        let topic = project.stored_name(AssetKind::Topic, name).to_owned();
        let before = |days: u32| now - (i64::from(days) * DAY).max(GRACE.as_millis() as i64);
        Self {
            subscriptions: Place::all(project).map(|(_, place)| place).filter(|place| place.topic == topic).collect(),
            consumed: before(settings.consumed_days),
            unconsumed: settings.unconsumed_days.map(before),
            topic,
        }
    }

    /// Takes events by id and time, in order, and stops where no later one can go.
    fn judge(&self, database: &Connection, events: Vec<(i64, i64)>) -> Result<Vec<(i64, i64, Fate)>, Fault> {
        let positions = self.subscriptions.iter().map(|place| Position::read(database, place));
        let positions: Vec<Position> = positions.collect::<Result<_, _>>()?;
        let reached = positions.iter().map(|position| position.cursor).min().unwrap_or(i64::MAX);
        let mut judged = Vec::new();
        for (id, at) in events {
            let is_overdue = self.unconsumed.is_some_and(|limit| at < limit);
            if !is_overdue && (id > reached || at >= self.consumed) {
                break;
            }
            let select = "SELECT subscription, status, changed FROM deliveries WHERE event = ?";
            let (mut last_settled, mut is_awaited, mut is_in_use) = (None, id > reached, false);
            for (of, status, changed) in database.all::<(i64, i64, Option<i64>)>(select, [id])? {
                match status_of(status) {
                    EventStatus::Completed | EventStatus::Discarded => last_settled = last_settled.max(changed),
                    // A subscription that has been removed holds nothing back.
                    _ if positions.iter().all(|position| position.id != of) => {}
                    status => (is_awaited, is_in_use) = (true, is_in_use || status == EventStatus::Processing),
                }
            }
            let fate = match last_settled.filter(|_| !is_awaited) {
                Some(settled) if settled < self.consumed => Fate::Consumed,
                None if is_overdue && !is_in_use => Fate::Unconsumed,
                _ => Fate::Stays,
            };
            judged.push((id, at, fate));
        }
        Ok(judged)
    }

    /// Judges them again, since one may have been asked for meanwhile. Gives how many were unconsumed.
    fn drop_events(&self, transaction: &Transaction, events: Vec<(i64, i64)>) -> Result<u64, Fault> {
        let mut lost = 0;
        for (id, _, fate) in self.judge(transaction, events)?.into_iter().filter(|(_, _, fate)| *fate != Fate::Stays) {
            let taken = "DELETE FROM consumptions WHERE id IN (SELECT consumption FROM deliveries WHERE event = ?1)
                AND (+status <> ?2)";
            transaction.run(taken, [id, code(EventStatus::Processing)])?;
            transaction.run("DELETE FROM deliveries WHERE event = ?", [id])?;
            transaction.run("DELETE FROM parts WHERE event = ?", [id])?;
            transaction.run("DELETE FROM events WHERE id = ?", [id])?;
            lost += u64::from(fate == Fate::Unconsumed);
        }
        Ok(lost)
    }

    /// Some old error events, and some consumptions that came before every event that is left. Gives how many.
    fn drop_records(&self, transaction: &Transaction) -> Result<usize, Fault> {
        let refused = "DELETE FROM events WHERE id IN (
            SELECT id FROM events WHERE topic = ? AND refused = 1 AND at < ? LIMIT ?)";
        let oldest = transaction.number("SELECT min(id) FROM events WHERE topic = ? AND refused = 0", [&self.topic])?;
        let consumptions = "DELETE FROM consumptions WHERE id IN (
            SELECT id FROM consumptions WHERE subscription IN (SELECT id FROM subscriptions WHERE topic = ?)
            AND status IN (0, 1, 2, 3) AND id < ? LIMIT ?)";
        Ok(transaction.run(refused, params![self.topic, self.consumed - DAY, AT_A_TIME])?
            + transaction.run(consumptions, params![self.topic, oldest.unwrap_or(i64::MAX), AT_A_TIME])?)
    }
}
