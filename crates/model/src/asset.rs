//! What every project file shares: its place in the folder, its format version and its spelling as JSON.

use std::{
    fmt,
    hash::Hash,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de, de::DeserializeOwned};

use crate::{Diagnostic, Place};

/// The version of the file format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The version of the file format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FormatVersion(pub u32);

impl Default for FormatVersion {
    fn default() -> Self {
        Self(FORMAT_VERSION)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssetKind {
    Project,
    Pipeline,
    Mapping,
    Structure,
    Test,
    Account,
    Task,
    Application,
    Topic,
    Publication,
    Subscription,
}

impl AssetKind {
    pub const ALL: [Self; 11] = [
        Self::Project,
        Self::Pipeline,
        Self::Mapping,
        Self::Structure,
        Self::Account,
        Self::Task,
        Self::Application,
        Self::Topic,
        Self::Publication,
        Self::Subscription,
        Self::Test,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Pipeline => "pipeline",
            Self::Mapping => "mapping",
            Self::Structure => "structure",
            Self::Test => "test",
            Self::Account => "account",
            Self::Task => "task",
            Self::Application => "application",
            Self::Topic => "topic",
            Self::Publication => "publication",
            Self::Subscription => "subscription",
        }
    }

    /// The folder that holds assets of this kind. The project's own file lies at the top.
    pub fn folder(self) -> Option<&'static str> {
        match self {
            Self::Project => None,
            Self::Pipeline => Some("pipelines"),
            Self::Mapping => Some("mappings"),
            Self::Structure => Some("structures"),
            Self::Test => Some("tests"),
            Self::Account => Some("accounts"),
            Self::Task => Some("tasks"),
            Self::Application => Some("applications"),
            Self::Topic => Some("topics"),
            Self::Publication => Some("publications"),
            Self::Subscription => Some("subscriptions"),
        }
    }

    pub fn json_schema(self) -> schemars::Schema {
        match self {
            Self::Project => schemars::schema_for!(crate::project::Manifest),
            Self::Pipeline => schemars::schema_for!(crate::Pipeline),
            Self::Mapping => schemars::schema_for!(crate::Mapping),
            Self::Structure => schemars::schema_for!(crate::Structure),
            Self::Test => schemars::schema_for!(crate::Test),
            Self::Account => schemars::schema_for!(crate::Account),
            Self::Task => schemars::schema_for!(crate::Task),
            Self::Application => schemars::schema_for!(crate::Application),
            Self::Topic => schemars::schema_for!(crate::Topic),
            Self::Publication => schemars::schema_for!(crate::Publication),
            Self::Subscription => schemars::schema_for!(crate::Subscription),
        }
    }

    /// Where a project keeps its copy of this kind's JSON Schema, for text editors.
    pub fn schema_path(self) -> String {
        format!(".weft/schemas/{}.schema.json", self.word())
    }

    /// The `$schema` of a new asset.
    pub fn schema_link(self) -> String {
        let up = if self.folder().is_some() { "../" } else { "" };
        format!("{up}{}", self.schema_path())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AssetId {
    pub kind: AssetKind,
    /// The file's name without `.json`.
    pub name: String,
}

impl AssetId {
    pub fn new(kind: AssetKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn project() -> Self {
        Self { kind: AssetKind::Project, name: "weft".into() }
    }

    pub fn pipeline(name: impl Into<String>) -> Self {
        Self { kind: AssetKind::Pipeline, name: name.into() }
    }

    pub fn mapping(name: impl Into<String>) -> Self {
        Self { kind: AssetKind::Mapping, name: name.into() }
    }

    pub fn structure(name: impl Into<String>) -> Self {
        Self { kind: AssetKind::Structure, name: name.into() }
    }

    pub fn test(name: impl Into<String>) -> Self {
        Self { kind: AssetKind::Test, name: name.into() }
    }

    /// The asset's file, relative to the project, with `/`.
    pub fn path(&self) -> String {
        match self.kind.folder() {
            Some(folder) => format!("{folder}/{}.json", self.name),
            None => format!("{}.json", self.name),
        }
    }

    /// The asset that a file of the project holds, if it holds one.
    pub fn from_path(path: &str) -> Option<Self> {
        let stem = path.strip_suffix(".json")?;
        let Some((folder, name)) = stem.split_once('/') else {
            return Some(Self::project()).filter(|project| project.name == stem);
        };
        let kind = AssetKind::ALL.into_iter().find(|kind| kind.folder() == Some(folder))?;
        (!name.contains('/') && !name.starts_with('.')).then(|| Self { kind, name: name.into() })
    }
}

impl fmt::Display for AssetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            AssetKind::Project => f.write_str("project"),
            kind => write!(f, "{} {}", kind.word(), self.name),
        }
    }
}

/// Whether every system can keep a file of this name.
pub fn is_valid_name(name: &str) -> bool {
    let refused = |c: char| c.is_control() || r#"<>:"/\|?*"#.contains(c);
    !name.is_empty() && name.len() <= 200 && name.trim() == name && !name.starts_with('.') && !name.contains(refused)
}

/// One JSON file of a project.
pub trait Asset: Serialize + DeserializeOwned {
    /// Reads the file. An error names the line and the cause.
    fn from_json(id: &AssetId, text: &str) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            version: FormatVersion,
        }

        let place = Place { asset: Some(id.clone()), file: Some(id.path()), ..Place::default() };
        let text = text.trim_start_matches('\u{feff}');
        // The version comes first: a newer file's unknown keys are not mistakes.
        if let Ok(Versioned { version: FormatVersion(version) }) = serde_json::from_str(text)
            && version > FORMAT_VERSION
        {
            let cause = format!("this file has format version {version}, and this Weft reads up to {FORMAT_VERSION}");
            return Err(Diagnostic::error(cause).advise("Upgrade Weft to open it.").at(place));
        }
        serde_json::from_str(text).map_err(|error| {
            let position = format!(" at line {} column {}", error.line(), error.column());
            let cause = error.to_string().replace(&position, "");
            let cause = cause.replace("unknown field", "unknown key").replace("missing field", "missing key");
            let place = Place { line: Some(error.line() as u64), column: Some(error.column() as u64), ..place };
            Diagnostic::error(cause.replace("unknown variant", "unknown choice"))
                .advise("Mend the file in a text editor, or restore it from git.")
                .at(place)
        })
    }

    /// The file's text, which is the same for the same asset.
    fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("assets have text keys only") + "\n"
    }
}

/// Reads an object and refuses a repeated key, which a merge in git can leave and which would hide an entry.
pub(crate) fn unique_keys<'de, D, K, V>(deserializer: D) -> Result<IndexMap<K, V>, D::Error>
where
    D: Deserializer<'de>,
    K: Deserialize<'de> + Eq + Hash + fmt::Display,
    V: Deserialize<'de>,
{
    struct Entries<K, V>(IndexMap<K, V>);

    impl<'de, K: Deserialize<'de> + Eq + Hash + fmt::Display, V: Deserialize<'de>> de::Visitor<'de> for Entries<K, V> {
        type Value = IndexMap<K, V>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: de::MapAccess<'de>>(mut self, mut entries: A) -> Result<Self::Value, A::Error> {
            while let Some(key) = entries.next_key::<K>()? {
                if self.0.contains_key(&key) {
                    return Err(de::Error::custom(format!("the key `{key}` appears twice")));
                }
                self.0.insert(key, entries.next_value()?);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_map(Entries(IndexMap::new()))
}

/// The name as a part of a path.
pub fn safe_name(name: &str) -> String {
    if is_valid_name(name) {
        name.into()
    } else {
        name.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect()
    }
}

/// The folder for one environment's local state.
pub fn environment_folder(state: &Path, environment: Option<&str>) -> PathBuf {
    environment.map_or_else(|| state.into(), |name| state.join("environments").join(safe_name(name)))
}
