//! Structures from files.

use std::path::Path;

use weft_model::{Asset, AssetId, Diagnostic, Structure};

use crate::disk;

pub fn read_structure(file: &Path) -> Result<Structure, Diagnostic> {
    let name = file.display().to_string();
    Structure::from_json(&AssetId::structure(&name), &String::from_utf8_lossy(&disk::read(file)?))
}
