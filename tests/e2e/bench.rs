//! A folder with accounts, in which steps run against servers.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use weft_engine::Job;
use weft_model::{
    AssetId, AssetKind,
    run::{RunReport, Status},
};

use crate::{cases, sandbox::Sandbox};

pub struct Bench {
    pub sandbox: Sandbox,
    accounts: Vec<(String, Value)>,
    secrets: TempDir,
}

impl Bench {
    pub fn new() -> Self {
        Self { sandbox: Sandbox::with(&[]), accounts: Vec::new(), secrets: TempDir::new().unwrap() }
    }

    /// The setting of a secret, which lies in a file outside the project.
    pub fn secret(&self, text: &str) -> Value {
        let path = tempfile::NamedTempFile::new_in(&self.secrets).unwrap().keep().unwrap().1;
        std::fs::write(&path, text).unwrap();
        json!({"from": "file", "path": path})
    }

    pub fn account(&mut self, name: &str, connection: Value) {
        self.accounts.retain(|(known, _)| known != name);
        self.accounts.push((name.into(), connection));
    }

    /// Changes one setting of the newest account.
    pub fn set(&mut self, setting: &str, value: Value) {
        self.accounts.last_mut().unwrap().1[setting] = value;
    }

    /// Steps are spelled as in a case.
    pub fn job(&self, steps: &str) -> Job {
        let mut job = cases::job(&self.sandbox, steps);
        let project = Arc::make_mut(&mut job.project);
        for (name, connection) in &self.accounts {
            let account = json!({"version": 1, "connection": connection});
            project.load(AssetId::new(AssetKind::Account, name), &account.to_string());
        }
        assert_eq!(project.broken, []);
        job
    }

    #[track_caller]
    pub fn done(&self, steps: &str) -> RunReport {
        cases::done(&self.job(steps))
    }

    /// What leaves the step `rows`, as JSON Lines.
    #[track_caller]
    pub fn rows(&self, steps: &str) -> String {
        self.done(&format!("{steps}\nsave write_file {{\"path\": \"rows.jsonl\"}} <- rows"));
        self.sandbox.text("rows.jsonl").trim_end().into()
    }

    /// Asserts that the run does not succeed, and that its error holds each of the phrases.
    #[track_caller]
    pub fn fails(&self, steps: &str, phrases: &[&str]) -> String {
        let report = cases::run(&self.job(steps));
        assert_ne!(report.status, Status::Done, "{steps}");
        let errors: String = report.diagnostics.iter().map(|problem| format!("{problem}\n")).collect();
        for phrase in phrases {
            assert!(errors.to_lowercase().contains(&phrase.to_lowercase()), "no `{phrase}` in: {errors}");
        }
        errors
    }
}
