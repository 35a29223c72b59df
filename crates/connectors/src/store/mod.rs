//! File stores. A URL picks the account that serves it, and so becomes a [`Place`].
//!
//! To add a store, write a file here with its [`Site`] and its [`Store`], and name it in [`site_of`].

mod azure;
mod browse;
mod exchange;
mod fault;
mod fetch;
mod ftp;
mod mask;
mod objects;
mod place;
mod relay;
mod s3;
mod sftp;
mod spool;
mod threads;
mod tree;
mod webhdfs;

use std::{
    ops::Range,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use bytes::Bytes;
use weft_formats::read::Stamp;
use weft_model::{Diagnostic, account::Connection, location::Location};

use self::fault::Fault;
pub use self::{
    browse::{Listing, browse, test},
    fetch::RemoteFile,
    place::{Pending, Place, serves},
    threads::wait,
};
use crate::Access;

/// How many requests one task has under way at once.
pub const AT_ONCE: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// The store's mark of this version, if it has one.
    pub tag: Option<String>,
}

fn site_of(connection: &Connection) -> Option<&dyn Site> {
    match connection {
        Connection::AzureStorage(settings) => Some(settings),
        Connection::S3(settings) => Some(settings),
        Connection::Sftp(settings) => Some(settings),
        Connection::Ftp(settings) => Some(settings),
        Connection::WebHdfs(settings) => Some(settings),
        _ => None,
    }
}

/// What an account's settings say of where its files are.
#[async_trait]
trait Site: Sync {
    /// Whether the account serves a URL.
    fn fit(&self, url: &Location) -> Option<Fit>;

    /// The store's path for a URL that it serves.
    fn path_of(&self, url: &Location) -> String {
        url.path.clone()
    }

    fn url_of(&self, path: &str) -> String;

    /// The path at which browsing starts.
    fn top(&self) -> String;

    /// How many parts of one file are worth fetching at once.
    fn lanes(&self) -> usize {
        4
    }

    /// Connects to nothing yet.
    async fn open(&self, access: &Access) -> Result<Arc<dyn Store>, Diagnostic>;
}

/// An account that names a URL's bucket or port wins over one that merely allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Loose,
    Exact,
}

/// A path here has no `/` at either end.
#[async_trait]
trait Store: Send + Sync {
    /// A folder's entries, or none if it is missing. A store may leave out names that do not begin with `start`. With
    /// `deep`, it may give the files of the folders within, by their relative paths, in the place of those folders.
    async fn list(&self, folder: &str, start: &str, deep: bool) -> Result<Vec<Entry>, Fault>;

    async fn stat(&self, path: &str) -> Result<Option<Entry>, Fault>;

    /// A store that gives tags must refuse another version.
    async fn read(&self, path: &str, version: &Stamp, range: Range<u64>) -> Result<Bytes, Fault>;

    fn upload(self: Arc<Self>, path: &str) -> Box<dyn Upload>;

    /// Replaces what is at `to`, and makes its folders. `false` if the store cannot do it by itself.
    async fn relocate(&self, from: &str, to: &str, size: u64) -> Result<bool, Fault>;

    async fn delete(&self, path: &str) -> Result<(), Fault>;
}

/// A file on its way into a store. It does not show until it lands.
#[async_trait]
trait Upload: Send {
    async fn send(&mut self, file: &Path, size: u64) -> Result<(), Fault>;

    async fn land(&mut self) -> Result<(), Fault>;

    /// Removes what was sent, also if sending was cut short.
    async fn discard(&mut self) -> Result<(), Fault>;
}

impl Entry {
    fn folder(name: &str) -> Self {
        Self { name: name.into(), is_folder: true, ..Self::default() }
    }

    pub fn stamp(&self) -> Stamp {
        Stamp { size: self.size, modified: self.modified, tag: self.tag.clone() }
    }

    pub fn is_version(&self, version: &Stamp) -> bool {
        // A listing may give the time more finely than a question about one file does.
        if self.tag.is_some() && version.tag.is_some() { self.tag == version.tag } else { self.stamp() == *version }
    }
}

fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { format!("{folder}{name}") } else { format!("{folder}/{name}") }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn patience(seconds: Option<u32>) -> Duration {
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(60).into())
}

/// How a server that is known by its host and port fits a URL, which may leave out the user and the port.
fn fit_of_server(url: &Location, host: &str, port: u16, usual_port: u16, user: &str) -> Option<Fit> {
    let is_same = url.host.eq_ignore_ascii_case(host.trim_matches(['[', ']']))
        && url.user.as_ref().is_none_or(|named| named == user)
        && url.port.is_none_or(|named| named == port);
    is_same.then(|| if url.port.unwrap_or(usual_port) == port { Fit::Exact } else { Fit::Loose })
}

fn url_of_server(scheme: &str, host: &str, port: Option<u16>, path: &str) -> String {
    let host = host.trim_matches(['[', ']']).into();
    Location { scheme: scheme.into(), user: None, host, port, path: path.into() }.to_string()
}
