//! Moves and deletes files, once a stage's output has landed.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use futures::{StreamExt, TryStreamExt, executor::block_on, stream};
use weft_connectors::store::{self, AT_ONCE, Pending, Place};
use weft_model::{Diagnostic, StepId};

use crate::{
    Control,
    execution::Execution,
    explain::Failure,
    files::{locate, normalised},
    stores::Found,
    uploads::download,
};

pub struct Move {
    pub file: Spot,
    /// With none, the file is deleted.
    pub to: Option<Spot>,
    pub replace: bool,
}

/// Where a file is, or is to go.
pub struct Spot {
    pub name: String,
    /// In a store, its URL.
    pub path: PathBuf,
    pub place: Option<Place>,
}

impl Spot {
    pub fn of(Found { file, remote }: Found) -> Self {
        Self { name: file.name, path: file.path, place: remote.map(|remote| remote.place.clone()) }
    }

    pub fn at(name: String, execution: &Execution) -> Result<Self, Diagnostic> {
        let place = execution.place(&name)?;
        let path = if place.is_some() { name.clone().into() } else { locate(&execution.job.folder, &name) };
        Ok(Self { name, path, place })
    }

    pub fn identity(&self) -> PathBuf {
        self.place.as_ref().map_or_else(|| normalised(&self.path), Place::identity)
    }

    async fn exists(&self) -> Result<bool, Diagnostic> {
        match &self.place {
            Some(place) => Ok(place.stat().await?.is_some()),
            None => Ok(self.path.exists()),
        }
    }
}

/// Refuses, while nothing has landed, what would lose a file.
pub fn check(due: Vec<(&StepId, &Move)>, execution: &Execution) -> Result<(), Failure> {
    let (mut leaving, mut arriving) = (HashSet::new(), HashSet::new());
    let is_taken = async |&(step, moved): &(&StepId, &Move)| match &moved.to {
        Some(to) if !moved.replace => to.exists().await.map_err(|problem| Failure::Failed(problem.in_step(step))),
        _ => Ok(false),
    };
    let taken: Vec<bool> = block_on(stream::iter(&due).map(is_taken).buffered(AT_ONCE).try_collect())?;
    for (&(step, Move { file, to, .. }), is_taken) in due.iter().zip(taken) {
        let refused = |cause: String, advice: &str| {
            Err(Failure::Failed(Diagnostic::error(cause).advise(advice).in_file(&file.name).in_step(step)))
        };
        if !leaving.insert(file.identity()) {
            return refused("the file is moved or deleted twice".into(), "Leave it to one step and one name.");
        }
        let Some(to) = to else { continue };
        if !arriving.insert(to.identity()) || execution.outputs.claims(to) {
            return refused(format!("another file of this run also goes to {}", to.name), "Give each its own name.");
        }
        if is_taken {
            return refused(format!("{} exists already", to.name), "Move it away, or let the step replace it.");
        }
    }
    let mut moves = due.iter().map(|(step, moved)| (step, &moved.file));
    let Some((step, file)) = moves.find(|(_, file)| arriving.contains(&file.identity())) else { return Ok(()) };
    let problem = Diagnostic::error("a file is moved to this place, and this file is moved or deleted too");
    Err(Failure::Failed(problem.advise("Order the two with an after link.").in_file(&file.name).in_step(step)))
}

impl Move {
    pub fn path(&self) -> &PathBuf {
        &self.file.path
    }

    /// Blocks.
    pub fn apply(&self) -> Result<(), Diagnostic> {
        let file = &self.file;
        let done = match (&file.place, &self.to) {
            (None, Some(to)) if to.place.is_none() => move_file(&file.path, &to.path).map_err(failed("moved")),
            (_, Some(to)) => self.transfer(to),
            (_, None) => self.delete(),
        };
        done.map_err(|problem| problem.in_file(&file.name))
    }

    fn delete(&self) -> Result<(), Diagnostic> {
        match self.file.place.clone() {
            Some(place) => store::wait(async move { place.delete().await }),
            None => fs::remove_file(&self.file.path).map_err(failed("deleted")),
        }
    }

    /// To, from or within a store. The file appears whole before it goes from where it was.
    fn transfer(&self, to: &Spot) -> Result<(), Diagnostic> {
        let Some(from) = self.file.place.clone() else {
            return put(&self.file.path, to).and_then(|()| self.delete());
        };
        if let Some((from, to)) = Some(from.clone()).zip(to.place.clone())
            && store::wait(async move { from.relocate(&to).await })?
        {
            return Ok(());
        }
        let beside = to.path.ancestors().skip(1).find(|folder| to.place.is_none() && folder.exists());
        let staging =
            tempfile::Builder::new().prefix(".weft-moving-").tempdir_in(beside.unwrap_or(&std::env::temp_dir()));
        let staging = staging.map_err(failed("moved"))?;
        let copy = staging.path().join("file");
        let version =
            download(&from, &copy, &Control::default())?.ok_or_else(|| Diagnostic::error("the file is gone"))?;
        let settle = || {
            let file = File::options().append(true).open(&copy)?;
            version.modified.map_or(Ok(()), |time| file.set_modified(time))?;
            file.sync_all()
        };
        settle().map_err(failed("moved"))?;
        put(&copy, to)?;
        if !store::wait(async move { from.stat().await })?.is_some_and(|now| now.is_version(&version)) {
            let cause = format!("the file was copied to {}, but has changed since, and so was not deleted", to.name);
            return Err(Diagnostic::error(cause).advise("Run again once it is complete."));
        }
        self.delete()
    }

    pub fn told(&self) -> Diagnostic {
        Diagnostic::note(match &self.to {
            Some(to) => format!("moved {} to {}", self.file.name, to.name),
            None => format!("deleted {}", self.file.name),
        })
    }
}

fn put(file: &Path, to: &Spot) -> Result<(), Diagnostic> {
    let Some(place) = &to.place else { return move_file(file, &to.path).map_err(failed("moved")) };
    let (pending, file) = (place.upload(), file.to_owned());
    store::wait(async move {
        let landed = async { pending.send(file).await.map(|()| pending.land())?.await }.await;
        Pending::discard_all(vec![pending]).await;
        landed
    })
}

fn failed(done: &str) -> impl Fn(io::Error) -> Diagnostic {
    move |error| {
        Diagnostic::error(format!("the file could not be {done}: {error}"))
            .advise("Check the folders' permissions, and that no other program holds the file.")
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
