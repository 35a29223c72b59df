//! The `weft` command. Data goes to stdout, and all else to stderr.

mod arguments;
mod console;
mod execute;
mod files;
mod project;
mod reverse;
mod serve;
mod table;
mod test;
#[cfg(feature = "window")]
mod window;

use std::process::ExitCode;

use weft_model::{Diagnostic, run::Status};

use crate::arguments::{Arguments, Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let status = Arguments::read().and_then(dispatch).unwrap_or_else(|problem| {
        console::tell(&problem);
        Status::Invalid
    });
    status.exit_code().into()
}

/// An error means that the call or the project is at fault.
fn dispatch(arguments: Arguments) -> Result<Status, Diagnostic> {
    match arguments.command {
        Some(Command::Run(run)) => project::run(&run),
        Some(Command::Check(project)) => project::check(&project),
        Some(Command::Test(call)) => test::test(&call),
        Some(Command::Docs { project, output }) => project::docs(&project, output),
        Some(Command::Export { project, output }) => project::export(&project, &output),
        Some(Command::Import { bundle, folder }) => project::import(&bundle, &folder),
        Some(Command::Watermarks { project, reset }) => project::watermarks(&project, reset.as_deref()),
        Some(Command::Serve(call)) => serve::serve(call),
        Some(Command::Token(call)) => serve::token(call),
        Some(Command::Reverse(reverse)) => reverse::reverse(&reverse),
        Some(Command::Convert(convert)) => files::convert(&convert),
        Some(Command::Sql(sql)) => files::sql(&sql),
        #[cfg(feature = "window")]
        None => window::open(arguments.project),
        #[cfg(not(feature = "window"))]
        None => Err(Diagnostic::error("this build of Weft has no designer").advise("See `weft --help`.")),
    }
}
