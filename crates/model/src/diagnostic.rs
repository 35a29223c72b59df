//! A problem, with its place, its cause and what to do about it.

use std::{fmt, ops::Deref, ops::DerefMut, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{AssetId, StepId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// Where a problem is. Each layer that it passes through fills in what it knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub asset: Option<AssetId>,
    pub step: Option<StepId>,
    /// A JSON pointer into the step's settings, such as `/changes/0/value`.
    pub setting: Option<String>,
    /// The bytes of that setting's text that are at fault.
    pub span: Option<Range<usize>>,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub column: Option<u64>,
    /// The row of the step's input, from 1.
    pub row: Option<u64>,
}

/// A remedy that the designer offers as a button.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fix {
    /// Put this text in the place of [`Place::span`], or of the whole setting where there is no span.
    Replace(String),
    /// Widen the named structure until these files fit it.
    WidenStructure { structure: String, files: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    pub place: Place,
    /// Starts in lower case and has no full stop, because it follows the place.
    pub cause: String,
    /// What to do, in whole sentences.
    pub advice: Option<String>,
    pub fix: Option<Fix>,
}

/// A boxed [`Problem`], small enough to be the error of a `Result` on a hot path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic(Box<Problem>);

impl Diagnostic {
    pub fn new(severity: Severity, cause: impl Into<String>) -> Self {
        Self(Box::new(Problem { severity, place: Place::default(), cause: cause.into(), advice: None, fix: None }))
    }

    pub fn error(cause: impl Into<String>) -> Self {
        Self::new(Severity::Error, cause)
    }

    pub fn warning(cause: impl Into<String>) -> Self {
        Self::new(Severity::Warning, cause)
    }

    pub fn note(cause: impl Into<String>) -> Self {
        Self::new(Severity::Note, cause)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice = Some(advice.into());
        self
    }

    pub fn offer(mut self, fix: Fix) -> Self {
        self.fix = Some(fix);
        self
    }

    /// Fills in the parts of the place that are still unknown.
    pub fn at(mut self, outer: Place) -> Self {
        let inner = std::mem::take(&mut self.place);
        self.place = Place {
            asset: inner.asset.or(outer.asset),
            step: inner.step.or(outer.step),
            setting: inner.setting.or(outer.setting),
            span: inner.span.or(outer.span),
            file: inner.file.or(outer.file),
            line: inner.line.or(outer.line),
            column: inner.column.or(outer.column),
            row: inner.row.or(outer.row),
        };
        self
    }

    pub fn in_step(self, step: &StepId) -> Self {
        self.at(Place { step: Some(step.clone()), ..Place::default() })
    }

    pub fn in_setting(self, pointer: impl Into<String>) -> Self {
        self.at(Place { setting: Some(pointer.into()), ..Place::default() })
    }

    pub fn in_span(self, span: Option<Range<usize>>) -> Self {
        self.at(Place { span, ..Place::default() })
    }

    pub fn in_file(self, file: impl fmt::Display) -> Self {
        self.at(Place { file: Some(file.to_string()), ..Place::default() })
    }

    pub fn on_line(self, line: u64) -> Self {
        self.at(Place { line: Some(line), ..Place::default() })
    }

    pub fn on_row(self, row: u64) -> Self {
        self.at(Place { row: Some(row), ..Place::default() })
    }
}

impl Deref for Diagnostic {
    type Target = Problem;

    fn deref(&self) -> &Problem {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Problem {
        &mut self.0
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.asset.as_ref().map(AssetId::to_string),
            self.step.as_ref().map(|step| format!("step {step}")),
            self.setting.as_ref().map(|pointer| format!("setting {}", pointer.trim_start_matches('/'))),
            self.file.clone(),
            self.line.map(|line| format!("line {line}")),
            self.column.map(|column| format!("column {column}")),
            self.row.map(|row| format!("row {row}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// `place: cause. Advice.`
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.to_string();
        if !place.is_empty() {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.cause)?;
        self.advice.iter().try_for_each(|advice| write!(f, ". {advice}"))
    }
}

impl std::error::Error for Diagnostic {}

/// The known name that a mistyped one most likely meant.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.82).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// The error for a name that does not exist, which says what does.
pub fn unknown<'a>(what: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    const LISTED: usize = 12;
    let known: Vec<&str> = known.into_iter().collect();
    let advice = match closest(typed, known.iter().copied()) {
        Some(name) => format!("Did you mean `{name}`?"),
        None if known.is_empty() => format!("There is no {what} here yet."),
        None if known.len() > LISTED => {
            format!("Choose one of: {}, and {} more.", known[..LISTED].join(", "), known.len() - LISTED)
        }
        None => format!("Choose one of: {}.", known.join(", ")),
    };
    Diagnostic::error(format!("there is no {what} `{typed}`")).advise(advice)
}
