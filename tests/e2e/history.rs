//! The history of runs, and `--report`.

use std::{io::Write, process::Child, sync::Arc};

use serde_json::json;
use weft_engine::Job;
use weft_model::{
    child::ChildRun,
    history::{ListedRun, RunQuery, RunState},
    run::{RunReport, Status},
};
use weft_workbench::history::{self, Recorder};

use crate::sandbox::{Sandbox, wait_for};

const DONE: RunState = RunState::Ended(Status::Done);

fn runs(sandbox: &Sandbox, state: &str, query: RunQuery) -> Vec<ListedRun> {
    history::list(&sandbox.path(state), &query).unwrap().runs
}

fn states(sandbox: &Sandbox) -> Vec<RunState> {
    runs(sandbox, "project/.weft", RunQuery::default()).iter().map(|run| run.record.status).collect()
}

/// A run that lasts until its standard input ends.
fn start_waiting(sandbox: &Sandbox) -> Child {
    let steps = json!({"read": {"kind": "read_file", "settings": {"path": "-", "options": {"format": "csv"}}}});
    if !sandbox.path("project/pipelines/wait.json").exists() {
        sandbox.write("project/pipelines/wait.json", json!({"version": 1, "steps": steps}).to_string());
    }
    sandbox.start("run project wait")
}

#[test]
fn a_run_is_kept_for_its_environment_and_reported_alike() {
    let sandbox = Sandbox::with_example();
    sandbox.edit("project/weft.json", r#""version": 1,"#, r#""version": 1, "environments": {"prod": {}},"#);
    sandbox.weft("run project split-orders -p large=2000 --env prod --state kept --report run.json").succeeds();
    assert_eq!((states(&sandbox), runs(&sandbox, "kept", RunQuery::default())), (Vec::new(), Vec::new()));
    let in_prod = RunQuery { environment: Some("prod".into()), ..RunQuery::default() };
    let [ListedRun { record, .. }] = &runs(&sandbox, "kept", in_prod)[..] else { panic!("not one run") };
    assert_eq!(
        (record.status, &*record.parameters["large"], record.rejects, record.written.len()),
        (DONE, "2000", 1, 3)
    );
    let mut expected = serde_json::to_value(record).unwrap();
    expected["children"] = json!([]);
    assert_eq!(sandbox.json("run.json"), expected);
}

#[test]
fn runs_at_once_are_all_kept_and_a_killed_one_is_interrupted() {
    let sandbox = Sandbox::with_example();
    let mut children: Vec<Child> = (0..4).map(|_| start_waiting(&sandbox)).collect();
    wait_for("four runs", || (states(&sandbox) == [RunState::Running; 4]).then_some(()));
    let mut killed = children.pop().unwrap();
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let count = |state| states(&sandbox).into_iter().filter(|found| *found == state).count();
    assert_eq!((count(RunState::Running), count(RunState::Interrupted)), (3, 1));
    for mut child in children {
        child.stdin.take().unwrap().write_all(b"a\n1\n").unwrap();
        assert!(child.wait().unwrap().success());
    }
    assert_eq!((count(DONE), count(RunState::Interrupted)), (3, 1));
}

#[test]
fn a_history_that_cannot_be_written_only_warns() {
    let sandbox = Sandbox::with_example();
    sandbox.write("state", "a file");
    let warning = ["warning", "not kept in the history", "Wrote 6 rows"];
    sandbox.weft("run project sales-report --state state --report run.json").ends(0, &warning);
    assert_eq!(sandbox.json("run.json")["status"], "done");
    sandbox.write("project/.weft/history.db", "This is not a database, and is long enough to show it.".repeat(9));
    sandbox.weft("run project sales-report").ends(0, &warning);
}

#[test]
fn a_history_from_a_newer_weft_is_left_untouched() {
    let sandbox = Sandbox::with_example();
    let file = sandbox.path("project/.weft/history.db");
    rusqlite::Connection::open(&file)
        .unwrap()
        .execute_batch("CREATE TABLE later (a); PRAGMA user_version = 99")
        .unwrap();
    let before = (std::fs::read(&file).unwrap(), sandbox.files_in("project/.weft"));
    sandbox.weft("run project sales-report").ends(0, &["version 99", "Upgrade Weft"]);
    assert!(history::list(&sandbox.path("project/.weft"), &RunQuery::default()).is_err());
    assert_eq!((std::fs::read(&file).unwrap(), sandbox.files_in("project/.weft")), before);
}

fn report(pipeline: &str, status: Status) -> RunReport {
    let (counts, written, diagnostics) = Default::default();
    RunReport { pipeline: pipeline.into(), status, milliseconds: 1, counts, written, diagnostics }
}

fn recorder(sandbox: &Sandbox, pipeline: &str, for_report: bool) -> Recorder {
    let job = Job {
        project: Arc::default(),
        pipeline: pipeline.into(),
        state: Some(sandbox.path("state")),
        ..Job::default()
    };
    Recorder::start(&job, for_report)
}

#[test]
fn each_pipeline_keeps_its_newest_200_runs() {
    let sandbox = Sandbox::with(&[]);
    for name in std::iter::once("monthly").chain(["often"; 205]) {
        assert_eq!(recorder(&sandbox, name, false).finish(report(name, Status::Done)).report.diagnostics, []);
    }
    let last = history::list(&sandbox.path("state"), &RunQuery { offset: 199, ..RunQuery::default() }).unwrap();
    let oldest: Vec<_> = last.runs.iter().map(|run| (run.id.run, &*run.record.pipeline)).collect();
    assert_eq!((last.total, oldest), (201, vec![(7, "often"), (1, "monthly")]));
}

#[test]
fn ten_thousand_children_are_kept_and_reported_as_a_tree() {
    let sandbox = Sandbox::with(&[]);
    let recorder = recorder(&sandbox, "top", true);
    for (id, parent) in (1..=10_000).map(|id| (id, None)).chain([(10_001, Some(7_777))]) {
        let report = report("child", if id == 7_777 { Status::Failed } else { Status::Done });
        let parameters = [("n".to_owned(), id.to_string())].into();
        recorder.control().tell(|| ChildRun { id, parent, step: "call".into(), parameters, started: 0, report });
    }
    recorder.finish(report("top", Status::Done)).write_report(&sandbox.path("run.json")).unwrap();
    let top = &runs(&sandbox, "state", RunQuery::default())[0];
    let failed = runs(&sandbox, "state", RunQuery { parent: Some(top.id), only_failures: true, ..RunQuery::default() });
    assert_eq!((top.children, failed.len(), failed[0].id.child, failed[0].children), (10_000, 1, 7_777, 1));
    let children = &sandbox.json("run.json")["children"];
    assert_eq!(children.as_array().unwrap().len(), 10_000);
    assert_eq!(children[7_776]["children"][0]["parameters"], json!({"n": "10001"}));
}
