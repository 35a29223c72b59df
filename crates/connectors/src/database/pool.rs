//! Keeps connections open between runs.

use std::{
    ops::{Deref, DerefMut},
    sync::Once,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{Driver, Fault, Intent, Result, connect};
use crate::Access;

const LONGEST_CONNECTING: Duration = Duration::from_secs(20);
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// For each account.
const MOST_IDLE: usize = 32;

/// The latest come last.
static IDLE: Mutex<Vec<(Session, Instant)>> = Mutex::new(Vec::new());

/// A connection in use. Dropping it closes it, which rolls back whatever it was doing.
pub struct Session {
    pub access: Access,
    driver: Box<dyn Driver>,
}

impl Session {
    /// One from the pool, or else a new one.
    pub async fn open(access: &Access, intent: Intent) -> Result<Self> {
        while let Some(mut session) = take_idle(access) {
            if tokio::time::timeout(LONGEST_CONNECTING, session.is_alive()).await == Ok(true) {
                return Ok(session);
            }
        }
        Self::connect(access, intent).await
    }

    pub async fn connect(access: &Access, intent: Intent) -> Result<Self> {
        let connected = tokio::time::timeout(LONGEST_CONNECTING, Box::pin(connect(access, intent))).await;
        let silent = |_| Fault::Unreachable(format!("no answer came in {} seconds", LONGEST_CONNECTING.as_secs()));
        Ok(Self { access: access.clone(), driver: connected.map_err(silent)?? })
    }

    /// Gives it back to the pool. It must be outside any transaction.
    pub fn release(self) {
        static SWEEPER: Once = Once::new();
        SWEEPER.call_once(|| _ = tokio::spawn(sweep()));
        let mut idle = IDLE.lock();
        if idle.iter().filter(|(other, _)| other.access == self.access).count() < MOST_IDLE {
            idle.push((self, Instant::now()));
        }
    }
}

fn take_idle(access: &Access) -> Option<Session> {
    let mut idle = IDLE.lock();
    let place = idle.iter().rposition(|(session, _)| session.access == *access)?;
    Some(idle.remove(place).0)
}

async fn sweep() {
    loop {
        tokio::time::sleep(LONGEST_IDLE / 4).await;
        let stale: Vec<_> = IDLE.lock().extract_if(.., |(_, since)| since.elapsed() > LONGEST_IDLE).collect();
        drop(stale);
    }
}

impl Deref for Session {
    type Target = dyn Driver;

    fn deref(&self) -> &Self::Target {
        &*self.driver
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.driver
    }
}
