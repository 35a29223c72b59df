//! Finds the file that a schema refers to.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use weft_model::Diagnostic;

/// Tries the reference as a path from `from`'s folder, and then ever shorter ends of it. So
/// `https://example.com/v2/common/address.xsd` is found as `common/address.xsd` or as `address.xsd`.
pub(super) fn locate(from: &Path, reference: &str, endings: &[&str]) -> Result<PathBuf, Diagnostic> {
    let folder = from.parent().unwrap_or(Path::new(""));
    let plain = reference.split('?').next().unwrap_or_default().trim();
    let plain = percent_decode_str(plain).decode_utf8_lossy().replace('\\', "/");
    // On Windows, even looking for `//host/share` would go to the network.
    let is_local = !plain.contains("://") && !plain.starts_with("//");
    let after_separators = plain.match_indices(['/', ':']).map(|(at, _)| plain[at + 1..].trim_start_matches('/'));
    let ends = is_local.then_some(&*plain).into_iter().chain(after_separators);
    let names = ends.flat_map(|end| [""].iter().chain(endings).map(move |ending| format!("{end}{ending}")));
    names.map(|name| tidy(&folder.join(name))).find(|path| path.is_file()).ok_or_else(|| {
        let name = plain.rsplit('/').next().unwrap_or_default();
        Diagnostic::error(format!("it refers to `{reference}`, which is not beside it"))
            .advise(format!("Weft fetches nothing from the network. Save that file as `{name}` in the same folder."))
            .in_file(from.display())
    })
}

/// Without `.` and `..`, so that a file has one name however it is reached.
pub(super) fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied
}

/// Whether two names lead to one file.
pub(super) fn is_same_file(first: &Path, second: &Path) -> bool {
    first == second
        || (first.file_name() == second.file_name() && first.canonicalize().ok() == second.canonicalize().ok())
}
