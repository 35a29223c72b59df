//! What the cases of `composition.pipelines` cannot show: child runs one by one, previews, state and the command line.

use std::{
    fmt::Write,
    fs,
    sync::{Arc, Mutex},
    thread,
};

use weft_engine::{Control, Job, Previewer};
use weft_model::{
    Port, Project, StepId,
    child::ChildRun,
    run::{RunReport, Status},
};

use crate::{
    cases::{add_pipeline, job, run},
    sandbox::{Sandbox, wait_for},
};

/// Saves the pipelines, which are spelled as in a case, in the folder `project`.
pub fn project_of(sandbox: &Sandbox, pipelines: &[(&str, &str)]) {
    let mut project = Project::new("Composed");
    for (name, lines) in pipelines {
        project.pipelines.insert((*name).into(), job(sandbox, lines).project.pipelines["case"].clone());
    }
    project.manifest.environments.insert("prod".into(), Default::default());
    project.files().iter().for_each(|(id, text)| sandbox.write(&format!("project/{}", id.path()), text));
}

fn numbers(count: usize) -> String {
    (1..=count).fold("n\n".into(), |mut text, n| {
        writeln!(text, "{n}").unwrap();
        text
    })
}

fn observed(job: &Job) -> (RunReport, Vec<ChildRun>) {
    let children = Arc::new(Mutex::new(Vec::new()));
    let seen = children.clone();
    let report = weft_engine::run(job, &Control::observing(move |child| seen.lock().unwrap().push(child)));
    let mut children = children.lock().unwrap().clone();
    children.sort_by_key(|child| child.id);
    (report, children)
}

#[test]
fn batches_of_ten_thousand_make_six_child_runs_of_50_102_rows() {
    let sandbox = Sandbox::with(&[("a.csv", &numbers(50_102))]);
    let mut job = job(
        &sandbox,
        r#"a read_file {"path": "a.csv"}
        call run_pipeline {"pipeline": "pass", "run": "each_batch", "batch_rows": 10000} <- a
        out write_file {"path": "out.csv"} <- call"#,
    );
    add_pipeline(&mut job, &sandbox, "pass", "in input {}\nout output {} <- in");
    let (report, children) = observed(&job);
    assert_eq!(report.status, Status::Done);
    let rows: Vec<u64> = children.iter().map(|child| child.report.counts[0].rows).collect();
    assert_eq!(rows, [10_000, 10_000, 10_000, 10_000, 10_000, 102]);
    assert_eq!(sandbox.text("out.csv").replace('\r', ""), numbers(50_102));
}

#[test]
fn a_late_field_makes_no_child_run_twice_and_many_at_a_time_keep_their_order() {
    let late = (1..=200_000).map(|n| format!("{{\"n\": {n}}}\n")).collect::<String>() + "{\"n\": 0, \"late\": true}\n";
    let sandbox = Sandbox::with(&[("a.jsonl", &late)]);
    let mut job = job(
        &sandbox,
        r#"a read_file {"path": "a.jsonl"}
        first filter {"condition": "n BETWEEN 1 AND 600"} <- a
        call run_pipeline {"pipeline": "echo", "run": "each_row", "at_a_time": 8, "parameters": [{"name": "n", "value": "n"}]} <- first
        out write_file {"path": "out.csv"} <- call"#,
    );
    let echo = "$n integer 0\nr rows {\"fields\": [{\"name\": \"n\", \"value\": \"$n\"}]}\nout output {} <- r";
    add_pipeline(&mut job, &sandbox, "echo", echo);
    let (report, children) = observed(&job);
    assert_eq!((report.status, children.len()), (Status::Done, 600));
    assert!(children.iter().any(|child| child.parameters["n"] == "600"));
    assert_eq!(sandbox.text("out.csv").replace('\r', ""), numbers(600));
}

const WRITES: &str = r#"in input {}
    save write_file {"path": "child.csv"} <- in
    gone delete_file {"path": "a.csv"}
    out output {} <- in"#;

#[test]
fn a_preview_and_a_check_see_through_a_child_and_change_nothing() {
    let sandbox = Sandbox::with(&[("a.csv", &numbers(3))]);
    let mut job = job(&sandbox, "a read_file {\"path\": \"a.csv\"}\ncall run_pipeline {\"pipeline\": \"child\"} <- a");
    add_pipeline(&mut job, &sandbox, "child", WRITES);
    let summary = Previewer::default().preview(&job, &sandbox.path("pins"), &Control::default()).unwrap().summary;
    let out = Port::new("call", "out");
    assert_eq!((summary.port(&out).unwrap().rows, &summary.diagnostics[..]), (Some(3), &[][..]));
    assert_eq!((&*summary.would_write[0].path, &summary.would_write[0].step), ("child.csv", &StepId::from("call")));
    assert_eq!(weft_engine::check(&job).port(&out).unwrap().fields.as_ref().unwrap()[0].name, "n");
    assert_eq!(sandbox.files_in("."), ["a.csv"]);
}

#[test]
fn cancelling_reaches_a_child_and_the_report_says_what_had_landed() {
    let sandbox = Sandbox::with(&[]);
    let mut job = job(&sandbox, r#"call run_pipeline {"pipeline": "child"}"#);
    let child = r#"r rows {"fields": [{"name": "n", "value": "1"}]}
        first write_file {"path": "first.csv"} <- r
        second write_file {"path": "second.csv"} <- r {"after": ["first"]}
        never read_file {"path": "never.csv"} {"retry": {"times": 9, "milliseconds": 600000}}"#;
    add_pipeline(&mut job, &sandbox, "child", child);
    let control = Control::default();
    let report = thread::scope(|scope| {
        let running = scope.spawn(|| weft_engine::run(&job, &control));
        wait_for("the first file", || sandbox.path("first.csv").exists().then_some(()));
        control.cancel();
        running.join().unwrap()
    });
    assert_eq!((report.status, report.written.len()), (Status::Cancelled, 1));
    assert_eq!(sandbox.files_in("."), ["first.csv"]);
}

#[test]
fn a_watermark_advances_only_when_the_callers_rows_have_landed() {
    let sandbox = Sandbox::with(&[("project/a.csv", &numbers(2))]);
    let main = r#"$fail boolean false
        call run_pipeline {"pipeline": "new"}
        stop stop {"message": "not today", "condition": "$fail"} <- call
        out output {"options": {"format": "csv"}} <- call"#;
    let new = r#"a read_file {"path": "a.csv"}
        new watermark {"name": "numbers", "field": "n"} <- a
        out output {} <- new"#;
    project_of(&sandbox, &[("main", main), ("new", new)]);
    let rows = |line: &str| sandbox.weft(line).succeeds().lines().skip(1).collect::<Vec<_>>().join(" ");
    sandbox.weft("run project main -p fail=true").ends(1, &["not today"]);
    assert_eq!(rows("run project main"), "1 2");
    assert_eq!(rows("run project main"), "");
    sandbox.write("project/a.csv", "n\n1\n10.5\n2\n3\n");
    assert_eq!(rows("run project main"), "10.5 3.0");
    assert_eq!(sandbox.weft("watermarks project").succeeds(), "numbers\t10.5\n");
    assert_eq!(sandbox.weft("watermarks project --env prod").succeeds(), "");
    sandbox.weft("watermarks project --reset number").ends(2, &["Did you mean `numbers`"]);
    sandbox.weft("watermarks project --reset numbers").succeeds();
    assert_eq!(rows("run project main"), "1.0 10.5 2.0 3.0");
}

#[test]
fn input_and_output_are_standard_input_and_output() {
    let sandbox = Sandbox::with(&[]);
    let steps = r#"in input {"options": {"format": "csv"}, "fields": [{"name": "n"}], "rows": [["7"]]}
        out output {} <- in"#;
    project_of(&sandbox, &[("pass", steps)]);
    assert_eq!(sandbox.pipe("n\n1\n2\n", "run project pass").succeeds(), "{\"n\":1}\n{\"n\":2}\n");
}

#[test]
fn a_bundle_holds_a_child_and_the_files_that_its_caller_names() {
    let sandbox = Sandbox::with(&[("project/data/a.csv", &numbers(1))]);
    let main = r#"call run_pipeline {"pipeline": "read", "parameters": [{"name": "file", "value": "'data/a.csv'"}]}
        out output {} <- call"#;
    let read = "$file path -\na read_file {\"path\": \"${file}\"}\nout output {} <- a";
    project_of(&sandbox, &[("main", main), ("read", read)]);
    sandbox.weft("export project -o alone/it.weft.json").succeeds();
    fs::remove_dir_all(sandbox.path("project")).unwrap();
    assert_eq!(sandbox.weft("run alone/it.weft.json main").succeeds(), "{\"n\":1}\n");
}

#[test]
fn extracting_any_steps_changes_no_output_or_is_refused() {
    let sandbox = Sandbox::with(&[("a.csv", "id,n\n1,5\n2,0\n"), ("b.csv", "id,n\n1,7\n2,8\n")]);
    let whole = job(
        &sandbox,
        r#"$add integer 1
        a read_file {"path": "a.csv"}
        b read_file {"path": "b.csv"}
        f fields {"changes": [{"do": "add", "name": "m", "value": "10 / n + $add"}]} <- a {"on_error": "reject"}
        u union {} <- b, f, f.rejects
        q sql {"query": "SELECT u.*, b.n AS other FROM u JOIN b ON u.id = b.id ORDER BY u.n"} <- u, b
        out write_file {"path": "out.csv"} <- q"#,
    );
    assert_eq!(run(&whole).status, Status::Done);
    let (expected, known, mut extracted) = (sandbox.text("out.csv"), weft_engine::check(&whole), 0);
    let ids: Vec<StepId> = whole.project.pipelines["case"].steps.keys().cloned().collect();
    for chosen in 1..1 << ids.len() {
        let steps: Vec<StepId> = (0..ids.len()).filter(|at| chosen >> at & 1 == 1).map(|at| ids[at].clone()).collect();
        let mut job = whole.clone();
        if let Err(problem) = Arc::make_mut(&mut job.project).extract("case", &steps, "part", &known) {
            assert!(problem.cause.contains("lies between") && job.project == whole.project, "{problem}");
            continue;
        }
        fs::remove_file(sandbox.path("out.csv")).unwrap();
        assert_eq!(run(&job).diagnostics, [], "{steps:?}");
        assert_eq!(sandbox.text("out.csv"), expected, "{steps:?}");
        extracted += 1;
    }
    assert!(extracted > 20, "{extracted}");
}

#[test]
fn a_test_runs_children_and_watermarks_and_leaves_files_and_state_alone() {
    let sandbox = Sandbox::with(&[("project/a.csv", &numbers(2))]);
    let main = r#"a read_file {"path": "a.csv"}
        new watermark {"name": "numbers", "field": "n"} <- a
        call run_pipeline {"pipeline": "child"} <- new
        move move_file {"path": "a.csv", "to": "done/"}
        out output {} <- call"#;
    project_of(&sandbox, &[("main", main), ("child", WRITES)]);
    sandbox.write("project/tests/main.json", r#"{"version": 1, "run": "main"}"#);
    sandbox.weft("test project --update").succeeds();
    sandbox.weft("test project").succeeds();
    assert_eq!(sandbox.json("project/tests/main.json")["expect"]["out"]["rows"].as_array().unwrap().len(), 2);
    assert!(sandbox.path("project/a.csv").exists() && !sandbox.path("project/child.csv").exists());
    assert_eq!(sandbox.weft("watermarks project").succeeds(), "");
}
