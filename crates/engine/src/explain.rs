//! How a step can fail, and the libraries' errors in Weft's words.

use std::fmt;

use arrow::error::ArrowError;
use datafusion::{common::SchemaError, error::DataFusionError};
use weft_model::{Diagnostic, diagnostic::unknown};

#[derive(Clone, Debug)]
pub enum Failure {
    /// The project or the call is at fault.
    Invalid(Diagnostic),
    /// The data or the machine is at fault.
    Failed(Diagnostic),
    /// A source turned out to have other fields than its sample, so the run starts again.
    Misfit,
    Cancelled,
}

impl Failure {
    pub fn map(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Self::Invalid(problem) => Self::Invalid(change(problem)),
            Self::Failed(problem) => Self::Failed(change(problem)),
            other => other,
        }
    }

    pub fn of_panic(panic: &dyn std::any::Any) -> Self {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::fault(said.unwrap_or("it panicked"))
    }

    fn fault(cause: impl fmt::Display) -> Self {
        Self::Failed(Diagnostic::error(format!("a fault in Weft: {cause}")).advise("Please report it."))
    }

    /// Whatever goes wrong once rows flow is the run's failure, not the project's.
    pub fn at_run_time(self) -> Self {
        match self {
            Self::Invalid(problem) => Self::Failed(problem),
            other => other,
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Invalid(problem)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        Self::Failed(arrow(error))
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        carried::<Self>(&error).unwrap_or_else(|| Self::Invalid(datafusion(error)))
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_cancelled() {
            return Self::Cancelled;
        }
        Self::fault(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(problem) | Self::Failed(problem) => problem.fmt(f),
            Self::Misfit => f.write_str("a source changed while it was being read"),
            Self::Cancelled => f.write_str("the run was cancelled"),
        }
    }
}

impl std::error::Error for Failure {}

/// Lets one of Weft's own errors travel through DataFusion unchanged.
pub fn carry(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

fn carried<T: std::error::Error + Clone + 'static>(error: &DataFusionError) -> Option<T> {
    let first: &(dyn std::error::Error + 'static) = error;
    std::iter::successors(Some(first), |error| error.source()).find_map(|error| error.downcast_ref::<T>()).cloned()
}

pub fn arrow(error: ArrowError) -> Diagnostic {
    datafusion(error.into())
}

pub fn datafusion(error: DataFusionError) -> Diagnostic {
    if let Some(problem) = carried(&error) {
        return problem;
    }
    match error.find_root() {
        DataFusionError::SchemaError(error, _) => match &**error {
            SchemaError::FieldNotFound { field, valid_fields } => {
                unknown("field", &field.name, valid_fields.iter().map(|column| &*column.name))
            }
            SchemaError::AmbiguousReference { field } => {
                Diagnostic::error(format!("more than one table has a field `{}`", field.name))
                    .advise(format!("Put the table's name before it, as in `input.{}`.", field.name))
            }
            other => Diagnostic::error(plain(&other.to_string())),
        },
        DataFusionError::ResourcesExhausted(_) => Diagnostic::error("this step cannot work within the memory budget")
            .advise("Give the run more with `--memory`."),
        other => Diagnostic::error(plain(&other.message())),
    }
}

/// The first sentences of a library's message, with Weft's names for types.
fn plain(message: &str) -> String {
    const WORDS: &[(&str, &str)] = &[
        ("LargeUtf8", "json"),
        ("Utf8View", "text"),
        ("Utf8", "text"),
        ("String", "text"),
        ("Int64", "integer"),
        ("Float64", "float"),
        ("Decimal128", "decimal"),
        ("Date32", "date"),
        ("Boolean", "boolean"),
        ("Error during planning: ", ""),
        ("Execution error: ", ""),
        ("Internal error: ", ""),
    ];
    let first = message.lines().next().unwrap_or_default();
    let first = first.find("No function matches").map_or(first, |start| &first[start..]);
    // What follows spells out a nested type in Arrow's words.
    let nested = [("List(", "a list"), ("Struct(", "an object"), (" (DataType", "")];
    let cut = nested.iter().filter_map(|(start, ours)| Some((first.find(start)?, ours))).min();
    let first = cut.map_or(first.into(), |(end, ours)| format!("{}{ours}", &first[..end]));
    let worded = WORDS.iter().fold(first, |text, (theirs, ours)| text.replace(theirs, ours));
    let mut letters = worded.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
