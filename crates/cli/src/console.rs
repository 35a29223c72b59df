//! What the user reads. Nothing here panics when the reader has gone away.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
};

use weft_model::{Diagnostic, Severity, run::Status};

pub fn say(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(printable).collect();
    _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn tell(problem: &Diagnostic) {
    let severity = match problem.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    };
    say(format_args!("{severity}: {problem}"));
}

/// Tells of a failure that is no fault of the call.
pub fn fail(problem: &Diagnostic) -> Status {
    tell(problem);
    Status::Failed
}

/// Writes data to stdout. A reader that stops early, as `head` does, is no failure.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Status {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            fail(&Diagnostic::error(format!("cannot write to standard output: {error}")))
        }
        _ => Status::Done,
    }
}

/// Spells out control characters, with which a file's text could steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() }).collect()
}

/// `1 row`, `1,200 rows`
pub fn counted(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
