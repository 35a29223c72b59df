//! The SQLite file. A top run and its children are rows of one table, each with its record as JSON.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, Transaction, TransactionBehavior::Immediate, config::DbConfig, params};
use weft_model::{
    Diagnostic,
    history::{ListedRun, RunId, RunPage, RunQuery, RunRecord, RunState},
};

use crate::disk::open_lock;

/// The version of the tables that this build writes, and the newest that it reads.
const VERSION: u32 = 1;
/// How many runs of each pipeline are kept for each status, so that many successes do not push out a failure.
pub const KEPT_RUNS: u32 = 200;
/// Weft's own writes take milliseconds, so only another program holds the file for this long.
const PATIENCE: Duration = Duration::from_secs(2);

/// `child` is 0 for a top run, and `parent` is then -1.
const TABLES: &str = "
    CREATE TABLE runs (
        run INTEGER NOT NULL, child INTEGER NOT NULL, parent INTEGER NOT NULL,
        pipeline TEXT NOT NULL, status TEXT NOT NULL, record TEXT NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX tree ON runs (run, parent, child);
    CREATE INDEX top ON runs (run, pipeline, status) WHERE parent = -1;";

/// Why the history could not be read or written.
#[derive(Debug)]
pub enum Fault {
    Newer(u32),
    Other(String),
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Other(error.to_string())
    }
}

impl Fault {
    pub fn told(self, consequence: &str, folder: &Path) -> Diagnostic {
        let (cause, advice) = match self {
            Self::Newer(version) => (
                format!("it has version {version}, and this Weft reads up to {VERSION}"),
                "Upgrade Weft, or name another folder with --state.",
            ),
            Self::Other(cause) => (cause, "Check the folder's permissions, or move the file away if it is damaged."),
        };
        Diagnostic::warning(format!("{consequence}: {cause}"))
            .advise(advice)
            .in_file(Database::file_in(folder).display())
    }
}

pub struct Database {
    connection: Connection,
    /// Holds a locked file for each run that is under way. A private database has none.
    running: Option<PathBuf>,
}

/// A run that has begun. The system frees its lock when the process ends, however that happens.
pub struct Begun {
    pub run: i64,
    lock: Option<(File, PathBuf)>,
}

impl Drop for Begun {
    fn drop(&mut self) {
        if let Some((lock, path)) = self.lock.take() {
            drop(lock);
            fs::remove_file(path).ok();
        }
    }
}

impl Database {
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join("history.db")
    }

    pub fn open(folder: &Path) -> Result<Self, Fault> {
        let (file, running) = (Self::file_in(folder), folder.join("running"));
        // A project from elsewhere could link these to any file of the user's.
        if file.is_symlink() || running.is_symlink() {
            return Err(Fault::Other("it is a link".into()));
        }
        fs::create_dir_all(folder)?;
        let connection = Connection::open(file)?;
        connection.busy_timeout(PATIENCE)?;
        // With these, most runs never wait for the disk. A power cut may lose the last runs, and damages nothing.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 200;")?;
        let database = Self { connection, running: Some(running.clone()) };
        if database.version()? == 0 {
            // SQLite does not wait its turn to change the journal mode.
            let turn = open_lock(&running.join("setup"))?;
            turn.lock()?;
            if database.version()? == 0 {
                database.connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;")?;
                database.connection.execute_batch("PRAGMA synchronous = NORMAL")?;
                database.create_tables()?;
            }
        }
        Ok(database)
    }

    /// A temporary database, which spills to a file that the system removes.
    pub fn private() -> Result<Self, Fault> {
        let database = Self { connection: Connection::open("")?, running: None };
        database.create_tables().map(|()| database)
    }

    fn version(&self) -> Result<u32, Fault> {
        let version = self.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > VERSION { Err(Fault::Newer(version)) } else { Ok(version) }
    }

    fn create_tables(&self) -> Result<(), Fault> {
        let script = format!("BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;");
        Ok(self.connection.execute_batch(&script)?)
    }

    /// Adds a top run. It is locked before others can see it.
    pub fn begin(&self, record: &RunRecord) -> Result<Begun, Fault> {
        let transaction = Transaction::new_unchecked(&self.connection, Immediate)?;
        let run = self.next_run()?;
        let mut begun = Begun { run, lock: None };
        if let Some(path) = self.lock_path(run) {
            let lock = open_lock(&path)?;
            lock.try_lock()?;
            begun.lock = Some((lock, path));
        }
        self.put(run, &[Entry::top(record.clone())])?;
        transaction.commit()?;
        Ok(begun)
    }

    fn next_run(&self) -> Result<i64, Fault> {
        Ok(self.connection.query_row("SELECT coalesce(max(run), 0) + 1 FROM runs", [], |row| row.get(0))?)
    }

    /// Adds runs that are over, each with its children, in one transaction.
    pub fn add_whole(&self, runs: &[Vec<Entry>]) -> Result<(), Fault> {
        let transaction = Transaction::new_unchecked(&self.connection, Immediate)?;
        (self.next_run()?..).zip(runs).try_for_each(|(run, entries)| self.put(run, entries))?;
        Ok(transaction.commit()?)
    }

    /// Adds or replaces the entries, in one transaction.
    pub fn add(&self, run: i64, entries: &[Entry]) -> Result<(), Fault> {
        let transaction = Transaction::new_unchecked(&self.connection, Immediate)?;
        self.put(run, entries)?;
        Ok(transaction.commit()?)
    }

    fn put(&self, run: i64, entries: &[Entry]) -> Result<(), Fault> {
        let mut insert = self.connection.prepare_cached("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)")?;
        for Entry { child, parent, record } in entries {
            let (status, json) = (serde_json::to_value(record.status)?, serde_json::to_string(record)?);
            insert.execute(params![run, child, parent, record.pipeline, status.as_str(), json])?;
        }
        Ok(())
    }

    /// Drops a pipeline's oldest runs, with their children.
    pub fn prune(&self, pipeline: &str) -> Result<(), Fault> {
        let delete = "DELETE FROM runs WHERE run IN (
            SELECT run FROM (
                SELECT run, row_number() OVER (PARTITION BY status ORDER BY run DESC) AS age
                FROM runs WHERE parent = -1 AND pipeline = ? AND status <> 'running'
            ) WHERE age > ?)";
        Ok(self.connection.execute(delete, params![pipeline, KEPT_RUNS]).map(drop)?)
    }

    fn lock_path(&self, run: i64) -> Option<PathBuf> {
        Some(self.running.as_ref()?.join(format!("{run}.lock")))
    }

    /// Settles the runs that never ended and whose lock nobody holds.
    pub fn mark_interrupted(&self) -> Result<(), Fault> {
        let mut select = self.connection.prepare("SELECT run FROM runs WHERE parent = -1 AND status = 'running'")?;
        let runs: Vec<i64> = select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        for (run, path) in runs.into_iter().filter_map(|run| Some((run, self.lock_path(run)?))) {
            let is_free = match File::open(&path) {
                Ok(lock) => lock.try_lock_shared().is_ok(),
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            };
            if is_free {
                // It may have ended since it was selected.
                let update =
                    "UPDATE runs SET status = 'interrupted', record = json_set(record, '$.status', 'interrupted')
                    WHERE run = ? AND parent = -1 AND status = 'running'";
                self.connection.execute(update, [run])?;
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }

    pub fn page(&self, query: &RunQuery) -> Result<RunPage, Fault> {
        let (within, order) = match query.parent {
            Some(RunId { run, child }) => (format!("run = {run} AND parent = {child}"), "child"),
            None => ("parent = -1".into(), "run DESC"),
        };
        let failures = if query.only_failures { "AND status IN ('failed', 'invalid', 'interrupted')" } else { "" };
        let found = format!("FROM runs AS listed WHERE {within} {failures}");
        let total = self.connection.query_row(&format!("SELECT count(*) {found}"), [], |row| row.get(0))?;
        let children = "SELECT count(*) FROM runs WHERE run = listed.run AND parent = listed.child";
        let select = format!("SELECT run, child, ({children}), record {found} ORDER BY {order} LIMIT ? OFFSET ?");
        let mut select = self.connection.prepare(&select)?;
        let (mut rows, mut runs) = (select.query([RunQuery::PAGE, query.offset])?, Vec::new());
        while let Some(row) = rows.next()? {
            let (id, record) = (RunId { run: row.get(0)?, child: row.get(1)? }, row.get::<_, String>(3)?);
            runs.push(ListedRun { id, children: row.get(2)?, record: serde_json::from_str(&record)? });
        }
        Ok(RunPage { runs, total })
    }

    /// Goes through a run's own children in order, one in memory at a time.
    pub fn each_child(
        &self,
        parent: RunId,
        mut visit: impl FnMut(RunId, RunRecord) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let select = "SELECT child, record FROM runs WHERE run = ? AND parent = ? ORDER BY child";
        let mut select = self.connection.prepare(select)?;
        let mut rows = select.query([parent.run, parent.child])?;
        while let Some(row) = rows.next()? {
            visit(RunId { child: row.get(0)?, ..parent }, serde_json::from_str(&row.get::<_, String>(1)?)?)?;
        }
        Ok(())
    }
}

/// A record, with its place in its top run's tree.
pub struct Entry {
    pub child: i64,
    pub parent: i64,
    pub record: RunRecord,
}

impl Entry {
    pub fn top(record: RunRecord) -> Self {
        Self { child: 0, parent: -1, record }
    }

    pub fn is_last(&self) -> bool {
        self.child == 0 && self.record.status != RunState::Running
    }
}
