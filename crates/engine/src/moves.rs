//! Moves and deletes files, once a stage's output has landed.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use weft_formats::read::SourceFile;
use weft_model::{Diagnostic, StepId};

use crate::{execution::Execution, explain::Failure, files::normalised};

pub struct Move {
    pub file: SourceFile,
    /// With none, the file is deleted.
    pub to: Option<SourceFile>,
    pub replace: bool,
}

/// Refuses, while nothing has landed, what would lose a file.
pub fn check(due: Vec<(&StepId, &Move)>, execution: &Execution) -> Result<(), Failure> {
    let (mut leaving, mut arriving) = (HashSet::new(), HashSet::new());
    for &(step, Move { file, to, replace }) in &due {
        let refused = |cause: String, advice: &str| {
            Err(Failure::Failed(Diagnostic::error(cause).advise(advice).in_file(&file.name).in_step(step)))
        };
        if !leaving.insert(normalised(&file.path)) {
            return refused("the file is moved or deleted twice".into(), "Leave it to one step and one name.");
        }
        let Some(to) = to else { continue };
        if !arriving.insert(normalised(&to.path)) || execution.outputs.claims(&to.path) {
            return refused(format!("another file of this run also goes to {}", to.name), "Give each its own name.");
        }
        if to.path.exists() && !replace {
            return refused(format!("{} exists already", to.name), "Move it away, or let the step replace it.");
        }
    }
    let mut moves = due.iter().map(|(step, moved)| (step, &moved.file));
    let Some((step, file)) = moves.find(|(_, file)| arriving.contains(&normalised(&file.path))) else { return Ok(()) };
    let problem = Diagnostic::error("a file is moved to this place, and this file is moved or deleted too");
    Err(Failure::Failed(problem.advise("Order the two with an after link.").in_file(&file.name).in_step(step)))
}

impl Move {
    pub fn path(&self) -> &PathBuf {
        &self.file.path
    }

    pub fn apply(&self) -> Result<(), Diagnostic> {
        let (done, outcome) = match &self.to {
            Some(to) => ("moved", move_file(&self.file.path, &to.path)),
            None => ("deleted", fs::remove_file(&self.file.path)),
        };
        outcome.map_err(|error| {
            Diagnostic::error(format!("the file could not be {done}: {error}"))
                .advise("Check the folders' permissions, and that no other program holds the file.")
                .in_file(&self.file.name)
        })
    }

    pub fn told(&self) -> Diagnostic {
        Diagnostic::note(match &self.to {
            Some(to) => format!("moved {} to {}", self.file.name, to.name),
            None => format!("deleted {}", self.file.name),
        })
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
