//! Finds the files that a mask matches, and lists no more folders than it must.

use futures::{StreamExt, TryStreamExt, stream};
use glob::{MatchOptions, Pattern};
use weft_model::Diagnostic;

use super::{AT_ONCE, Entry, Place, joined};

const WILDCARDS: [char; 2] = ['*', '?'];
const OPTIONS: MatchOptions =
    MatchOptions { case_sensitive: true, require_literal_separator: true, require_literal_leading_dot: true };

impl Place {
    /// The files that this mask matches, in the order of their paths. It passes over hidden ones.
    pub async fn matching(&self) -> Result<Vec<(Place, Entry)>, Diagnostic> {
        let mut names: Vec<&str> = self.url.path.split('/').collect();
        if names.last() == Some(&"**") {
            names.push("*");
        }
        let pattern = |mask: &str| {
            Pattern::new(&mask.replace('[', "[[]"))
                .map_err(|error| Diagnostic::error(format!("this mask is not valid: {}", error.msg)).in_file(&self.url))
        };
        let whole = pattern(&names.join("/"))?;
        let mut root = self.clone();
        root.url.path.clear();

        let (mut folders, mut files) = (vec![String::new()], Vec::new());
        for (level, name) in names.iter().enumerate() {
            let is_last = level + 1 == names.len();
            if *name == "**" {
                let takes_hidden = names[level..names.len() - 1].iter().any(|name| name.starts_with('.'));
                files = root.all_beneath(folders, takes_hidden).await?;
                break;
            } else if !is_last && !name.contains(WILDCARDS) {
                folders.iter_mut().for_each(|folder| *folder = joined(folder, name));
                continue;
            }
            let start = name.split(WILDCARDS).next().unwrap_or_default();
            let (inner, found): (Vec<_>, _) =
                root.entries_of(folders, start, false).await?.into_iter().partition(|entry| entry.is_folder);
            let so_far = pattern(&names[..=level].join("/"))?;
            folders = inner.into_iter().map(|folder| folder.name).collect();
            folders.retain(|folder| so_far.matches_with(folder, OPTIONS));
            files = found;
        }
        files.retain(|file| whole.matches_with(&file.name, OPTIONS));
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(files.into_iter().map(|file| (root.within(&file.name), file)).collect())
    }

    async fn all_beneath(&self, mut folders: Vec<String>, takes_hidden: bool) -> Result<Vec<Entry>, Diagnostic> {
        let mut files = Vec::new();
        while !folders.is_empty() {
            for entry in self.entries_of(std::mem::take(&mut folders), "", true).await? {
                let is_hidden = entry.name.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
                if !entry.is_folder {
                    files.push(entry);
                } else if takes_hidden || !is_hidden {
                    folders.push(entry.name);
                }
            }
        }
        Ok(files)
    }

    /// Each is named by its path from here.
    async fn entries_of(&self, folders: Vec<String>, start: &str, deep: bool) -> Result<Vec<Entry>, Diagnostic> {
        let list = |folder: String| async move {
            let mut entries = self.within(&folder).list(start, deep).await?;
            entries.iter_mut().for_each(|entry| entry.name = joined(&folder, &entry.name));
            Ok(entries)
        };
        stream::iter(folders).map(list).buffer_unordered(AT_ONCE).try_concat().await
    }
}
