//! Makes a test from a preview.

use weft_engine::{Control, Job, Preview};
use weft_model::{
    Diagnostic, Kind, Port, Test,
    pipeline::OUT,
    steps::Family,
    test::{ExpectedError, Given, Verdict},
};

use super::{Tester, rewrite::unused, rows::Table};

/// A test's rows lie in its file, for people to read.
const MOST_ROWS: usize = 1000;

/// Gives each source and each pinned step its previewed rows, and expects what a run on those gives, be it an error.
/// The notes tell which sources were cut short.
pub fn draft(job: &Job, preview: &Preview) -> Result<(Test, Vec<Diagnostic>), Diagnostic> {
    let pipeline = job.project.to_run(&job.pipeline)?;
    let mut test =
        Test { environment: job.environment.clone(), parameters: job.parameters.clone(), ..Test::of(&job.pipeline) };
    for (id, step) in pipeline.steps.iter().filter(|(_, step)| !step.disabled && step.settings.outputs() == [OUT]) {
        let kind = step.settings.kind();
        if (kind.about().family == Family::Source && kind != Kind::Rows) || preview.summary.pinned.contains(id) {
            test.given.insert(id.to_string(), Given::default());
        }
    }
    unused(&pipeline, &test).iter().for_each(|id| _ = test.given.shift_remove(&id.0));
    let mut notes = Vec::new();
    for (id, given) in &mut test.given {
        let (port, no_rows) = (Port::new(id.as_str(), OUT), format!("`{id}` has no rows in the preview"));
        let rows = preview.rows(&port).ok_or_else(|| Diagnostic::error(no_rows).advise("Mend its problems first."))?;
        let kept = rows.num_rows().min(MOST_ROWS);
        if kept < rows.num_rows() || preview.summary.port(&port).is_some_and(|port| port.sampled) {
            notes.push(Diagnostic::note(format!("the test holds the first {kept} rows of `{id}`")));
        }
        Table { fields: given.fields, rows: given.rows } = Table::of(&rows.slice(0, kept))?;
    }
    let result = Tester { job: job.clone(), is_bundle: false }.try_test(&test, true, &Control::default())?;
    match (result.updated, result.problems.into_iter().find(Diagnostic::is_error)) {
        (Some(updated), _) => test = *updated,
        (None, Some(error)) if result.verdict == Verdict::Failed => {
            test.error = Some(ExpectedError { step: error.place.step.clone(), contains: error.cause.clone() });
        }
        (None, error) => return Err(error.unwrap_or_else(|| Diagnostic::error("this gives nothing to expect"))),
    }
    Ok((test, notes))
}
