//! Spaces out the requests to one server, across all the runs of this process.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::{Api, Request};
use crate::cache::Cache;

const KEPT_FOR: Duration = Duration::from_secs(86_400);

pub struct Pace {
    interval: Duration,
    next: Arc<Mutex<Instant>>,
}

impl Pace {
    pub async fn of(api: &Api, request: &Request, per_minute: Option<u32>) -> Self {
        static NEXT: Cache<Arc<Mutex<Instant>>> = Cache::new();
        let key = format!("{} {:?} {per_minute:?}", api.access.name, request.url.origin());
        let Ok(next) = NEXT.get(&key, async { Ok::<_, Infallible>((Arc::new(Instant::now().into()), KEPT_FOR)) }).await;
        let interval = per_minute.and_then(|count| Duration::from_secs(60).checked_div(count)).unwrap_or_default();
        Self { interval, next }
    }

    pub async fn wait_turn(&self) {
        while let Some(next) = self.take_turn() {
            sleep_until(next).await;
        }
    }

    /// Holds back every request to this server, because it has asked for that.
    pub fn pause(&self, wait: Duration) {
        let mut next = self.next.lock();
        *next = (Instant::now() + wait).max(*next);
    }

    /// Gives when to ask again, unless it is time now.
    fn take_turn(&self) -> Option<Instant> {
        let mut next = self.next.lock();
        if *next > Instant::now() {
            return Some(*next);
        }
        *next = Instant::now() + self.interval;
        None
    }
}
