//! The forms of the analyst's steps.

use std::fs;

use serde_json::json;

use crate::{designer::project, driver::Driver};

#[test]
fn a_form_shows_only_the_settings_that_its_choices_need() {
    let steps = json!({
        "people": {"kind": "read_file", "settings": {"path": "people.csv"}},
        "split": {"kind": "split_text", "settings": {}},
        "save": {"kind": "write_file", "settings": {"path": "out.csv"}},
    });
    let folder = project(steps, &[("people", "split"), ("split", "save")]);
    fs::write(folder.path().join("people.csv"), "id,tags\n1,red / green\n2,blue\n").unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect_value("Step people", "ready");
    driver.click("Step split");
    driver.choose("Field", "tags");
    assert!(driver.sees("New fields") && !driver.sees("Separator"));
    driver.choose("Split at", "Other text");
    driver.fill("Separator", "/");
    driver.choose("Into", "Rows");
    driver.expect_value("Wire from split to save", "3");
    assert!(!driver.sees("New fields"));
    driver.click("Run");
    driver.expect("The run wrote");
    let written = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert_eq!(written.lines().collect::<Vec<_>>(), ["id,tags", "1,red", "1,green", "2,blue"]);
}
