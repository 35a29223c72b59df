//! An environment's tokens. Each is a file that is named by the secret's hash and never changes, so a token is valid
//! exactly while its file is there.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use weft_model::{AssetId, Diagnostic, diagnostic::unknown};

use crate::{disk, store::make_state_folder};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub grant: Grant,
    /// Such as `2027-01-04T09:30:00+01:00`.
    pub created: String,
}

/// What a token opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// Every task, publication and subscription, also those that are added later.
    All,
    Only(Vec<AssetId>),
    /// The designer, and nothing else.
    Designer,
}

impl Grant {
    pub fn allows(&self, asset: &AssetId) -> bool {
        match self {
            Self::All => true,
            Self::Only(assets) => assets.contains(asset),
            Self::Designer => false,
        }
    }
}

impl Token {
    pub fn new(name: &str, grant: Grant) -> Self {
        let created = chrono::Local::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, false);
        Self { name: name.into(), grant, created }
    }
}

pub struct Tokens {
    folder: PathBuf,
    /// The files that have been read, by their names.
    known: Mutex<HashMap<String, Arc<Token>>>,
}

impl Tokens {
    /// `state` is an environment's folder.
    pub fn at(state: &Path) -> Self {
        Self { folder: state.join("tokens"), known: Mutex::default() }
    }

    /// Gives the secret, which is kept nowhere.
    pub fn create(&self, name: &str, grant: Grant) -> Result<String, Diagnostic> {
        // Basic authentication ends the user's name at the first colon.
        if name.trim().is_empty() || name.contains(|c: char| c == ':' || c.is_control()) {
            return Err(Diagnostic::error("a token's name cannot be empty, or hold a colon or a control character")
                .advise("Name it after the program that will use it, such as `crm`."));
        }
        let failed = |error| disk::failure("keep the token", &self.folder, &error);
        self.folder.parent().map(make_state_folder).transpose().map_err(failed)?;
        let turn = disk::open_lock(&self.folder.join("lock")).map_err(failed)?;
        turn.lock().map_err(failed)?;
        if self.list()?.iter().any(|token| token.name == name) {
            return Err(Diagnostic::error(format!("there is already a token `{name}`"))
                .advise("Choose another name, or revoke that one first."));
        }
        let (secret, token) = (new_secret()?, serde_json::to_vec(&Token::new(name, grant)));
        disk::create(&self.folder.join(file_name(&secret)), &token.expect("a token is plain data"))?;
        Ok(secret)
    }

    /// By name.
    pub fn list(&self) -> Result<Vec<Token>, Diagnostic> {
        let mut tokens: Vec<Token> = self.files()?.into_iter().map(|(_, token)| token).collect();
        tokens.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tokens)
    }

    pub fn revoke(&self, name: &str) -> Result<(), Diagnostic> {
        let files = self.files()?;
        let names = files.iter().map(|(_, token)| &*token.name);
        let found = files.iter().find(|(_, token)| token.name == name);
        disk::remove(&found.ok_or_else(|| unknown("token", name, names))?.0)
    }

    /// The token that has this secret now.
    pub fn find(&self, secret: &str) -> Option<Arc<Token>> {
        let name = file_name(secret);
        let file = Some(self.folder.join(&name)).filter(|file| file.exists())?;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&name) {
            known.insert(name.clone(), Arc::new(read(&file).ok()?));
        }
        known.get(&name).cloned()
    }

    fn files(&self) -> Result<Vec<(PathBuf, Token)>, Diagnostic> {
        let entries = match fs::read_dir(&self.folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|error| disk::failure("list the folder", &self.folder, &error))?,
        };
        let files = entries.iter().map(fs::DirEntry::path).filter(|file| file.extension() == Some("json".as_ref()));
        files.map(|file| read(&file).map(|token| (file, token))).collect()
    }
}

/// 256 random bits, which no one can guess, so a quick hash is enough to keep them.
fn new_secret() -> Result<String, Diagnostic> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| Diagnostic::error(format!("there are no random numbers: {error}")))?;
    Ok(format!("weft_{}", hex(&bytes)))
}

/// The secret's hash, spelled as the name of its file.
fn file_name(secret: &str) -> String {
    hex(&Sha256::digest(secret)) + ".json"
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn read(file: &Path) -> Result<Token, Diagnostic> {
    serde_json::from_slice(&disk::read(file)?).map_err(|error| {
        Diagnostic::error(format!("this token is damaged: {error}")).advise("Delete the file.").in_file(file.display())
    })
}
