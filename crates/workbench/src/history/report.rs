//! A run that is over, and its report as JSON.

use std::{
    io::{self, Write},
    path::Path,
};

use weft_model::{
    Diagnostic,
    history::{RunId, RunRecord},
    run::RunReport,
};

use super::{
    database::{Database, Fault},
    recorder::spelled,
};
use crate::disk;

pub struct Recorded {
    pub report: RunReport,
    pub(super) opening: RunRecord,
    pub(super) children: Option<Result<(Database, i64), Fault>>,
}

impl Recorded {
    /// A run that was refused before it could be recorded.
    pub fn refused(report: RunReport) -> Self {
        Self {
            report,
            opening: RunRecord { started: spelled(chrono::Local::now()), ..RunRecord::default() },
            children: None,
        }
    }

    /// When the run started, as its record spells it.
    pub fn started(&self) -> &str {
        &self.opening.started
    }

    /// Writes the run's record, with its children under `children`.
    pub fn write_report(self, file: &Path) -> Result<(), Diagnostic> {
        let record = self.opening.ended(self.report);
        let as_error = |fault| io::Error::other(if let Fault::Other(cause) = fault { cause } else { String::new() });
        disk::replace_with(file, |out| {
            let children = self.children.transpose().map_err(as_error)?;
            let children = children.as_ref().map(|(database, run)| (database, RunId { run: *run, child: 0 }));
            write_tree(out, &record, children, 0).map_err(as_error)?;
            writeln!(out)
        })
    }
}

/// Streams the children, of which there may be any number.
fn write_tree(
    out: &mut dyn Write,
    record: &RunRecord,
    children: Option<(&Database, RunId)>,
    depth: usize,
) -> Result<(), Fault> {
    let line = format!("\n{}", "    ".repeat(depth));
    let own = serde_json::to_string_pretty(record)?;
    write!(out, "{},{line}  \"children\": [", own.strip_suffix("\n}").unwrap_or(&own).replace('\n', &line))?;
    let mut separator = "";
    if let Some((database, id)) = children {
        database.each_child(id, |child, record| {
            write!(out, "{}{line}    ", std::mem::replace(&mut separator, ","))?;
            write_tree(out, &record, Some((database, child)), depth + 1)
        })?;
    }
    let end = if separator.is_empty() { String::new() } else { format!("{line}  ") };
    Ok(write!(out, "{end}]{line}}}")?)
}
