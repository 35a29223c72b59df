//! Answers the designer's messages. Files, previews, runs and fonts each have a thread, so none waits for another.

mod browse;
mod fonts;
mod git;
mod hub;
mod open;
mod previews;
mod probes;
mod reverse;
mod runs;
mod server;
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
    message::{Answer, Event, Launch, Question, Request},
};

pub use self::server::StartServer;
use self::{
    fonts::Fonts,
    open::OpenProject,
    previews::{Previews, Replies},
    runs::Run,
    server::Servers,
    user::User,
};
use crate::{bundle, examples, lineage, store::Store, timetable::Timetable};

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
    pub fn start(
        project: Option<PathBuf>,
        home: PathBuf,
        serve: StartServer,
        emit: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let emit: Emit = Arc::new(emit);
        let (requests, received) = channel();
        let thread = thread::spawn(move || {
            let fonts = Fonts::start(emit.clone());
            Desk {
                emit,
                user: User::load(home),
                fonts,
                servers: Servers::new(serve),
                first_project: project,
                open: None,
                run: None,
            }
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
    servers: Servers,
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
                self.enter_own(Store::open(&folder)?)?;
            }
            Request::Create { parent, name } => {
                let parent = parent.map_or_else(|| self.user.projects_folder(), PathBuf::from);
                self.enter_own(Store::create(&browse::new_folder(&parent, &name), &name)?)?;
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
            Request::Test { names, update } => self.project()?.test(names, update)?,
            Request::DraftTest => self.project()?.previews.draft_test(),
            Request::Ask(
                question @ (Question::System(_)
                | Question::Lineage { .. }
                | Question::Committed(_)
                | Question::Times(_)
                | Question::Served(_)
                | Question::Hub(..)),
            ) => self.look_outside(question)?,
            Request::Trust => {
                let location = self.project()?.location().to_owned();
                self.user.trust(&location)?;
                self.project()?.is_trusted = true;
                (self.emit)(Event::Trusted);
            }
            Request::StoreSecret { name, value } => self.act_outside(move || {
                weft_engine::runtime().block_on(weft_connectors::secrets::store(&name, value.into()))?;
                Ok(Some(Event::Changed(Some(Diagnostic::note("the secret is in this computer's keyring")))))
            }),
            Request::ForgetReplies => self.project()?.previews.on_replies(Replies::Forget),
            Request::SendOnce(step) => self.project()?.previews.on_replies(Replies::SendOnce(step)),
            Request::SampleReply(step) => self.project()?.previews.on_replies(Replies::Sample(step)),
            Request::Serve(environment, serving) => {
                let (servers, open) = (self.servers.clone(), self.project()?);
                open.save();
                let (job, location) =
                    (open.job(Launch { environment, ..Launch::default() }), open.location().to_owned());
                self.act_outside(move || servers.obey(serving, &job, &location));
            }
            Request::Hub(environment, order) => {
                let job = self.project()?.job(Launch { environment, ..Launch::default() });
                self.act_outside(move || Ok(Some(Event::Changed(Some(Diagnostic::note(hub::obey(&order, &job)?))))));
            }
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
            Request::Pick { .. } => (self.emit)(Event::Picked(None)),
            Request::Cancel => self.run.iter().for_each(Run::cancel),
            Request::FindFonts(characters) => self.fonts.find(characters),
            Request::Remember(preferences) => self.user.remember(preferences)?,
        }
        Ok(())
    }

    /// Answers on a thread of its own.
    fn look_outside(&mut self, question: Question) -> Result<(), Diagnostic> {
        let launch = match &question {
            Question::System(probe) => Launch { environment: probe.environment.clone(), ..Launch::default() },
            Question::Served(environment) | Question::Hub(environment, _) => {
                Launch { environment: environment.clone(), ..Launch::default() }
            }
            Question::Lineage { launch, .. } => Launch::clone(launch),
            _ => Launch::default(),
        };
        let (job, servers, emit) = (self.project()?.job(launch), self.servers.clone(), self.emit.clone());
        thread::spawn(move || {
            let answer = guarded(|| match &question {
                Question::System(probe) => probes::answer(probe, &job).map(Answer::System),
                Question::Lineage { port, field, .. } => {
                    Ok(Answer::Lineage(lineage::graph(&job)?.lineage(port, field)))
                }
                Question::Committed(asset) => git::committed(&job, asset).map(Box::new).map(Answer::Committed),
                Question::Hub(_, inquiry) => hub::answer(inquiry, &job).map(Answer::Hub),
                Question::Times(schedule) => {
                    Timetable::of(schedule).map(|timetable| Answer::Parts(timetable.next_spelled()))
                }
                _ => Ok(Answer::Served(servers.served(&job))),
            });
            emit(Event::Answered { question, answer: answer.flatten() });
        });
        Ok(())
    }

    /// Acts on a thread of its own, after which anything outside the project may have changed.
    fn act_outside(&self, act: impl FnOnce() -> Result<Option<Event>, Diagnostic> + Send + 'static) {
        let emit = self.emit.clone();
        thread::spawn(move || {
            guarded(act).flatten().unwrap_or_else(|problem| Some(Event::Failed(problem))).into_iter().for_each(&*emit);
            emit(Event::Changed(None));
        });
    }

    /// A project that was made here, or that came with Weft.
    fn enter_own(&mut self, opened: (Store, Project)) -> Result<(), Diagnostic> {
        self.user.trust(opened.0.location()).map(|()| self.enter(opened))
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
        let is_trusted = self.user.trusts(store.location());
        (self.emit)(Event::Opened { folder, location, project: Box::new(project.clone()), is_trusted });
        self.open
            .insert(OpenProject::new(store, project, Previews::start(self.emit.clone()), self.emit.clone()))
            .is_trusted = is_trusted;
    }

    fn close_project(&mut self) {
        self.open.take().into_iter().for_each(OpenProject::close);
        self.servers.stop();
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
