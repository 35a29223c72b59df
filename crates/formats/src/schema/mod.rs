//! XSD and JSON Schema: the structures that they describe, and validation against them.
//!
//! Nothing is fetched from the network. A reference is looked for beside the file that makes it.

mod json;
mod locate;
mod xsd;

use std::{
    io::BufRead,
    path::{Path, PathBuf},
};

use weft_model::{
    Diagnostic, Structure,
    format::{Format, extension_of},
};

fn is_xsd(path: &Path) -> bool {
    extension_of(&path.to_string_lossy()).0 == "xsd"
}

/// Whether the file is an XSD or a JSON Schema, as opposed to a sample or a saved structure.
pub fn is_schema(path: &Path) -> bool {
    is_xsd(path) || json::is_schema(path)
}

/// What a document of this schema may start with, likeliest first: an XSD's global elements, or a JSON Schema itself
/// and its definitions.
pub fn roots(path: &Path) -> Result<Vec<String>, Diagnostic> {
    if is_xsd(path) { xsd::roots(path) } else { json::roots(path) }
}

/// The structure of the documents that start with `root`, which is by default the first of [`roots`].
pub fn reverse(path: &Path, root: Option<&str>) -> Result<Structure, Diagnostic> {
    let (structure, format) =
        if is_xsd(path) { (xsd::reverse(path, root), Format::Xml) } else { (json::reverse(path, root), Format::Json) };
    let mut structure = structure.map_err(|problem| problem.in_file(path.display()))?;
    structure.options.format = Some(format);
    structure.origin.schema = Some(path.to_string_lossy().into_owned());
    Ok(structure)
}

/// The schema's own file, then every file that it refers to, however indirectly.
pub fn files_of(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if is_xsd(path) { xsd::files_of(path) } else { json::files_of(path) }
}

/// A compiled schema, which any number of threads may use.
pub struct Validator(Compiled);

enum Compiled {
    Xsd(xsd::Validator),
    Json(Box<json::Validator>),
}

impl Validator {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let compiled = match is_xsd(path) {
            true => xsd::Validator::open(path).map(Compiled::Xsd),
            false => json::Validator::open(path).map(Box::new).map(Compiled::Json),
        };
        compiled.map(Self).map_err(|problem| problem.in_file(path.display()))
    }

    /// The format of the documents that it validates.
    pub fn format(&self) -> Format {
        match self.0 {
            Compiled::Xsd(_) => Format::Xml,
            Compiled::Json(_) => Format::Json,
        }
    }

    /// The error gives the first fault's path within the document, its cause, and how many more there are.
    pub fn validate(&self, document: &str) -> Result<(), Diagnostic> {
        self.validate_from(document.trim_start_matches('\u{feff}').as_bytes())
    }

    /// Takes UTF-8. XML is checked as it streams by, and JSON is held in memory.
    pub fn validate_from(&self, document: impl BufRead) -> Result<(), Diagnostic> {
        match &self.0 {
            Compiled::Xsd(validator) => validator.validate(document),
            Compiled::Json(validator) => validator.validate(document),
        }
    }
}

fn invalid_at(path: &str, cause: &str, faults: usize) -> Diagnostic {
    let more = if faults > 1 { format!(" (and {} more)", faults - 1) } else { String::new() };
    let path = if path.is_empty() { "/" } else { path };
    Diagnostic::error(format!("the document is not valid at {path}: {}{more}", cause.trim_end_matches('.')))
}

fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path)
        .map_err(|error| Diagnostic::error(format!("the schema cannot be read: {error}")).in_file(path.display()))
}

/// A schema's documentation on one line.
fn description(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A schema fetches nothing from the network, and so it cannot lie in a file store.
pub fn require_local(path: &str) -> Result<(), Diagnostic> {
    if !weft_model::location::is_url(path) {
        return Ok(());
    }
    let problem = Diagnostic::error("a schema must be on this computer").in_file(path);
    Err(problem.advise("Copy it into the project, with the files that it refers to."))
}
