//! The screens that no job of the guide passes, opened on the examples.

use egui::Key;

use crate::{driver::Driver, sandbox::Sandbox};

fn open(example: &str) -> (Sandbox, Driver) {
    let sandbox = Sandbox::with_project(example);
    let driver = Driver::start(Some(&sandbox.path("project")));
    (sandbox, driver)
}

#[test]
fn the_start_screen_offers_the_examples() {
    let mut driver = Driver::start(None);
    driver.expect("First steps");
    driver.picture("start");
}

#[test]
fn a_pipeline_shows_its_rows_and_its_project_its_variables() {
    let (_sandbox, mut driver) = open("first-steps");
    driver.click("Open split-orders");
    driver.click("Step Not cancelled");
    driver.expect("Field SalesOrderID");
    driver.picture("pipeline");
    driver.press(egui::Modifiers::COMMAND, Key::K);
    driver.expect("Tidy the layout");
    driver.picture("finder");
    driver.key(Key::Escape);
    driver.click("Open Variables");
    driver.expect("Add an environment");
    driver.picture("variables");
}

#[test]
fn a_mapping_shows_its_output_and_a_structure_its_tree() {
    let (_sandbox, mut driver) = open("orders-and-invoices");
    driver.click("Open invoices");
    driver.expect("Next file");
    driver.picture("mapping");
    driver.click("Open order");
    driver.expect("Reverse again");
    driver.picture("structure");
}

#[test]
fn the_hub_shows_who_publishes_and_who_subscribes() {
    let (_sandbox, mut driver) = open("hub");
    driver.click("Open billing (subscription)");
    driver.expect("Nothing waits");
    driver.picture("subscription");
    driver.click("Overview tab");
    driver.expect("marketing");
    driver.picture("overview");
}
