//! Weft's automation. Run it as `cargo xtask`.

mod app;
mod bundle;
mod full;
mod pictures;
mod python;
mod servers;
mod shell;
mod system;
mod test;
mod wasm;

use anyhow::{Result, bail};

const USAGE: &str = "usage:
  cargo xtask app [--release] [--build-only] [PROJECT]   build the desktop app, and start it
  cargo xtask bench [NAME]...                            time the release build beside its peers
  cargo xtask bundle [--debug]                           build this system's installer
  cargo xtask pictures                                   picture each screen, and renew the manual's pictures
  cargo xtask servers                                    install the servers that the tests start
  cargo xtask test [--full]                              install what is missing, lint, and run every test";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (flags, words): (Vec<&str>, Vec<&str>) =
        arguments.iter().map(String::as_str).partition(|argument| argument.starts_with('-'));
    let only = |known: &[&str]| flags.iter().all(|flag| known.contains(flag));
    match &words[..] {
        ["app", project @ ..] if project.len() <= 1 && only(&["--release", "--build-only"]) => {
            system::install(system::APP)?;
            let app = app::build(flags.contains(&"--release"))?;
            if flags.contains(&"--build-only") {
                println!("{}", app.display());
                return Ok(());
            }
            shell::run(std::process::Command::new(app).args(project))
        }
        ["bench", ..] => python::bench(&arguments[1..]),
        ["bundle"] if only(&["--debug"]) => {
            system::install(system::APP)?;
            bundle::build(flags.is_empty()).map(|folder| println!("{}", folder.display()))
        }
        ["pictures"] if flags.is_empty() => pictures::take().map(|folder| println!("{}", folder.display())),
        ["servers"] if flags.is_empty() => servers::install(),
        ["test"] if only(&["--full"]) => {
            test::run()?;
            if flags.contains(&"--full") { full::run() } else { Ok(()) }
        }
        _ => bail!("{USAGE}"),
    }
}
