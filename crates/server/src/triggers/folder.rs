//! Looks into a folder for complete files. It polls, since network shares send no notice of a change.

use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio_util::sync::CancellationToken;
use weft_engine::{Job, matching_files, with_variables};
use weft_model::{AssetId, Diagnostic, watched_folder::WatchedFolder};

use super::{
    arrivals::{Arrival, Outcome, Stamp},
    ledger::{Ledger, when_free},
    writers::being_written,
};

/// What programs call a file until they have all of it.
const PARTIAL_ENDINGS: [&str; 6] = [".part", ".partial", ".filepart", ".crdownload", ".tmp", "~"];
const PAUSE: Duration = Duration::from_millis(500);

/// A watched folder's rules. It has no clock of its own.
pub struct Watcher {
    project: PathBuf,
    watched: WatchedFolder,
    ledger: Arc<Ledger>,
    seen: HashMap<String, Sighting>,
    complete: VecDeque<(String, PathBuf, Stamp)>,
    /// Why the folder could not be read the last time.
    trouble: Option<Diagnostic>,
}

struct Sighting {
    stamp: Stamp,
    since: Instant,
    is_dealt_with: bool,
}

impl Watcher {
    /// `None` while another watches for this owner.
    pub fn open(job: &Job, owner: &AssetId, watched: &WatchedFolder) -> Result<Option<Self>, Diagnostic> {
        let (folder, files) = (with_variables(job, &watched.folder)?, with_variables(job, &watched.files)?);
        let watched = WatchedFolder { folder, files, ..watched.clone() };
        if Path::new(&watched.folder).is_relative() {
            // If this fails, the first look says that there is no such folder.
            _ = std::fs::create_dir_all(job.folder.join(&watched.folder));
        }
        Ok(Ledger::open(job, owner, &watched.mask())?.map(|ledger| Self {
            project: job.folder.clone(),
            watched,
            ledger: Arc::new(ledger),
            seen: HashMap::new(),
            complete: VecDeque::new(),
            trouble: None,
        }))
    }

    /// The next file to take, in the order of names, or a problem that has not been given yet.
    pub fn next(&mut self, now: Instant) -> Result<Option<Arrival>, Diagnostic> {
        if self.complete.is_empty() {
            let trouble = self.look(now).err();
            let is_new = trouble != self.trouble;
            self.trouble = trouble.clone();
            trouble.filter(|_| is_new).map_or(Ok(()), Err)?;
        }
        while let Some((name, path, stamp)) = self.complete.pop_front() {
            // It may have changed while those before it ran.
            if Stamp::of(&path).as_ref() != Some(&stamp) {
                continue;
            }
            self.seen.entry(name.clone()).and_modify(|sighting| sighting.is_dealt_with = true);
            let claimed = Arrival::claim(&self.ledger, path, name.clone(), stamp);
            if let Some(arrival) = claimed.map_err(|problem| problem.in_file(name))? {
                return Ok(Some(arrival));
            }
        }
        Ok(None)
    }

    fn look(&mut self, now: Instant) -> Result<(), Diagnostic> {
        let WatchedFolder { folder, quiet_seconds, marker, .. } = &self.watched;
        std::fs::read_dir(self.project.join(folder)).map_err(|error| {
            Diagnostic::error(format!("the watched folder cannot be read: {error}")).in_file(folder)
        })?;
        let files = matching_files(&self.project, &self.watched.mask())?;
        let (mut before, mut quiet) = (std::mem::take(&mut self.seen), Vec::new());
        for file in files.into_iter().filter(|file| !self.is_passed_over(&file.name)).collect::<Vec<_>>() {
            let Some(stamp) = Stamp::of(&file.path) else { continue };
            let unchanged = before.remove(&file.name).filter(|sighting| sighting.stamp == stamp);
            let sighting = unchanged.unwrap_or(Sighting { stamp, since: now, is_dealt_with: false });
            let is_quiet = now.duration_since(sighting.since).as_secs() >= u64::from(*quiet_seconds);
            if !sighting.is_dealt_with && is_quiet && self.project.join(file.name.clone() + marker).exists() {
                quiet.push((file.name.clone(), file.path, sighting.stamp.clone()));
            }
            self.seen.insert(file.name, sighting);
        }
        if !quiet.is_empty() {
            let open = being_written(&Vec::from_iter(quiet.iter().map(|(_, path, _)| path.as_path())));
            self.complete.extend(quiet.into_iter().zip(open).filter_map(|(file, is_open)| (!is_open).then_some(file)));
        }
        Ok(())
    }

    fn is_passed_over(&self, path: &str) -> bool {
        let WatchedFolder { files, marker, .. } = &self.watched;
        let is_partial = PARTIAL_ENDINGS.iter().any(|ending| path.ends_with(ending) && !files.ends_with(ending));
        let is_office_lock = path.rsplit('/').next().is_some_and(|name| name.starts_with("~$"));
        is_partial || is_office_lock || (!marker.is_empty() && path.ends_with(marker.as_str()))
    }
}

/// Awaits `take` for each complete file, one at a time, until `stop`. `tell` hears once of each problem with the folder
/// or a file, after which watching goes on.
///
/// `job` gives the project, its variables and its state folder, and `owner` is the asset whose folder this is.
pub async fn watch_folder<Take: Future<Output = Outcome>>(
    job: &Job,
    owner: &AssetId,
    watched: &WatchedFolder,
    stop: &CancellationToken,
    mut tell: impl FnMut(Diagnostic),
    mut take: impl FnMut(Arrival) -> Take,
) -> Result<(), Diagnostic> {
    let Some(mut watcher) = when_free(stop, || Watcher::open(job, owner, watched)).await? else { return Ok(()) };
    while !stop.is_cancelled() {
        let started = Instant::now();
        let looking = tokio::task::spawn_blocking(move || (watcher.next(started), watcher));
        let next;
        (next, watcher) = looking.await.map_err(|error| Diagnostic::error(error.to_string()))?;
        match next {
            Ok(Some(arrival)) => {
                let outcome = take(arrival.clone()).await;
                arrival.end(outcome).unwrap_or_else(&mut tell);
            }
            // A huge folder is looked at less often, so that looking never takes a whole core.
            Ok(None) => _ = stop.run_until_cancelled(tokio::time::sleep(PAUSE.max(started.elapsed() * 4))).await,
            Err(problem) => tell(problem),
        }
    }
    Ok(())
}
