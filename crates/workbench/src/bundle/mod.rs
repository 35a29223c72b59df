//! A bundle: a whole project, with the files that it reads, as one JSON file.

mod references;
pub(crate) mod working_folder;

use std::{collections::BTreeMap, fs, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use weft_model::{AssetId, Diagnostic, Project};

use crate::{
    disk,
    store::{STATE_FOLDER, Store, write_schemas},
};

/// The version of the bundle format that this build writes, and the newest that it reads.
const VERSION: u32 = 1;
const GITIGNORE: &str = ".gitignore";
/// Files that belong to a project although no asset refers to them.
const COMPANIONS: [&str; 2] = [GITIGNORE, "README.md"];

/// Writes the project as it is in memory. The warnings name what it reads but the bundle could not take along.
pub fn export(store: &Store, project: &Project, file: &Path) -> Result<Vec<Diagnostic>, Diagnostic> {
    let mut files = store.asset_files(project)?;
    let mut references = references::of(project, store.folder());
    COMPANIONS.iter().for_each(|name| _ = references.add(&store.folder().join(name)));
    let target = fs::canonicalize(file).ok();
    let is_target = |path: &str| target.is_some() && fs::canonicalize(store.folder().join(path)).ok() == target;
    for path in references.files.iter().filter(|path| AssetId::from_path(path).is_none()) {
        // A mask such as `*.json` also matches the previous export.
        if !(is_target(path) && Bundle::read(file).is_ok()) {
            files.insert(path.clone(), disk::read(&store.folder().join(path))?);
        }
    }
    if files.keys().any(|path| is_target(path)) {
        let advice = "Export to another name, such as `project.weft.json`.";
        return Err(Diagnostic::error("this file is part of the project").advise(advice).in_file(file.display()));
    }
    Bundle { files }.write(file)?;
    Ok(references.warnings)
}

/// Makes `folder` a project with the bundle's files. It writes over nothing, and nothing outside that folder.
pub fn import(file: &Path, folder: &Path) -> Result<(), Diagnostic> {
    Bundle::read(file)?.unpack(folder)
}

/// Files by their path in the project, with `/`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Bundle {
    pub files: BTreeMap<String, Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SpelledBundle {
    weft_bundle: u32,
    files: BTreeMap<String, Content>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Text(String),
    Base64(String),
}

impl Bundle {
    pub fn read(file: &Path) -> Result<Self, Diagnostic> {
        Self::parse(&disk::read(file)?).map_err(|problem| problem.in_file(file.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            weft_bundle: Option<u32>,
        }

        let damaged = |cause: String| {
            Diagnostic::error(format!("this is not a whole Weft bundle: {cause}"))
                .advise("Name a project's folder, or export the project again.")
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match serde_json::from_slice::<Versioned>(bytes).map_err(|error| damaged(error.to_string()))?.weft_bundle {
            None => return Err(damaged("it lacks the key `weft_bundle`".into())),
            Some(version) if version > VERSION => {
                let cause = format!("this bundle has format version {version}, and this Weft reads up to {VERSION}");
                return Err(Diagnostic::error(cause).advise("Upgrade Weft to open it."));
            }
            Some(_) => {}
        }
        let spelled: SpelledBundle = serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
        let mut files = BTreeMap::new();
        for (path, content) in spelled.files {
            if !is_portable(&path) {
                return Err(damaged(format!("the path `{}` is not that of a project's file", path.escape_debug())));
            }
            let bytes = match content {
                Content::Text(text) => text.into_bytes(),
                Content::Base64(text) => BASE64_STANDARD.decode(text).map_err(|e| damaged(format!("{path}: {e}")))?,
            };
            files.insert(path, bytes);
        }
        if !files.contains_key(&AssetId::project().path()) {
            return Err(damaged("it holds no `weft.json`".into()));
        }
        Ok(Self { files })
    }

    pub fn write(&self, file: &Path) -> Result<(), Diagnostic> {
        let content = |bytes: &[u8]| match str::from_utf8(bytes) {
            Ok(text) => Content::Text(text.into()),
            Err(_) => Content::Base64(BASE64_STANDARD.encode(bytes)),
        };
        let files = self.files.iter().map(|(path, bytes)| (path.clone(), content(bytes))).collect();
        let spelled = SpelledBundle { weft_bundle: VERSION, files };
        disk::replace(file, (serde_json::to_string_pretty(&spelled).expect("keys are text") + "\n").as_bytes())
    }

    pub fn assets(&self) -> impl Iterator<Item = (AssetId, &[u8])> {
        self.files.iter().filter_map(|(path, bytes)| Some((AssetId::from_path(path)?, &**bytes)))
    }

    /// Writes all of the files or none.
    pub fn unpack(&self, folder: &Path) -> Result<(), Diagnostic> {
        for path in self.files.keys().rev() {
            refuse_links(folder, path)?;
            if folder.join(path).exists() {
                let advice = "Choose a new or empty folder. Nothing was written.";
                let problem = Diagnostic::error("this file exists already").advise(advice);
                return Err(problem.in_file(folder.join(path).display()));
            }
        }
        for (done, (path, bytes)) in self.files.iter().enumerate() {
            disk::create(&folder.join(path), bytes).inspect_err(|_| {
                self.files.keys().take(done).for_each(|written| _ = disk::remove(&folder.join(written)));
            })?;
        }
        if folder.join(GITIGNORE).symlink_metadata().is_err() {
            disk::create(&folder.join(GITIGNORE), format!("{STATE_FOLDER}/\n").as_bytes())?;
        }
        write_schemas(folder)
    }
}

/// Whether the path stays inside a project on every system, and out of what Weft and git trust.
fn is_portable(path: &str) -> bool {
    path.split('/').all(|part| {
        // Windows ignores a name's closing dots and spaces, and knows `.git` also as `GIT~1`.
        let name = part.trim_end_matches(['.', ' ']).to_lowercase();
        let is_reserved = ["", STATE_FOLDER, ".git", "git~1", "weft~1"].contains(&&*name);
        let separates = |c| matches!(c, '\\' | '\0') || (cfg!(windows) && c == ':');
        !is_reserved && !part.contains(separates)
    })
}

/// A link on the way to a file could lead out of the folder.
fn refuse_links(folder: &Path, path: &str) -> Result<(), Diagnostic> {
    let parts = Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty());
    match parts.map(|part| folder.join(part)).find(|part| part.is_symlink()) {
        Some(link) => Err(Diagnostic::error("this is a link, and Weft unpacks nothing through one")
            .advise("Choose a new or empty folder.")
            .in_file(link.display())),
        None => Ok(()),
    }
}
