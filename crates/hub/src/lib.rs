//! Topics and events on disk. This crate knows no pipelines and no HTTP.
//!
//! One SQLite file holds the events, and any number of processes may use it at once. Within a process, one thread
//! makes every change, so that concurrent callers share a sync (`writer`). A publish only appends. Each subscription
//! has a cursor, and a row of its own for an event only once it has reached that event (`position`).

mod batches;
mod consume;
mod content;
mod database;
mod draft;
mod fault;
mod folders;
pub mod json;
mod layout;
mod lease;
mod notices;
mod position;
mod publish;
mod report;
mod retention;
mod writer;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, OnceLock, Weak},
};

use chrono::{DateTime, SecondsFormat, Utc};
use parking_lot::Mutex;
use rusqlite::Connection;

use self::writer::{Transaction, Writer};
pub use self::{
    batches::Batches,
    consume::{Consumption, Hold, Published, Wanted},
    content::Part,
    draft::{Draft, Sealed},
    fault::{Fault, FaultKind},
    layout::Layout,
    lease::Outcome,
    position::Subscriber,
    publish::{Key, Publisher, Receipt, Submission},
};

/// How many connections wait for the next reader.
const IDLE_READERS: usize = 8;

/// One environment's events. Its async functions work on any executor, and the others block.
pub struct Hub {
    folder: PathBuf,
    readers: Mutex<Vec<Connection>>,
    writer: OnceLock<Writer>,
}

impl Hub {
    /// The hub within an environment's state folder. Nothing is made there before the first change.
    pub fn at(state: &Path) -> Arc<Self> {
        static OPEN: LazyLock<Mutex<HashMap<PathBuf, Weak<Hub>>>> = LazyLock::new(Mutex::default);
        let (folder, mut open) = (state.join("hub"), OPEN.lock());
        open.get(&folder).and_then(Weak::upgrade).unwrap_or_else(|| {
            let hub = Arc::new(Self { folder: folder.clone(), readers: Mutex::default(), writer: OnceLock::new() });
            open.insert(folder, Arc::downgrade(&hub));
            hub
        })
    }

    /// `work` sees the hub as it was at one moment.
    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Fault>) -> Result<T, Fault> {
        let idle = self.readers.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None if database::file_in(&self.folder).exists() => database::open(&self.folder)?,
            None => return work(&database::empty()?),
        };
        let outcome = work(&*connection.unchecked_transaction()?);
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(connection);
        }
        outcome
    }

    /// Ends once the change is synced to disk. If `work` fails, nothing of it stays.
    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        self.writer.get_or_init(|| Writer::start(self.folder.clone())).write(work).await
    }
}

/// Milliseconds since 1970, which is how the hub keeps times.
pub fn now() -> i64 {
    Utc::now().timestamp_millis()
}

fn moment(milliseconds: i64) -> DateTime<Utc> {
    DateTime::from_timestamp_millis(milliseconds).unwrap_or_default()
}

fn spelled(milliseconds: i64) -> String {
    moment(milliseconds).to_rfc3339_opts(SecondsFormat::Millis, true)
}
