//! Pictures of the designer, which its tests take on their way.

use std::{fs, path::PathBuf};

use anyhow::Result;

use crate::{
    shell::{cargo, root, run, target_folder},
    test,
};

/// The modules of `tests/e2e` whose tests take pictures.
const MODULES: &str = "jobs:: insight:: screens::";

/// Takes all, renews those that the manual shows, and gives the folder with all.
pub fn take() -> Result<PathBuf> {
    let folder = target_folder().join("pictures");
    fs::create_dir_all(&folder)?;
    let mut tests = cargo(&format!("{} --test e2e -- --include-ignored {MODULES}", test::TEST));
    run(test::linted(&mut tests).env("WEFT_PICTURES", &folder))?;
    for shown in fs::read_dir(root().join("docs/pictures"))? {
        let shown = shown?.path();
        let name = shown.file_stem().unwrap_or_default().display();
        fs::copy(folder.join(format!("{name}-light-1280.png")), &shown)?;
    }
    Ok(folder)
}
