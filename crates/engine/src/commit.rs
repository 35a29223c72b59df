//! What happens once a stage has succeeded: files appear, then files are moved and deleted, then watermarks advance.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use weft_formats::read::SourceFile;
use weft_model::{Diagnostic, Settings, StepId, stages::Stages, steps::watermark::Mark};

use crate::{
    Watermarks,
    execution::{Context, Execution, Mode},
    explain::Failure,
    files::{is_mask, normalised},
    steps::passes,
};

/// What a step leaves to be done after success.
pub enum Effect {
    Move { file: SourceFile, to: SourceFile, replace: bool },
    Delete(SourceFile),
    Advance { name: String, mark: Mark },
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
        if due.is_empty() && self.outputs.is_empty() {
            return Ok(());
        }
        let execution = self.clone();
        tokio::task::spawn_blocking(move || {
            check_moves(&due, &execution)?;
            execution.outputs.commit(&execution)?;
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
            let is_due = |effect: &Effect| is_over || (is_awaited && effect.file().is_some());
            for (_, effect) in effects.extract_if(.., |(of, effect)| *of == step && is_due(effect)) {
                match (effect.file(), &was_read, &self.call) {
                    (Some(file), Some(read), _) if !read.contains(&file.path) => {}
                    // These rows have not landed until the caller's have.
                    (None, _, Some(call)) if hands_rows_up => call.handed_up.lock().push(effect),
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

/// Refuses, while nothing has landed, what would lose a file.
fn check_moves(due: &Effects, execution: &Execution) -> Result<(), Failure> {
    let (mut leaving, mut arriving) = (HashSet::new(), HashSet::new());
    for (step, effect) in due {
        let Some(file) = effect.file() else { continue };
        let refused = |cause: String, advice: &str| {
            Err(Failure::Failed(Diagnostic::error(cause).advise(advice).in_file(&file.name).in_step(step)))
        };
        if !leaving.insert(normalised(&file.path)) {
            return refused("the file is moved or deleted twice".into(), "Leave it to one step and one name.");
        }
        let Effect::Move { to, replace, .. } = effect else { continue };
        if !arriving.insert(normalised(&to.path)) || execution.outputs.claims(&to.path) {
            return refused(format!("another file of this run also goes to {}", to.name), "Give each its own name.");
        }
        if to.path.exists() && !replace {
            return refused(format!("{} exists already", to.name), "Move it away, or let the step replace it.");
        }
    }
    let mut moves = due.iter().filter_map(|(step, effect)| Some((step, effect.file()?)));
    let Some((step, file)) = moves.find(|(_, file)| arriving.contains(&normalised(&file.path))) else { return Ok(()) };
    let problem = Diagnostic::error("a file is moved to this place, and this file is moved or deleted too");
    Err(Failure::Failed(problem.advise("Order the two with an after link.").in_file(&file.name).in_step(step)))
}

impl Effect {
    fn file(&self) -> Option<&SourceFile> {
        match self {
            Self::Move { file, .. } | Self::Delete(file) => Some(file),
            Self::Advance { .. } => None,
        }
    }

    fn apply(&self, execution: &Execution) -> Result<(), Diagnostic> {
        let (file, done, outcome) = match self {
            Self::Move { file, to, .. } => (file, "moved", move_file(&file.path, &to.path)),
            Self::Delete(file) => (file, "deleted", fs::remove_file(&file.path)),
            Self::Advance { name, mark } => {
                return Watermarks::of(&execution.job).advance(name, mark, |kept| passes(mark, kept));
            }
        };
        outcome.map_err(|error| {
            Diagnostic::error(format!("the file could not be {done}: {error}"))
                .advise("Check the folders' permissions, and that no other program holds the file.")
                .in_file(&file.name)
        })
    }

    fn told(&self) -> Option<Diagnostic> {
        match self {
            Self::Move { file, to, .. } => Some(Diagnostic::note(format!("moved {} to {}", file.name, to.name))),
            Self::Delete(file) => Some(Diagnostic::note(format!("deleted {}", file.name))),
            Self::Advance { .. } => None,
        }
    }
}

/// On another disk too, the file appears whole before it goes from where it was.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let staged = tempfile::NamedTempFile::new_in(folder)?;
            fs::copy(from, staged.path())?;
            staged.as_file().set_modified(File::open(from)?.metadata()?.modified()?)?;
            staged.as_file().sync_all()?;
            staged.persist(to)?;
            fs::remove_file(from)
        }
        outcome => outcome,
    }
}
