//! Each kind of bad input gets its place, its cause and its exit status, and earlier output stays whole.

use std::fs;

use crate::sandbox::{Outcome, Sandbox, wait_for};

const PIPELINE: &str = "project/pipelines/sales-report.json";
const ORDERS: &str = "project/data/SalesOrderHeader.csv";
const RUN: &str = "run project sales-report";

/// Runs the example, spoils it, and runs it again.
fn run_after(spoil: impl Fn(&Sandbox)) -> (Outcome, Sandbox) {
    let sandbox = Sandbox::with_example();
    sandbox.write("project/out/report.json", "earlier");
    spoil(&sandbox);
    let outcome = sandbox.weft(RUN);
    assert_eq!(sandbox.files_in("project/out"), ["report.json"], "{outcome:?}");
    assert_eq!(sandbox.text("project/out/report.json"), "earlier", "{outcome:?}");
    (outcome, sandbox)
}

/// `run` and `check` both find the fault.
#[track_caller]
fn is_invalid_after(old: &str, new: &str, phrases: &[&str]) {
    let (outcome, sandbox) = run_after(|sandbox| sandbox.edit(PIPELINE, old, new));
    outcome.ends(2, phrases);
    sandbox.weft("check project").ends(2, phrases);
    sandbox.weft("run project split-orders").succeeds();
}

#[test]
fn a_missing_file() {
    let (outcome, _) = run_after(|sandbox| fs::remove_file(sandbox.path(ORDERS)).unwrap());
    outcome.ends(1, &["pipeline sales-report", "step orders", "SalesOrderHeader.csv"]);
}

#[test]
fn a_file_that_is_cut_off() {
    let (outcome, _) = run_after(|sandbox| sandbox.write(ORDERS, sandbox.text(ORDERS) + "5013,2026-05-19,5,1,\"Ro"));
    outcome.ends(1, &["step orders", "SalesOrderHeader.csv", "line 14"]);

    let sandbox = Sandbox::with(&[("a.json", "[{\"n\":1},\n{\"n\":"), ("a.csv", "earlier")]);
    sandbox.weft("convert a.json a.csv").ends(1, &["a.json", "line 2"]);
    assert_eq!(sandbox.text("a.csv"), "earlier");
}

#[test]
fn a_value_of_the_wrong_type() {
    let cast = r#""changes": [{ "do": "cast", "field": "LastName", "to": "integer" },"#;
    let (outcome, sandbox) = run_after(|sandbox| sandbox.edit(PIPELINE, r#""changes": ["#, cast));
    outcome.ends(1, &["step add_total", "row 1", "Oakhollow"]);
    sandbox.weft("run project split-orders -p large=much").ends(2, &["large", "much"]);
}

#[test]
fn rejects_that_no_wire_takes() {
    let sandbox = Sandbox::with_example();
    let mut pipeline = sandbox.json("project/pipelines/split-orders.json");
    pipeline["steps"].as_object_mut().unwrap().remove("set_aside");
    pipeline["wires"].as_array_mut().unwrap().retain(|wire| wire["to"] != "set_aside");
    sandbox.write("project/pipelines/split-orders.json", pipeline.to_string());
    sandbox.weft("run project split-orders").ends(3, &["freight_share"]);
    assert_eq!(sandbox.files_in("project/out"), ["large-orders.csv", "small-orders.csv"]);
}

#[test]
fn a_cycle() {
    is_invalid_after(r#""from": "customers""#, r#""from": "add_total""#, &["cycle", "by_customer -> add_total"]);
}

#[test]
fn an_unknown_field() {
    is_invalid_after(r#""LastName""#, r#""LastNam""#, &["step by_customer", "`LastNam`", "`LastName`"]);
}

#[test]
fn an_unknown_parameter_in_a_setting() {
    is_invalid_after("sum(orders.TotalDue)", "$rate", &["step add_total", "rate"]);
}

#[test]
fn a_project_file_broken_by_hand() {
    is_invalid_after(r#""into""#, r#""onto""#, &["pipelines/sales-report.json", "line", "unknown key `onto`"]);
    is_invalid_after(r#""version": 1,"#, r#""version": 1"#, &["pipelines/sales-report.json", "line 4"]);
    let (outcome, _) = run_after(|sandbox| sandbox.write("project/weft.json", "{"));
    outcome.ends(2, &["weft.json", "line 1"]);
}

#[test]
fn a_call_that_names_what_is_not_there() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("run project sales-reprot").ends(2, &["no pipeline `sales-reprot`", "`sales-report`"]);
    sandbox.weft(&format!("{RUN} -p outt=x")).ends(2, &["`outt`", "`out`"]);
    sandbox.weft(&format!("{RUN} -p out")).ends(2, &["KEY=VALUE"]);
    sandbox.weft(&format!("{RUN} -p out=")).ends(2, &["`out`", "empty"]);
    sandbox.weft(&format!("{RUN} --env prod")).ends(2, &["no environment `prod`"]);
    sandbox.weft(&format!("{RUN} --memory 512")).ends(2, &["512MiB"]);
    sandbox.weft("run nowhere x").ends(2, &["nowhere", "no project"]);
    sandbox.weft("check project/data").ends(2, &["not a Weft project"]);
    assert!(!sandbox.path("project/out").exists());
}

/// Signals a run once it has begun to write, and gives how it ended.
#[cfg(unix)]
fn signalled(signal: &str) -> (Outcome, Sandbox) {
    let rows: String = (0..3000).map(|number| format!("{number}\n")).collect();
    let sandbox = Sandbox::with(&[("n.csv", &format!("n\n{rows}")), ("out/all.csv", "earlier")]);
    let child = sandbox.start("sql 'select a.n from n a, n b, n c' n.csv -o out/all.csv");
    wait_for("the run to write", || (sandbox.files_in("out").len() > 1).then_some(()));
    assert!(sandbox.command("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    let outcome = child.wait_with_output().unwrap().into();
    assert_eq!(sandbox.text("out/all.csv"), "earlier");
    (outcome, sandbox)
}

#[cfg(unix)]
#[test]
fn a_cancelled_run_leaves_nothing_behind() {
    for signal in ["INT", "TERM"] {
        let (outcome, sandbox) = signalled(signal);
        outcome.ends(1, &["Cancelled"]);
        assert_eq!(sandbox.files_in("out"), ["all.csv"]);
    }
}

#[cfg(unix)]
#[test]
fn a_killed_run_leaves_nothing_that_a_mask_would_read() {
    let (outcome, sandbox) = signalled("KILL");
    assert_eq!(outcome.status, None);
    sandbox.write("out/all.csv", "n\n1\n");
    assert_eq!(sandbox.weft("convert 'out/*' - --to csv").succeeds(), "n\n1\n");
}
