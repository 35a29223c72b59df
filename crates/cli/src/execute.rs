//! Runs a job in the foreground: progress, cancelling, and the report.

use std::{
    env,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use weft_engine::{Control, Job};
use weft_model::run::Status;
use weft_workbench::history::{Recorded, Recorder};

use crate::{
    arguments::Running,
    console::{self, counted},
};

/// A run that is over sooner shows no bar.
const TICK: Duration = Duration::from_millis(200);
const LISTED_FILES: usize = 10;

pub fn execute(job: &Job, prints_to_terminal: bool, running: &Running) -> Recorded {
    let recorder = Recorder::start(job, running.report.is_some());
    let control = recorder.control().clone();
    cancel_on_signal(control.clone());
    thread::scope(|scope| {
        let (under_way, finished) = mpsc::channel::<()>();
        // A bar would be drawn into the middle of the data.
        if !prints_to_terminal {
            let control = &control;
            scope.spawn(move || show_progress(control, &finished));
        }
        let report = weft_engine::run(job, &control);
        drop(under_way);
        recorder.finish(report)
    })
}

fn cancel_on_signal(control: Control) {
    let mut asked = false;
    // Without the handler a signal still ends the process, and that too leaves no half-written output.
    _ = ctrlc::set_handler(move || {
        if std::mem::replace(&mut asked, true) {
            std::process::exit(Status::Cancelled.exit_code().into());
        }
        control.cancel();
    });
}

/// indicatif draws nothing unless stderr is a terminal.
fn show_progress(control: &Control, finished: &mpsc::Receiver<()>) {
    let style =
        ProgressStyle::with_template("{spinner} {bar:30} {binary_bytes} of {binary_total_bytes}, {msg}, {elapsed}");
    let bar = ProgressBar::new(control.progress().bytes_to_read).with_style(style.expect("the template is valid"));
    while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let progress = control.progress();
        bar.set_message(counted(progress.counts.iter().map(|count| count.rows).max().unwrap_or(0), "row"));
        bar.set_length(progress.bytes_to_read);
        bar.set_position(progress.bytes_read.min(progress.bytes_to_read));
    }
    bar.finish_and_clear();
}

/// Tells what went wrong and what landed, writes the report if one was asked for, and gives the status to exit with.
pub fn conclude(recorded: Recorded, folder: &Path, running: &Running, has_rows: bool) -> Status {
    let (report, status) = (&recorded.report, recorded.report.status);
    report.diagnostics.iter().for_each(console::tell);
    let here = env::current_dir().unwrap_or_default();
    let files: Vec<_> = report.written.iter().filter(|written| written.path != "-").collect();
    for written in files.iter().take(LISTED_FILES) {
        let is_url = weft_model::location::is_url(&written.path);
        let path = if is_url || !written.is_file() { written.path.clone().into() } else { folder.join(&written.path) };
        let shown = path.strip_prefix(&here).unwrap_or(&path).display();
        let rows = if has_rows { format!("{} to ", counted(written.rows, "row")) } else { String::new() };
        console::say(format_args!("Wrote {rows}{shown}"));
    }
    if files.len() > LISTED_FILES {
        console::say(format_args!("and {}", counted((files.len() - LISTED_FILES) as u64, "more file")));
    }
    match report.status {
        Status::Cancelled if files.is_empty() => console::say("Cancelled. No file was changed."),
        Status::Cancelled => console::say("Cancelled."),
        _ => {}
    }
    let Some(file) = &running.report else { return status };
    recorded.write_report(file).map_or_else(|problem| console::fail(&problem), |()| status)
}
