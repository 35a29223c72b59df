//! The installer for this system, made by Tauri's own bundler.

use std::{env::consts::EXE_SUFFIX, fs, path::PathBuf};

use anyhow::{Context, Result};

use crate::{
    app,
    servers::{self, Registry},
    shell::{cargo, output, program, root, run, target_folder},
};

/// Gives the folder that holds it.
pub fn build(release: bool) -> Result<PathBuf> {
    let built = app::build(release)?.with_file_name("");
    run(cargo("build --locked --workspace --bin weft").args(release.then_some("--release")))?;

    // The bundler takes a second program by a name that ends in the target's.
    let host = output(program("rustc").args(["--print", "host-tuple"])).context("rustc does not tell its host")?;
    fs::copy(built.join(format!("weft{EXE_SUFFIX}")), built.join(format!("weft-{host}{EXE_SUFFIX}")))?;
    let (weft, designer, config) = (built.join("weft"), built.join("designer"), built.join("bundle.json"));
    fs::write(
        &config,
        format!(r#"{{"bundle": {{"externalBin": [{weft:?}], "resources": {{{designer:?}: "designer"}}}}}}"#),
    )?;

    let tools = servers::pinned("tauri", &Registry::Npm, &["@tauri-apps/cli@2.13.1"])?;
    let mut bundler = program("node");
    bundler.arg(tools.join("node_modules/@tauri-apps/cli/tauri.js")).args(["bundle", "--config"]).arg(config);
    bundler.current_dir(root().join("src-tauri")).env("CARGO_TARGET_DIR", target_folder());
    run(bundler.args((!release).then_some("--debug")))?;
    Ok(built.join("bundle"))
}
