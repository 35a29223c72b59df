//! Runs a project's tests. A test's pipeline is rewritten to read the given rows and to write into a temporary folder,
//! and then runs like any other.

mod compare;
mod draft;
mod junit;
mod rewrite;
mod rows;

use std::{path::Path, sync::Arc, time::Instant};

use indexmap::IndexMap;
use weft_engine::{Control, Job};
use weft_model::{
    AssetId, Diagnostic, Place, Project, Severity, Test,
    run::{RunReport, Status},
    test::{Difference, Expected, ExpectedError, TestResult, Verdict},
};

pub(crate) use self::draft::draft;
pub use self::junit::junit;
use self::{rewrite::Rewritten, rows::Table};
use crate::{disk, store::Store};

/// How many of a test's differences are listed.
const LISTED: usize = 100;

/// What the tests of one project share.
#[derive(Clone)]
pub struct Tester {
    /// Its environment is that of the tests that name none.
    job: Job,
    /// A bundle's data files cannot be saved.
    is_bundle: bool,
}

impl Tester {
    pub fn new(store: &Store, project: Arc<Project>, environment: Option<String>) -> Self {
        let job = Job { project, folder: store.folder().into(), environment, ..Job::default() };
        Self { job, is_bundle: store.location() != store.folder() }
    }

    /// With `update`, a test that differs comes back expecting what the run gave, for the caller to save. Files of
    /// expected rows are written here.
    pub fn run(&self, name: &str, update: bool, control: &Control) -> TestResult {
        let started = Instant::now();
        let tried = self.job.project.test(name).and_then(|test| self.try_test(test, update, control));
        let invalid = |problem| TestResult { problems: vec![own(name, problem)], ..result(Verdict::Invalid) };
        let milliseconds = started.elapsed().as_millis() as u64;
        TestResult { name: name.into(), milliseconds, ..tried.unwrap_or_else(invalid) }
    }

    fn try_test(&self, written: &Test, update: bool, control: &Control) -> Result<TestResult, Diagnostic> {
        let mut test = written.clone();
        if update && test.expect.is_empty() && test.error.is_none() {
            test.expect =
                rewrite::ends(&*self.job.project.to_run(&test.run)?).map(|key| (key, Expected::default())).collect();
        }
        let folder =
            tempfile::tempdir().map_err(|error| disk::failure("make a folder", &std::env::temp_dir(), &error))?;
        let rewritten = Rewritten::of(&self.job, &test, folder.path())?;
        let report = rewritten.run(control);
        match (&test.error, report.status) {
            (_, Status::Cancelled) => Ok(failed(vec![Diagnostic::error("the test was cancelled")])),
            (Some(expected), _) => Ok(judge_error(&test, expected, report, update)),
            (None, Status::Done) => self.judge_rows(test, &rewritten.found()?, update, written),
            (None, Status::Rejected) => Ok(failed(serious(report).map(advise_on_rejects).collect())),
            (None, Status::Failed) => Ok(failed(serious(report).collect())),
            (None, Status::Invalid) => {
                Ok(TestResult { problems: serious(report).collect(), ..result(Verdict::Invalid) })
            }
        }
    }

    fn judge_rows(
        &self,
        mut test: Test,
        found: &IndexMap<String, Table>,
        update: bool,
        written: &Test,
    ) -> Result<TestResult, Diagnostic> {
        let (mut differences, mut has_new) = (Vec::new(), false);
        for (key, expected) in &mut test.expect {
            let file = expected.file.as_ref().map(|file| self.job.folder.join(file));
            let is_new = !written.expect.contains_key(key) || (update && file.as_ref().is_some_and(|it| !it.exists()));
            let rows = match &expected.file {
                Some(file) if !is_new => rows::read_lines(&self.job.folder, file)?,
                _ => expected.rows.clone(),
            };
            has_new |= is_new;
            let own = compare::differences(key, expected, &rows, &found[key]);
            if update && (is_new || !own.is_empty()) {
                self.accept(expected, &found[key], file.as_deref())?;
            }
            differences.extend(own.into_iter().filter(|_| !is_new));
        }
        let verdict = match differences.is_empty() && !has_new {
            true => Verdict::Passed,
            false if update => Verdict::Updated,
            false => Verdict::Failed,
        };
        let difference_count = differences.len();
        differences.truncate(LISTED);
        let updated = (verdict == Verdict::Updated).then(|| Box::new(test));
        Ok(TestResult { differences, difference_count, updated, ..result(verdict) })
    }

    fn accept(&self, expected: &mut Expected, found: &Table, file: Option<&Path>) -> Result<(), Diagnostic> {
        let Table { fields, rows } = found.without(&expected.ignore);
        expected.fields = fields;
        match file.filter(|_| !self.is_bundle) {
            Some(file) => {
                disk::replace_with(file, |out| rows.iter().try_for_each(|row| writeln!(out, "{}", row.json())))?
            }
            None => (expected.rows, expected.file) = (rows, None),
        }
        Ok(())
    }
}

/// What is wrong with each test, as far as that shows without running it.
pub fn problems(project: &Project) -> Vec<Diagnostic> {
    let checked = project.tests.iter().map(|(name, test)| (name, rewrite::check(project, test)));
    checked.filter_map(|(name, checked)| Some(own(name, checked.err()?))).collect()
}

fn own(name: &str, problem: Diagnostic) -> Diagnostic {
    problem.at(Place { asset: Some(AssetId::test(name)), ..Place::default() })
}

fn result(verdict: Verdict) -> TestResult {
    TestResult { verdict, ..TestResult::default() }
}

fn failed(problems: Vec<Diagnostic>) -> TestResult {
    TestResult { problems, ..result(Verdict::Failed) }
}

fn serious(report: RunReport) -> impl Iterator<Item = Diagnostic> {
    report.diagnostics.into_iter().filter(|problem| problem.severity > Severity::Note)
}

fn advise_on_rejects(problem: Diagnostic) -> Diagnostic {
    match problem.place.step.clone().filter(|_| problem.cause.contains("no wire took")) {
        Some(step) => problem.advise(format!("If that is right, let the test expect them under `{step}.rejects`.")),
        None => problem,
    }
}

/// An update follows an error that changed. It never turns a failure into a success, or the other way round.
fn judge_error(test: &Test, expected: &ExpectedError, report: RunReport, update: bool) -> TestResult {
    let errors: Vec<Diagnostic> = serious(report).filter(Diagnostic::is_error).collect();
    let is_expected = |error: &Diagnostic| {
        error.cause.contains(&expected.contains) && (expected.step.is_none() || expected.step == error.place.step)
    };
    if errors.iter().any(is_expected) {
        return result(Verdict::Passed);
    }
    let found = errors.first().map(|it| ExpectedError { step: it.place.step.clone(), contains: it.cause.clone() });
    let spelled = |error: &ExpectedError| {
        let step = error.step.as_ref().map(|step| format!(" in the step {step}")).unwrap_or_default();
        format!("\"{}\"{step}", error.contains)
    };
    let differences = vec![Difference {
        step: "error".into(),
        expected: spelled(expected),
        found: found.as_ref().map_or_else(|| "no error".into(), spelled),
        ..Difference::default()
    }];
    let updated = (update && found.is_some()).then(|| Box::new(Test { error: found, ..test.clone() }));
    let verdict = if updated.is_some() { Verdict::Updated } else { Verdict::Failed };
    TestResult { differences, difference_count: 1, updated, ..result(verdict) }
}
