//! XML Schema.

mod content;
mod library;
mod nodes;
mod simple;
mod tag;
mod validator;

use std::path::{Path, PathBuf};

use weft_model::{Diagnostic, Structure, diagnostic::unknown};

use self::library::Library;
pub(super) use self::validator::Validator;

pub(super) fn files_of(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    Ok(Library::open(path)?.files)
}

pub(super) fn roots(path: &Path) -> Result<Vec<String>, Diagnostic> {
    Ok(Library::open(path)?.roots().into_iter().map(|element| element.name().to_owned()).collect())
}

pub(super) fn reverse(path: &Path, root: Option<&str>) -> Result<Structure, Diagnostic> {
    let library = Library::open(path)?;
    let roots = library.roots();
    let element = roots.iter().find(|element| root.is_none_or(|name| element.name() == name));
    let element = element.ok_or_else(|| match root {
        Some(name) => unknown("root element", name, roots.iter().map(|element| element.name())),
        None => Diagnostic::error("the schema declares no element that a document could start with")
            .advise("Choose the schema that includes or imports this one."),
    })?;
    nodes::structure_of(&library, element)
}
