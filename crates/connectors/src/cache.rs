//! Keeps what is slow to get, such as a secret, a token or a client, until it expires.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const MOST_ENTRIES: usize = 256;

type Slot<V> = Arc<tokio::sync::Mutex<Option<(V, Instant)>>>;

pub(crate) struct Cache<V>(Mutex<BTreeMap<String, (Slot<V>, Instant)>>);

impl<V: Clone> Cache<V> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    /// `fetch` gives the value and how long it lasts. Those who ask for one key at once wait for one fetch.
    pub async fn get<E>(&self, key: &str, fetch: impl Future<Output = Result<(V, Duration), E>>) -> Result<V, E> {
        let slot = self.slot(key);
        let mut slot = slot.lock().await;
        if let Some((value, _)) = slot.as_ref().filter(|(_, expires)| Instant::now() < *expires) {
            return Ok(value.clone());
        }
        let (value, lifetime) = fetch.await?;
        *slot = Some((value.clone(), Instant::now() + lifetime));
        Ok(value)
    }

    /// Drops the value if it is still the one that was refused, and not one that another task has fetched since.
    pub async fn expire(&self, key: &str, is_refused: impl FnOnce(&V) -> bool) {
        self.slot(key).lock().await.take_if(|(value, _)| is_refused(value));
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    fn slot(&self, key: &str) -> Slot<V> {
        let mut slots = self.0.lock();
        if let Some((slot, used)) = slots.get_mut(key) {
            *used = Instant::now();
            return slot.clone();
        }
        if slots.len() >= MOST_ENTRIES {
            let oldest = slots.values().map(|(_, used)| *used).min();
            slots.retain(|_, (_, used)| Some(*used) != oldest);
        }
        slots.entry(key.into()).or_insert_with(|| (Slot::default(), Instant::now())).0.clone()
    }
}
