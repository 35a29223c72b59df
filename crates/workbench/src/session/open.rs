//! The open project: the designer's version of it, and the version on disk.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use weft_engine::Job;
use weft_model::{
    Diagnostic, Project,
    change::AssetChange,
    history::{RunPage, RunQuery},
    message::{Event, Launch, Unsaved},
    reversing::Inquiry,
};

use super::{Emit, SAVE_DELAY, previews::Previews, reverse::Inquiries, tests::Tests};
use crate::{bundle, disk, history, store::Store, testing::Tester};

pub struct OpenProject {
    pub is_trusted: bool,
    store: Store,
    project: Arc<Project>,
    /// The project as it was last read or saved.
    saved: Arc<Project>,
    revision: u64,
    opened_at: String,
    save_at: Option<Instant>,
    pub previews: Previews,
    inquiries: Inquiries,
    /// The environment of the latest preview, whose accounts also serve the samples of structures.
    previewed_in: Option<String>,
    tests: Tests,
    emit: Emit,
}

impl OpenProject {
    pub fn new(store: Store, project: Project, previews: Previews, emit: Emit) -> Self {
        let project = Arc::new(project);
        let opened_at = chrono::Local::now().format("%F-%H%M%S").to_string();
        let (saved, inquiries) = (project.clone(), Inquiries::default());
        Self {
            is_trusted: false,
            store,
            saved,
            project,
            revision: 0,
            opened_at,
            save_at: None,
            previews,
            inquiries,
            previewed_in: None,
            tests: Tests::start(emit.clone()),
            emit,
        }
    }

    pub fn location(&self) -> &Path {
        self.store.location()
    }

    pub fn change(&mut self, revision: u64, changes: Vec<AssetChange>) {
        Arc::make_mut(&mut self.project).take_changes(changes);
        self.revision = revision;
        self.save_at = Some(Instant::now() + SAVE_DELAY);
    }

    pub fn time_until_save(&self) -> Option<Duration> {
        Some(self.save_at?.saturating_duration_since(Instant::now()))
    }

    pub fn save(&mut self) {
        self.save_at = None;
        let saved = self.store.save(&self.project).inspect(|()| self.saved = self.project.clone());
        if saved.is_err() {
            self.set_unsaved_aside();
        }
        (self.emit)(saved.map_or_else(Event::NotSaved, |()| Event::Saved { revision: self.revision }));
    }

    pub fn reload(&mut self, unsaved: Unsaved) -> Result<(), Diagnostic> {
        let changes = self.project.changes_since(&self.saved);
        if unsaved == Unsaved::Wait && !changes.is_empty() {
            return Ok(());
        }
        let (store, mut project) = Store::open(self.store.location())?;
        if unsaved == Unsaved::Wait && project == *self.project {
            self.store = store;
            return Ok(());
        }
        self.saved = Arc::new(project.clone());
        if unsaved == Unsaved::Keep {
            project.broken.retain(|broken| changes.iter().all(|change| change.id() != broken.id));
            project.take_changes(changes);
        }
        (self.emit)(Event::Reloaded(Box::new(project.clone())));
        (self.store, self.project) = (store, Arc::new(project));
        self.save();
        Ok(())
    }

    pub fn export(&self, file: &Path) -> Result<Vec<Diagnostic>, Diagnostic> {
        bundle::export(&self.store, &self.project, file)
    }

    pub fn inquire(&mut self, inquiry: Inquiry) {
        let job = self.job(Launch { environment: self.previewed_in.clone(), ..Launch::default() });
        self.inquiries.ask(inquiry, job, self.emit.clone());
    }

    pub fn job(&self, Launch { pipeline, environment, parameters }: Launch) -> Job {
        let (project, folder) = (self.project.clone(), self.store.folder().into());
        let state = Some(self.store.state_folder().into());
        Job {
            project,
            folder,
            pipeline,
            environment,
            parameters,
            state,
            uses_samples: true,
            is_untrusted: !self.is_trusted,
            ..Job::default()
        }
    }

    pub fn preview(&mut self, number: u64, launch: Launch) {
        let environment = launch.environment.as_ref().or(self.project.manifest.default_environment.as_ref());
        let state = history::environment_folder(self.store.state_folder(), environment.map(String::as_str));
        let pins = state.join("pins").join(&launch.pipeline);
        self.previewed_in.clone_from(&launch.environment);
        self.previews.preview(number, self.job(launch), pins);
    }

    pub fn test(&self, names: Vec<String>, update: bool) -> Result<(), Diagnostic> {
        self.job(Launch::default()).require_trust()?;
        self.tests.run(Tester::new(&self.store, self.project.clone(), None), names, update);
        Ok(())
    }

    pub fn runs(&self, query: &RunQuery) -> Result<RunPage, Diagnostic> {
        history::list(self.store.state_folder(), query)
    }

    pub fn close(mut self) {
        if self.project != self.saved {
            self.save();
        }
    }

    /// Keeps the assets that could not be saved in the state folder, in case the window goes before the user decides.
    fn set_unsaved_aside(&self) {
        let folder = self.store.state_folder().join("unsaved").join(&self.opened_at);
        let changed: Vec<_> = self.project.changes_since(&self.saved).iter().map(AssetChange::id).collect();
        for (id, text) in self.project.files().into_iter().filter(|(id, _)| changed.contains(id)) {
            // The user is already being told that saving fails.
            disk::replace(&folder.join(id.path()), text.as_bytes()).ok();
        }
    }
}
