//! A file to read, on this computer or elsewhere.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read, Seek},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// For a remote file, its URL.
    pub path: PathBuf,
    /// What messages call the file. Its extension tells the compression, and the format unless the options do.
    pub name: String,
    remote: Option<Arc<dyn Remote>>,
}

/// One version of a file that lies elsewhere.
pub trait Remote: fmt::Debug + Send + Sync {
    fn stamp(&self) -> Stamp;

    fn is_in_memory(&self) -> bool {
        false
    }

    /// Reading blocks. Its errors carry a [`weft_model::Diagnostic`].
    fn open(self: Arc<Self>) -> Box<dyn Content>;
}

pub trait Content: Read + Seek + Send {}

impl<T: Read + Seek + Send> Content for T {}

/// What changes when a file does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// The store's own mark of the version, if it has one.
    pub tag: Option<String>,
}

impl SourceFile {
    pub fn local(path: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        Self { path: path.into(), name: name.into(), remote: None }
    }

    pub fn remote(url: String, remote: Arc<dyn Remote>) -> Self {
        Self { path: url.clone().into(), name: url, remote: Some(remote) }
    }

    /// Whether it can be read without waiting for a network.
    pub fn is_at_hand(&self) -> bool {
        self.remote.as_ref().is_none_or(|remote| remote.is_in_memory())
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// `None` if it is missing, or no regular file.
    pub fn stamp(&self) -> Option<Stamp> {
        if let Some(remote) = &self.remote {
            return Some(remote.stamp());
        }
        let facts = fs::metadata(&self.path).ok().filter(fs::Metadata::is_file)?;
        Some(Stamp { size: facts.len(), modified: facts.modified().ok(), tag: None })
    }

    pub fn open(&self) -> io::Result<Box<dyn Content>> {
        match &self.remote {
            Some(remote) => Ok(remote.clone().open()),
            None => Ok(Box::new(File::open(&self.path)?)),
        }
    }
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        let version = |file: &Self| file.remote.as_ref().map(|remote| remote.stamp());
        self.path == other.path && self.name == other.name && version(self) == version(other)
    }
}

/// The problem that made a remote file's read fail, however deeply a decoder has wrapped it.
pub(crate) fn carried(error: &(dyn std::error::Error + 'static)) -> Option<weft_model::Diagnostic> {
    let within = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref).map(|inner| inner as _);
    error.downcast_ref().cloned().or_else(|| carried(within.or(error.source())?))
}
