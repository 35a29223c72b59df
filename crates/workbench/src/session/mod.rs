//! Answers the designer's messages. Files, previews, runs and fonts each have a thread, so none waits for another.

mod browse;
mod fonts;
mod open;
mod previews;
mod reverse;
mod runs;
mod tests;
mod user;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use weft_model::{
    Diagnostic, Project,
    message::{Answer, Event, Question, Request},
};

use self::{fonts::Fonts, open::OpenProject, previews::Previews, runs::Run, user::User};
use crate::{bundle, examples, store::Store};

/// How long edits must pause before they are saved.
const SAVE_DELAY: Duration = Duration::from_millis(300);

type Emit = Arc<dyn Fn(Event) + Send + Sync>;

pub struct Session {
    /// `None` ends the session.
    requests: Sender<Option<Request>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Session {
    /// `home` is the folder for the user's preferences, new projects and copies of the examples. `project` opens when
    /// the designer sends [`Request::Start`].
    pub fn start(project: Option<PathBuf>, home: PathBuf, emit: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let emit: Emit = Arc::new(emit);
        let (requests, received) = channel();
        let thread = thread::spawn(move || {
            let fonts = Fonts::start(emit.clone());
            Desk { emit, user: User::load(home), fonts, first_project: project, open: None, run: None }
                .serve(&received);
        });
        Self { requests, thread: Mutex::new(Some(thread)) }
    }

    /// Never blocks. After [`Self::close`], it does nothing.
    pub fn send(&self, request: Request) {
        self.requests.send(Some(request)).ok();
    }

    /// Cancels any run, and waits until that has cleaned up and all edits are saved.
    pub fn close(&self) {
        self.requests.send(None).ok();
        if let Some(thread) = self.thread.lock().ok().and_then(|mut thread| thread.take()) {
            thread.join().ok();
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.close();
    }
}

/// The session's state, which lives on its first thread.
struct Desk {
    emit: Emit,
    user: User,
    fonts: Fonts,
    first_project: Option<PathBuf>,
    open: Option<OpenProject>,
    run: Option<Run>,
}

impl Desk {
    fn serve(mut self, requests: &Receiver<Option<Request>>) {
        loop {
            let request = match self.open.as_ref().and_then(OpenProject::time_until_save) {
                Some(delay) => requests.recv_timeout(delay),
                None => requests.recv().map_err(RecvTimeoutError::from),
            };
            match request {
                Ok(Some(request)) => {
                    if let Err(problem) = guarded(|| self.answer(request)).flatten() {
                        (self.emit)(Event::Failed(problem));
                    }
                }
                Err(RecvTimeoutError::Timeout) => self.open.iter_mut().for_each(OpenProject::save),
                Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.close_project();
    }

    fn answer(&mut self, request: Request) -> Result<(), Diagnostic> {
        match request {
            Request::Start => self.welcome()?,
            Request::Open { path } => self.enter(Store::open(Path::new(&path))?),
            Request::OpenExample { name } => {
                let folder = self.user.examples_folder().join(&name);
                if !folder.exists() {
                    examples::unpack(&name, &folder)?;
                }
                self.enter(Store::open(&folder)?);
            }
            Request::Create { parent, name } => {
                let parent = parent.map_or_else(|| self.user.projects_folder(), PathBuf::from);
                self.enter(Store::create(&browse::new_folder(&parent, &name), &name)?);
            }
            Request::Import { file, parent } => {
                let name = file.rsplit(['/', '\\']).next().unwrap_or_default();
                let folder = browse::new_folder(Path::new(&parent), name.split('.').next().unwrap_or_default());
                bundle::import(Path::new(&file), &folder)?;
                self.enter(Store::open(&folder)?);
            }
            Request::Export { file } => {
                let notes = self.project()?.export(Path::new(&file))?;
                (self.emit)(Event::Exported { file, notes });
            }
            Request::CloseProject => self.close_project(),
            Request::Change { revision, changes } => self.project()?.change(revision, changes),
            Request::Reload(unsaved) => self.project()?.reload(unsaved)?,
            Request::Preview { number, launch } => self.project()?.preview(number, launch),
            Request::Ask(Question::Folder { path }) => {
                let answer = browse::list(Path::new(&path)).map(Answer::Folder);
                (self.emit)(Event::Answered { question: Question::Folder { path }, answer });
            }
            Request::Ask(Question::Structure(inquiry)) => self.project()?.inquire(*inquiry),
            Request::Ask(Question::Runs(query)) => {
                let answer = self.project().and_then(|open| open.runs(&query)).map(Answer::Runs);
                (self.emit)(Event::Answered { question: Question::Runs(query), answer });
            }
            Request::Test { names, update } => self.project()?.test(names, update),
            Request::DraftTest => self.project()?.previews.draft_test(),
            Request::Ask(question) => self.open.iter().for_each(|open| open.previews.ask(question.clone())),
            Request::Pin { step, pinned } => self.project()?.previews.pin(step, pinned),
            Request::ResetWatermark { launch, name } => {
                weft_engine::Watermarks::of(&self.project()?.job(launch)).reset(&name)?;
            }
            Request::Run(launch) => {
                let job = self.project()?.job(launch);
                self.run.take().into_iter().for_each(Run::stop);
                self.run = Some(Run::start(job, self.emit.clone()));
            }
            Request::Cancel => self.run.iter().for_each(Run::cancel),
            Request::FindFonts(characters) => self.fonts.find(characters),
            Request::Remember(preferences) => self.user.remember(preferences)?,
        }
        Ok(())
    }

    fn welcome(&mut self) -> Result<(), Diagnostic> {
        // A webview that was reloaded starts again, and gets its project back.
        let path = self.first_project.take().or_else(|| Some(self.open.as_ref()?.location().into()));
        self.close_project();
        (self.emit)(Event::Welcome(self.user.welcome(path.is_some())));
        if let Some(path) = path {
            self.enter(Store::open(&path)?);
        }
        Ok(())
    }

    fn project(&mut self) -> Result<&mut OpenProject, Diagnostic> {
        self.open.as_mut().ok_or_else(|| Diagnostic::error("no project is open").advise("Open one first."))
    }

    fn enter(&mut self, (store, project): (Store, Project)) {
        let is_open_already = self.open.as_ref().is_some_and(|open| open.location() == store.location());
        self.close_project();
        // Closing may just have saved what was read a moment ago.
        let reread = is_open_already.then(|| Store::open(store.location()).ok()).flatten();
        let (store, project) = reread.unwrap_or((store, project));
        let (folder, location) = (browse::spelled(store.folder()), browse::spelled(store.location()));
        (self.emit)(Event::Opened { folder, location, project: Box::new(project.clone()) });
        self.open = Some(OpenProject::new(store, project, Previews::start(self.emit.clone()), self.emit.clone()));
    }

    fn close_project(&mut self) {
        self.open.take().into_iter().for_each(OpenProject::close);
        self.run.take().into_iter().for_each(Run::stop);
    }
}

/// Turns a panic into a problem, so that a fault in Weft costs the user one answer and not the session.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Diagnostic::error(format!("Weft has a fault: {}", text.unwrap_or("unknown"))).advise("Please report it.")
    })
}
