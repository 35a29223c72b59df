//! Reading and writing whole files, so that a crash leaves either the old file or the new one.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;
use weft_model::Diagnostic;

/// `action` completes "cannot …".
pub fn failure(action: &str, path: &Path, error: &io::Error) -> Diagnostic {
    let advice = match error.kind() {
        io::ErrorKind::NotFound => "Check the path.",
        io::ErrorKind::StorageFull => "Free some space, then try again.",
        _ => "Check the path and your permission to use it.",
    };
    Diagnostic::error(format!("cannot {action}: {error}")).advise(advice).in_file(path.display())
}

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    fs::read(path).map_err(|error| failure("read the file", path, &error))
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, Diagnostic> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| failure("read the file", path, &error)),
    }
}

pub(crate) fn remove(path: &Path) -> Result<(), Diagnostic> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(failure("remove the file", path, &error)),
        _ => Ok(()),
    }
}

/// Writes a file, in folders made as needed. An existing file keeps its permissions, and a link stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    replace_with(path, |out| out.write_all(bytes))
}

/// Like [`replace`], for contents that need not be in memory all at once.
pub(crate) fn replace_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Diagnostic> {
    let write = || {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let existing = fs::metadata(&target).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A device or a pipe must be written to, never renamed over.
            return write_buffered(&fs::File::create(&target)?, fill);
        }
        let staged = stage(&target, fill)?;
        if let Some(existing) = existing {
            staged.as_file().set_permissions(existing.permissions())?;
        }
        staged.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|error| failure("write the file", path, &error))
}

/// Writes a file that must not exist yet.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let write = || {
        let staged = stage(&std::path::absolute(path)?, |out| out.write_all(bytes))?;
        staged.persist_noclobber(path).map_err(|failed| failed.error)
    };
    write().map(drop).map_err(|error| failure("write the file", path, &error))
}

/// A file that is only ever locked, in folders made as needed.
pub(crate) fn open_lock(path: &Path) -> io::Result<fs::File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::File::options().write(true).create(true).truncate(false).open(path)
}

fn write_buffered(file: &fs::File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = io::BufWriter::new(file);
    fill(&mut out).and_then(|()| out.flush())
}

fn stage(target: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // Opened like any new file, so that it gets the usual permissions and not a temporary file's private ones.
    let staged = tempfile::Builder::new().prefix(".weft-").make_in(folder, |path| fs::File::create_new(path))?;
    write_buffered(staged.as_file(), fill)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}
