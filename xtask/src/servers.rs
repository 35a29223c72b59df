//! Installs the servers that `tests/e2e/servers` starts.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{
    shell::{output, program, run},
    system,
};

const DEBIAN: &[&str] = &["mariadb-client-core", "mariadb-server-core", "openssh-server", "postgresql"];

/// A folder in `weft/servers`, and the packages that it holds.
const PINNED: &[(&str, Registry, &[&str])] = &[
    ("azurite", Registry::Npm, &["azurite@3.38.0"]),
    ("mongodb", Registry::CondaForge, &["mongodb=8.0.23"]),
    ("python", Registry::PyPi, &["pyftpdlib==2.2.0", "pyopenssl==26.5.1", "pysqlbridge==2.1.3"]),
    ("seaweedfs", Registry::CondaForge, &["seaweedfs=4.18"]),
];

pub enum Registry {
    CondaForge,
    Npm,
    PyPi,
}

pub fn install() -> Result<()> {
    if !cfg!(target_os = "linux") {
        eprintln!("The test servers run on Linux only.");
        return Ok(());
    }
    system::install(DEBIAN)?;
    PINNED.iter().try_for_each(|(name, registry, packages)| pinned(name, registry, packages).map(drop))
}

/// Gives the folder that holds the packages.
pub fn pinned(name: &str, registry: &Registry, packages: &[&str]) -> Result<PathBuf> {
    let folder = dirs::cache_dir().context("this user has no cache folder")?.join("weft/servers").join(name);
    // It is written last, so an install that was cut short is done again.
    let (stamp, wanted) = (folder.join(".installed"), packages.join(" "));
    if !fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        registry.install(packages, &folder).with_context(|| format!("cannot install {wanted}"))?;
        fs::write(stamp, wanted)?;
    }
    Ok(folder)
}

impl Registry {
    fn install(&self, packages: &[&str], folder: &Path) -> Result<()> {
        match self {
            Self::CondaForge => {
                output(program("micromamba").arg("--version")).context("install micromamba, then try again")?;
                let create = ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
                run(program("micromamba").args(create).arg("--prefix").arg(folder).args(packages))
            }
            Self::Npm => {
                if output(program("npm").arg("--version")).is_none() {
                    system::install(&["npm"])?;
                }
                let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
                run(program(if cfg!(windows) { "npm.cmd" } else { "npm" })
                    .args(install)
                    .arg("--prefix")
                    .arg(folder)
                    .args(packages))
            }
            Self::PyPi => {
                if output(program("python3").args(["-m", "ensurepip", "--version"])).is_none() {
                    system::install(&["python3-venv"])?;
                }
                run(program("python3").args(["-m", "venv"]).arg(folder))?;
                run(program(folder.join("bin/pip")).args(["install", "--quiet"]).args(packages))
            }
        }
    }
}
