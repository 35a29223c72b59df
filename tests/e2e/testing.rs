//! `weft test`, on the example projects and on small ones.

use std::fs;

use serde_json::{Value, json};
use weft_model::{AssetId, Project, Settings, StepId, edit::Edit};
use weft_workbench::store::Store;

use crate::sandbox::{Sandbox, checkout};

/// The project `p`, whose pipeline `main` reads `orders`, adds `double`, and writes `save`. Its source does not exist.
fn project_with(test: &str) -> Sandbox {
    let pipeline = json!({
        "version": 1,
        "steps": {
            "orders": {"kind": "read_file", "settings": {"path": "absent.csv"}},
            "add": {"kind": "fields", "settings": {"changes": [{"do": "add", "name": "double", "value": "total * 2"}]}},
            "save": {"kind": "write_file", "settings": {"path": "out.csv"}},
            "copy": {"kind": "write_file", "settings": {"path": "copy.csv"}},
        },
        "wires": [{"from": "orders", "to": "add"}, {"from": "add", "to": "save"}, {"from": "orders", "to": "copy"}],
    });
    Sandbox::with(&[
        ("p/weft.json", r#"{"version": 1, "name": "Tom & <Jerry>"}"#),
        ("p/pipelines/main.json", &pipeline.to_string()),
        ("p/tests/t.json", &format!(r#"{{"version": 1, "run": "main", {test}}}"#)),
    ])
}

fn comparing(given: Value, expected: Value) -> Sandbox {
    project_with(&format!(r#""given": {{"orders": {{"rows": {given}}}}}, "expect": {{"save": {expected}}}"#))
}

#[test]
fn every_example_passes_its_check_and_has_a_passing_test_for_all_that_it_runs() {
    let sandbox = Sandbox::with(&[]);
    for folder in fs::read_dir(checkout().join("projects")).unwrap().map(|entry| entry.unwrap().path()) {
        let project = Store::open(&folder).unwrap().1;
        let is_tested = |name: &str| project.tests.values().any(|test| test.run == name);
        let mut runnable = project.runnable().peekable();
        assert!(runnable.peek().is_some() && runnable.all(|asset| is_tested(&asset.name)), "{}", folder.display());
        sandbox.weft(&format!("check '{}'", folder.display())).ends(0, &["0 errors"]);
        let passed = format!(": {} passed", project.tests.len());
        sandbox.weft(&format!("test '{}'", folder.display())).ends(0, &[&passed]);
    }
}

#[test]
fn a_wrong_expectation_fails_with_its_row_and_field_and_an_update_mends_it() {
    let sandbox = Sandbox::with_example();
    let (file, files) = ("project/tests/sales-report.json", sandbox.files_in("project"));
    let right = sandbox.text(file);
    sandbox.edit(file, "1782.80", "1782.81");
    let difference = "report, row 1, field total: expected 1782.81, found 1782.80";
    sandbox.weft("test project").ends(1, &["failed   sales-report", difference, "1 failed"]);
    sandbox.weft("test project --update").ends(0, &["updated  sales-report"]);
    assert_eq!((sandbox.text(file), sandbox.files_in("project")), (right, files));
}

#[test]
fn given_rows_keep_every_digit_and_their_types_and_no_sink_writes() {
    let fields = json!({
        "id": "text", "total": "decimal", "day": "date", "at": "zoned_timestamp", "ratio": "float", "any": "json",
        "lines": [{"due": "date", "n": "integer"}], "never": "time",
    });
    let row = r#"{"id": "007", "total": 12345678901234567890.10, "day": "2026-02-28", "at": "2026-02-28T10:00:00Z", "ratio": 0.1, "any": {"a":[1,"x"]}, "lines": [{"due":"2026-03-01","n":9007199254740993},null], "never": null}"#;
    let sandbox = project_with(&format!(r#""given": {{"orders": {{"fields": {fields}, "rows": [{row}, {{}}]}}}}"#));
    sandbox.weft("test p").ends(2, &["test t", "expects nothing"]);
    sandbox.weft("test p --update").succeeds();
    let text = sandbox.text("p/tests/t.json");
    assert_eq!(text.lines().filter(|line| line.trim().trim_end_matches(',') == row).count(), 2, "{text}");
    assert!(text.contains(r#""double": 24691357802469135780.20}"#), "{text}");
    assert_eq!(sandbox.json("p/tests/t.json")["expect"]["copy"]["fields"], fields);
    sandbox.weft("test p").ends(0, &["1 passed"]);
    assert!(!sandbox.files_in("p").iter().any(|file| file.ends_with(".csv")));

    sandbox.edit("p/tests/t.json", "780.20", "780.21");
    sandbox.weft("test p").ends(1, &["expected 24691357802469135780.21, found 24691357802469135780.20"]);
    sandbox.edit("p/tests/t.json", r#""day": "date""#, r#""day": "text""#);
    sandbox.weft("test p").ends(1, &["field day: expected a field of type date, found a field of type text"]);
    sandbox.edit("p/tests/t.json", r#""id": "text""#, r#""id": "date""#);
    sandbox.weft("test p").ends(2, &["step orders", "the given field `id`", "007"]);
}

#[test]
fn one_row_too_many_or_too_few_is_one_difference() {
    let given = json!([{"total": 1}, {"total": 2}, {"total": 3}, {"total": 4}]);
    let rows = |totals: &[u32]| totals.iter().map(|n| json!({"total": n, "double": n * 2})).collect::<Value>();
    let differences = |expected: Value| {
        let told = comparing(given.clone(), expected).weft("test p").stderr;
        told.lines().filter_map(|line| line.strip_prefix("    save, ")).map(String::from).collect::<Vec<_>>()
    };
    let extra = "row 1: expected no such row, found a row with total = 1, double = 2";
    assert_eq!(differences(json!({"rows": rows(&[2, 3, 4])})), [extra]);
    let missing = "row 2: expected a row with total = 9, double = 18, found no such row";
    assert_eq!(differences(json!({"rows": rows(&[1, 9, 2, 3, 4])})), [missing]);
    let moved = "row 1: expected this row here, found it as row 2: only the order differs";
    assert_eq!(differences(json!({"rows": rows(&[2, 1, 3, 4])})), [moved]);
    comparing(given, json!({"rows": rows(&[4, 1, 3, 2]), "any_order": true})).weft("test p").succeeds();
}

#[test]
fn numbers_compare_by_value_and_text_is_no_number() {
    let given = json!([{"total": 1.25, "note": null}]);
    comparing(given.clone(), json!({"rows": [{"double": 2.5, "total": 1.25}]})).weft("test p").succeeds();
    comparing(given.clone(), json!({"rows": [{"total": 1.25}], "ignore": ["double"]})).weft("test p").succeeds();
    let wrong = json!({"rows": [{"total": "1.25", "double": 2.5, "note": ""}]});
    comparing(given, wrong).weft("test p").ends(1, &[r#"expected "1.25", found 1.25"#, r#"expected "", found null"#]);
    comparing(json!([]), json!({"rows": []})).weft("test p").succeeds();
}

#[test]
fn an_expected_error_passes_only_when_it_happens() {
    let sandbox = project_with(r#""error": {"step": "orders", "contains": "no such file"}"#);
    sandbox.weft("test p").succeeds();
    sandbox.write("p/absent.csv", "total\n1\n");
    sandbox.weft("test p --update").ends(1, &[r#"expected "no such file" in the step orders, found no error"#]);
    assert_eq!(sandbox.files_in("p"), ["absent.csv", "pipelines/main.json", "tests/t.json", "weft.json"]);
}

#[test]
fn rows_in_files_are_read_updated_and_exported() {
    let test =
        r#""given": {"orders": {"file": "tests/data/in.csv"}}, "expect": {"add": {"file": "tests/data/out.jsonl"}}"#;
    let sandbox = project_with(test);
    sandbox.write("p/tests/data/in.csv", "total\n1.50\n");
    sandbox.weft("test p --update").succeeds();
    assert_eq!(sandbox.text("p/tests/data/out.jsonl"), "{\"total\": 1.50, \"double\": 3.00}\n");
    sandbox.weft("export p -o alone/p.weft.json").succeeds();
    sandbox.weft("test alone/p.weft.json").ends(0, &["1 passed"]);
    sandbox.edit("p/tests/t.json", "tests/data/out.jsonl", "../out.jsonl");
    sandbox.weft("test p --update").ends(2, &["within the project"]);
}

#[test]
fn a_test_that_names_what_is_not_there_is_invalid() {
    let sandbox = project_with(r#""given": {"order": {}}, "expect": {"save": {}}"#);
    for command in ["check p", "test p"] {
        sandbox.weft(command).ends(2, &["test t", "no step `order`", "Did you mean `orders`?"]);
    }
    project_with(r#""expects": {}"#).weft("test p").ends(2, &["tests/t.json", "unknown key `expects`"]);
}

#[test]
fn tests_follow_renamed_parameters_ports_environments_and_mappings() {
    let open = |name: &str| Store::open(&checkout().join("projects").join(name)).unwrap().1;
    let (mut project, name) = (open("first-steps"), "split-orders-without-files");
    project.manifest.environments.insert("dev".into(), Default::default());
    let test = project.tests.get_mut(name).unwrap();
    test.environment = Some("dev".into());
    test.expect.insert("by_size.large".into(), Default::default());
    let mut change = |change: &dyn Fn(&mut Project)| {
        let names = project.tested_names();
        change(&mut project);
        project.follow_in_tests(&names);
    };
    change(&|project| project.rename_environment("dev", "trial").unwrap());
    let rename = Edit::RenameParameter { from: "large".into(), to: "limit".into() };
    change(&|project| {
        project.pipelines.get_mut("split-orders").unwrap().apply(rename.clone(), &Default::default()).unwrap()
    });
    change(&|project| {
        let step = &mut project.pipelines.get_mut("split-orders").unwrap().steps[&StepId::from("by_size")];
        let Settings::Router(router) = &mut step.settings else { panic!("not a Router") };
        router.routes[0].name = "big".into();
    });
    let test = &project.tests[name];
    assert_eq!((test.environment.as_deref(), &*test.parameters["limit"]), (Some("trial"), "500"));
    assert_eq!(test.expect.keys().last().unwrap(), "by_size.big");

    let mut project = open("orders-and-invoices");
    project.rename_asset(&AssetId::mapping("rates"), "exchange").unwrap();
    assert_eq!(project.tests["rates"].run, "exchange");
}

#[test]
fn junit_is_well_formed_and_keeps_text_as_text() {
    let given = json!([{"total": 1, "note": "</failure>]]>&\u{1}\u{ffff}"}]);
    let sandbox = comparing(given, json!({"rows": [{"total": 1, "double": 2}]}));
    sandbox.weft("test p --junit results.xml").ends(1, &[]);
    let read = sandbox.weft("convert results.xml - --records testsuite --to jsonl").succeeds();
    let suite: Value = serde_json::from_str(&read).unwrap();
    assert_eq!((&suite["@name"], &suite["@failures"]), (&json!("Tom & <Jerry>"), &json!(1)), "{suite}");
    let message = r#"save, row 1, field note: expected null, found "</failure>]]>&\u0001\u{ffff}""#;
    assert_eq!(suite["testcase"]["failure"]["@message"], message, "{suite}");
}
