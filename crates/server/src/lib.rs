//! Tasks, schedules, the hub's API and the designer, over HTTP.
//!
//! It runs on the engine's threads, so nothing here may block in async code.

mod auth;
mod body;
mod designer;
mod error;
mod hub;
mod listen;
mod loaded;
mod metrics;
mod routes;
mod runs;
mod services;
mod shared;
mod tasks;
pub mod triggers;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use weft_engine::runtime;
use weft_model::Diagnostic;
use weft_workbench::serving::{self, Claim};

pub use self::{
    error::ApiError,
    loaded::Loaded,
    runs::{Finished, Run},
    shared::Shared,
};
use self::{listen::Listener, loaded::Source};

/// How long the runs that are cancelled at the end get to take back their output.
const LAST_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Options {
    /// A project's folder, or a bundle.
    pub project: PathBuf,
    pub environment: Option<String>,
    pub state: Option<PathBuf>,
    /// Port 0 stands for any that is free.
    pub listen: SocketAddr,
    pub tls: Option<Tls>,
    /// The memory budget of each run, in bytes.
    pub memory: Option<usize>,
    /// How many calls of HTTP tasks may be under way at once.
    pub max_calls: usize,
    /// How long runs get to finish when the server stops.
    pub grace: Duration,
    /// Whether it serves the designer too.
    pub designer: bool,
    /// Takes each line of the log.
    pub say: Arc<dyn Fn(&str) + Send + Sync>,
}

/// Two PEM files.
#[derive(Clone, Debug)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            project: PathBuf::new(),
            environment: None,
            state: None,
            listen: (Ipv4Addr::LOCALHOST, 8470).into(),
            tls: None,
            memory: None,
            max_calls: 512,
            grace: Duration::from_secs(30),
            designer: false,
            say: Arc::new(|_| {}),
        }
    }
}

/// Serves until it is stopped or dropped. Both block, as starting does.
pub struct Server {
    shared: Arc<Shared>,
    url: String,
    _claim: Claim,
}

impl Server {
    pub fn start(options: Options) -> Result<Self, Diagnostic> {
        options.designer.then(designer::modules).transpose()?;
        let (source, loaded) = Source::open(&options)?;
        let claim = serving::claim(&source.state_folder)?;
        let listener = Listener::bind(&options)?;
        let shared = Arc::new(Shared::new(options, source.state_folder.clone(), loaded));
        claim.announce(&shared.folder, &listener.url)?;
        let server = Self { shared: shared.clone(), url: listener.url.clone(), _claim: claim };
        let _within = runtime().enter();
        shared.work.spawn(services::keep_up(shared.clone()));
        shared.work.spawn(source.follow(shared.clone()));
        listener.serve(routes::router(&shared), &shared)?;
        Ok(server)
    }

    /// Such as `http://127.0.0.1:8470`.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    /// Takes no more calls, waits for the runs that are under way, and cancels those that outlast the grace time.
    pub fn stop(self) {}
}

/// Serves for the designer: at the usual port, or else at any that is free.
pub fn for_designer(project: &Path, environment: Option<&str>) -> Result<Box<dyn Send>, Diagnostic> {
    let mut options = Options {
        project: project.into(),
        environment: environment.map(Into::into),
        grace: Duration::from_secs(2),
        ..Options::default()
    };
    if std::net::TcpListener::bind(options.listen).is_err() {
        options.listen.set_port(0);
    }
    Ok(Box::new(Server::start(options)?))
}

impl Drop for Server {
    fn drop(&mut self) {
        let Shared { stopping, ending, work, options, .. } = &*self.shared;
        stopping.cancel();
        work.close();
        // The runtime's own timers stand still while long computations hold all its threads.
        let (work, (done, ended)) = (work.clone(), std::sync::mpsc::channel());
        std::thread::spawn(move || {
            futures::executor::block_on(work.wait());
            done.send(())
        });
        _ = ended.recv_timeout(options.grace);
        ending.cancel();
        _ = ended.recv_timeout(LAST_WAIT);
        self.shared.journal.close();
    }
}
