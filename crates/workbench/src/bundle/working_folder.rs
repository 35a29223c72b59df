//! The folder in which a bundle runs: `sales.weft` beside `sales.weft.json`. It gets the bundle's data files, and it
//! keeps what runs write by relative paths. The assets stay in the bundle.

use std::{
    fs,
    path::{Path, PathBuf},
};

use weft_model::{AssetId, Diagnostic};

use super::{Bundle, COMPANIONS, refuse_links};
use crate::{disk, store::STATE_FOLDER};

/// Makes the folder, or brings it up to date. Where it cannot lie beside the bundle, it lies in `state`.
pub fn prepare(bundle: &Bundle, file: &Path, state: Option<&Path>) -> Result<PathBuf, Diagnostic> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = format!("{}.weft", stem.strip_suffix(".weft").unwrap_or(&stem));
    let mut folder = file.with_file_name(&name);
    if folder == file {
        folder.add_extension("files");
    }
    if let Err(error) = fs::create_dir_all(&folder) {
        let advice = "Copy the bundle to a folder that you can write to, or name one with --state.";
        let refusal = || disk::failure("make the bundle's working folder", &folder, &error).advise(advice);
        folder = state.ok_or_else(refusal)?.join(name);
    }
    refresh(bundle, &folder)?;
    Ok(folder)
}

/// Follows the bundle's changes since it was last unpacked, and keeps the changes that were made in the folder.
fn refresh(bundle: &Bundle, folder: &Path) -> Result<(), Diagnostic> {
    let record = format!("{STATE_FOLDER}/unpacked.json");
    refuse_links(folder, &record)?;
    let record = folder.join(record);
    let before = Bundle::read(&record).unwrap_or_default();
    let is_data = |path: &&String| AssetId::from_path(path).is_none() && !COMPANIONS.contains(&path.as_str());
    let dropped = before.files.keys().filter(|path| !bundle.files.contains_key(*path));
    let mut changes = Vec::new();
    for path in bundle.files.keys().chain(dropped).filter(is_data) {
        refuse_links(folder, path)?;
        let (old, new, file) = (before.files.get(path), bundle.files.get(path), folder.join(path));
        match disk::read_if_present(&file)?.as_ref() {
            found if found == new => {}
            found if found.is_none() || found == old => changes.push((file, new)),
            _ if old == new || new.is_none() => {}
            _ => {
                return Err(Diagnostic::error(
                    "this file has been changed, and the bundle holds another version of it",
                )
                .advise("Move it away to use the bundle's version.")
                .in_file(file.display()));
            }
        }
    }
    for (file, bytes) in changes {
        bytes.map_or_else(|| disk::remove(&file), |bytes| disk::replace(&file, bytes))?;
    }
    if before == *bundle { Ok(()) } else { bundle.write(&record) }
}
