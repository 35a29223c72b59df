//! What a trigger remembers across restarts. All of an environment's triggers share one SQLite file.

use std::{
    fmt::Display,
    fs::{self, File, TryLockError},
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use tokio_util::sync::CancellationToken;
use weft_engine::Job;
use weft_model::{AssetId, Diagnostic, Project};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS triggers (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, setting TEXT NOT NULL, reached INTEGER,
        UNIQUE (kind, name));
    CREATE TABLE IF NOT EXISTS files (
        trigger INTEGER NOT NULL, name TEXT NOT NULL, stamp TEXT NOT NULL, digest BLOB NOT NULL, id TEXT NOT NULL,
        stage TEXT NOT NULL, attempts INTEGER NOT NULL, PRIMARY KEY (trigger, name)) WITHOUT ROWID;";

/// One trigger's part. Only one exists at a time among all processes, so a trigger never runs beside itself.
pub struct Ledger {
    connection: Mutex<Connection>,
    trigger: i64,
    _lock: File,
}

impl Ledger {
    /// `None` while another holds it. `setting` is what the trigger is set to, by which it is known after a rename.
    pub fn open(job: &Job, owner: &AssetId, setting: &str) -> Result<Option<Self>, Diagnostic> {
        let folder = job.environment_folder().ok_or_else(|| unusable("there is no folder for it"))?.join("triggers");
        fs::create_dir_all(&folder).map_err(unusable)?;
        let mut connection = Connection::open(folder.join("triggers.sqlite")).map_err(unusable)?;
        let trigger = identify(&mut connection, &job.project, owner, setting).map_err(unusable)?;
        let lock = File::create(folder.join(format!("{trigger}.lock"))).map_err(unusable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(unusable(error)),
        }
        let ledger = Self { connection: Mutex::new(connection), trigger, _lock: lock };
        let start_afresh = "UPDATE triggers SET setting = ?2, reached = NULL WHERE id = ?1 AND setting <> ?2";
        ledger.with(|connection, trigger| connection.execute(start_afresh, params![trigger, setting]))?;
        Ok(Some(ledger))
    }

    pub fn with<T>(&self, work: impl FnOnce(&Connection, i64) -> rusqlite::Result<T>) -> Result<T, Diagnostic> {
        work(&self.connection.lock(), self.trigger).map_err(unusable)
    }
}

/// Tries `open` until the trigger's last holder has let go. `None` if `stop` came first.
pub async fn when_free<T>(
    stop: &CancellationToken,
    open: impl Fn() -> Result<Option<T>, Diagnostic>,
) -> Result<Option<T>, Diagnostic> {
    while !stop.is_cancelled() {
        if let Some(opened) = open()? {
            return Ok(Some(opened));
        }
        stop.run_until_cancelled(tokio::time::sleep(Duration::from_millis(250))).await;
    }
    Ok(None)
}

/// A new trigger inherits from one with the same setting that has left the project, since that is how a rename looks.
fn identify(connection: &mut Connection, project: &Project, owner: &AssetId, setting: &str) -> rusqlite::Result<i64> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(TABLES)?;
    let (kind, name) = (owner.kind.word(), &owner.name);
    let by_name = "SELECT id FROM triggers WHERE kind = ?1 AND name = ?2";
    if let Some(known) = transaction.query_row(by_name, params![kind, name], |row| row.get(0)).optional()? {
        return Ok(known);
    }
    let alike: Vec<(i64, String)> = transaction
        .prepare("SELECT id, name FROM triggers WHERE kind = ?1 AND setting = ?2 ORDER BY id DESC")?
        .query_map(params![kind, setting], |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect::<Result<_, _>>()?;
    let former = alike.into_iter().find_map(|(trigger, name)| {
        let id = AssetId::new(owner.kind, name);
        (project.definition(&id).is_none() && project.problem_of(&id).is_none()).then_some(trigger)
    });
    let claim = "INSERT INTO triggers (id, kind, name, setting) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (id) DO UPDATE SET name = ?3 RETURNING id";
    let trigger = transaction.query_row(claim, params![former, kind, name, setting], |row| row.get(0))?;
    transaction.commit()?;
    Ok(trigger)
}

fn unusable(cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("the state of schedules and watched folders cannot be kept: {cause}"))
        .advise("Check that the state folder can be written, or name another with `--state`.")
}
