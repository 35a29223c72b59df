//! Finds the files that a program on this machine is still writing, as far as the system tells.

use std::path::Path;

/// For each path, whether it is open for writing. Linux shows the programs of the same user, or all of them to root.
#[cfg(target_os = "linux")]
pub fn being_written(paths: &[&Path]) -> Vec<bool> {
    use std::{collections::HashSet, fs, os::unix::fs::PermissionsExt};

    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let descriptors = entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    // The permissions of a descriptor's link are the mode in which it was opened.
    let writing = descriptors.filter(|link| link.metadata().is_ok_and(|link| link.permissions().mode() & 0o200 != 0));
    let open: HashSet<_> = writing.filter_map(|link| fs::read_link(link.path()).ok()).collect();
    paths.iter().map(|path| path.canonicalize().is_ok_and(|path| open.contains(&path))).collect()
}

/// For each path, whether it is open for writing.
#[cfg(windows)]
pub fn being_written(paths: &[&Path]) -> Vec<bool> {
    use std::{fs::OpenOptions, os::windows::fs::OpenOptionsExt};

    const FILE_SHARE_READ: u32 = 1;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let refusal = |path: &&Path| OpenOptions::new().read(true).share_mode(FILE_SHARE_READ).open(path).err();
    paths
        .iter()
        .map(|path| refusal(path).and_then(|error| error.raw_os_error()) == Some(ERROR_SHARING_VIOLATION))
        .collect()
}

#[cfg(not(any(target_os = "linux", windows)))]
pub fn being_written(paths: &[&Path]) -> Vec<bool> {
    vec![false; paths.len()]
}
