//! Paths and masks, as a project spells them.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use weft_formats::read::SourceFile;
use weft_model::{
    Diagnostic,
    location::{Location, is_url},
};

use crate::execution::Execution;

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// Where a path of the project lies. Windows separators work on every system.
pub fn locate(folder: &Path, path: &str) -> PathBuf {
    let literal = folder.join(path);
    if path.contains('\\') && !literal.exists() { folder.join(path.replace('\\', "/")) } else { literal }
}

pub fn is_mask(path: &str) -> bool {
    path.contains(['*', '?'])
}

/// The files that a path or mask matches, in the order of their names. A mask passes over hidden files.
pub fn matching_files(folder: &Path, mask: &str) -> Result<Vec<SourceFile>, Diagnostic> {
    let literal = locate(folder, mask);
    if literal.is_dir() {
        return Err(is_a_folder(mask));
    }
    if literal.exists() || !is_mask(mask) {
        return Ok(Vec::from_iter(literal.exists().then(|| SourceFile::local(literal, mask))));
    }
    let mut pattern = mask.replace('\\', "/").replace('[', "[[]");
    if pattern.rsplit('/').next() == Some("**") {
        pattern += "/*";
    }
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options =
        MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, ..MatchOptions::new() };
    let matches = glob::glob_with(&pattern.to_string_lossy(), options)
        .map_err(|error| Diagnostic::error(format!("this mask is not valid: {}", error.msg)).in_file(mask))?;
    let unreadable = |error: glob::GlobError| {
        Diagnostic::error(format!("the folder cannot be read: {}", error.error())).in_file(error.path().display())
    };
    let paths = matches.collect::<Result<Vec<PathBuf>, _>>().map_err(unreadable)?;
    let named = paths.into_iter().filter(|path| path.is_file()).map(|path| {
        let shown = path.strip_prefix(folder).ok().filter(|_| Path::new(mask).is_relative()).unwrap_or(&path);
        let name = shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        SourceFile::local(path, name)
    });
    let mut files: Vec<SourceFile> = named.collect();
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(files)
}

pub fn is_a_folder(path: &str) -> Diagnostic {
    let advice = format!("To read its files, use a mask such as `{}/*.csv`.", path.trim_end_matches('/'));
    Diagnostic::error("this is a folder, not a file").advise(advice).in_file(path)
}

pub fn nothing_matches(mask: &str) -> Diagnostic {
    if is_mask(mask) {
        Diagnostic::error("no file matches this mask").advise("Check the mask, or let the step allow no match.")
    } else if is_url(mask) {
        Diagnostic::error("there is no such file").advise("Check the path.")
    } else {
        Diagnostic::error("there is no such file")
            .advise("Check the path. In a project, it is relative to the project's folder.")
    }
    .in_file(mask)
}

/// Requires a path whose start `fixed` was set, and whose rest came from a row, to stay in the folder that was set.
pub fn confine(fixed: &str, path: &str, execution: &Execution) -> Result<(), Diagnostic> {
    let folder = &execution.job.folder;
    let fixed = fixed.rfind(['/', '\\']).map_or("", |end| &fixed[..=end]);
    let is_within = if is_url(path) {
        let path = Location::parse(path)?;
        Location::parse(fixed).is_ok_and(|fixed| path.is_within(&fixed))
    } else {
        plain(folder, path).starts_with(plain(folder, fixed))
    };
    if is_within || execution.sources.is_listed(folder, path) {
        return Ok(());
    }
    let fixed = plain(folder, fixed);
    let problem =
        Diagnostic::error(format!("a name that comes from a row cannot leave the folder {}", fixed.display()));
    Err(problem.advise("Put the folder in the setting, before `${...}`.").in_file(path))
}

/// A path or URL of the project, in its one plain spelling.
pub fn plain(folder: &Path, path: &str) -> PathBuf {
    if is_url(path) {
        Location::parse(path).map_or_else(|_| path.into(), |url| url.to_string().into())
    } else {
        normalised(&locate(folder, path))
    }
}

/// The absolute path with `.` and `..` worked out, whether or not it exists.
pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}

/// Adds a value from a row to a file's name. What could lead to another folder, or is not allowed in a name on some
/// system, becomes `%XX`, so different values keep different names.
pub fn push_to_name(name: &mut String, value: &str) {
    let only_dots = value.chars().all(|c| c == '.');
    for c in value.chars() {
        if only_dots || c.is_ascii_control() || r#"%/\:*?"<>|"#.contains(c) {
            *name += &format!("%{:02X}", c as u32);
        } else {
            name.push(c);
        }
    }
}
