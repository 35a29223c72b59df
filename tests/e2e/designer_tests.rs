//! Tests and the history of runs, in the designer.

use std::{fs, process::Command};

use egui::Key;
use serde_json::json;

use crate::{designer::orders_project, driver::Driver};

#[test]
fn a_preview_is_saved_as_a_test_that_follows_renames_shows_differences_and_is_updated() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect("all 3 rows");
    driver.click("Save as test");
    driver.expect("Passed");
    let test = &driver.project().tests["main"];
    assert_eq!(test.given["orders"].rows[2].json(), r#"{"id": 3, "city": "東京", "total": 900}"#);
    assert_eq!(test.expect["save"].rows, test.given["orders"].rows);
    assert!(!folder.path().join("out.csv").exists());

    driver.right_click("Open main (test)");
    driver.click("Rename");
    driver.search("three orders");
    driver.right_click("Open main");
    driver.click("Rename");
    driver.search("copy");
    driver.click("Open copy");
    driver.click("Step orders");
    driver.key(Key::F2);
    driver.search("Sales");
    let test = &driver.project().tests["three orders"];
    assert_eq!((&*test.run, test.given.keys().collect::<Vec<_>>()), ("copy", vec![&"sales".to_owned()]));

    driver.drag_onto("Add Limit", "Wire from Sales to save");
    driver.fill("Rows", "2");
    driver.key(Key::Enter);
    driver.click("Run all tests");
    driver.expect("1 of 1 test failed");
    driver.expect("no such row");
    driver.click("Expect what was found");
    driver.expect("Updated");
    assert_eq!(driver.project().tests["three orders"].expect["save"].rows.len(), 2);
    drop(driver);
    fs::remove_file(folder.path().join("orders.csv")).unwrap();
    assert!(Command::new(crate::sandbox::program()).arg("test").arg(folder.path()).output().unwrap().status.success());
}

#[test]
fn a_failed_run_opens_at_its_failing_step_and_runs_again_with_its_parameters() {
    let folder = orders_project();
    let pipeline = json!({
        "version": 1,
        "parameters": {"day": {"type": "text", "default": "never"}},
        "steps": {
            "fetch": {"name": "Fetch", "kind": "read_file", "settings": {"path": "${day}.csv"}},
            "keep": {"kind": "write_file", "settings": {"path": "kept.csv"}},
        },
        "wires": [{"from": "fetch", "to": "keep"}],
    });
    fs::write(folder.path().join("pipelines/nightly.json"), pipeline.to_string()).unwrap();
    let mut weft = Command::new(crate::sandbox::program());
    let failed = weft.arg("run").arg(folder.path()).args(["nightly", "-p", "day=monday"]).output().unwrap();
    assert_eq!(failed.status.code(), Some(1));

    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Runs tab");
    driver.click("Failed: nightly");
    driver.expect_value("File", "${day}.csv");
    driver.expect("monday.csv");
    fs::write(folder.path().join("monday.csv"), "id\n7\n").unwrap();
    driver.click("Run again");
    driver.expect("Done: nightly");
    assert_eq!(fs::read_to_string(folder.path().join("kept.csv")).unwrap(), "id\n7\n");
}

#[test]
fn a_mapping_saved_as_a_test_expects_of_the_previewed_rows_what_its_files_give() {
    let folder = tempfile::tempdir().unwrap();
    weft_workbench::examples::unpack("orders-and-invoices", folder.path()).unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    for name in ["invoices", "load-orders", "rates", "statement"] {
        let saved = format!("{name}_2");
        driver.click(&format!("Open {name}"));
        driver.click("Save as test");
        driver.wait_until("the test", |driver| driver.project().tests.contains_key(&saved));
        driver.expect("Passed");
        let project = driver.project();
        assert_eq!(project.tests[&saved].given.len(), project.mappings[name].sources.len());
        assert_eq!(project.tests[&saved].expect, project.tests[name].expect);
    }
}
