//! The thread that previews, and that answers questions about the last preview.

use std::{
    path::PathBuf,
    sync::mpsc::{Sender, channel},
    thread,
};

use weft_engine::{Control, Job, Preview, Previewer};
use weft_formats::read::Source;
use weft_model::{
    Diagnostic, Settings, StepId,
    asset::safe_name,
    field::free_name,
    form::TextKind,
    format::ReadOptions,
    message::{Answer, Event, PAGE_ROWS, Question},
    preview::{Cell, Summary},
};

use super::{Emit, guarded};
use crate::disk;

enum Work {
    Preview { number: u64, job: Box<Job>, pins: PathBuf, control: Control },
    Ask(Question),
    Pin { step: StepId, pinned: bool },
    DraftTest,
    Replies(Replies),
}

/// What can be done about the replies that HTTP steps get.
pub enum Replies {
    Forget,
    SendOnce(StepId),
    Sample(StepId),
}

pub struct Previews {
    work: Sender<Work>,
    newest: Control,
}

impl Previews {
    pub fn start(emit: Emit) -> Self {
        let (work, received) = channel();
        thread::spawn(move || {
            let mut worker = Worker { previewer: Previewer::default(), last: None, emit };
            while let Ok(first) = received.recv() {
                let mut waiting: Vec<Work> = std::iter::once(first).chain(received.try_iter()).collect();
                // The designer asks again after each preview, so all that came before the newest one is moot.
                let newest = waiting.iter().rposition(|work| matches!(work, Work::Preview { .. }));
                let later = waiting.split_off(newest.unwrap_or(0));
                waiting.retain(|work| matches!(work, Work::Pin { .. } | Work::DraftTest | Work::Replies(_)));
                waiting.into_iter().chain(later).for_each(|work| worker.work(work));
            }
        });
        Self { work, newest: Control::default() }
    }

    pub fn preview(&mut self, number: u64, job: Job, pins: PathBuf) {
        std::mem::take(&mut self.newest).cancel();
        self.work.send(Work::Preview { number, job: Box::new(job), pins, control: self.newest.clone() }).ok();
    }

    pub fn ask(&self, question: Question) {
        self.work.send(Work::Ask(question)).ok();
    }

    pub fn on_replies(&self, replies: Replies) {
        self.work.send(Work::Replies(replies)).ok();
    }

    pub fn draft_test(&self) {
        self.work.send(Work::DraftTest).ok();
    }

    pub fn pin(&self, step: StepId, pinned: bool) {
        self.work.send(Work::Pin { step, pinned }).ok();
    }
}

impl Drop for Previews {
    fn drop(&mut self) {
        self.newest.cancel();
    }
}

struct Worker {
    previewer: Previewer,
    last: Option<Last>,
    emit: Emit,
}

struct Last {
    preview: Preview,
    job: Job,
    pins: PathBuf,
}

impl Worker {
    fn work(&mut self, work: Work) {
        match work {
            Work::Preview { number, job, pins, control } => {
                let summary = match guarded(|| self.previewer.preview(&job, &pins, &control)) {
                    Ok(None) => return,
                    Ok(Some(preview)) => self.last.insert(Last { preview, job: *job, pins }).preview.summary.clone(),
                    Err(problem) => {
                        (self.previewer, self.last) = (Previewer::default(), None);
                        Summary { diagnostics: vec![problem], ..Summary::default() }
                    }
                };
                (self.emit)(Event::Previewed { number, summary });
            }
            Work::Ask(question) => {
                let answer = self.last().and_then(|last| guarded(|| last.answer(&question)).flatten());
                (self.emit)(Event::Answered { question, answer });
            }
            Work::DraftTest => {
                let draft = |last: &Last| guarded(|| crate::testing::draft(&last.job, &last.preview)).flatten();
                let drafted = |(test, notes)| Event::TestDrafted { test: Box::new(test), notes };
                (self.emit)(self.last().and_then(draft).map_or_else(Event::Failed, drafted));
            }
            Work::Replies(replies) => {
                (self.emit)(guarded(|| self.on_replies(replies)).flatten().unwrap_or_else(Event::Failed))
            }
            Work::Pin { step, pinned } => {
                let done = self.last().and_then(|Last { preview, pins, .. }| match pinned {
                    true => preview.pin(&step, pins),
                    false => weft_engine::unpin(&step, pins),
                });
                done.unwrap_or_else(|problem| (self.emit)(Event::Failed(problem)));
            }
        }
    }

    fn on_replies(&self, replies: Replies) -> Result<Event, Diagnostic> {
        match replies {
            Replies::Forget => self.previewer.forget_replies(),
            Replies::SendOnce(step) => {
                self.last().and_then(|last| self.previewer.send_once(&last.job, &last.pins, &step))?
            }
            Replies::Sample(step) => {
                let job = &self.last()?.job;
                let reply = self.previewer.reply_of(&job.pipeline, &step).ok_or_else(no_rows)?;
                let extension =
                    reply.name.rsplit("reply-").next().and_then(|name| name.split_once('.')).unwrap_or_default().1;
                let path = |stem: &str| format!("samples/{stem}.{extension}");
                let path = path(&free_name(&safe_name(&step.0), |stem| job.folder.join(path(stem)).exists()));
                return disk::replace(&job.folder.join(&path), &disk::read(&reply.path)?)
                    .map(|()| Event::Sampled(path));
            }
        }
        Ok(Event::Changed(None))
    }

    fn last(&self) -> Result<&Last, Diagnostic> {
        self.last.as_ref().ok_or_else(no_rows)
    }
}

impl Last {
    fn answer(&self, question: &Question) -> Result<Answer, Diagnostic> {
        match question {
            Question::Page { port, offset } => {
                self.preview.page(port, *offset, PAGE_ROWS).map(Answer::Page).ok_or_else(no_rows)
            }
            Question::Value { step, setting, kind, text, row } => {
                self.preview.evaluate(step, setting, *kind, text, *row).map(Answer::Value)
            }
            Question::Document { step, index } => self.preview.document(step, *index).transpose().map(Answer::Document),
            Question::Parts { step, kind } => self.parts(step, *kind).map(Answer::Parts),
            _ => Err(no_rows()),
        }
    }

    fn parts(&self, step: &StepId, kind: TextKind) -> Result<Vec<String>, Diagnostic> {
        let pipeline = self.job.project.to_run(&self.job.pipeline)?;
        let settings = pipeline.steps.get(step).map(|step| &step.settings);
        let Some(Settings::ReadFile(read)) = settings else { return Err(no_rows()) };
        let Some(Cell::Text(mask)) = self.preview.evaluate(step, "/path", TextKind::SourcePath, &read.path, 0)?.value
        else {
            return Err(no_rows());
        };
        // A sheet or a path that is wrong must not hide the right ones.
        let options = ReadOptions { records: None, sheet: None, ..read.options.clone() };
        let source = Source { files: weft_engine::find_files(&self.job, &mask)?, options, ..Source::default() };
        if kind == TextKind::Sheet { source.sheets() } else { source.record_paths() }
    }
}

fn no_rows() -> Diagnostic {
    Diagnostic::note("no rows have been previewed here")
}
