//! Output that appears whole or not at all.
//!
//! Each file is written in a hidden folder beside its place, and renamed when the run has succeeded. The folder holds
//! a locked file, by which a later run can tell that a killed one left it.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use arrow::datatypes::SchemaRef;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use weft_connectors::store::Place;
use weft_formats::{
    read::Stamp,
    write::{Target, Writer},
};
use weft_model::{Diagnostic, StepId, run::Written, steps::write_file::Existing};

use crate::{
    Control,
    execution::{Context, Execution},
    explain::Failure,
    files::{STANDARD_STREAM, locate, normalised},
    moves::Spot,
    stash::Held,
    uploads::{Requires, Upload, Uploads, download},
};

const STAGING_PREFIX: &str = ".weft-staging-";
const LOCK: &str = "lock";

#[derive(Clone, Default)]
pub struct Outputs {
    state: Arc<Mutex<State>>,
    writers: Arc<RwLock<()>>,
    /// What a preview would have written.
    pub would_write: Arc<Mutex<Vec<Unwritten>>>,
}

pub struct Unwritten {
    pub written: Written,
    pub target: Target,
    /// Its first rows.
    pub shown: Vec<arrow::array::RecordBatch>,
}

#[derive(Default)]
struct State {
    /// The staging folder in each folder, with its lock.
    stagings: HashMap<PathBuf, (File, TempDir)>,
    claims: IndexMap<PathBuf, Claim>,
}

/// A file that a step is to write.
#[derive(Clone)]
pub struct Destination {
    pub step: StepId,
    pub target: Target,
    pub existing: Existing,
    /// With links followed, or `-`. In a store, it only tells one file from another.
    path: PathBuf,
    remote: Option<Arc<Remote>>,
}

struct Remote {
    place: Place,
    /// The version that rows are added to, once it has been fetched.
    earlier: OnceLock<Option<Stamp>>,
    control: Control,
}

struct Claim {
    destination: Destination,
    staged: PathBuf,
    rows: u64,
    /// A workbook is written at the end, because several steps may give it sheets.
    sheets: Vec<Sheet>,
}

pub struct Sheet {
    /// The place of its step in the pipeline.
    pub order: usize,
    pub step: StepId,
    pub name: Option<String>,
    pub schema: SchemaRef,
    pub batches: Vec<Held>,
}

impl Destination {
    pub fn new(context: &Context, target: Target, existing: Existing) -> Result<Self, Diagnostic> {
        let place = context.place(&target.name)?;
        let path = match &place {
            Some(place) => place.identity(),
            None if target.name == STANDARD_STREAM => target.name.clone().into(),
            None => resolved(&locate(&context.job.folder, &target.name)),
        };
        let remote =
            place.map(|place| Arc::new(Remote { place, earlier: OnceLock::new(), control: context.control.clone() }));
        let destination = Self { step: context.step.clone(), target, existing, path, remote };
        destination.check().map(|()| destination)
    }

    fn key(&self) -> PathBuf {
        if self.remote.is_some() { self.path.clone() } else { identity(&self.path) }
    }

    fn is_on_disk(&self) -> bool {
        self.remote.is_none() && !self.is_stream()
    }

    /// A store is asked when its files are sent.
    fn check(&self) -> Result<(), Diagnostic> {
        let problem = if !self.is_on_disk() {
            return Ok(());
        } else if self.path.is_dir() {
            Diagnostic::error("this is a folder, not a file").advise("Add a file's name to the path.")
        } else if self.existing == Existing::Fail && self.path.exists() {
            Diagnostic::error("the file exists already").advise("Move it away, or let the step replace it.")
        } else {
            return Ok(());
        };
        Err(problem.in_file(&self.target.name))
    }

    /// Standard output, a pipe or a device, which must be written to and never renamed over.
    fn is_stream(&self) -> bool {
        self.path == Path::new(STANDARD_STREAM)
            || fs::metadata(&self.path).is_ok_and(|facts| !facts.is_file() && !facts.is_dir())
    }

    fn failed(&self, error: io::Error) -> Failure {
        let problem = Diagnostic::error(format!("the file could not be written: {error}"));
        Failure::Failed(
            problem
                .advise("Check the folder's permissions and free space.")
                .in_file(&self.target.name)
                .in_step(&self.step),
        )
    }

    fn writer(&self, staged: &Path) -> Result<Writer, Failure> {
        let file = BufWriter::with_capacity(1 << 16, File::create(staged).map_err(|error| self.failed(error))?);
        let earlier = match &self.remote {
            _ if self.existing != Existing::Append => None,
            None => self.path.is_file().then(|| self.path.clone()),
            Some(remote) => {
                let copy = staged.with_extension("earlier");
                let version =
                    download(&remote.place, &copy, &remote.control).map_err(|problem| self.refused(problem))?;
                remote.earlier.get_or_init(|| version).as_ref().map(|_| copy)
            }
        };
        Writer::create(&self.target, Box::new(file), earlier.as_deref()).map_err(|problem| self.refused(problem))
    }

    pub fn refused(&self, problem: Diagnostic) -> Failure {
        Failure::Failed(problem.in_file(&self.target.name).in_step(&self.step))
    }
}

/// The path with links followed as far as it exists, so that one file has one path and a link stays a link.
pub fn resolved(path: &Path) -> PathBuf {
    let followed =
        path.ancestors().find_map(|start| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?)));
    followed.map_or_else(|| normalised(path), |(start, rest)| normalised(&start.join(rest)))
}

impl Outputs {
    pub fn previewing_into(would_write: Arc<Mutex<Vec<Unwritten>>>) -> Self {
        Self { would_write, ..Self::default() }
    }

    /// Keeps the staging folders until it is dropped. Every thread that writes holds one.
    pub async fn enter(&self) -> OwnedRwLockReadGuard<()> {
        self.writers.clone().read_owned().await
    }

    pub async fn wait_for_writers(&self) {
        drop(self.writers.write().await);
    }

    /// Starts a file that this step alone writes.
    pub fn create(&self, destination: &Destination) -> Result<Writer, Failure> {
        let staged = self.state.lock().claim(destination, false)?.staged.clone();
        destination.writer(&staged)
    }

    pub fn add_sheet(&self, destination: &Destination, sheet: Sheet) -> Result<(), Failure> {
        self.state.lock().claim(destination, true).map(|claim| claim.sheets.push(sheet))
    }

    pub fn count(&self, destination: &Destination, rows: u64) {
        if let Some(claim) = self.state.lock().claims.get_mut(&destination.key()) {
            claim.rows += rows;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().claims.is_empty()
    }

    /// Whether a file is to appear at this path.
    pub fn claims(&self, spot: &Spot) -> bool {
        let key = spot.place.as_ref().map_or_else(|| identity(&resolved(&spot.path)), Place::identity);
        self.state.lock().claims.contains_key(&key)
    }

    /// Does all that can be done while nothing shows. It blocks.
    pub fn prepare(&self, execution: &Execution) -> Result<Ready, Failure> {
        let mut claims: Vec<Claim> = std::mem::take(&mut self.state.lock().claims).into_values().collect();
        claims.sort_by(|a, b| a.destination.path.cmp(&b.destination.path));
        let is_wanted = || if execution.control.token.is_cancelled() { Err(Failure::Cancelled) } else { Ok(()) };
        claims.iter_mut().try_for_each(|claim| is_wanted().and_then(|()| claim.complete()))?;
        is_wanted()?;
        let uploads = Uploads(claims.iter().filter_map(Claim::upload).collect());
        uploads.send(execution)?;
        claims.retain(|claim| claim.destination.remote.is_none());
        Ok(Ready { claims, uploads })
    }

    /// Removes whatever has not landed.
    pub fn discard(&self) {
        *self.state.lock() = State::default();
    }
}

/// Files that are complete, and not yet in their places.
pub struct Ready {
    claims: Vec<Claim>,
    uploads: Uploads,
}

impl Ready {
    /// Makes the files appear, and blocks. Notes which did, also when one could not.
    pub fn land(self, execution: &Execution) -> Result<(), Failure> {
        let Self { claims, uploads } = self;
        claims.iter().try_for_each(|claim| execution.retrying_here(&claim.destination.step, || claim.make_folder()))?;
        // A store is likelier to fail than a rename.
        uploads.land(execution)?;
        for claim in &claims {
            let written = match claim.destination.is_stream() {
                // Part of it may have been sent.
                true => claim.land()?,
                false => execution.retrying_here(&claim.destination.step, || claim.land())?,
            };
            execution.landed.lock().push(written);
        }
        Ok(())
    }
}

/// Where names differ only in case, these systems see one file.
fn identity(path: &Path) -> PathBuf {
    if cfg!(any(windows, target_os = "macos")) { path.to_string_lossy().to_lowercase().into() } else { path.into() }
}

impl State {
    fn claim(&mut self, destination: &Destination, is_sheet: bool) -> Result<&mut Claim, Failure> {
        let key = destination.key();
        match self.claims.get(&key) {
            Some(claim) if is_sheet && !claim.sheets.is_empty() => {}
            Some(claim) => {
                let (a, b) = (&claim.destination.step, &destination.step);
                let problem =
                    Diagnostic::error(format!("the steps {} and {} both write this file", a.min(b), a.max(b)));
                let destination = if a > b { &claim.destination } else { destination };
                return Err(destination
                    .refused(problem.advise("Give each its own file, or put the rows together with a Union.")));
            }
            None => {
                let number = self.claims.len();
                let staged =
                    self.staging_for(destination).map_err(|error| destination.failed(error))?.join(number.to_string());
                self.claims.insert(
                    key.clone(),
                    Claim { destination: destination.clone(), staged, rows: 0, sheets: Vec::new() },
                );
            }
        }
        Ok(&mut self.claims[&key])
    }

    /// A folder on the file's own disk. The folders on the way to the file are not made until it lands.
    fn staging_for(&mut self, destination: &Destination) -> io::Result<&Path> {
        let nearest = destination.path.ancestors().skip(1).find(|folder| folder.exists());
        let folder = nearest.filter(|_| destination.is_on_disk()).map_or_else(std::env::temp_dir, PathBuf::from);
        if !self.stagings.contains_key(&folder) {
            clear_leftovers(&folder);
            let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&folder)?;
            // The lock gets its name only once it is held, so that no other run can find it free.
            let unnamed = staging.path().join("locking");
            let lock = File::create(&unnamed)?;
            if lock.try_lock().is_ok() {
                fs::rename(unnamed, staging.path().join(LOCK))?;
            }
            self.stagings.insert(folder.clone(), (lock, staging));
        }
        Ok(self.stagings[&folder].1.path())
    }
}

fn clear_leftovers(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for staging in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX)) {
        if File::open(staging.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            // It may be another user's, which is no reason to fail.
            let _ = fs::remove_dir_all(staging.path());
        }
    }
}

impl Claim {
    /// Does all that can fail before the first file lands.
    fn complete(&mut self) -> Result<(), Failure> {
        if !self.sheets.is_empty() {
            self.write_workbook()?;
        }
        let destination = &self.destination;
        destination.check().map_err(|problem| destination.refused(problem))?;
        if !destination.is_on_disk() {
            return Ok(());
        }
        let settle = || {
            let file = File::options().append(true).open(&self.staged)?;
            // Only a file that replaces another can lose anything in a power cut.
            fs::metadata(&destination.path)
                .map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()).and(file.sync_all()))
        };
        settle().map_err(|error| destination.failed(error))
    }

    fn write_workbook(&mut self) -> Result<(), Failure> {
        let mut writer = self.destination.writer(&self.staged)?;
        self.sheets.sort_by_key(|sheet| sheet.order);
        for sheet in &self.sheets {
            let refused = |problem: Diagnostic| self.destination.refused(problem.in_step(&sheet.step));
            writer.start(sheet.name.as_deref(), &sheet.schema).map_err(refused)?;
            let mut row = 1;
            for held in &sheet.batches {
                let batch = held.get()?;
                if let Some(refusal) = writer.write(&batch).map_err(refused)?.into_iter().next() {
                    return Err(refused(refusal.problem.on_row(row + refusal.row as u64)));
                }
                row += batch.num_rows() as u64;
            }
        }
        writer.finish().map_err(|problem| self.destination.refused(problem))
    }

    fn upload(&self) -> Option<Upload> {
        let Destination { step, target, existing, remote, .. } = &self.destination;
        let remote = remote.as_ref()?;
        let requires = match existing {
            Existing::Replace => Requires::Anything,
            Existing::Fail => Requires::Nothing,
            Existing::Append => Requires::Unchanged(remote.earlier.get().cloned().flatten()),
        };
        let written = Written { step: step.clone(), path: target.name.clone(), rows: self.rows };
        Some(Upload { pending: remote.place.upload(), staged: self.staged.clone(), written, requires })
    }

    fn make_folder(&self) -> Result<(), Failure> {
        self.destination
            .path
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| self.destination.failed(error))
    }

    fn land(&self) -> Result<Written, Failure> {
        let Destination { step, target, path, .. } = &self.destination;
        let copy_to = |out: &mut dyn Write| io::copy(&mut File::open(&self.staged)?, out).and_then(|_| out.flush());
        let landed = match self.destination.is_stream() {
            true if path == Path::new(STANDARD_STREAM) => copy_to(&mut io::stdout().lock()),
            true => File::options().write(true).open(path).and_then(|mut device| copy_to(&mut device)),
            false => fs::rename(&self.staged, path),
        };
        match landed {
            // A reader such as `head` has had enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(self.destination.failed(error)),
            _ => Ok(Written { step: step.clone(), path: target.name.clone(), rows: self.rows }),
        }
    }
}
