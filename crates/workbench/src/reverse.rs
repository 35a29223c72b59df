//! Structures from files.

use std::path::Path;

use weft_formats::schema;
use weft_model::{Asset, AssetId, Diagnostic, Place, Structure};

use crate::disk;

/// Reads a saved structure, an XSD or a JSON Schema. `root` names the schema's element that documents start with.
pub fn read_structure(file: &Path, root: Option<&str>) -> Result<Structure, Diagnostic> {
    if schema::is_schema(file) {
        return schema::reverse(file, root);
    }
    let text = disk::read(file)?;
    Structure::from_json(&AssetId::structure(""), &String::from_utf8_lossy(&text)).map_err(|mut problem| {
        problem.place = Place { asset: None, file: Some(file.display().to_string()), ..problem.place.clone() };
        problem.advise("Name an XSD, a JSON Schema, or a structure such as `weft reverse --json` prints.")
    })
}
