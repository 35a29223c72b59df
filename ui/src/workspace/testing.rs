//! The project's tests: which are running, and how the others came out.

use std::collections::HashMap;

use weft_model::{
    AssetId, AssetKind, Diagnostic, Test,
    change::AssetChange,
    field::free_name,
    message::Request,
    test::{TestResult, Verdict},
};

use super::Workspace;
use crate::{action::Action, wording::counted};

#[derive(Default)]
pub struct Tests {
    /// Since the last edit.
    results: HashMap<String, TestResult>,
    /// Each with whether the project is still as it was when the test started.
    running: HashMap<String, bool>,
    /// The verdicts of the tests that were started together.
    round: Vec<(String, Verdict)>,
}

impl Tests {
    pub fn result(&self, name: &str) -> Option<&TestResult> {
        self.results.get(name)
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.running.contains_key(name)
    }

    /// After an edit, a verdict would be a guess.
    pub(super) fn forget(&mut self) {
        self.results.clear();
        self.running.values_mut().for_each(|is_fresh| *is_fresh = false);
    }
}

impl Workspace {
    pub(super) fn run_tests(&mut self, mut names: Vec<String>, update: bool) {
        names.retain(|name| !self.tests.is_running(name));
        self.tests.running.extend(names.iter().map(|name| (name.clone(), true)));
        self.act(Request::Test { names, update });
    }

    pub(super) fn run_all_tests(&mut self) {
        self.run_tests(self.project().assets(AssetKind::Test).into_iter().map(|test| test.name).collect(), false);
    }

    pub(super) fn take_test_result(&mut self, mut result: TestResult) {
        let name = result.name.clone();
        let is_fresh = self.tests.running.remove(&name).unwrap_or(false);
        self.tests.round.push((name.clone(), result.verdict));
        // An update of the test as it was would take back what has been edited since.
        if let Some(updated) = result.updated.take().filter(|_| is_fresh) {
            self.put_test(&name, *updated);
        }
        if is_fresh {
            self.tests.results.insert(name, result);
        }
        if self.tests.running.is_empty() {
            self.sum_up_tests();
        }
    }

    fn sum_up_tests(&mut self) {
        let round = std::mem::take(&mut self.tests.round);
        let failed: Vec<&String> =
            round.iter().filter(|(_, it)| *it >= Verdict::Failed).map(|(name, _)| name).collect();
        let all = counted(round.len() as u64, "test");
        match failed.first() {
            _ if matches!(&round[..], [(only, _)] if self.active == Some(AssetId::test(only))) => {}
            None => self.act(Action::Report(Diagnostic::note(format!("{all} passed")))),
            Some(first) => {
                self.act(Action::Report(Diagnostic::warning(format!("{} of {all} failed", failed.len()))));
                self.open(AssetId::test(*first));
            }
        }
    }

    /// Adds the test that was made from the preview, and runs it, which shows whether its rows repeat.
    pub(super) fn take_drafted_test(&mut self, test: Test, notes: Vec<Diagnostic>) {
        let name = free_name(&test.run, |name| self.project().has_name(AssetKind::Test, name));
        self.put_test(&name, test);
        self.open(AssetId::test(&name));
        notes.into_iter().for_each(|note| self.act(Action::Report(note)));
        self.run_tests(vec![name], false);
    }

    /// The verdicts of the other tests still hold.
    fn put_test(&mut self, name: &str, test: Test) {
        let kept = std::mem::take(&mut self.tests);
        self.put(AssetChange::Test(name.into(), Some(Box::new(test))), None).ok();
        self.tests = kept;
    }
}
