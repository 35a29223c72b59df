//! Why a database did not do what was asked.

use std::error::Error;

use weft_model::Diagnostic;

use crate::Access;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Fault {
    /// The data's fault: a constraint, a value out of range, an error raised by a trigger. Other rows may still land.
    Row(String),
    /// Any other refusal, such as a mistake in the SQL or a missing permission.
    Statement(String),
    Login(String),
    Unreachable(String),
    /// The certificate is not trusted, or the server offers no TLS.
    Tls(String),
    /// The connection broke after it was made.
    Lost(String),
    /// Whoever asked for the rows wants no more.
    Abandoned,
    /// It is in its final words already.
    Told(Diagnostic),
}

impl Fault {
    /// Names the account and the cause, and says what to do.
    pub fn tell(self, access: &Access) -> Diagnostic {
        let place = access.connection.summary();
        match self {
            Self::Row(cause) | Self::Statement(cause) => access.problem(cause.trim_end_matches('.')),
            Self::Login(cause) => access
                .problem(format!("the login was refused: {cause}"))
                .advise("Check the user, the password and the database's name."),
            Self::Unreachable(cause) => access
                .problem(format!("{place} cannot be reached: {cause}"))
                .advise("Check the host and the port, that the server runs, and that no firewall is in the way."),
            Self::Tls(cause) => access
                .problem(format!("no trusted, encrypted connection to {place} could be made: {cause}"))
                .advise("Use the host name on the server's certificate, and name its authority as the CA file."),
            Self::Lost(cause) => access
                .problem(format!("the connection was lost: {cause}"))
                .advise("Check the server and the network, and run again."),
            Self::Abandoned => access.problem("the reading was stopped"),
            Self::Told(problem) => problem,
        }
    }

    /// Says which table the database was speaking of.
    pub fn in_table(self, table: impl std::fmt::Display) -> Self {
        match self {
            Self::Row(cause) => Self::Row(format!("table `{table}`: {cause}")),
            Self::Statement(cause) => Self::Statement(format!("table `{table}`: {cause}")),
            other => other,
        }
    }
}

/// A library's error and the errors beneath it, each said once.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let layers = std::iter::successors(error.source(), |&error| error.source()).map(ToString::to_string);
    layers.fold(error.to_string(), |all, layer| if all.contains(&layer) { all } else { format!("{all}: {layer}") })
}

impl From<Diagnostic> for Fault {
    fn from(problem: Diagnostic) -> Self {
        Self::Told(problem)
    }
}

impl From<arrow::error::ArrowError> for Fault {
    fn from(error: arrow::error::ArrowError) -> Self {
        Self::Statement(error.to_string())
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::Lost(error.to_string())
    }
}
