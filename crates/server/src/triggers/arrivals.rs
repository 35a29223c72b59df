//! How far each file of a watched folder has come. Each stage is on disk before the work that it stands for.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
    time::UNIX_EPOCH,
};

use rusqlite::{OptionalExtension, params};
use sha2::{Digest, Sha256};
use weft_model::Diagnostic;

use super::ledger::Ledger;

/// A file that brings the server down each time is given up after this many.
const ATTEMPTS: u32 = 3;

/// Handed over, and nothing has come of it yet.
const TAKEN: &str = "taken";
/// Something may have come of it that cannot be taken back.
const LANDING: &str = "landing";
const DONE: &str = "done";
const FAILED: &str = "failed";

/// A complete file of a watched folder.
#[derive(Clone)]
pub struct Arrival {
    pub path: PathBuf,
    /// The path as the project spells it.
    pub name: String,
    /// It is the same when a file is handed over again because serving stopped, and different for any other.
    pub id: String,
    stamp: Stamp,
    ledger: Arc<Ledger>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// The file is left alone until it is changed or touched.
    Failed,
    /// Serving stopped first. The file is handed over again, as after a kill, unless it was landing.
    Stopped,
}

/// A file's size and the time of its last change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp(String);

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let changed = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Some(Self(format!("{} {}", metadata.len(), changed.as_nanos())))
    }
}

struct Entry {
    stamp: Stamp,
    digest: Vec<u8>,
    id: String,
    stage: String,
    attempts: u32,
}

impl Arrival {
    /// `None` if this file has had its turn. A problem is given once, and may be a mere note.
    pub(super) fn claim(
        ledger: &Arc<Ledger>,
        path: PathBuf,
        name: String,
        stamp: Stamp,
    ) -> Result<Option<Self>, Diagnostic> {
        let known = Entry::read(ledger, &name)?;
        let is_untouched = known.as_ref().is_some_and(|known| known.stamp == stamp);
        if is_untouched && known.as_ref().is_some_and(|known| [DONE, FAILED].contains(&&*known.stage)) {
            return Ok(None);
        }
        let digest = File::open(&path)
            .and_then(digest_of)
            .map_err(|error| Diagnostic::error(format!("it cannot be read: {error}")))?;
        if Stamp::of(&path).as_ref() != Some(&stamp) {
            return Ok(None);
        }
        let mut entry = match known {
            Some(known) if known.digest == digest && known.stage != FAILED => Entry { stamp, ..known },
            _ => Entry { stamp, digest, id: uuid::Uuid::now_v7().to_string(), stage: TAKEN.into(), attempts: 0 },
        };
        let refusal = match &*entry.stage {
            DONE => Some(Diagnostic::note("it is passed over, since it was taken before with the same content")),
            TAKEN if entry.attempts < ATTEMPTS => None,
            stage => {
                let cause = match stage {
                    LANDING => {
                        "its run was cut off after it had begun to write or send, so it is not taken again".into()
                    }
                    _ => format!("its run was cut off {ATTEMPTS} times, so it is not taken again"),
                };
                entry.stage = FAILED.into();
                Some(Diagnostic::error(cause).advise("See what has landed. To have the file taken, touch it."))
            }
        };
        entry.attempts += 1;
        entry.write(ledger, &name)?;
        refusal.map_or(Ok(Some(Self { path, name, id: entry.id, stamp: entry.stamp, ledger: ledger.clone() })), Err)
    }

    /// To be called before the first effect that cannot be taken back, by a taker that cannot tell a repeat by its
    /// `id`. It fails if the file has changed, since what was read may then be of neither version.
    pub fn landing(&self) -> Result<(), Diagnostic> {
        if Stamp::of(&self.path).is_some_and(|stamp| stamp != self.stamp) {
            let problem = Diagnostic::error("the file changed during its run").in_file(&self.name);
            return Err(problem.advise("It is taken again once it is complete."));
        }
        self.update("stage = 'landing'")
    }

    pub fn end(self, outcome: Outcome) -> Result<(), Diagnostic> {
        self.update(match outcome {
            Outcome::Done => "stage = 'done'",
            Outcome::Failed => "stage = 'failed'",
            Outcome::Stopped => "attempts = attempts - 1",
        })
    }

    fn update(&self, change: &'static str) -> Result<(), Diagnostic> {
        let statement = format!("UPDATE files SET {change} WHERE trigger = ?1 AND name = ?2");
        self.ledger.with(|connection, trigger| connection.execute(&statement, params![trigger, self.name]).map(drop))
    }
}

impl Entry {
    fn read(ledger: &Ledger, name: &str) -> Result<Option<Self>, Diagnostic> {
        let query = "SELECT stamp, digest, id, stage, attempts FROM files WHERE trigger = ?1 AND name = ?2";
        ledger.with(|connection, trigger| {
            let entry = connection.prepare_cached(query)?.query_row(params![trigger, name], |row| {
                let (stamp, digest, id, stage, attempts) = row.try_into()?;
                Ok(Self { stamp: Stamp(stamp), digest, id, stage, attempts })
            });
            entry.optional()
        })
    }

    fn write(&self, ledger: &Ledger, name: &str) -> Result<(), Diagnostic> {
        let Self { stamp: Stamp(stamp), digest, id, stage, attempts } = self;
        ledger.with(|connection, trigger| {
            let values = params![trigger, name, stamp, digest, id, stage, attempts];
            connection.execute("INSERT OR REPLACE INTO files VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", values).map(drop)
        })
    }
}

pub fn digest_of(bytes: impl io::Read) -> io::Result<Vec<u8>> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 16, bytes), Sha256::new());
    while !file.fill_buf()?.is_empty() {
        hash.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(hash.finalize().to_vec())
}
