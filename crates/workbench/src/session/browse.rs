//! Folders, as the designer's file picker sees them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use weft_model::{
    AssetId, Diagnostic,
    asset::safe_name,
    field::free_name,
    message::{Entry, EntryKind, Folder},
};

/// A path with `/` on every system.
pub fn spelled(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches(r"\\?\").replace(std::path::MAIN_SEPARATOR, "/")
}

/// What a folder holds, without hidden files.
pub fn list(path: &Path) -> Result<Folder, Diagnostic> {
    let unreadable = |error| Diagnostic::error(format!("this folder cannot be read: {error}")).in_file(path.display());
    let mut entries: Vec<Entry> =
        fs::read_dir(path).map_err(unreadable)?.filter_map(|entry| describe(&entry.ok()?)).collect();
    entries.sort_by_cached_key(|entry| (matches!(entry.kind, EntryKind::File { .. }), entry.name.to_lowercase()));
    Ok(Folder { path: spelled(path), parent: path.parent().map(spelled), entries })
}

fn describe(entry: &fs::DirEntry) -> Option<Entry> {
    let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
    let metadata = fs::metadata(entry.path()).ok()?;
    let kind = match metadata.is_dir() {
        true if entry.path().join(AssetId::project().path()).is_file() => EntryKind::Project,
        true => EntryKind::Folder,
        false => EntryKind::File { bytes: metadata.len() },
    };
    Some(Entry { name, kind })
}

/// A name that is one folder's on every system, and so cannot lead out of its parent.
/// A folder within `parent` that does not exist yet, named after a project.
pub fn new_folder(parent: &Path, name: &str) -> PathBuf {
    parent.join(free_name(&safe_name(name), |name| parent.join(name).exists()))
}
