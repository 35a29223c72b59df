//! Lint and every test, in the dev profile.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{
    python, servers,
    shell::{self, announce, cargo, output, program, root, target_folder},
    system, wasm,
};

pub const TEST: &str = "test --locked --workspace --no-fail-fast";

struct Ignored {
    name: String,
    reason: String,
}

pub fn run() -> Result<()> {
    system::install(system::APP)?;
    // Installing mostly waits on the network, so it goes on beside the build.
    let installing = std::thread::spawn(|| system::install(system::TESTS).and_then(|()| servers::install()));
    let built = lint_and_build();
    installing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    built?;
    python::lint()?;
    run_tests()
}

fn lint_and_build() -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output(cargo(subcommand).arg("--version")).is_none() {
            shell::run(program("rustup").args(["component", "add", component]))?;
        }
    }
    shell::run(&mut cargo("fmt --all --check"))?;
    let mut for_the_browser = wasm::cargo("rustc")?;
    linted(&mut for_the_browser);
    wasm::build(for_the_browser, false)?;
    shell::run(linted(&mut cargo("build --locked --workspace --all-targets")))
}

fn run_tests() -> Result<()> {
    // A failure among the plain tests must not hide how the others fare.
    let (passed, ignored) = run_plain_tests()?;
    let (left_out, wanted): (Vec<_>, Vec<_>) = ignored.into_iter().partition(Ignored::cannot_run_here);
    if !wanted.is_empty() {
        let mut command = with_display();
        linted(&mut command).args(TEST.split(' ')).args(["--tests", "--", "--ignored", "--exact"]);
        shell::run(command.args(wanted.iter().map(|test| &test.name)))?;
    }
    for test in &left_out {
        eprintln!("Left out {}, which {}", test.name, test.reason);
    }
    ensure!(passed, "tests failed: see the first `cargo test` above");
    eprintln!("All passed, with {} left out.", left_out.len());
    Ok(())
}

/// What `cargo clippy -- -D warnings` does, but within the real build, so that no dependency is compiled twice.
pub fn linted(command: &mut Command) -> &mut Command {
    command.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").env("CLIPPY_ARGS", "-Dwarnings")
}

impl Ignored {
    fn cannot_run_here(&self) -> bool {
        let lacks_samples = self.reason.contains("../shared") && !root().join("../shared/samples").exists();
        // A test that one opts in to names its variable in its reason.
        let mut words = self.reason.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let lacks_variable = words.any(|word| word.starts_with("WEFT_TEST_") && std::env::var_os(word).is_none());
        lacks_samples || lacks_variable || (self.reason.contains("display") && !cfg!(target_os = "linux"))
    }
}

/// Tells whether they passed, and which were ignored. Only a run tells their reasons; a listing does not.
fn run_plain_tests() -> Result<(bool, Vec<Ignored>)> {
    let mut command = cargo(TEST);
    announce(linted(&mut command).args(["--", "--format", "pretty", "--color", "never"]));
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let mut ignored = Vec::new();
    for printed in BufReader::new(child.stdout.take().context("cargo has no stdout")?).split(b'\n') {
        let printed = String::from_utf8_lossy(&printed?).into_owned();
        println!("{printed}");
        if let Some((name, reason)) = printed.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ignored")) {
            ignored.push(Ignored { name: name.into(), reason: reason.trim_start_matches(", ").trim().into() });
        }
    }
    Ok((child.wait()?.success(), ignored))
}

/// Cargo, with a display of its own, so that no test clicks on the developer's desktop.
pub fn with_display() -> Command {
    let mut command = program(if cfg!(target_os = "linux") { "xvfb-run" } else { "cargo" });
    if cfg!(target_os = "linux") {
        command.args(["--auto-servernum", "--server-args=-screen 0 1600x1300x24 -nolisten tcp -noreset", "cargo"]);
    }
    command.env_remove("WAYLAND_DISPLAY").env("CARGO_TARGET_DIR", target_folder());
    command
}
