//! What to run, and the handle by which other threads follow it.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use weft_formats::read::Meter;
use weft_model::{
    Diagnostic, Port, Project, StepId,
    asset::environment_folder,
    child::ChildRun,
    run::{PortCount, Progress},
};

use crate::{Exchange, Plans, outputs::resolved};

/// One pipeline of a project, with all that running it needs.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub project: Arc<Project>,
    /// The project's folder, to which its paths are relative.
    pub folder: PathBuf,
    pub pipeline: String,
    pub environment: Option<String>,
    /// Values as typed. A relative path is relative to `folder`.
    pub parameters: IndexMap<String, String>,
    /// The memory budget in bytes.
    pub memory: Option<usize>,
    /// The folder for local state. Without one, watermarks start from their first value and are not kept.
    pub state: Option<PathBuf>,
    /// Whether an Input step gives its sample rows, for a host that has no standard input.
    pub uses_samples: bool,
    /// A mapping's generated keys depend on an item's place alone, as in a preview, so that a test can expect them.
    pub fixed_keys: bool,
    /// A request other than GET is refused, as it is in a project's test.
    pub only_gets: bool,
    /// What earlier runs of this same project have worked out.
    pub plans: Option<Arc<Plans>>,
    /// The request that takes the place of standard input and output.
    pub exchange: Option<Arc<Exchange>>,
    /// The parameters whose values come from outside, and so must not lead a path out of its folder.
    pub from_caller: Vec<String>,
    pub gate: Option<Gate>,
    /// No account, no request and no file outside the project may be used.
    pub is_untrusted: bool,
}

/// Is asked before each effect that cannot be taken back, and may refuse it.
#[derive(Clone)]
pub struct Gate(pub Arc<dyn Fn() -> Result<(), Diagnostic> + Send + Sync>);

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Gate")
    }
}

impl Job {
    /// The folder for the local state of its environment.
    pub fn environment_folder(&self) -> Option<PathBuf> {
        let environment = self.environment.as_deref().or(self.project.manifest.default_environment.as_deref());
        Some(environment_folder(self.state.as_ref()?, environment))
    }

    pub fn require_trust(&self) -> Result<(), Diagnostic> {
        let problem = || {
            Diagnostic::error("this reaches outside a project that you have not trusted")
                .advise("If you know where it comes from, choose \"Trust this project\".")
        };
        if self.is_untrusted { Err(problem()) } else { Ok(()) }
    }

    /// A link may lead out of the project too.
    pub(crate) fn require_trust_for(&self, path: &Path) -> Result<(), Diagnostic> {
        if self.is_untrusted && !resolved(path).starts_with(resolved(&self.folder)) {
            self.require_trust()
        } else {
            Ok(())
        }
    }

    pub(crate) fn pass_gate(&self) -> Result<(), Diagnostic> {
        self.gate.as_ref().map_or(Ok(()), |gate| gate.0())
    }
}

/// Lets other threads follow and cancel one run or preview.
#[derive(Clone, Default)]
pub struct Control {
    pub(crate) token: CancellationToken,
    pub(crate) meter: Meter,
    tally: Arc<Mutex<Tally>>,
    observer: Option<Arc<dyn Fn(ChildRun) + Send + Sync>>,
}

#[derive(Default)]
struct Tally {
    counts: IndexMap<Port, Arc<AtomicU64>>,
    finished: Vec<StepId>,
    bytes_to_read: u64,
}

impl Control {
    /// `observer` is called on the engine's threads as each child run ends, so it should be quick.
    pub fn observing(observer: impl Fn(ChildRun) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..Self::default() }
    }

    /// Tells the observer, if there is one, of a child run.
    pub fn tell(&self, run: impl FnOnce() -> ChildRun) {
        if let Some(observer) = &self.observer {
            observer(run());
        }
    }

    pub fn cancel(&self) {
        self.meter.cancelled.store(true, Relaxed);
        self.token.cancel();
    }

    pub fn progress(&self) -> Progress {
        let tally = self.tally.lock();
        let counts = tally.counts.iter().map(|(port, rows)| PortCount { port: port.clone(), rows: rows.load(Relaxed) });
        Progress {
            counts: counts.collect(),
            finished: tally.finished.clone(),
            bytes_read: self.meter.bytes_read.load(Relaxed).min(tally.bytes_to_read),
            bytes_to_read: tally.bytes_to_read,
        }
    }

    /// A child has counts of its own. It is cancelled with its caller, and can be cancelled alone.
    pub(crate) fn for_child(&self) -> Self {
        Self { token: self.token.child_token(), observer: self.observer.clone(), ..Self::default() }
    }

    pub(crate) fn counter(&self, port: Port) -> Arc<AtomicU64> {
        self.tally.lock().counts.entry(port).or_default().clone()
    }

    pub(crate) fn finish(&self, step: &StepId) {
        self.tally.lock().finished.push(step.clone());
    }

    pub(crate) fn expect_bytes(&self, bytes: u64) {
        self.tally.lock().bytes_to_read += bytes;
    }

    pub(crate) fn start_again(&self) {
        *self.tally.lock() = Tally::default();
        self.meter.bytes_read.store(0, Relaxed);
    }
}
