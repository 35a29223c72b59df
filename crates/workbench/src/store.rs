//! A project on disk: a folder of assets, or a bundle.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Component, Path, PathBuf},
};

use weft_model::{AssetId, AssetKind, Diagnostic, Place, Project, asset::is_valid_name, project::BrokenAsset};

use crate::{
    bundle::{self, Bundle},
    disk,
};

pub(crate) const STATE_FOLDER: &str = ".weft";

/// An asset as it was last read or written.
#[derive(Debug)]
struct Stored {
    bytes: Vec<u8>,
    /// How Weft would spell it, which differs from `bytes` in a file formatted by hand. `None` if it is broken.
    spelled: Option<String>,
}

/// The new text of each asset, or `None` to remove it.
type Changes = BTreeMap<AssetId, Option<String>>;

#[derive(Debug)]
pub struct Store {
    folder: PathBuf,
    state_folder: PathBuf,
    /// The bundle that holds the assets, if they do not lie in `folder`.
    bundle: Option<PathBuf>,
    stored: BTreeMap<AssetId, Stored>,
}

impl Store {
    /// Opens a project's folder, its `weft.json`, or a bundle. Broken assets are listed in the project.
    pub fn open(path: &Path) -> Result<(Self, Project), Diagnostic> {
        Self::open_with_state(path, None)
    }

    /// Like [`Self::open`], with local state kept in `state` and not in the project's `.weft`.
    pub fn open_with_state(path: &Path, state: Option<&Path>) -> Result<(Self, Project), Diagnostic> {
        if !path.exists() {
            let advice = "Name a project's folder, or a bundle that `weft export` wrote.";
            return Err(Diagnostic::error("there is no project here").advise(advice).in_file(path.display()));
        }
        let state = state.map(absolute).transpose()?;
        let whole = absolute(path)?;
        let is_manifest = whole.is_file() && whole.ends_with(AssetId::project().path());
        let (folder, bundle, files) = if whole.is_dir() || is_manifest {
            let folder = whole.parent().filter(|_| is_manifest).unwrap_or(&whole);
            (folder.to_owned(), None, read_folder(folder)?)
        } else {
            let bundle = Bundle::read(path)?;
            let folder = bundle::working_folder::prepare(&bundle, &whole, state.as_deref())?;
            (folder, Some(whole), bundle.assets().map(|(id, bytes)| (id, Ok(bytes.to_vec()))).collect())
        };
        let (project, stored) = load(files);
        let state_folder = state.unwrap_or_else(|| folder.join(STATE_FOLDER));
        Ok((Self { folder, state_folder, bundle, stored }, project))
    }

    /// Starts a project in a folder that is new, or that holds no project yet.
    pub fn create(folder: &Path, name: &str) -> Result<(Self, Project), Diagnostic> {
        let files = Project::new(name).files().into_iter().map(|(id, text)| (id.path(), text.into_bytes()));
        Bundle { files: files.collect() }.unpack(folder)?;
        Self::open(folder)
    }

    /// The folder to which the project's paths are relative. It is absolute.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where local state is kept. It may not exist yet.
    pub fn state_folder(&self) -> &Path {
        &self.state_folder
    }

    /// Where the local state of the named environment is kept, or else that of the default one.
    pub fn environment_folder(&self, project: &Project, environment: Option<&str>) -> PathBuf {
        let environment = environment.or(project.manifest.default_environment.as_deref());
        crate::history::environment_folder(&self.state_folder, environment)
    }

    /// What to open to get this project again: its folder or its bundle.
    pub fn location(&self) -> &Path {
        self.bundle.as_deref().unwrap_or(&self.folder)
    }

    /// Writes the assets that changed and removes those that are gone. If another program has changed any of their
    /// files meanwhile, it writes nothing.
    pub fn save(&mut self, project: &Project) -> Result<(), Diagnostic> {
        let changes = self.changes(project)?;
        match self.bundle.clone() {
            _ if changes.is_empty() => Ok(()),
            Some(file) => self.save_in_bundle(&file, changes),
            None => self.save_in_folder(changes),
        }
    }

    /// The bytes that each asset's file would hold after saving, broken assets included.
    pub(crate) fn asset_files(&self, project: &Project) -> Result<BTreeMap<String, Vec<u8>>, Diagnostic> {
        let mut files: BTreeMap<_, _> =
            self.stored.iter().map(|(id, asset)| (id.path(), asset.bytes.clone())).collect();
        if let Some(unread) = project.broken.iter().find(|broken| !self.stored.contains_key(&broken.id)) {
            return Err(unread.problem.clone());
        }
        apply(&self.changes(project)?, &mut files);
        Ok(files)
    }

    fn changes(&self, project: &Project) -> Result<Changes, Diagnostic> {
        let files = project.files();
        let is_gone = |id: &AssetId| !files.contains_key(id) && project.problem_of(id).is_none();
        let gone = self.stored.iter().filter(|(id, stored)| stored.spelled.is_some() && is_gone(id));
        let mut changes: Changes = gone.map(|(id, _)| (id.clone(), None)).collect();
        for (id, text) in files {
            let (cause, advice) = match self.stored.get(&id).map(|stored| &stored.spelled) {
                Some(Some(spelled)) if *spelled == text => continue,
                Some(None) => ("a broken file has this name", "Mend or remove that file, or choose another name."),
                None if !is_valid_name(&id.name) => {
                    ("this name cannot be a file's name", r#"Choose one without < > : " / \ | ? or *."#)
                }
                _ => {
                    changes.insert(id, Some(text));
                    continue;
                }
            };
            return Err(Diagnostic::error(cause).advise(advice).at(place_of(&id)));
        }
        Ok(changes)
    }

    fn save_in_folder(&mut self, mut changes: Changes) -> Result<(), Diagnostic> {
        self.rename_by_case(&mut changes)?;
        for (id, text) in &changes {
            self.check_unchanged(id, disk::read_if_present(&self.folder.join(id.path()))?.as_deref(), text)?;
        }
        // Writes come first, so that a failure halfway through a rename leaves both files and not neither.
        let (writes, removals): (Vec<_>, Vec<_>) = changes.into_iter().partition(|(_, text)| text.is_some());
        for (id, text) in writes.into_iter().chain(removals) {
            let path = self.folder.join(id.path());
            text.as_ref().map_or_else(|| disk::remove(&path), |text| disk::replace(&path, text.as_bytes()))?;
            self.remember(id, text);
        }
        write_schemas(&self.folder)
    }

    /// Where file names ignore case, writing `Orders` and then removing `orders` would leave nothing.
    fn rename_by_case(&mut self, changes: &mut Changes) -> Result<(), Diagnostic> {
        let added: Vec<AssetId> = changes.keys().filter(|id| !self.stored.contains_key(id)).cloned().collect();
        for new in added {
            let is_alike = |old: &AssetId| old.path().to_lowercase() == new.path().to_lowercase();
            let Some((old, _)) = changes.iter().find(|(old, text)| text.is_none() && is_alike(old)) else { continue };
            let (old, from, to) = (old.clone(), self.folder.join(old.path()), self.folder.join(new.path()));
            if to.exists() && disk::read_if_present(&from)? == disk::read_if_present(&to)? {
                fs::rename(&from, &to).map_err(|error| disk::failure("rename the file", &from, &error))?;
                changes.remove(&old);
                let moved = self.stored.remove(&old);
                self.stored.extend(moved.map(|stored| (new, stored)));
            }
        }
        Ok(())
    }

    fn save_in_bundle(&mut self, file: &Path, changes: Changes) -> Result<(), Diagnostic> {
        let mut bundle = Bundle::read(file)?;
        for (id, text) in &changes {
            self.check_unchanged(id, bundle.files.get(&id.path()).map(Vec::as_slice), text)?;
        }
        apply(&changes, &mut bundle.files);
        bundle.write(file)?;
        changes.into_iter().for_each(|(id, text)| self.remember(id, text));
        Ok(())
    }

    /// Nothing can be lost if the file is absent, is as we left it, or already holds the new text.
    fn check_unchanged(&self, id: &AssetId, found: Option<&[u8]>, text: &Option<String>) -> Result<(), Diagnostic> {
        let known = self.stored.get(id).map(|stored| &*stored.bytes);
        if found.is_none() || found == known || found == text.as_deref().map(str::as_bytes) {
            return Ok(());
        }
        Err(Diagnostic::error("another program has changed this file, so nothing was saved")
            .advise("Open the project again to take that change, or move the file away to keep your own.")
            .at(place_of(id)))
    }

    fn remember(&mut self, id: AssetId, text: Option<String>) {
        match text {
            Some(text) => self.stored.insert(id, Stored { bytes: text.clone().into_bytes(), spelled: Some(text) }),
            None => self.stored.remove(&id),
        };
    }
}

fn apply(changes: &Changes, files: &mut BTreeMap<String, Vec<u8>>) {
    for (id, text) in changes {
        match text {
            Some(text) => files.insert(id.path(), text.clone().into_bytes()),
            None => files.remove(&id.path()),
        };
    }
}

fn place_of(id: &AssetId) -> Place {
    Place { asset: Some(id.clone()), file: Some(id.path()), ..Place::default() }
}

/// With no closing slash and no `..`, so that the paths of the files within start with it.
fn absolute(path: &Path) -> Result<PathBuf, Diagnostic> {
    let whole = std::path::absolute(path).map_err(|error| disk::failure("use this path", path, &error))?;
    let climbs = whole.components().any(|part| part == Component::ParentDir);
    Ok(climbs.then(|| fs::canonicalize(&whole).ok()).flatten().unwrap_or_else(|| whole.components().collect()))
}

type Files = BTreeMap<AssetId, Result<Vec<u8>, Diagnostic>>;

/// Differs once an asset of the project at this [`Store::location`] has been added, changed or removed.
pub fn stamp(location: &Path) -> impl PartialEq + Send + use<> {
    let files = match asset_ids(location) {
        Ok(ids) => ids.iter().map(|id| location.join(id.path())).collect(),
        Err(_) => vec![location.to_owned()],
    };
    let facts = |file: &Path| fs::metadata(file).map(|facts| (facts.len(), facts.modified().ok())).ok();
    files.into_iter().map(|file| (file.clone(), facts(&file))).collect::<BTreeMap<_, _>>()
}

/// Makes a folder for local state. Git is kept out of a project's own, and a folder that `--state` names is left as it is.
pub(crate) fn make_state_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let own = folder.ancestors().take(3).find(|state| state.ends_with(STATE_FOLDER));
    let absent = own.map(|state| state.join(".gitignore")).filter(|file| file.symlink_metadata().is_err());
    absent.map_or(Ok(()), |file| fs::write(file, "*\n"))
}

fn read_folder(folder: &Path) -> Result<Files, Diagnostic> {
    Ok(asset_ids(folder)?.into_iter().map(|id| (id.clone(), disk::read(&folder.join(id.path())))).collect())
}

fn asset_ids(folder: &Path) -> Result<Vec<AssetId>, Diagnostic> {
    let mut ids = vec![AssetId::project()];
    if !folder.join(ids[0].path()).exists() {
        let advice = "Name the folder that holds `weft.json`, or start a new project in the designer.";
        return Err(Diagnostic::error("this folder is not a Weft project").advise(advice).in_file(folder.display()));
    }
    for name in AssetKind::ALL.into_iter().filter_map(AssetKind::folder) {
        let path = folder.join(name);
        let entries = match fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries.map_err(|error| disk::failure("list the folder", &path, &error))?,
        };
        let paths = entries.iter().map(|entry| format!("{name}/{}", entry.file_name().display()));
        ids.extend(paths.filter_map(|path| AssetId::from_path(&path)));
    }
    Ok(ids)
}

fn load(files: Files) -> (Project, BTreeMap<AssetId, Stored>) {
    let mut project = Project::default();
    for (id, bytes) in &files {
        let not_text = |_| Diagnostic::error("the file is not UTF-8 text").advise("Save it again as UTF-8.");
        match bytes.as_deref().map_err(Clone::clone).and_then(|bytes| str::from_utf8(bytes).map_err(not_text)) {
            Ok(text) => project.load(id.clone(), text),
            Err(problem) => project.broken.push(BrokenAsset { id: id.clone(), problem: problem.at(place_of(id)) }),
        }
    }
    let mut spelled = project.files();
    let stored = files.into_iter().filter_map(|(id, bytes)| {
        let stored = Stored { bytes: bytes.ok()?, spelled: spelled.remove(&id) };
        Some((id, stored))
    });
    (project, stored.collect())
}

/// The JSON Schema of one kind of asset, as it is published.
pub fn schema_text(kind: AssetKind) -> String {
    format!("{:#}\n", kind.json_schema().to_value())
}

/// Keeps the schemas where each asset's `$schema` points, so that text editors check and complete offline.
pub(crate) fn write_schemas(folder: &Path) -> Result<(), Diagnostic> {
    let state = folder.join(STATE_FOLDER);
    // A project from elsewhere could link these to any file of the user's.
    let is_linked = |path: &Path| path.ancestors().take_while(|part| part.starts_with(&state)).any(Path::is_symlink);
    let schemas = AssetKind::ALL.map(|kind| (folder.join(kind.schema_path()), schema_text(kind)));
    // This one keeps git out even where the project's own `.gitignore` does not.
    for (path, text) in schemas.into_iter().chain([(state.join(".gitignore"), "*\n".into())]) {
        if !is_linked(&path) && disk::read_if_present(&path)?.as_deref() != Some(text.as_bytes()) {
            disk::replace(&path, text.as_bytes())?;
        }
    }
    Ok(())
}
