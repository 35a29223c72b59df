//! Why a store failed, and whether to try again.

use std::{error::Error, fmt, io, time::Duration};

use weft_model::Diagnostic;

use crate::Access;

const WAITS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(1000)];

#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub problem: Diagnostic,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Lasting,
    Passing,
    /// The file or folder is not there.
    Missing,
}

impl Fault {
    pub fn passing(problem: Diagnostic) -> Self {
        Self { problem, kind: Kind::Passing }
    }

    pub fn missing(access: &Access) -> Self {
        Self { problem: access.problem("there is no such file").advise("Check the path."), kind: Kind::Missing }
    }

    pub fn changed(access: &Access) -> Self {
        access.problem("the file changed while it was being read").advise("Run again once it is complete.").into()
    }

    pub fn silent(access: &Access, server: &str) -> Self {
        let problem = access.problem(format!("{server} did not answer in time"));
        Self::passing(problem.advise("Check the network, or raise the account's timeout."))
    }

    pub fn lost(access: &Access, server: &str, why: impl fmt::Display) -> Self {
        Self::passing(access.problem(format!("the connection to {server} was lost ({why})")).advise("Try again."))
    }

    pub fn unreachable(access: &Access, server: &str, error: &io::Error) -> Self {
        let cause = match error.kind() {
            io::ErrorKind::ConnectionRefused => format!("{server} refused the connection"),
            _ => format!("{server} cannot be reached ({error})"),
        };
        Self::passing(access.problem(cause).advise("Check the host and port, and that the server is running."))
    }

    /// For the file on this computer that is being sent.
    pub fn local(error: io::Error) -> Self {
        Diagnostic::error(format!("the file to upload cannot be read: {error}")).into()
    }
}

impl From<Diagnostic> for Fault {
    fn from(problem: Diagnostic) -> Self {
        Self { problem, kind: Kind::Lasting }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl Error for Fault {}

pub(super) fn unless_missing<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(fault) if fault.kind == Kind::Missing => Ok(None),
        other => other.map(Some),
    }
}

/// For what does no harm when it is done twice.
pub(super) async fn retrying<T, F>(mut attempt: impl FnMut() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    for wait in WAITS {
        match attempt().await {
            Err(fault) if fault.kind == Kind::Passing => {}
            outcome => return outcome,
        }
        tokio::time::sleep(wait).await;
    }
    attempt().await
}
