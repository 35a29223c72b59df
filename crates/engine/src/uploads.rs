//! Output for a store. It is written on this computer, sent where nothing shows it, and then landed.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures::{StreamExt, TryStreamExt, executor::block_on, stream};
use tokio::sync::Semaphore;
use weft_connectors::store::{self, AT_ONCE, Pending, Place, RemoteFile};
use weft_formats::read::{Stamp, unreadable};
use weft_model::{Diagnostic, run::Written};

use crate::{Control, execution::Execution, explain::Failure};

/// Each this many bytes of a file count as one more upload under way, which bounds the memory in use.
const BYTES_A_TURN: u64 = 2 << 20;

pub struct Upload {
    pub pending: Pending,
    pub staged: PathBuf,
    pub written: Written,
    pub requires: Requires,
}

/// What must be at a file's place for it to land there.
#[derive(Clone)]
pub enum Requires {
    Anything,
    Nothing,
    /// The version that rows were added to, or no file.
    Unchanged(Option<Stamp>),
}

/// Whatever has not landed is removed when this is dropped.
pub struct Uploads(pub Vec<Upload>);

impl Uploads {
    /// Blocks.
    pub fn send(&self, execution: &Execution) -> Result<(), Failure> {
        let turns = &Semaphore::new(AT_ONCE);
        let all = || stream::iter(&self.0).map(Ok::<_, Failure>);
        let check = || all().try_for_each_concurrent(AT_ONCE, |upload| upload.trying(execution, || upload.check()));
        let send = async |upload: &Upload| {
            let size = upload.staged.metadata().map_or(0, |facts| facts.len());
            let _turns = turns.acquire_many((size / BYTES_A_TURN).clamp(1, AT_ONCE as u64) as u32).await;
            upload.trying(execution, || upload.pending.send(upload.staged.clone())).await
        };
        // Sending may take long enough for another program to write the same file.
        let work = async {
            check().await?;
            all().try_for_each_concurrent(AT_ONCE, &send).await?;
            check().await
        };
        block_on(execution.control.token.run_until_cancelled(work)).unwrap_or(Err(Failure::Cancelled))
    }

    /// Blocks. After a failure it starts no more, but waits for those under way, so that it can say which landed.
    pub fn land(&self, execution: &Execution) -> Result<(), Failure> {
        let has_failed = AtomicBool::new(false);
        let land = async |upload: &Upload| {
            let landed = upload.trying(execution, || upload.pending.land()).await;
            has_failed.fetch_or(landed.is_err(), Relaxed);
            landed.map(|()| upload.written.clone())
        };
        let wanted = self.0.iter().take_while(|_| !has_failed.load(Relaxed));
        let outcomes: Vec<_> = block_on(stream::iter(wanted).map(land).buffered(AT_ONCE).collect());
        execution.landed.lock().extend(outcomes.iter().flatten().cloned());
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        let all: Vec<Pending> = self.0.drain(..).map(|upload| upload.pending).collect();
        if !all.is_empty() {
            store::wait(Pending::discard_all(all));
        }
    }
}

impl Upload {
    async fn trying<F>(&self, execution: &Execution, attempt: impl Fn() -> F) -> Result<(), Failure>
    where
        F: Future<Output = Result<(), Diagnostic>>,
    {
        let Written { step, path, .. } = &self.written;
        let failed = |problem: Diagnostic| Failure::Failed(problem.in_file(path).in_step(step));
        execution.retrying(step, |_| async { attempt().await.map_err(failed) }).await
    }

    async fn check(&self) -> Result<(), Diagnostic> {
        let version = match &self.requires {
            Requires::Anything => return Ok(()),
            Requires::Nothing => None,
            Requires::Unchanged(version) => version.as_ref(),
        };
        match (self.pending.place.stat().await?, version, &self.requires) {
            (None, None, _) => Ok(()),
            (Some(now), Some(version), _) if now.is_version(version) => Ok(()),
            (_, _, Requires::Nothing) => {
                Err(Diagnostic::error("the file exists already").advise("Move it away, or let the step replace it."))
            }
            _ => Err(Diagnostic::error("the file changed while rows were being added to it").advise("Run again.")),
        }
    }
}

/// Copies a file to this computer and gives its version, or `None` if there is no such file. It blocks.
pub fn download(place: &Place, to: &Path, control: &Control) -> Result<Option<Stamp>, Diagnostic> {
    let asked = place.clone();
    let Some(entry) = store::wait(async move { asked.stat().await })? else { return Ok(None) };
    if entry.is_folder {
        return Err(Diagnostic::error("this is a folder, not a file").advise("Add a file's name to the path."));
    }
    let unwritable = |error: io::Error| Diagnostic::error(format!("a copy of the file could not be written: {error}"));
    let content = RemoteFile::new(place.clone(), entry.stamp()).source().open().map_err(unreadable)?;
    let (mut content, mut copy) = (BufReader::with_capacity(1 << 20, content), File::create(to).map_err(unwritable)?);
    while !control.token.is_cancelled() {
        let bytes = content.fill_buf().map_err(unreadable)?;
        let length = bytes.len();
        if length == 0 {
            return Ok(Some(entry.stamp()));
        }
        copy.write_all(bytes).map_err(unwritable)?;
        content.consume(length);
    }
    Err(Diagnostic::error("the transfer was cancelled"))
}
