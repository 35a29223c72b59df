//! The system packages that the app and the tests need.

use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{output, program, run};

pub const APP: &[&str] = &["build-essential", "pkg-config", "libwebkit2gtk-4.1-dev"];
pub const TESTS: &[&str] = &[
    "fonts-noto-cjk",
    "git",
    "libegl1",
    "libgl1",
    "libgl1-mesa-dri",
    "libxcursor1",
    "libxi6",
    "libxkbcommon-x11-0",
    "libxml2-utils",
    "time",
    "xauth",
    "xdotool",
    "xvfb",
];

/// Installs those of these Debian packages that are missing. On other systems it only says what is needed.
pub fn install(packages: &[&str]) -> Result<()> {
    if output(program("apt-get").arg("--version")).is_none() {
        if cfg!(target_os = "linux") {
            eprintln!("This is not Debian or Ubuntu, so install your system's equivalents of: {}", packages.join(" "));
        }
        eprintln!("If the build fails, see what Tauri needs here: https://v2.tauri.app/start/prerequisites/");
        return Ok(());
    }
    let is_installed = |package: &str| {
        let status = output(program("dpkg-query").args(["--show", "--showformat=${db:Status-Status}\n", package]));
        status.is_some_and(|status| status.lines().any(|line| line == "installed"))
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    // One unreachable source fails the update, although the others may have all that is needed.
    if let Err(error) = run(apt().arg("update")) {
        eprintln!("{error}");
    }
    run(apt().args(["install", "--yes", "--no-install-recommends"]).args(&missing))
        .with_context(|| format!("install these packages, then try again: {}", missing.join(" ")))
}

fn apt() -> Command {
    let is_root = output(program("id").arg("-u")).as_deref() == Some("0");
    let mut command = program(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    command
}
