//! Child runs, in tests and in the history.

use serde_json::{Value, json};
use weft_model::history::RunQuery;
use weft_workbench::history;

use crate::{driver::Driver, sandbox::Sandbox};

/// `main` hands `rows.csv` in batches to `load`, which writes each batch and hands it back. Then it deletes the file.
fn batches_of(count: usize) -> Sandbox {
    let pipeline = |steps: Value, wires: &[(&str, &str)]| {
        let wires: Vec<Value> = wires.iter().map(|(from, to)| json!({"from": from, "to": to})).collect();
        json!({"version": 1, "steps": steps, "wires": wires}).to_string()
    };
    let main = json!({
        "read": {"kind": "read_file", "settings": {"path": "rows.csv"}},
        "call": {"kind": "run_pipeline", "settings": {"pipeline": "load", "run": "each_batch", "batch_rows": 10_000}},
        "save": {"kind": "write_file", "settings": {"path": "all.csv"}},
        "tidy": {"kind": "delete_file", "settings": {"path": "rows.csv"}},
    });
    let load = json!({
        "batch": {"kind": "input", "settings": {}},
        "keep": {"kind": "write_file", "settings": {"path": "last.csv"}},
        "back": {"kind": "output", "settings": {}},
    });
    let outer = json!({"call": {"kind": "run_pipeline", "settings": {"pipeline": "fetch"}}});
    let fetch = json!({
        "read": {"kind": "read_file", "settings": {"path": "absent.csv"}},
        "back": {"kind": "output", "settings": {}},
    });
    Sandbox::with(&[
        ("p/pipelines/outer.json", &pipeline(outer, &[])),
        ("p/pipelines/fetch.json", &pipeline(fetch, &[("read", "back")])),
        ("p/weft.json", r#"{"version": 1, "name": "Batches"}"#),
        ("p/pipelines/main.json", &pipeline(main, &[("read", "call"), ("call", "save")])),
        ("p/pipelines/load.json", &pipeline(load, &[("batch", "keep"), ("batch", "back")])),
        ("p/rows.csv", &(0..count).fold("n\n".to_owned(), |text, n| text + &format!("{n}\n"))),
    ])
}

#[test]
fn batches_of_10_000_from_50_102_rows_are_six_child_runs_in_the_history() {
    let sandbox = batches_of(50_102);
    sandbox.weft("run p main --report run.json").succeeds();
    let list = |parent| history::list(&sandbox.path("p/.weft"), &RunQuery { parent, ..RunQuery::default() }).unwrap();
    let children = list(Some(list(None).runs[0].id)).runs;
    let rows: Vec<u64> = children.iter().map(|child| child.record.counts[0].rows).collect();
    assert_eq!(rows, [10_000, 10_000, 10_000, 10_000, 10_000, 102]);
    assert_eq!(sandbox.json("run.json")["children"][5]["counts"][0]["rows"], 102);

    let mut driver = Driver::start(Some(&sandbox.path("p")));
    driver.click("Runs tab");
    driver.click("Show 6 child runs");
    driver.click("Done: load");
    driver.expect("102 rows");
}

#[test]
fn a_test_lets_no_child_write_and_deletes_nothing() {
    let sandbox = batches_of(2);
    let rows = json!({"rows": [{"n": 0}, {"n": 1}]});
    let others = json!({"rows": [{"n": 7}]});
    for (name, test) in [
        ("whole", json!({"version": 1, "run": "main", "expect": {"save": rows}})),
        ("within", json!({"version": 1, "run": "outer", "given": {"fetch/read": others}, "expect": {"call": others}})),
        ("alone", json!({"version": 1, "run": "load", "given": {"batch": rows}, "expect": {"keep": rows}})),
    ] {
        sandbox.write(&format!("p/tests/{name}.json"), test.to_string());
    }
    let before = sandbox.files_in("p");
    assert_eq!(sandbox.weft("test p").ends(0, &["3 passed"]).stdout, "");
    assert_eq!(sandbox.files_in("p"), before);
    sandbox.write("p/tests/alone.json", r#"{"version": 1, "run": "load", "expect": {"back": {}}}"#);
    sandbox.weft("test p alone").ends(2, &["`batch` reads standard input"]);
}
