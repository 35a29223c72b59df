//! The one thread of a process that changes the hub. Changes that come together share a transaction and a sync.

use std::{
    collections::VecDeque,
    fs::File,
    ops::Deref,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
    time::{Duration, Instant},
};

use futures::channel::oneshot;
use rusqlite::Connection;
use tempfile::NamedTempFile;

use crate::{
    Fault, FaultKind,
    database::{self, Sql, sync_folder},
};

/// After this long, a transaction takes no more changes.
const LONGEST_BATCH: Duration = Duration::from_millis(20);
const LONGEST_LINGER: Duration = Duration::from_millis(5);

/// Makes its change, and gives what is to be told how the transaction ended.
type Change = Box<dyn FnOnce(Result<&mut Transaction, Fault>) -> Reply + Send>;
type Reply = Box<dyn FnOnce(Result<(), Fault>)>;

pub struct Writer(Sender<Change>);

impl Writer {
    pub fn start(folder: PathBuf) -> Self {
        let (sender, changes) = channel();
        // If there can be no thread, each write says so.
        thread::Builder::new().name("weft-hub".into()).spawn(move || serve(&folder, &changes)).ok();
        Self(sender)
    }

    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let (answer, answered) = oneshot::channel();
        let change: Change = Box::new(move |transaction| {
            let outcome = transaction.and_then(|transaction| transaction.apart(work));
            Box::new(move |ended| _ = answer.send(outcome.and_then(|value| ended.map(|()| value))))
        });
        self.0.send(change).ok();
        answered.await.unwrap_or_else(|_| Err(Fault::new(FaultKind::Storage, "the hub's writer has stopped")))
    }
}

fn serve(folder: &Path, changes: &Receiver<Change>) {
    let (mut store, mut queued) = (None, VecDeque::new());
    let (mut expected, mut linger) = (0, Duration::ZERO);
    while let Some(first) = queued.pop_front().or_else(|| changes.recv().ok()) {
        let (mut begun, started) = (Store::begin(&mut store, folder), Instant::now());
        let (mut next, mut replies) = (Some(first), Vec::new());
        while let Some(change) = next.take() {
            replies.push(change(begun.as_mut().map_err(|fault| fault.clone())));
            let spent = started.elapsed();
            if spent < LONGEST_BATCH {
                // Those who were just answered tend to come again at once. Without waiting for them, callers would
                // fall into two groups that take turns, and each sync would serve only half.
                let is_worth_waiting = replies.len() < expected && spent < linger;
                let patience = if is_worth_waiting { linger / 2 } else { Duration::ZERO };
                next = queued.pop_front().or_else(|| changes.recv_timeout(patience).ok());
            }
        }
        let (committed, syncing) = (begun.and_then(Transaction::commit), Instant::now());
        let ended = committed.and_then(|()| store.as_mut().map_or(Ok(()), Store::sync));
        linger = syncing.elapsed().min(LONGEST_LINGER);
        queued.extend(changes.try_iter());
        expected = replies.len() + queued.len();
        replies.into_iter().for_each(|reply| reply(ended.clone()));
    }
}

struct Store {
    connection: Connection,
    /// SQLite's write-ahead log. Where SQLite would sync the file's times too, this syncs only the data.
    log: File,
    /// After a failed sync, the system may have dropped pages on which later commits would build.
    unsynced: Option<Fault>,
}

impl Store {
    fn open(folder: &Path) -> Result<Self, Fault> {
        let connection = database::open(folder)?;
        let log = File::options().write(true).open(database::file_in(folder).with_extension("db-wal"))?;
        sync_folder(folder)?;
        // The folders above may be new too, or may be another user's.
        folder.ancestors().skip(1).take(4).for_each(|above| _ = sync_folder(above));
        Ok(Self { connection, log, unsynced: None })
    }

    fn begin<'a>(store: &'a mut Option<Self>, folder: &'a Path) -> Result<Transaction<'a>, Fault> {
        let Self { connection, unsynced, .. } = match store {
            Some(store) => store,
            None => store.insert(Self::open(folder)?),
        };
        unsynced.clone().map_or(Ok(()), Err)?;
        connection.run("BEGIN IMMEDIATE", [])?;
        let mut transaction =
            Transaction { connection, folder, now: crate::now(), last_id: 0, files: Vec::new(), undone_by: None };
        transaction.last_id = transaction.connection.last_id()?;
        Ok(transaction)
    }

    fn sync(&mut self) -> Result<(), Fault> {
        self.log.sync_data().map_err(|error| {
            let cause = format!("the hub could not sync to disk, so its last changes may or may not stay: {error}");
            let fault = Fault::new(FaultKind::Storage, cause).advise("Check the disk, and start Weft again.");
            self.unsynced.insert(fault).clone()
        })
    }
}

pub struct Transaction<'a> {
    connection: &'a Connection,
    pub folder: &'a Path,
    pub now: i64,
    last_id: i64,
    /// These stay if it commits.
    files: Vec<NamedTempFile>,
    /// After some faults, such as a full disk, SQLite takes the whole transaction back.
    undone_by: Option<Fault>,
}

impl Transaction<'_> {
    pub fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn keep(&mut self, file: NamedTempFile) {
        self.files.push(file);
    }

    /// Keeps one caller's failure from the others.
    fn apart<T>(&mut self, work: impl FnOnce(&mut Transaction) -> Result<T, Fault>) -> Result<T, Fault> {
        self.undone_by.clone().map_or(Ok(()), Err)?;
        let files = self.files.len();
        let outcome = self.run("SAVEPOINT change", []).and_then(|_| work(self));
        let outcome = outcome.and_then(|value| self.run("RELEASE change", []).map(|_| value));
        if let Err(fault) = &outcome {
            self.files.truncate(files);
            self.undone_by = self.execute_batch("ROLLBACK TO change; RELEASE change").err().map(|_| fault.clone());
        }
        outcome
    }

    fn commit(mut self) -> Result<(), Fault> {
        self.undone_by.take().map_or(Ok(()), Err)?;
        self.run("UPDATE counter SET last = ?1 WHERE last < ?1", [self.last_id])?;
        self.run("COMMIT", [])?;
        self.files.iter_mut().for_each(|file| file.disable_cleanup(true));
        Ok(())
    }
}

impl Deref for Transaction<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if !self.is_autocommit() {
            self.execute_batch("ROLLBACK").ok();
        }
    }
}
