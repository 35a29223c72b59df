//! The SQLite file: its tables, its version, and short ways to query it.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, OptionalExtension, Params, Row, config::DbConfig};

use crate::{Fault, FaultKind};

/// The version of the format that this build writes, and the newest that it reads.
const VERSION: u32 = 1;
/// How long to wait for another process's change.
const PATIENCE: Duration = Duration::from_secs(30);

/// The folders beside the file: for contents that are too large for it, and for the locks of consumers.
pub const CONTENTS: &str = "contents";
pub const HOLDERS: &str = "holders";

/// Events and consumptions draw their ids from one counter. Topics, publications, subscriptions and tables go by their
/// stored names. A part's bytes are its `content`, or else lie in its `file` from `start`.
const TABLES: &str = "
    CREATE TABLE counter (last INTEGER NOT NULL) STRICT;
    INSERT INTO counter VALUES (0);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, topic TEXT NOT NULL, refused INTEGER NOT NULL, publication TEXT NOT NULL,
        at INTEGER NOT NULL, bytes INTEGER NOT NULL, error TEXT
    ) STRICT;
    CREATE INDEX events_by_topic ON events (topic, refused);
    CREATE TABLE parts (
        event INTEGER NOT NULL, name TEXT NOT NULL, rows INTEGER, bytes INTEGER NOT NULL,
        file TEXT, start INTEGER NOT NULL, content BLOB
    ) STRICT;
    CREATE INDEX parts_by_event ON parts (event);
    CREATE INDEX parts_by_file ON parts (file) WHERE file IS NOT NULL;
    CREATE TABLE keys (
        publication TEXT NOT NULL, key TEXT NOT NULL, digest BLOB NOT NULL,
        event INTEGER NOT NULL, rows INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (publication, key)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX keys_by_age ON keys (at);
    CREATE TABLE subscriptions (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, topic TEXT NOT NULL, since INTEGER, floor INTEGER NOT NULL,
        cursor INTEGER NOT NULL, notified INTEGER NOT NULL, notification_error TEXT, UNIQUE (name, topic)
    ) STRICT;
    CREATE TABLE deliveries (
        event INTEGER NOT NULL, subscription INTEGER NOT NULL, status INTEGER NOT NULL,
        consumption INTEGER, changed INTEGER, error TEXT, PRIMARY KEY (event, subscription)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX unsettled ON deliveries (subscription, status, event) WHERE status < 3;
    CREATE TABLE consumptions (
        id INTEGER PRIMARY KEY, subscription INTEGER NOT NULL, status INTEGER NOT NULL,
        expires INTEGER, holder TEXT, events TEXT NOT NULL
    ) STRICT;
    CREATE INDEX consumptions_by_status ON consumptions (subscription, status);";

pub fn file_in(folder: &Path) -> PathBuf {
    folder.join("hub.db")
}

pub fn open(folder: &Path) -> Result<Connection, Fault> {
    let file = file_in(folder);
    connect(folder, &file).map_err(|fault| Fault { problem: fault.problem.in_file(file.display()), ..fault })
}

fn connect(folder: &Path, file: &Path) -> Result<Connection, Fault> {
    // A project from elsewhere could link these to any file of the user's.
    if [folder, file, &folder.join(CONTENTS), &folder.join(HOLDERS)].iter().any(|path| path.is_symlink()) {
        let fault = Fault::new(FaultKind::Storage, "the hub's folder is a link or holds one");
        return Err(fault.advise("To keep it elsewhere, name a folder with --state."));
    }
    fs::create_dir_all(folder)?;
    let connection = Connection::open(file)?;
    connection.busy_timeout(PATIENCE)?;
    // Closing must not write to a file of a newer version.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // Otherwise a statement with a bound LIMIT is planned again at each use.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(64);
    if version(&connection)? == 0 {
        // SQLite does not wait its turn to change the journal mode.
        let turn = File::create(folder.join("setup.lock"))?;
        turn.lock()?;
        if version(&connection)? == 0 {
            connection.execute_batch("PRAGMA journal_mode = WAL")?;
            connection.execute_batch(&format!("BEGIN IMMEDIATE; {TABLES} PRAGMA user_version = {VERSION}; COMMIT;"))?;
        }
    }
    // The writer syncs the log itself, after it has let go of SQLite's lock.
    connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;")?;
    Ok(connection)
}

/// Stands for a hub that nothing has written to yet.
pub fn empty() -> Result<Connection, Fault> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(TABLES)?;
    Ok(connection)
}

fn version(connection: &Connection) -> Result<u32, Fault> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version <= VERSION {
        return Ok(version);
    }
    let cause = format!("the hub's data has format version {version}, and this Weft reads up to {VERSION}");
    Err(Fault::new(FaultKind::Storage, cause).advise("Upgrade Weft. The data has not been touched."))
}

/// Makes the names in a folder last through a power cut.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// A tuple of a row's columns.
pub trait Tuple: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error> {}

impl<T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>> Tuple for T {}

/// Statements that are planned once for each connection.
pub trait Sql {
    fn run(&self, sql: &str, values: impl Params) -> Result<usize, Fault>;
    fn first<T: Tuple>(&self, sql: &str, values: impl Params) -> Result<Option<T>, Fault>;
    fn all<T: Tuple>(&self, sql: &str, values: impl Params) -> Result<Vec<T>, Fault>;

    /// The first value of the first row, where there is one and it is not null.
    fn number(&self, sql: &str, values: impl Params) -> Result<Option<i64>, Fault> {
        Ok(self.first(sql, values)?.and_then(|(number,): (Option<i64>,)| number))
    }

    fn numbers(&self, sql: &str, values: impl Params) -> Result<Vec<i64>, Fault> {
        Ok(self.all(sql, values)?.into_iter().map(|(number,): (i64,)| number).collect())
    }

    fn last_id(&self) -> Result<i64, Fault> {
        Ok(self.number("SELECT last FROM counter", [])?.unwrap_or_default())
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, values: impl Params) -> Result<usize, Fault> {
        Ok(self.prepare_cached(sql)?.execute(values)?)
    }

    fn first<T: Tuple>(&self, sql: &str, values: impl Params) -> Result<Option<T>, Fault> {
        Ok(self.prepare_cached(sql)?.query_row(values, |row| T::try_from(row)).optional()?)
    }

    fn all<T: Tuple>(&self, sql: &str, values: impl Params) -> Result<Vec<T>, Fault> {
        let mut statement = self.prepare_cached(sql)?;
        Ok(statement.query_map(values, |row| T::try_from(row))?.collect::<Result<_, _>>()?)
    }
}
