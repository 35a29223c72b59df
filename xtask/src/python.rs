//! The Python of `benches`: its packages, its lint, and its runs.

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use crate::{
    servers::{self, Registry},
    shell::{cargo, program, run, target_folder},
    system,
};

const PACKAGES: &[&str] = &[
    "duckdb==2.0.1",
    "lxml==6.2.1",
    "lxml-stubs==0.5.1",
    "mypy==2.5.0",
    "polars==2.2.0",
    "pyarrow==27.0.0",
    "pymongo==4.21.0",
    "ruff==0.17.9",
];

fn python() -> Result<PathBuf> {
    Ok(servers::pinned("benches", &Registry::PyPi, PACKAGES)?.join("bin/python"))
}

fn module(arguments: &str) -> Result<Command> {
    let mut command = program(python()?);
    command
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("CARGO_TARGET_DIR", target_folder())
        .arg("-m")
        .args(arguments.split(' '));
    Ok(command)
}

pub fn lint() -> Result<()> {
    run(&mut module("ruff format --no-cache --check benches")?)?;
    run(&mut module("ruff check --no-cache benches")?)?;
    run(module("mypy --config-file benches/pyproject.toml benches --cache-dir")?.arg(target_folder().join("mypy")))
}

pub fn bench(arguments: &[String]) -> Result<()> {
    system::install(&[system::TESTS, &["wrk"]].concat())?;
    servers::install()?;
    let node_red = servers::pinned("node-red", &Registry::Npm, &["node-red@5.0.12"])?;
    run(&mut cargo("build --locked --release"))?;
    let mut command = module("benches --weft")?;
    command.arg(target_folder().join("release/weft")).arg("--folder").arg(target_folder().join("bench"));
    run(command.arg("--servers").arg(node_red.join("..")).args(arguments))
}
