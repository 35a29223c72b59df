//! What happens once a stage has succeeded: databases commit, then files appear, then the hub publishes and
//! acknowledges, then files are moved and deleted, and watermarks advance.

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use weft_hub::Consumption;
use weft_model::{Diagnostic, Settings, StepId, stages::Stages, steps::watermark::Mark};

use crate::{
    Watermarks,
    execution::{Context, Execution, Mode},
    explain::Failure,
    files::is_mask,
    hub::{self, Publishing},
    moves::{self, Move},
    steps::passes,
};

/// What a step leaves to be done after success.
pub enum Effect {
    File(Box<Move>),
    Advance { name: String, mark: Mark },
    Publish(Box<Publishing>),
    Acknowledge(Arc<Consumption>),
}

pub type Effects = Vec<(StepId, Effect)>;

impl Context {
    pub fn after_success(&self, effects: impl IntoIterator<Item = Effect>) {
        if self.mode == Mode::Run {
            self.effects.lock().extend(effects.into_iter().map(|effect| (self.step.clone(), effect)));
        }
    }
}

impl Execution {
    pub async fn commit(self: &Arc<Self>, stages: &Stages, stage: usize) -> Result<(), Failure> {
        let due = self.take_due(stages, stage);
        if due.is_empty() && self.outputs.is_empty() && !self.databases.has_written() {
            return Ok(());
        }
        let execution = self.clone();
        tokio::task::spawn_blocking(move || {
            moves::check(due.iter().filter_map(|(step, effect)| Some((step, effect.file()?))).collect(), &execution)?;
            let ready = execution.outputs.prepare(&execution)?;
            execution.job.pass_gate().map_err(Failure::Failed)?;
            futures::executor::block_on(execution.commit_databases())?;
            ready.land(&execution)?;
            let due = futures::executor::block_on(hub::commit(&execution, due))?;
            // The files have landed, so a cancelled run finishes this too: the next one must not read them again.
            due.iter().try_for_each(|(step, effect)| {
                let done = execution.retrying_here(step, || effect.apply(&execution).map_err(Failure::Failed));
                done.map_err(|failure| failure.map(|problem| problem.in_step(step)))?;
                effect.told().into_iter().for_each(|note| execution.add_note(note.in_step(step)));
                Ok(())
            })
        })
        .await?
    }

    /// An effect waits for all that is wired to its step, since that may still fail.
    fn take_due(&self, stages: &Stages, stage: usize) -> Effects {
        let (pipeline, mut effects) = (self.pipeline(), std::mem::take(&mut *self.effects.lock()));
        let mut due = Effects::new();
        for step in effects.iter().map(|(step, _)| step.clone()).collect::<indexmap::IndexSet<_>>() {
            let part = pipeline.part_of(&step);
            let is_over = part.iter().all(|other| stages.of(other) <= stage);
            let is_awaited = pipeline.after_links().any(|(first, _)| *first == step);
            let hands_rows_up =
                part.iter().any(|id| matches!(pipeline.steps[*id].settings, Settings::PipelineOutput(_)));
            let was_read = self.files_read_by_mask_of(&step);
            let is_due = |effect: &Effect| match effect {
                Effect::File(_) => is_over || is_awaited,
                Effect::Advance { .. } => is_over,
                Effect::Publish(_) => true,
                // A run's subscriptions are acknowledged together.
                Effect::Acknowledge(_) => stage + 1 == stages.count,
            };
            for (_, effect) in effects.extract_if(.., |(of, effect)| *of == step && is_due(effect)) {
                match (effect.file(), &was_read, &self.call) {
                    (Some(file), Some(read), _) if !read.contains(file.path()) => {}
                    // These rows have not landed until the caller's have.
                    (None, _, Some(call)) if hands_rows_up && !matches!(effect, Effect::Publish(_)) => {
                        call.handed_up.lock().push(effect)
                    }
                    _ => due.push((step.clone(), effect)),
                }
            }
        }
        self.effects.lock().extend(effects);
        due.sort_by_key(|(step, effect)| (effect.file().is_none(), pipeline.steps.get_index_of(step)));
        due
    }

    /// Where a Read file has the same mask as this step, a file that arrived after it looked must stay for next time.
    fn files_read_by_mask_of(&self, step: &StepId) -> Option<HashSet<PathBuf>> {
        let mask = match &self.pipeline().steps.get(step)?.settings {
            Settings::MoveFile(step) => &step.path,
            Settings::DeleteFile(step) => &step.path,
            _ => return None,
        };
        let reads_it = |step: &weft_model::Step| {
            is_mask(mask) && !step.disabled && matches!(&step.settings, Settings::ReadFile(read) if read.path == *mask)
        };
        let mut readers = self.pipeline().steps.iter().filter(|(_, step)| reads_it(step)).peekable();
        readers.peek()?;
        Some(readers.flat_map(|(id, _)| self.sources.files_of(id).unwrap_or_default()).map(|file| file.path).collect())
    }
}

impl Effect {
    fn file(&self) -> Option<&Move> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    fn apply(&self, execution: &Execution) -> Result<(), Diagnostic> {
        match self {
            Self::File(file) => file.apply(),
            Self::Publish(_) | Self::Acknowledge(_) => unreachable!("the hub has taken these"),
            Self::Advance { name, mark } => {
                Watermarks::of(&execution.job).advance(name, mark, |kept| passes(mark, kept))
            }
        }
    }

    fn told(&self) -> Option<Diagnostic> {
        self.file().map(Move::told)
    }
}
