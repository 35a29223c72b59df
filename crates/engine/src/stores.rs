//! Finds files wherever they are: a path on this computer, or a URL in the store of one of the project's accounts.

use std::sync::Arc;

use weft_connectors::{
    Access,
    store::{self, Place, RemoteFile},
};
use weft_formats::read::SourceFile;
use weft_model::{
    Diagnostic,
    account::{Connection, Purpose},
    location::{Location, is_url},
};

use crate::{
    Job, access,
    execution::{Execution, Mode},
    files::{is_a_folder, is_mask, locate, matching_files},
};

/// The project's accounts for files.
#[derive(Default)]
pub struct Stores {
    ready: Vec<Arc<Access>>,
    /// One that cannot be worked out matters only to the URLs that it may be meant for.
    broken: Vec<(Connection, Diagnostic)>,
}

#[derive(Clone)]
pub struct Found {
    pub file: SourceFile,
    pub remote: Option<Arc<RemoteFile>>,
}

impl Stores {
    fn of(job: &Job, resolve: impl Fn(&str, &Connection) -> Result<Access, Diagnostic>) -> Self {
        let mut stores = Self::default();
        for name in job.project.accounts.keys() {
            let connection = job.project.connection(name, job.environment.as_deref()).ok();
            let Some(connection) = connection.filter(|it| it.about().purpose == Purpose::Files) else { continue };
            match resolve(name, connection) {
                Ok(access) => stores.ready.push(Arc::new(access)),
                Err(problem) => stores.broken.push((connection.clone(), problem)),
            }
        }
        stores
    }

    fn place(&self, url: &str) -> Result<Place, Diagnostic> {
        let url = Location::parse(url)?;
        if let Some((_, problem)) = self.broken.iter().find(|(connection, _)| store::serves(connection, &url)) {
            return Err(problem.clone());
        }
        Place::among(&self.ready, url).map_err(|unserved| match self.broken.first() {
            Some((_, problem)) => unserved.advise(format!("One account could not be considered: {problem}")),
            None => unserved,
        })
    }
}

impl Execution {
    /// The place in a store that a path names, if it is a URL. This connects to nothing.
    pub fn place(&self, path: &str) -> Result<Option<Place>, Diagnostic> {
        self.job.require_trust_for(&locate(&self.job.folder, path))?;
        let stores = || Stores::of(&self.job, |name, _| self.account(name, Purpose::Files));
        is_url(path).then(|| self.stores.get_or_init(stores).place(path)).transpose()
    }

    /// The files that a path or mask matches. A check finds none in a store. The inner error is the path's own
    /// fault, and the outer one the store's.
    pub async fn files_at(&self, mask: &str) -> Result<Result<Vec<Found>, Diagnostic>, Diagnostic> {
        match self.place(mask) {
            Err(problem) => Ok(Err(problem)),
            Ok(None) => Ok(local_files(&self.job, mask).map(|files| files.into_iter().map(Found::local).collect())),
            Ok(Some(_)) if self.mode == Mode::Check => Ok(Ok(Vec::new())),
            Ok(Some(place)) => {
                let is_literal = !is_mask(mask) || self.sources.is_listed(&self.job.folder, mask);
                find_in_store(place, is_literal, self.mode).await
            }
        }
    }

    /// A folder stands for the files in it.
    pub async fn mask_of(&self, path: String) -> Result<String, Diagnostic> {
        Ok(if self.is_folder(&path).await? { format!("{}/*", path.trim_end_matches(['/', '\\'])) } else { path })
    }

    pub async fn is_folder(&self, path: &str) -> Result<bool, Diagnostic> {
        match self.place(path)? {
            None => Ok(locate(&self.job.folder, path).is_dir()),
            Some(_) if path.ends_with('/') => Ok(true),
            Some(_) if self.mode == Mode::Check || is_mask(path) => Ok(false),
            Some(place) => Ok(place.stat().await?.is_some_and(|entry| entry.is_folder)),
        }
    }
}

async fn find_in_store(
    place: Place,
    is_literal: bool,
    mode: Mode,
) -> Result<Result<Vec<Found>, Diagnostic>, Diagnostic> {
    let entries = if is_literal {
        match place.stat().await? {
            Some(entry) if entry.is_folder => return Ok(Err(is_a_folder(&place.url.to_string()))),
            entry => Vec::from_iter(entry.map(|entry| (place, entry))),
        }
    } else {
        place.matching().await?
    };
    let open = if mode == Mode::Run { RemoteFile::new } else { RemoteFile::kept };
    let files = entries.into_iter().map(|(place, entry)| open(place, entry.stamp()));
    Ok(Ok(files.map(|remote| Found { file: remote.source(), remote: Some(remote) }).collect()))
}

impl Found {
    fn local(file: SourceFile) -> Self {
        Self { file, remote: None }
    }
}

fn local_files(job: &Job, mask: &str) -> Result<Vec<SourceFile>, Diagnostic> {
    job.require_trust_for(&locate(&job.folder, mask))?;
    let files = matching_files(&job.folder, mask)?;
    files.iter().try_for_each(|file| job.require_trust_for(&file.path)).map(|()| files)
}

/// The files, ready to be read in this order.
pub fn lined_up(found: Vec<Found>) -> Vec<SourceFile> {
    RemoteFile::line_up(&found.iter().filter_map(|found| found.remote.as_ref()).collect::<Vec<_>>());
    found.into_iter().map(|found| found.file).collect()
}

/// The files that a path, mask or URL matches, outside any run. It blocks.
pub fn find_files(job: &Job, mask: &str) -> Result<Vec<SourceFile>, Diagnostic> {
    if !is_url(mask) {
        return local_files(job, mask);
    }
    let place = Stores::of(job, |name, connection| access(job, name, connection)).place(mask)?;
    store::wait(find_in_store(place, !is_mask(mask), Mode::Preview))?.map(lined_up)
}
