//! The desktop app.

use std::{env::consts::EXE_SUFFIX, path::PathBuf};

use anyhow::Result;

use crate::{
    shell::{cargo, run, target_folder},
    wasm,
};

/// Builds the designer and then the app that embeds it. Gives the program's path.
pub fn build(release: bool) -> Result<PathBuf> {
    wasm::build(wasm::cargo("rustc")?, release)?;
    // Selecting by `--package` would change the features of dependencies, and compile DataFusion a second time.
    run(cargo("build --locked --workspace --bin weft-app").args(release.then_some("--release")))?;
    Ok(target_folder().join(if release { "release" } else { "debug" }).join(format!("weft-app{EXE_SUFFIX}")))
}
