//! A path in a store, and what can be done with it.

use std::{ops::Range, path::PathBuf, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, future::ready, stream};
use tokio::sync::Mutex;
use weft_formats::read::Stamp;
use weft_model::{Diagnostic, account::Connection, location::Location};

use super::{
    AT_ONCE, Entry, Site, Store, Upload,
    fault::{Fault, retrying, unless_missing},
    joined, site_of, threads,
};
use crate::{Access, cache::Cache};

const STORE_LIFETIME: Duration = Duration::from_secs(3600);
/// A store that has failed must not hold up the report for long.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub(super) access: Arc<Access>,
    pub url: Location,
}

pub fn serves(connection: &Connection, url: &Location) -> bool {
    site_of(connection).is_some_and(|site| site.fit(url).is_some())
}

pub(super) fn site(access: &Access) -> Result<&dyn Site, Diagnostic> {
    site_of(&access.connection).ok_or_else(|| access.problem("it is not a file store"))
}

/// All who use one account share its connections.
pub(super) async fn store_of(access: &Access) -> Result<Arc<dyn Store>, Diagnostic> {
    static STORES: Cache<Arc<dyn Store>> = Cache::new();
    let open = async { Ok((site(access)?.open(access).await?, STORE_LIFETIME)) };
    STORES.get(&format!("{access:?}"), open).await
}

impl Place {
    /// Picks the account that serves a URL. It connects to nothing.
    pub fn among(accounts: &[Arc<Access>], url: Location) -> Result<Self, Diagnostic> {
        let fit = |access: &Access| site_of(&access.connection)?.fit(&url);
        let best = accounts.iter().filter_map(|access| fit(access)).max();
        let fitting: Vec<_> = accounts.iter().filter(|access| best.is_some() && fit(access) == best).collect();
        let problem = match fitting[..] {
            [access] => return Ok(Self { access: access.clone(), url }),
            [] if url.scheme.starts_with("http") => Diagnostic::error("a web address is not a file's path").advise(
                "Use an HTTP step. For Azure, write abfss://container@account.dfs.core.windows.net/, and for S3 s3://bucket/.",
            ),
            [] => {
                let served = |access: &Arc<Access>| {
                    let site = site_of(&access.connection)?;
                    Some(format!(" `{}` serves {}.", access.name, site.url_of(&site.top())))
                };
                let known: String = accounts.iter().filter_map(served).collect();
                Diagnostic::error("no account of the project serves this location")
                    .advise(format!("Add one for this store, or check the URL.{known}"))
            }
            _ => {
                let names: Vec<_> = fitting.iter().map(|access| format!("`{}`", access.name)).collect();
                Diagnostic::error(format!("several accounts serve this location: {}", names.join(", ")))
                    .advise("Give each its own container or bucket, or put the user and the port in the URL.")
            }
        };
        Err(problem.in_file(url))
    }

    pub(super) fn path(&self) -> String {
        site_of(&self.access.connection).map(|site| site.path_of(&self.url)).unwrap_or_default()
    }

    /// The same for each way to spell one file's URL.
    pub fn identity(&self) -> PathBuf {
        format!("{}://{}", self.access.name, self.path()).into()
    }

    pub(super) fn within(&self, path: &str) -> Self {
        Self { access: self.access.clone(), url: Location { path: joined(&self.url.path, path), ..self.url.clone() } }
    }

    async fn call<T, F>(&self, work: impl FnOnce(Arc<dyn Store>, String) -> F + Send + 'static) -> Result<T, Diagnostic>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Fault>> + Send,
    {
        let (access, path) = (self.access.clone(), self.path());
        let outcome = threads::run(async move { work(store_of(&access).await?, path).await }).await;
        outcome.map_err(|fault| self.own(fault.problem))
    }

    /// What is wrong with the account's own settings cannot be mended in a step.
    fn own(&self, mut problem: Diagnostic) -> Diagnostic {
        (problem.place.setting, problem.fix) = (None, None);
        problem.in_file(&self.url)
    }

    pub async fn stat(&self) -> Result<Option<Entry>, Diagnostic> {
        self.call(|store, path| async move { retrying(|| store.stat(&path)).await }).await
    }

    pub(super) async fn list(&self, start: &str, deep: bool) -> Result<Vec<Entry>, Diagnostic> {
        let start = start.to_owned();
        let entries = self.call(move |store, path| async move { retrying(|| store.list(&path, &start, deep)).await });
        let mut entries = entries.await?;
        // A server does not get to name a place outside the folder.
        entries.retain(|entry| entry.name.split('/').all(|name| !matches!(name, "" | "." | "..")));
        Ok(entries)
    }

    /// Those bytes of that version, or an error.
    pub(super) async fn read(&self, version: Stamp, range: Range<u64>) -> Result<Bytes, Diagnostic> {
        let access = self.access.clone();
        self.call(|store, path| async move {
            let attempt = || async {
                let read = unless_missing(store.read(&path, &version, range.clone()).await)?;
                let is_unchanged =
                    version.tag.is_some() || store.stat(&path).await?.is_some_and(|now| now.is_version(&version));
                match read.filter(|_| is_unchanged) {
                    None => Err(Fault::changed(&access)),
                    Some(bytes) if bytes.len() as u64 == range.end - range.start => Ok(bytes),
                    Some(_) => Err(Fault::lost(&access, "the server", "only a part of the file came")),
                }
            };
            retrying(attempt).await
        })
        .await
    }

    pub async fn delete(&self) -> Result<(), Diagnostic> {
        // It is missing if the answer to an earlier try was lost.
        self.call(|store, path| async move { unless_missing(retrying(|| store.delete(&path)).await).map(drop) }).await
    }

    /// Moves a file without fetching it. `false` if that cannot be done.
    pub async fn relocate(&self, to: &Self) -> Result<bool, Diagnostic> {
        if self.access != to.access {
            return Ok(false);
        }
        let file = self.stat().await?.ok_or_else(|| self.own(Fault::missing(&self.access).problem))?;
        let to = to.path();
        self.call(move |store, from| async move { store.relocate(&from, &to, file.size).await }).await
    }

    pub fn upload(&self) -> Pending {
        Pending { place: self.clone(), upload: Arc::default() }
    }
}

/// An upload. Whoever starts one must land it or discard it.
#[derive(Clone)]
pub struct Pending {
    pub place: Place,
    upload: Arc<Mutex<Option<Box<dyn Upload>>>>,
}

impl Pending {
    /// Sends a file of this computer. Nothing shows yet.
    pub async fn send(&self, file: PathBuf) -> Result<(), Diagnostic> {
        self.discard().await;
        let mut slot = self.upload.clone().lock_owned().await;
        let work = |store: Arc<dyn Store>, path: String| async move {
            let size = file.metadata().map_err(Fault::local)?.len();
            slot.insert(store.upload(&path)).send(&file, size).await
        };
        self.place.call(work).await
    }

    pub async fn land(&self) -> Result<(), Diagnostic> {
        let mut slot = self.upload.clone().lock_owned().await;
        let work = |_, _| async move {
            let upload = slot.as_mut().ok_or_else(|| Diagnostic::error("nothing has been uploaded"))?;
            upload.land().await?;
            *slot = None;
            Ok(())
        };
        self.place.call(work).await
    }

    /// Does nothing to those that have landed. What cannot be removed stays hidden.
    pub async fn discard_all(all: Vec<Self>) {
        let discards = stream::iter(all).map(|pending| async move { pending.discard().await });
        // A store that cannot be reached is not asked for each of thousands of files.
        let failures = discards.buffer_unordered(AT_ONCE).filter(|is_gone| ready(!is_gone));
        failures.take(AT_ONCE).count().await;
    }

    async fn discard(&self) -> bool {
        let Some(mut upload) = self.upload.lock().await.take() else { return true };
        threads::run(async move {
            let discarded = tokio::time::timeout(DISCARD_TIMEOUT, upload.discard()).await;
            discarded.is_ok_and(|outcome| unless_missing(outcome).is_ok())
        })
        .await
    }
}
