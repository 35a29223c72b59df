//! Which server has an environment's state. Two at once would each run every schedule.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    thread,
    time::Duration,
};

use weft_model::Diagnostic;

use crate::{disk, store::make_state_folder};

/// The system frees its lock when the process ends, however that happens.
const LOCK: &str = "serve.lock";
const URL: &str = "serve.url";

/// Keeps other servers out until it is dropped.
pub struct Claim {
    _lock: File,
}

pub fn claim(folder: &Path) -> Result<Claim, Diagnostic> {
    let path = folder.join(LOCK);
    let failed = |error| disk::failure("lock the file", &path, &error);
    make_state_folder(folder).map_err(failed)?;
    let lock = disk::open_lock(&path).map_err(failed)?;
    // Whoever only asks holds the lock for a moment.
    for _ in 0..10 {
        match lock.try_lock() {
            Ok(()) => return disk::remove(&folder.join(URL)).map(|()| Claim { _lock: lock }),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        }
    }
    let place = url(folder).map(|url| format!(", at {url}")).unwrap_or_default();
    Err(Diagnostic::error(format!("another Weft is already serving this project{place}"))
        .advise("Stop it first, or give this one another environment, or a folder of its own with --state.")
        .in_file(folder.display()))
}

impl Claim {
    pub fn announce(&self, folder: &Path, url: &str) -> Result<(), Diagnostic> {
        disk::create(&folder.join(URL), url.as_bytes())
    }
}

/// Where the server that has this state answers, if there is one.
pub fn url(folder: &Path) -> Option<String> {
    let is_held = matches!(File::open(folder.join(LOCK)).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
    fs::read_to_string(folder.join(URL)).ok().filter(|_| is_held)
}
