//! What all the parts of one server share.

use std::{collections::HashMap, fmt::Display, path::PathBuf, sync::Arc};

use tokio::sync::{Mutex, Notify, Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use weft_workbench::{history::Journal, tokens::Tokens};

use crate::{Loaded, Options, metrics::Metrics};

pub struct Shared {
    pub options: Options,
    /// The environment's state, which no other server has.
    pub folder: PathBuf,
    /// Once it is cancelled, nothing new is to start.
    pub stopping: CancellationToken,
    /// The server waits for these before it ends.
    pub work: TaskTracker,
    pub metrics: Metrics,
    /// Cancelled when the grace time is over.
    pub(crate) ending: CancellationToken,
    pub(crate) current: watch::Sender<Arc<Loaded>>,
    pub(crate) tokens: Tokens,
    pub(crate) journal: Journal,
    pub(crate) calls: Arc<Semaphore>,
    /// Wakes those who deliver the hub's events.
    pub(crate) published: Notify,
    /// By pipeline.
    turns: parking_lot::Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl Shared {
    pub(crate) fn new(options: Options, folder: PathBuf, loaded: Loaded) -> Self {
        let say = options.say.clone();
        Self {
            stopping: CancellationToken::new(),
            work: TaskTracker::new(),
            metrics: Metrics::new(),
            ending: CancellationToken::new(),
            current: watch::Sender::new(Arc::new(loaded)),
            tokens: Tokens::at(&folder),
            journal: Journal::start(folder.clone(), move |problem| say(&format!("warning: {problem}"))),
            calls: Arc::new(Semaphore::new(options.max_calls.min(Semaphore::MAX_PERMITS))),
            published: Notify::new(),
            turns: Default::default(),
            options,
            folder,
        }
    }

    /// The last good version of the project.
    pub fn loaded(&self) -> Arc<Loaded> {
        self.current.borrow().clone()
    }

    pub fn reloads(&self) -> watch::Receiver<Arc<Loaded>> {
        self.current.subscribe()
    }

    pub(crate) fn turn_of(&self, pipeline: &str) -> Arc<Mutex<()>> {
        self.turns.lock().entry(pipeline.into()).or_default().clone()
    }

    /// Adds a line to the log.
    pub fn say(&self, line: impl Display) {
        (self.options.say)(&line.to_string());
    }
}
