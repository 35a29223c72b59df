//! The requests and emails that a run has sent. They cannot be taken back, so a run that fails tells of them.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use parking_lot::Mutex;
use weft_model::{Diagnostic, Severity, StepId};

use crate::execution::{Context, Mode};

/// How many of a step's are spelled out. The rest are told by their rows.
const LISTED: usize = 20;

/// By pipeline and step, for a run and all of its children.
#[derive(Default)]
pub struct Sent(Mutex<IndexMap<(String, StepId), Log>>);

#[derive(Default)]
struct Log {
    noun: &'static str,
    count: usize,
    has_effects: bool,
    /// What was sent, and what came of it.
    listed: Vec<(String, Option<String>)>,
    more_rows: BTreeSet<u64>,
}

/// One thing that is about to be sent.
pub struct Sending<'a> {
    pub noun: &'static str,
    pub what: &'a dyn Fn() -> String,
    pub row: Option<u64>,
    pub has_effects: bool,
}

/// Until it is told otherwise, the thing counts as sent and not answered, as it is if the run is cancelled.
pub struct Receipt {
    context: Context,
    place: Option<usize>,
    new_row: Option<u64>,
}

impl Context {
    pub fn sending(&self, Sending { noun, what, row, has_effects }: Sending) -> Receipt {
        if has_effects {
            // What refuses now refuses the run's commit too.
            _ = self.job.pass_gate();
        }
        let (mut place, mut new_row) = (None, None);
        self.with_log(|log| {
            (log.noun, log.count, log.has_effects) = (noun, log.count + 1, log.has_effects || has_effects);
            if log.listed.len() < LISTED {
                place = Some(log.listed.len());
                log.listed.push((what() + &row.map(|row| format!(" for row {row}")).unwrap_or_default(), None));
            } else {
                new_row = row.filter(|row| log.more_rows.insert(*row));
            }
        });
        Receipt { context: self.clone(), place, new_row }
    }

    fn with_log(&self, change: impl FnOnce(&mut Log)) {
        if self.mode == Mode::Run {
            change(self.sources.sent.0.lock().entry((self.job.pipeline.clone(), self.step.clone())).or_default());
        }
    }
}

impl Receipt {
    pub fn answered(self, outcome: impl ToString) {
        let Some(place) = self.place else { return };
        self.context.with_log(|log| log.listed[place].1 = Some(outcome.to_string()));
    }

    /// It never left, or the server refused an email.
    pub fn withdraw(self) {
        self.context.with_log(|log| {
            log.count -= 1;
            self.place.into_iter().for_each(|place| log.listed[place].0.clear());
            self.new_row.iter().for_each(|row| _ = log.more_rows.remove(row));
        });
    }
}

impl Sent {
    /// One message for each step. `top` is the pipeline that was run.
    pub fn told(&self, top: &str) -> Vec<Diagnostic> {
        let tell = |((pipeline, step), log): (&(String, StepId), &Log)| {
            let severity = if log.has_effects { Severity::Warning } else { Severity::Note };
            match pipeline == top {
                true => Diagnostic::new(severity, log.spelled()).in_step(step),
                false => Diagnostic::new(severity, format!("in pipeline {pipeline}, step {step}: {}", log.spelled())),
            }
        };
        self.0.lock().iter().filter(|(_, log)| log.count > 0).map(tell).collect()
    }
}

impl Log {
    fn spelled(&self) -> String {
        let listed = self.listed.iter().filter(|(what, _)| !what.is_empty());
        let mut parts: Vec<String> =
            listed.map(|(what, outcome)| format!("{what} ({})", outcome.as_deref().unwrap_or("no answer"))).collect();
        let rows = Vec::from_iter(self.more_rows.iter().copied());
        let ranges = rows.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first} to {last}"),
            _ => run[0].to_string(),
        });
        let rows =
            if rows.is_empty() { String::new() } else { format!(", for rows {}", Vec::from_iter(ranges).join(", ")) };
        let more = self.count - parts.len();
        parts.extend((more > 0).then(|| format!("and {more} more{rows}")));
        format!(
            "{} {}{} had been sent: {}",
            self.count,
            self.noun,
            if self.count == 1 { "" } else { "s" },
            parts.join("; ")
        )
    }
}
