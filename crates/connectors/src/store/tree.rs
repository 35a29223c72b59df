//! What stores with real folders share. A file is sent under a hidden name, and renamed when it lands.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use weft_model::Diagnostic;

use super::{
    Store, Upload,
    fault::{Fault, Kind, retrying},
    folder_of, joined,
};
use crate::Access;

const STAGING_PREFIX: &str = ".weft-staging-";
/// A staged file this old was left by a run that was killed.
const ABANDONED: Duration = Duration::from_secs(24 * 3600);

#[async_trait]
pub(super) trait Tree: Store {
    fn access(&self) -> &Access;

    /// Writes a file that is to take the place of `replaced`.
    async fn put(&self, path: &str, file: &Path, size: u64, replaced: &str) -> Result<(), Fault>;

    async fn make_folder(&self, path: &str) -> Result<(), Fault>;

    /// It may refuse to replace a file.
    async fn rename(&self, from: &str, to: &str) -> Result<(), Fault>;
}

pub(super) fn upload(tree: Arc<dyn Tree>, path: &str) -> Box<dyn Upload> {
    Box::new(Staged { tree, path: path.into(), staged: None })
}

/// Renames a file into a folder that may be missing, and over a file that may be there.
pub(super) async fn relocate(tree: &dyn Tree, from: &str, to: &str) -> Result<bool, Fault> {
    make_folders(tree, folder_of(to)).await?;
    let Err(fault) = tree.rename(from, to).await else { return Ok(true) };
    let (source, target) = (retrying(|| tree.stat(from)).await?, retrying(|| tree.stat(to)).await?);
    match (source, target) {
        // Only the answer was lost.
        (None, Some(_)) if fault.kind == Kind::Passing => Ok(true),
        (Some(_), Some(target)) if !target.is_folder && fault.kind != Kind::Passing => {
            // Its name is one that nothing clears away, in case it cannot be put back.
            let aside = joined(folder_of(to), &format!(".weft-replaced-{}", uuid::Uuid::new_v4().simple()));
            tree.rename(to, &aside).await?;
            match tree.rename(from, to).await {
                Ok(()) => _ = tree.delete(&aside).await,
                Err(mut fault) => {
                    if retrying(|| tree.rename(&aside, to)).await.is_err() {
                        fault.problem = fault.problem.advise(format!("The earlier file is now {aside}."));
                    }
                    return Err(fault);
                }
            }
            Ok(true)
        }
        _ => Err(fault),
    }
}

/// The folder or the nearest one above it that exists, and those that do not, the outermost last.
async fn nearest<'a>(tree: &dyn Tree, mut folder: &'a str) -> Result<(&'a str, Vec<&'a str>), Fault> {
    let mut missing = Vec::new();
    while !folder.is_empty() {
        match retrying(|| tree.stat(folder)).await? {
            Some(entry) if entry.is_folder => break,
            Some(_) => return Err(tree.access().problem(format!("/{folder} is a file, not a folder")).into()),
            None => missing.push(folder),
        }
        folder = folder_of(folder);
    }
    Ok((folder, missing))
}

async fn make_folders(tree: &dyn Tree, folder: &str) -> Result<(), Fault> {
    for folder in nearest(tree, folder).await?.1.into_iter().rev() {
        // Another file's upload may make it first.
        if let Err(fault) = tree.make_folder(folder).await
            && tree.stat(folder).await?.is_none()
        {
            return Err(fault);
        }
    }
    Ok(())
}

/// Looks in each folder once.
async fn clear_leftovers(tree: &dyn Tree, folder: &str) {
    static CLEARED: Mutex<std::collections::BTreeSet<String>> = Mutex::new(std::collections::BTreeSet::new());
    if !CLEARED.lock().insert(format!("{}/{folder}", tree.access().connection.summary())) {
        return;
    }
    for entry in tree.list(folder, STAGING_PREFIX, false).await.unwrap_or_default() {
        let age = entry.modified.and_then(|time| SystemTime::now().duration_since(time).ok());
        if entry.name.starts_with(STAGING_PREFIX)
            && !entry.name.contains('/')
            && !entry.is_folder
            && age > Some(ABANDONED)
        {
            // It may be another user's, which is no reason to fail.
            _ = tree.delete(&joined(folder, &entry.name)).await;
        }
    }
}

struct Staged {
    tree: Arc<dyn Tree>,
    path: String,
    staged: Option<String>,
}

#[async_trait]
impl Upload for Staged {
    async fn send(&mut self, file: &Path, size: u64) -> Result<(), Fault> {
        let (tree, path) = (&*self.tree, &self.path);
        if retrying(|| tree.stat(path)).await?.is_some_and(|entry| entry.is_folder) {
            return Err(Diagnostic::error("this is a folder, not a file")
                .advise("Add a file's name to the path.")
                .into());
        }
        // The folders on the way to the file are not made until it lands.
        let (folder, _) = nearest(tree, folder_of(path)).await?;
        clear_leftovers(tree, folder).await;
        let staged =
            &*self.staged.insert(joined(folder, &format!("{STAGING_PREFIX}{}", uuid::Uuid::new_v4().simple())));
        let attempt = || async {
            tree.put(staged, file, size, path).await?;
            // FTP cannot tell the end of a file from a connection that broke.
            match tree.stat(staged).await? {
                Some(entry) if entry.size == size => Ok(()),
                _ => Err(Fault::lost(tree.access(), "the server", "only a part of the file arrived")),
            }
        };
        retrying(attempt).await
    }

    async fn land(&mut self) -> Result<(), Fault> {
        relocate(&*self.tree, self.staged.as_deref().unwrap_or(&self.path), &self.path).await.map(drop)
    }

    async fn discard(&mut self) -> Result<(), Fault> {
        let Some(staged) = &self.staged else { return Ok(()) };
        retrying(|| self.tree.delete(staged)).await
    }
}
