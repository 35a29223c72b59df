//! The values that Watermark steps remember: one file for each environment, in the project's state folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::PathBuf,
};

use weft_model::{Diagnostic, steps::watermark::Mark};

use crate::{Job, files::push_to_name};

pub struct Watermarks {
    /// `None` where the job keeps no state.
    file: Option<PathBuf>,
}

impl Watermarks {
    /// Those of the job's environment.
    pub fn of(job: &Job) -> Self {
        let mut name = String::from("watermarks");
        if let Some(environment) = job.environment.as_ref().or(job.project.manifest.default_environment.as_ref()) {
            name.push('-');
            push_to_name(&mut name, environment);
        }
        Self { file: job.state.as_ref().map(|state| state.join(name + ".json")) }
    }

    pub fn all(&self) -> Result<BTreeMap<String, Mark>, Diagnostic> {
        self.read().map_err(|error| self.failed("read", &error))
    }

    /// Forgets a value, so that the next run starts from the beginning.
    pub fn reset(&self, name: &str) -> Result<(), Diagnostic> {
        self.change(|marks| _ = marks.remove(name)).map_err(|error| self.failed("saved", &error))
    }

    /// Keeps `mark`, unless another run has meanwhile kept one that it does not pass.
    pub(crate) fn advance(&self, name: &str, mark: &Mark, passes: impl Fn(&Mark) -> bool) -> Result<(), Diagnostic> {
        let advanced = self.change(|marks| {
            if marks.get(name).is_none_or(passes) {
                marks.insert(name.into(), mark.clone());
            }
        });
        advanced.map_err(|error| self.failed("saved", &error))
    }

    fn read(&self) -> io::Result<BTreeMap<String, Mark>> {
        match self.file.as_ref().map(fs::read) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error),
            Some(Ok(bytes)) => Ok(serde_json::from_slice(&bytes)?),
            _ => Ok(BTreeMap::new()),
        }
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<String, Mark>)) -> io::Result<()> {
        let Some((file, folder)) = self.file.as_ref().and_then(|file| Some((file, file.parent()?))) else {
            return Ok(());
        };
        fs::create_dir_all(folder)?;
        let lock = File::options().append(true).create(true).open(folder.join("watermarks.lock"))?;
        lock.lock()?;
        let mut marks = self.read()?;
        change(&mut marks);
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(&serde_json::to_vec_pretty(&marks)?)?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(file).map(drop)?)
    }

    fn failed(&self, done: &str, error: &io::Error) -> Diagnostic {
        Diagnostic::error(format!("the watermarks could not be {done}: {error}"))
            .advise("Check the file and its permissions. Removing it starts every watermark from the beginning.")
            .in_file(self.file.clone().unwrap_or_default().display())
    }
}
