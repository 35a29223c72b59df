//! The designer as WebAssembly.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

use crate::shell::{cargo, output, program, root, run, target_folder};

const TARGET: &str = "wasm32-unknown-unknown";
/// The oldest Rust, from our minimum on, for which conda-forge has this target.
const CONDA_RUST: &str = "1.96.0";

/// A Rust that can build for the browser.
pub enum Toolchain {
    Usual,
    Conda(PathBuf),
}

impl Toolchain {
    pub fn find_or_install() -> Result<Self> {
        let libraries = output(program("rustc").args(["--print", "target-libdir", "--target", TARGET]));
        if libraries.is_some_and(|folder| Path::new(&folder).exists()) {
            return Ok(Self::Usual);
        }
        let prefix = dirs::cache_dir().context("this user has no cache folder")?.join("weft/wasm-toolchain");
        if prefix.join("lib/rustlib").join(TARGET).exists() {
            return Ok(Self::Conda(prefix));
        }
        if run(program("rustup").args(["target", "add", TARGET])).is_ok() {
            return Ok(Self::Usual);
        }
        let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
        run(program("micromamba").args(["create", "-y", "-c", "conda-forge", "-p"]).arg(&prefix).args(packages))
            .with_context(|| format!("Rust lacks the target {TARGET}: install rustup or micromamba, then try again"))?;
        Ok(Self::Conda(prefix))
    }

    /// Its target folder is its own, because two compilers would undo each other's work in one.
    fn cargo(&self, subcommand: &str) -> Result<Command> {
        let mut command = cargo(&format!("{subcommand} --locked --package weft-ui --lib --target {TARGET}"));
        command.env("CARGO_TARGET_DIR", target_folder().join("wasm"));
        if let Self::Conda(prefix) = self {
            let usual = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&usual)))?;
            // Cargo looks for `cargo-clippy` in its home first, unless PATH says where that home comes.
            command.env("PATH", path).env("RUSTC", prefix.join("bin/rustc"));
            command.env_remove("CARGO").env_remove("LD_LIBRARY_PATH");
        }
        Ok(command)
    }

    pub fn clippy(&self) -> Result<()> {
        run(self.cargo("clippy")?.args(["--", "-D", "warnings"]))
    }

    /// Leaves the module and its JavaScript where the app embeds them.
    pub fn build(&self, release: bool) -> Result<()> {
        run(self.cargo("rustc")?.args(["--crate-type", "cdylib"]).args(release.then_some("--release")))?;
        let profile = if release { "release" } else { "debug" };
        let module = target_folder().join(format!("wasm/{TARGET}/{profile}/weft_ui.wasm"));
        let (bound, stamp_file) = (root().join("src-tauri/web/pkg"), target_folder().join("wasm/bound"));
        // Binding again would touch the files, and so rebuild the app.
        let modified = |file: &Path| fs::metadata(file).and_then(|metadata| metadata.modified()).ok();
        let stamp = || format!("{module:?} {:?} {:?}", modified(&module), modified(&bound.join("weft_ui_bg.wasm")));
        if fs::read_to_string(&stamp_file).ok() != Some(stamp()) {
            let mut bindgen = Bindgen::new();
            bindgen.input_path(&module).web(true)?.typescript(false).remove_name_section(true).generate(&bound)?;
            fs::write(&stamp_file, stamp())?;
        }
        Ok(())
    }
}
