//! The designer as WebAssembly.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use wasm_bindgen_cli_support::Bindgen;

use crate::shell::{self, output, program, root, run, target_folder};

const TARGET: &str = "wasm32-unknown-unknown";

pub fn cargo(subcommand: &str) -> Result<Command> {
    let libraries = output(program("rustc").args(["--print", "target-libdir", "--target", TARGET]));
    if !libraries.is_some_and(|folder| Path::new(&folder).exists()) {
        run(program("rustup").args(["target", "add", TARGET]))?;
    }
    Ok(shell::cargo(&format!("{subcommand} --locked --package weft-ui --lib --target {TARGET}")))
}

/// Leaves the module and its JavaScript where the app embeds them, and beside `weft`, which serves them.
pub fn build(mut cargo_rustc: Command, release: bool) -> Result<()> {
    run(cargo_rustc.args(["--crate-type", "cdylib"]).args(release.then_some("--release")))?;
    let profile = if release { "release" } else { "debug" };
    let module = target_folder().join(format!("{TARGET}/{profile}/weft_ui.wasm"));
    let (bound, stamp_file) = (root().join("src-tauri/web/pkg"), target_folder().join(TARGET).join("bound"));

    // Binding again would touch the files, and so rebuild the app.
    let modified = |file: &Path| fs::metadata(file).and_then(|metadata| metadata.modified()).ok();
    let stamp = || format!("{module:?} {:?} {:?}", modified(&module), modified(&bound.join("weft_ui_bg.wasm")));
    if fs::read_to_string(&stamp_file).ok() != Some(stamp()) {
        let mut bindgen = Bindgen::new();
        bindgen.input_path(&module).web(true)?.typescript(false).remove_name_section(true).generate(&bound)?;
        fs::write(&stamp_file, stamp())?;
    }
    let served = target_folder().join(profile).join("designer");
    fs::create_dir_all(&served)?;
    for name in ["weft_ui.js", "weft_ui_bg.wasm"] {
        fs::copy(bound.join(name), served.join(name))?;
    }
    Ok(())
}
