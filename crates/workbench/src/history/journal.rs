//! Records a server's runs, of which there may be thousands a second. A run only sends word of itself, and one thread
//! writes what has gathered a few times a second.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    path::PathBuf,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{Receiver, Sender, channel},
    },
    thread::{self, JoinHandle},
    time::{Duration, SystemTime},
};

use weft_engine::{Control, Job};
use weft_model::{Diagnostic, child::ChildRun, history::RunRecord, run::RunReport};

use super::{
    database::{Begun, Database, Entry, Fault, KEPT_RUNS},
    recorder::{entry_of, opening_record, spelled},
};

const PAUSE: Duration = Duration::from_millis(250);

/// What is known of a run as it starts.
pub struct Opening {
    pub id: String,
    pub task: Option<String>,
    pub job: Job,
}

enum News {
    Began(u64, Box<Opening>, SystemTime),
    Child(u64, Box<ChildRun>),
    Ended(u64, Box<RunReport>),
    Closed,
}

pub struct Journal {
    news: Sender<News>,
    begun: AtomicU64,
    writer: Mutex<Option<JoinHandle<()>>>,
}

impl Journal {
    /// `folder` is an environment's. `warn` hears once of each spell in which runs cannot be kept.
    pub fn start(folder: PathBuf, warn: impl Fn(Diagnostic) + Send + 'static) -> Self {
        let (news, received) = channel();
        let writer = Writer { folder, database: None, runs: BTreeMap::new() };
        let writer = thread::spawn(move || writer.follow(&received, warn));
        Self { news, begun: AtomicU64::new(0), writer: Mutex::new(Some(writer)) }
    }

    /// Gives the run's number for [`Self::end`], and what to run it with.
    pub fn begin(&self, opening: Opening) -> (u64, Control) {
        let (run, news) = (self.begun.fetch_add(1, Relaxed), self.news.clone());
        _ = news.send(News::Began(run, Box::new(opening), SystemTime::now()));
        (run, Control::observing(move |child| _ = news.send(News::Child(run, Box::new(child)))))
    }

    pub fn end(&self, run: u64, report: RunReport) {
        _ = self.news.send(News::Ended(run, Box::new(report)));
    }

    /// Waits until all is written.
    pub fn close(&self) {
        _ = self.news.send(News::Closed);
        if let Some(writer) = self.writer.lock().unwrap_or_else(PoisonError::into_inner).take() {
            writer.thread().unpark();
            _ = writer.join();
        }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.close();
    }
}

/// A run that is not yet wholly written.
struct Unwritten {
    opening: Box<Opening>,
    started: SystemTime,
    children: Vec<ChildRun>,
    report: Option<Box<RunReport>>,
    /// It has lasted through a pause, and so is worth showing while it runs.
    is_long: bool,
    begun: Option<Begun>,
}

impl Unwritten {
    fn record(&self) -> RunRecord {
        let Opening { id, task, job } = &*self.opening;
        let (id, task, started) = (Some(id.clone()), task.clone(), spelled(self.started.into()));
        RunRecord { id, task, started, ..opening_record(job) }
    }

    fn take_entries(&mut self) -> Vec<Entry> {
        let environment = &self.opening.job.environment;
        let children = mem::take(&mut self.children).into_iter().map(|child| entry_of(child, environment.clone()));
        children.chain(self.report.clone().map(|report| Entry::top(self.record().ended(*report)))).collect()
    }
}

struct Writer {
    folder: PathBuf,
    database: Option<Database>,
    /// In the order in which they started.
    runs: BTreeMap<u64, Unwritten>,
}

impl Writer {
    fn follow(mut self, received: &Receiver<News>, warn: impl Fn(Diagnostic)) {
        let (mut is_open, mut has_warned) = (true, false);
        while is_open {
            let is_idle = self.runs.values().all(|run| run.begun.is_some());
            is_open = !is_idle || received.recv().is_ok_and(|news| self.hear(news));
            if is_open {
                thread::park_timeout(PAUSE);
            }
            received.try_iter().for_each(|news| is_open &= self.hear(news));
            let fault = self.write().err();
            self.runs.retain(|_, run| {
                run.is_long = true;
                run.children.retain(|_| fault.is_none());
                run.report.is_none()
            });
            if !mem::replace(&mut has_warned, fault.is_some())
                && let Some(fault) = fault
            {
                warn(fault.told("runs are not being kept in the history", &self.folder));
            }
        }
    }

    /// Whether more may come.
    fn hear(&mut self, news: News) -> bool {
        match news {
            News::Began(run, opening, started) => {
                let children = Vec::new();
                self.runs
                    .insert(run, Unwritten { opening, started, children, report: None, is_long: false, begun: None });
            }
            News::Child(run, child) => _ = self.runs.get_mut(&run).map(|run| run.children.push(*child)),
            News::Ended(run, report) => _ = self.runs.get_mut(&run).map(|run| run.report = Some(report)),
            News::Closed => return false,
        }
        true
    }

    fn write(&mut self) -> Result<(), Fault> {
        if self.runs.is_empty() {
            return Ok(());
        }
        let database = match &mut self.database {
            Some(database) => database,
            none => none.insert(Database::open(&self.folder).inspect(|database| _ = database.mark_interrupted())?),
        };
        let (mut whole, mut newer, mut pipelines) = (Vec::new(), HashMap::new(), BTreeSet::new());
        for run in self.runs.values_mut().rev() {
            let Some(report) = &run.report else { continue };
            let count: &mut u32 =
                newer.entry((report.pipeline.clone(), mem::discriminant(&report.status))).or_default();
            *count += 1;
            // Any other would be dropped as soon as it was written.
            if *count <= KEPT_RUNS {
                pipelines.insert(report.pipeline.clone());
                whole.extend(run.begun.is_none().then(|| run.take_entries()));
            }
        }
        whole.reverse();
        database.add_whole(&whole)?;
        for run in self.runs.values_mut() {
            if run.begun.is_none() && run.report.is_none() && run.is_long {
                run.begun = Some(database.begin(&run.record())?);
            }
            let Some(number) = run.begun.as_ref().map(|begun| begun.run) else { continue };
            database.add(number, &run.take_entries())?;
        }
        pipelines.iter().try_for_each(|pipeline| database.prune(pipeline))
    }
}
