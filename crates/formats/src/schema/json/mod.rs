//! JSON Schema, drafts 4 to 2020-12.

mod library;
mod nodes;
mod outline;

use std::{
    io::BufRead,
    path::{Path, PathBuf},
};

use jsonschema::{Retrieve, Uri};
use serde_json::Value;
use weft_model::{Diagnostic, Structure, diagnostic::unknown};

use self::library::{Library, address_of};
use super::invalid_at;

/// A file that may as well be a sample is looked into only up to this size.
const MAX_UNNAMED_BYTES: u64 = 16 << 20;

/// By its name, by the draft that it names, or by its look.
pub(super) fn is_schema(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if [".schema.json", ".jsonschema"].iter().any(|ending| name.ends_with(ending)) {
        return true;
    }
    let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_UNNAMED_BYTES);
    let Some(Ok(document)) = (is_small && name.ends_with(".json")).then(|| library::parse(path)) else { return false };
    match document["$schema"].as_str() {
        Some(draft) => draft.contains("json-schema.org/"),
        None => {
            let object = if document["type"] == "array" { &document["items"] } else { &document };
            let properties = object["properties"].as_object().filter(|properties| !properties.is_empty());
            object["type"] == "object" && properties.is_some_and(|properties| properties.values().all(Value::is_object))
        }
    }
}

pub(super) fn files_of(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    Ok(Library::open(path)?.files.into_iter().map(|file| file.path).collect())
}

/// The schema itself, under its file's name, and its definitions. It comes last if it holds nothing but them.
fn candidates<'a>(library: &'a Library, path: &Path) -> Vec<(String, &'a Value)> {
    let main = &library.files[0].content;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let definitions = ["$defs", "definitions"].into_iter().filter_map(|keyword| main[keyword].as_object()).flatten();
    let mut candidates = vec![(name.split('.').next().unwrap_or_default().to_owned(), main)];
    candidates.extend(definitions.map(|(name, schema)| (name.clone(), schema)));
    if ["type", "properties", "items", "$ref", "allOf", "oneOf", "anyOf"].iter().all(|key| main.get(key).is_none()) {
        candidates.rotate_left(1);
    }
    candidates
}

pub(super) fn roots(path: &Path) -> Result<Vec<String>, Diagnostic> {
    Ok(candidates(&Library::open(path)?, path).into_iter().map(|(name, _)| name).collect())
}

pub(super) fn reverse(path: &Path, root: Option<&str>) -> Result<Structure, Diagnostic> {
    let library = Library::open(path)?;
    let candidates = candidates(&library, path);
    match candidates.iter().find(|(name, _)| root.is_none_or(|root| root == name)) {
        Some((name, schema)) => Ok(nodes::structure_of(&library, name, schema)),
        None => Err(unknown("definition", root.unwrap_or_default(), candidates.iter().map(|(name, _)| &**name))),
    }
}

pub(super) struct Validator(jsonschema::Validator);

impl Validator {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let library = Library::open(path)?;
        let main = library.files[0].content.clone();
        let built = jsonschema::options().with_base_uri(address_of(0)).with_retriever(library).build(&main);
        built.map(Self).map_err(|error| {
            Diagnostic::error(format!("the schema is not valid at #{}: {}", error.instance_path(), cause_of(&error)))
        })
    }

    pub fn validate(&self, document: impl BufRead) -> Result<(), Diagnostic> {
        let document: Value = serde_json::from_reader(document)
            .map_err(|error| Diagnostic::error(format!("the document is not well-formed JSON: {error}")))?;
        if self.0.is_valid(&document) {
            return Ok(());
        }
        let mut faults = self.0.iter_errors(&document);
        faults.next().map_or(Ok(()), |first| {
            Err(invalid_at(&first.instance_path().to_string(), &cause_of(&first), 1 + faults.count()))
        })
    }
}

/// The message quotes the value, unless that is a whole tree or a long text.
fn cause_of(error: &jsonschema::ValidationError) -> String {
    let quoting = error.to_string();
    if quoting.len() <= 200 { quoting } else { error.masked_with("the value").to_string() }
}

impl Retrieve for Library {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        self.find(uri.as_str()).cloned().ok_or_else(|| "Weft fetches nothing from the network".into())
    }
}
