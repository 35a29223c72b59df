//! The version of the project that is being served, and how a changed one takes its place.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use weft_engine::Job;
use weft_hub::{Hub, Publisher, Subscriber};
use weft_model::{AssetKind, Diagnostic, Project};
use weft_workbench::{
    checks::problems_of_served,
    store::{self, Store},
};

use crate::{Options, Shared, tasks::Endpoint};

const POLL: Duration = Duration::from_millis(300);

/// One version of the project. A run keeps the version that it started with.
pub struct Loaded {
    pub project: Arc<Project>,
    pub(crate) endpoints: HashMap<String, Endpoint>,
    pub(crate) hub: Arc<Hub>,
    pub(crate) publishers: HashMap<String, Arc<Publisher>>,
    pub(crate) subscribers: HashMap<String, Arc<Subscriber>>,
    any_job: Job,
}

impl Loaded {
    pub fn job(&self, pipeline: &str) -> Job {
        Job { pipeline: pipeline.into(), ..self.any_job.clone() }
    }

    fn new(store: &Store, project: Project, options: &Options) -> Result<Self, Diagnostic> {
        let project = Arc::new(project);
        let mut any_job = Job {
            project: project.clone(),
            folder: store.folder().into(),
            environment: options.environment.clone(),
            memory: options.memory,
            state: Some(store.state_folder().into()),
            ..Job::default()
        };
        require_fit(&any_job)?;
        any_job.plans = Some(Arc::default());
        let endpoints =
            project.tasks.keys().filter_map(|name| Some((name.clone(), Endpoint::of(&project, name)?))).collect();
        let publishers = project.publications.keys().map(|name| Ok((name.clone(), Publisher::of(&project, name)?)));
        let subscribers = project.subscriptions.keys().map(|name| Ok((name.clone(), Subscriber::of(&project, name)?)));
        let (publishers, subscribers) =
            (publishers.collect::<Result<_, Diagnostic>>()?, subscribers.collect::<Result<_, Diagnostic>>()?);
        let hub = any_job.hub()?;
        if !project.topics.is_empty() {
            futures::executor::block_on(hub.register(&project))?;
        }
        Ok(Self { project, endpoints, hub, publishers, subscribers, any_job })
    }
}

fn require_fit(job: &Job) -> Result<(), Diagnostic> {
    let project = &job.project;
    project.variables_in(job.environment.as_deref())?;
    let broken = project.broken.iter().filter(|broken| broken.id.kind != AssetKind::Test);
    let pipelines: BTreeSet<&str> = project.tasks.values().map(|task| &*task.pipeline).collect();
    let checked = pipelines
        .into_iter()
        .flat_map(|name| weft_engine::check(&Job { pipeline: name.into(), ..job.clone() }).diagnostics);
    // A data file that is at fault fails the runs that read it, and may be gone by the next.
    let of_pipelines = checked.filter(|problem| problem.place.file.is_none());
    let mut problems = broken.map(|broken| broken.problem.clone()).chain(problems_of_served(job)).chain(of_pipelines);
    problems.find(Diagnostic::is_error).map_or(Ok(()), Err)
}

/// Where versions come from.
pub(crate) struct Source {
    /// That of the environment that the server started in.
    pub state_folder: PathBuf,
    options: Options,
    has_changed: Box<dyn FnMut() -> bool + Send>,
}

impl Source {
    pub fn open(options: &Options) -> Result<(Self, Loaded), Diagnostic> {
        let open = || Store::open_with_state(&options.project, options.state.as_deref());
        let location = open()?.0.location().to_owned();
        // Taken before the version is read, so that no change falls in between.
        let mut last = store::stamp(&location);
        let (store, project) = open()?;
        let environment = options.environment.clone().or(project.manifest.default_environment.clone());
        let options = Options { project: location.clone(), environment, ..options.clone() };
        let state_folder = store.environment_folder(&project, options.environment.as_deref());
        let loaded = Loaded::new(&store, project, &options)?;
        let has_changed = Box::new(move || std::mem::replace(&mut last, store::stamp(&location)) != last);
        Ok((Self { state_folder, options, has_changed }, loaded))
    }

    pub async fn follow(mut self, shared: Arc<Shared>) {
        while shared.stopping.run_until_cancelled(tokio::time::sleep(POLL)).await.is_some() {
            let shared = shared.clone();
            let look = move || {
                if (self.has_changed)() {
                    self.reload(&shared);
                }
                self
            };
            let Ok(source) = tokio::task::spawn_blocking(look).await else { return };
            self = source;
        }
    }

    fn reload(&mut self, shared: &Shared) {
        // A checkout or a deployment writes many files, and half of them would be a version that nobody made.
        while {
            std::thread::sleep(POLL / 3);
            (self.has_changed)() && !shared.stopping.is_cancelled()
        } {}
        let opened = Store::open_with_state(&self.options.project, self.options.state.as_deref());
        let loaded = opened.and_then(|(store, project)| Loaded::new(&store, project, &self.options));
        shared.metrics.is_stale.set(loaded.is_err().into());
        match loaded {
            Ok(loaded) => {
                shared.current.send_replace(Arc::new(loaded));
                shared.say("Reloaded the project.");
            }
            Err(problem) => shared.say(format_args!("error: {problem}\nThe last good version is still being served.")),
        }
    }
}
