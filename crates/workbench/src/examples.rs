//! The example projects, which are built into the program.

use std::path::Path;

use include_dir::{Dir, include_dir};
use weft_model::{Asset, AssetId, Diagnostic, diagnostic::unknown, project::Manifest};

use crate::{bundle::Bundle, store::STATE_FOLDER};

static EXAMPLES: &[(&str, Dir)] = &[
    ("first-steps", include_dir!("$CARGO_MANIFEST_DIR/../../projects/first-steps")),
    ("orders-and-invoices", include_dir!("$CARGO_MANIFEST_DIR/../../projects/orders-and-invoices")),
    ("api-to-lake", include_dir!("$CARGO_MANIFEST_DIR/../../projects/api-to-lake")),
    ("table-api", include_dir!("$CARGO_MANIFEST_DIR/../../projects/table-api")),
    ("batches", include_dir!("$CARGO_MANIFEST_DIR/../../projects/batches")),
    ("hub", include_dir!("$CARGO_MANIFEST_DIR/../../projects/hub")),
    ("benchmarks", include_dir!("$CARGO_MANIFEST_DIR/../../projects/benchmarks")),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// The name of its folder, which [`unpack`] takes.
    pub name: String,
    pub title: String,
    pub description: String,
}

pub fn list() -> Vec<Example> {
    let id = AssetId::project();
    let described = EXAMPLES.iter().map(|(name, folder)| {
        let text = folder.get_file(id.path()).and_then(|file| file.contents_utf8()).unwrap_or_default();
        let manifest = Manifest::from_json(&id, text).expect("the examples are valid projects");
        Example { name: (*name).into(), title: manifest.name, description: manifest.description }
    });
    described.collect()
}

/// Makes the folder `into` a copy of the example. It writes over nothing.
pub fn unpack(name: &str, into: &Path) -> Result<(), Diagnostic> {
    let found = EXAMPLES.iter().find(|(known, _)| *known == name);
    let (_, top) = found.ok_or_else(|| unknown("example", name, EXAMPLES.iter().map(|(known, _)| *known)))?;
    let mut bundle = Bundle::default();
    let mut folders = vec![top];
    while let Some(folder) = folders.pop() {
        // Running an example in the source tree leaves these two behind.
        folders.extend(folder.dirs().filter(|folder| !["out", STATE_FOLDER].map(Path::new).contains(&folder.path())));
        let files = folder.files().map(|file| (file.path().to_string_lossy().into(), file.contents().to_vec()));
        bundle.files.extend(files);
    }
    bundle.unpack(into)
}
