//! Accounts, tasks and the hub in the designer.

use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;

use crate::{
    designer::project,
    driver::Driver,
    mock::{Mock, reply},
    sandbox::Sandbox,
};

#[test]
fn an_account_is_made_and_tested_and_its_table_dragged_to_the_canvas() {
    let folder = project(json!({}), &[]);
    let database = rusqlite::Connection::open(folder.path().join("shop.sqlite")).unwrap();
    let people =
        "CREATE TABLE people (id INTEGER PRIMARY KEY, town TEXT); INSERT INTO people VALUES (1, 'Gent'), (2, 'Lyon')";
    database.execute_batch(people).unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("New account…");
    driver.click("SQLite");
    driver.fill("File", "shop.sqlite");
    driver.fill("Account name", "shop");
    driver.click("Test");
    driver.expect("Connected to");
    driver.expect("Table people");
    driver.click("Save");

    driver.click("Show the tables of shop");
    let (table, canvas) = (driver.rect("Table people").center(), driver.canvas(0.4, 0.4));
    driver.drag(table, canvas);
    driver.expect_value("Step people", "ready");
    driver.expect("Lyon");
}

#[test]
fn a_project_from_elsewhere_calls_nothing_until_it_is_trusted_and_a_preview_sends_no_post() {
    let api = Mock::start(|asked| reply(200, json!({"heard": format!("a {}", asked.method)})));
    let steps = json!({
        "get": {"kind": "http", "settings": {"url": api.url}},
        "post": {"kind": "http", "settings": {"url": api.url, "method": "POST"}},
    });
    let folder = project(steps, &[]);
    let mut driver = Driver::start_at_home(Some(folder.path()), Arc::new(TempDir::new().unwrap()));
    driver.click("Step get");
    driver.expect("not trusted");
    assert_eq!(api.asked().len(), 0);
    driver.click("Trust this project");
    driver.expect("a GET");

    driver.click("Step post");
    assert!(api.asked().iter().all(|asked| asked.method == "GET"));
    driver.click("Send once and pin");
    driver.expect("a POST");
    assert_eq!(api.asked().iter().filter(|asked| asked.method == "POST").count(), 1);
}

#[test]
fn a_pipeline_is_exposed_as_an_api_and_tried() {
    let steps = json!({
        "row": {"kind": "rows", "settings": {"fields": [{"name": "answer", "value": "6 * 7"}]}},
        "reply": {"kind": "output", "settings": {}},
    });
    let folder = project(steps, &[("row", "reply")]);
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Expose as API");
    driver.expect("Nothing is serving");
    driver.click("Send");
    driver.expect("Status 200");
    driver.expect(r#"{"answer":42}"#);
    driver.click("Stop serving");
    driver.expect("Nothing is serving");
}

#[test]
fn an_event_is_published_consumed_and_let_wait_again() {
    let sandbox = Sandbox::with_project("hub");
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.click("Open crm (publication)");
    driver.fill("Sample body", r#"{"customer_info": [{"Sex": "F"}]}"#);
    driver.click("Publish this body");
    driver.click("Open billing (subscription)");
    driver.click("Consume the oldest");
    driver.click("Events tab");
    driver.expect("billing: completed");
    driver.click("Reconsume 1 for billing");
    driver.expect("billing: delayed");
}
