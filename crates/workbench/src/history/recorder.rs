//! Records a run while it lasts, on a thread of its own, so that the run does not wait for the disk.

use std::{
    mem,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use chrono::{DateTime, Local, SecondsFormat};
use weft_engine::{Control, Job};
use weft_model::{
    child::ChildRun,
    history::{NOT_KEPT, RunRecord},
    run::RunReport,
};

use super::{
    Recorded,
    database::{Begun, Database, Entry, Fault},
    environment_folder,
};
use crate::store::make_state_folder;

/// Child runs are written when this many have ended, or else after [`PAUSE`].
const BATCH: usize = 256;
const PAUSE: Duration = Duration::from_millis(500);
/// Children that end faster than they can be written wait, so memory stays flat.
const WAITING_BATCHES: usize = 8;

type Pending = Arc<Mutex<Vec<Entry>>>;

pub struct Recorder {
    control: Control,
    record: RunRecord,
    folder: Option<PathBuf>,
    batches: SyncSender<Vec<Entry>>,
    writer: JoinHandle<Books>,
}

impl Recorder {
    /// Call it just before the run. A job with no state folder gets no history. `for_report` keeps the children for
    /// [`Recorded::write_report`], which must not depend on the history.
    pub fn start(job: &Job, for_report: bool) -> Self {
        let record = opening_record(job);
        // A mistyped environment gets no folder of its own.
        let known = record.environment.as_deref().filter(|name| job.project.manifest.environments.contains_key(*name));
        let folder = job.state.as_deref().map(|state| environment_folder(state, known));
        let (pending, (batches, received)) = (Pending::default(), sync_channel(WAITING_BATCHES));
        let writer = thread::spawn({
            let (state, folder, record, pending) = (job.state.clone(), folder.clone(), record.clone(), pending.clone());
            move || {
                let history = folder.map(|folder| Book::in_history(&folder, &record));
                state.iter().for_each(|state| _ = make_state_folder(state));
                let report = for_report.then(|| Book::begin(Database::private()?, &record));
                Books { history, report }.fill(&received, &pending)
            }
        });
        let (full, environment) = (batches.clone(), record.environment.clone());
        let control = Control::observing(move |child| {
            let entry = entry_of(child, environment.clone());
            let mut pending = pending.lock().unwrap_or_else(PoisonError::into_inner);
            pending.push(entry);
            if pending.len() >= BATCH {
                let batch = mem::take(&mut *pending);
                drop(pending);
                full.send(batch).ok();
            }
        });
        Self { control, record, folder, batches, writer }
    }

    /// What to run the job with.
    pub fn control(&self) -> &Control {
        &self.control
    }

    /// Waits until all is written. If the history lacks the run, its report gains a warning.
    pub fn finish(self, mut report: RunReport) -> Recorded {
        self.batches.send(vec![Entry::top(self.record.clone().ended(report.clone()))]).ok();
        let lost = || Some(Err(Fault::Other("Weft has a fault".into())));
        let books = self.writer.join().unwrap_or_else(|_| Books { history: lost(), report: lost() });
        if let Some(Ok(book)) = &books.history {
            book.database.prune(&self.record.pipeline).ok();
        }
        if let (Some(Err(fault)), Some(folder)) = (books.history, &self.folder) {
            report.diagnostics.push(fault.told(NOT_KEPT, folder));
        }
        let children = books.report.map(|book| book.map(|book| (book.database, book.begun.run)));
        Recorded { report, opening: self.record, children }
    }
}

/// Defaults are recorded too, so that running it again does not depend on their staying the same.
pub(super) fn opening_record(job: &Job) -> RunRecord {
    let declared = job.project.to_run(&job.pipeline).map(|pipeline| pipeline.parameters.clone()).unwrap_or_default();
    let defaults = declared.into_iter().filter_map(|(name, parameter)| Some((name, parameter.default?)));
    RunRecord {
        pipeline: job.pipeline.clone(),
        environment: job.environment.clone().or_else(|| job.project.manifest.default_environment.clone()),
        parameters: defaults.chain(job.parameters.clone()).collect(),
        started: spelled(Local::now()),
        ..RunRecord::default()
    }
}

pub(super) fn entry_of(
    ChildRun { id, parent, step, parameters, started, report }: ChildRun,
    environment: Option<String>,
) -> Entry {
    let started = spelled(DateTime::from_timestamp_millis(started).unwrap_or_default().into());
    let record = RunRecord { environment, step: Some(step), parameters, started, ..RunRecord::default() };
    Entry { child: id as i64, parent: parent.unwrap_or(0) as i64, record: record.ended(report) }
}

pub(super) fn spelled(time: DateTime<Local>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, false)
}

/// One run in one database.
struct Book {
    database: Database,
    begun: Begun,
}

impl Book {
    fn begin(database: Database, record: &RunRecord) -> Result<Self, Fault> {
        Ok(Self { begun: database.begin(record)?, database })
    }

    fn in_history(folder: &Path, record: &RunRecord) -> Result<Self, Fault> {
        let book = Self::begin(Database::open(folder)?, record)?;
        // What cannot be tidied now is tidied by the next run.
        book.database.mark_interrupted().ok();
        Ok(book)
    }
}

struct Books {
    history: Option<Result<Book, Fault>>,
    report: Option<Result<Book, Fault>>,
}

impl Books {
    /// After a fault it goes on taking entries, so that the run is not held up.
    fn fill(mut self, batches: &Receiver<Vec<Entry>>, pending: &Pending) -> Self {
        loop {
            let mut entries = match batches.recv_timeout(PAUSE) {
                Ok(entries) => entries,
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => return self,
            };
            let is_over = entries.iter().any(Entry::is_last);
            entries.append(&mut pending.lock().unwrap_or_else(PoisonError::into_inner));
            for book in [&mut self.history, &mut self.report].into_iter().flatten().filter(|_| !entries.is_empty()) {
                if let Ok(Book { database, begun }) = book
                    && let Err(fault) = database.add(begun.run, &entries)
                {
                    *book = Err(fault);
                }
            }
            if is_over {
                return self;
            }
        }
    }
}
