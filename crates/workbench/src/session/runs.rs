//! A run on its own thread, whose progress is reported while it lasts.

use std::{
    sync::mpsc::{RecvTimeoutError, channel},
    thread::{self, JoinHandle},
    time::Duration,
};

use weft_engine::{Control, Job};
use weft_model::{
    Diagnostic,
    message::Event,
    run::{RunReport, Status},
};

use super::{Emit, guarded};
use crate::history::Recorder;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Run {
    control: Control,
    thread: JoinHandle<()>,
}

impl Run {
    pub fn start(job: Job, emit: Emit) -> Self {
        let recorder = Recorder::start(&job, false);
        let control = recorder.control().clone();
        let followed = control.clone();
        let thread = thread::spawn(move || {
            let (sender, report) = channel();
            thread::scope(|scope| {
                scope.spawn(|| sender.send(guarded(|| weft_engine::run(&job, &followed))));
                let report = loop {
                    match report.recv_timeout(PROGRESS_INTERVAL) {
                        Ok(report) => break report.unwrap_or_else(|problem| failed(&job, problem)),
                        Err(RecvTimeoutError::Timeout) => emit(Event::Progressed(followed.progress())),
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                };
                let recorded = recorder.finish(report);
                emit(Event::Finished { started_at: recorded.started().into(), report: recorded.report });
            });
        });
        Self { control, thread }
    }

    pub fn cancel(&self) {
        self.control.cancel();
    }

    /// Cancels, and waits until the run has taken back its unfinished output.
    pub fn stop(self) {
        self.cancel();
        self.thread.join().ok();
    }
}

fn failed(job: &Job, problem: Diagnostic) -> RunReport {
    RunReport {
        pipeline: job.pipeline.clone(),
        status: Status::Failed,
        milliseconds: 0,
        counts: Vec::new(),
        written: Vec::new(),
        diagnostics: vec![problem],
    }
}
