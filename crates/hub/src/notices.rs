//! Which waiting events a subscriber has been told of.

use std::sync::Arc;

use rusqlite::params;
use weft_model::hub::report::EventStatus;

use crate::{Fault, Hub, Subscriber, database::Sql, position::Position};

impl Hub {
    /// The last event that it has been told of, and the first that wait after that one.
    pub fn unnotified(&self, subscriber: &Subscriber, most: usize) -> Result<(i64, Vec<i64>), Fault> {
        self.read(|database| {
            let position = Position::read(database, &subscriber.place)?;
            Ok((position.notified, position.oldest(database, EventStatus::Delayed, position.notified, most as i64)?))
        })
    }

    /// Moves on from one event to another, unless an earlier one has come to wait meanwhile.
    pub async fn notified(
        &self,
        subscriber: Arc<Subscriber>,
        (from, to): (i64, i64),
        error: Option<String>,
    ) -> Result<(), Fault> {
        self.write(move |transaction| {
            let update = "UPDATE subscriptions SET notified = iif(notified = ?, ?, notified), notification_error = ?
                WHERE name = ? AND topic = ?";
            transaction.run(update, params![from, to, error, subscriber.place.name, subscriber.place.topic]).map(drop)
        })
        .await
    }
}
