//! What belongs to the user and to no project.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use weft_model::{
    Diagnostic,
    message::{Example, Preferences, Welcome},
};

use super::browse::spelled;
use crate::{disk, examples};

const PREFERENCES: &str = "preferences.json";

const TRUSTED: &str = "trusted.json";

pub struct User {
    home: PathBuf,
    preferences: Preferences,
}

impl User {
    pub fn load(home: PathBuf) -> Self {
        let saved = fs::read(home.join(PREFERENCES)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { home, preferences: saved.unwrap_or_default() }
    }

    pub fn remember(&mut self, preferences: Preferences) -> Result<(), Diagnostic> {
        self.preferences = preferences;
        let text = serde_json::to_string_pretty(&self.preferences).expect("preferences have text keys only");
        disk::replace(&self.home.join(PREFERENCES), text.as_bytes())
    }

    /// The list lies with the user, where no project can bring it along.
    pub fn trusts(&self, location: &Path) -> bool {
        self.trusted().contains(&spelled(&location.canonicalize().unwrap_or(location.into())))
    }

    pub fn trust(&self, location: &Path) -> Result<(), Diagnostic> {
        let mut trusted = self.trusted();
        trusted.insert(spelled(&location.canonicalize().unwrap_or(location.into())));
        disk::replace(&self.home.join(TRUSTED), &serde_json::to_vec_pretty(&trusted).expect("a list of texts is JSON"))
    }

    fn trusted(&self) -> BTreeSet<String> {
        fs::read(self.home.join(TRUSTED)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn examples_folder(&self) -> PathBuf {
        self.home.join("examples")
    }

    pub fn projects_folder(&self) -> PathBuf {
        self.home.join("projects")
    }

    pub fn welcome(&self, opening: bool) -> Welcome {
        // If it cannot be made, the picker says so when it is shown.
        fs::create_dir_all(self.projects_folder()).ok();
        let places = [
            ("My projects", Some(self.projects_folder())),
            ("Home", dirs::home_dir()),
            ("Desktop", dirs::desktop_dir()),
            ("Documents", dirs::document_dir()),
            ("Downloads", dirs::download_dir()),
        ];
        let places = places.into_iter().filter_map(|(name, path)| Some((name.into(), spelled(&path?)))).collect();
        let example = |examples::Example { name, title, description }| Example { name, title, description };
        let mut preferences = self.preferences.clone();
        preferences.recent.retain(|path| fs::exists(path).unwrap_or(false));
        let examples = examples::list().into_iter().map(example).collect();
        let functions = weft_engine::functions();
        Welcome { preferences, examples, places, functions, opening }
    }
}
