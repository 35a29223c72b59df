//! Child pipelines, after links, retries and watermarks in the designer.

use egui::{Key, Modifiers};
use weft_model::{Kind, StepId, Wire};

use crate::{composition::project_of, driver::Driver, sandbox::Sandbox};

const ORDERS: &str = r#"$least integer 2
    orders read_file {"path": "orders.csv"}
    large filter {"condition": "n >= $least"} <- orders
    save write_file {"path": "out.csv"} <- large"#;

fn open(pipelines: &[(&str, &str)]) -> (Driver, Sandbox) {
    let sandbox = Sandbox::with(&[("project/orders.csv", "n\n1\n2\n3\n")]);
    project_of(&sandbox, pipelines);
    (Driver::start(Some(&sandbox.path("project"))), sandbox)
}

#[test]
fn extracted_steps_give_the_same_rows_and_one_undo_brings_them_back() {
    let (mut driver, _sandbox) = open(&[("main", ORDERS)]);
    driver.expect_value("Wire from large to save", "2");
    let before = driver.project().clone();
    driver.click("Step large");
    driver.press(Modifiers::COMMAND, Key::G);
    driver.expect_value("Wire from main_part to save", "2");
    assert_eq!(driver.pipeline().wires, [Wire::between("main_part", "save"), Wire::between("orders", "main_part")]);
    let child = &driver.project().pipelines["main_part"];
    let kinds: Vec<Kind> = child.steps.values().map(|step| step.settings.kind()).collect();
    assert_eq!(kinds, [Kind::PipelineInput, Kind::Filter, Kind::PipelineOutput]);
    assert!(child.parameters.contains_key("least"));

    driver.press(Modifiers::COMMAND, Key::Z);
    assert_eq!(*driver.project(), before);
}

#[test]
fn a_dropped_pipeline_becomes_a_step_that_opens_it_and_follows_its_name() {
    let twice = r#"in input {"fields": [{"name": "n"}], "rows": [["7"]]}
        both union {} <- in, in
        out output {} <- both"#;
    let (mut driver, _sandbox) = open(&[("main", ORDERS), ("twice", twice)]);
    driver.expect_value("Wire from large to save", "2");
    driver.drag_onto("Open twice", "Wire from large to save");
    driver.expect_value("Wire from twice to save", "4");
    driver.double_click("Step twice");
    driver.expect_value("Wire from both to out", "2");
    driver.fill("Pipeline name", "double");
    driver.key(Key::Enter);
    driver.click("Open main");
    driver.expect_value("Wire from twice to save", "4");
    driver.click("Step twice");
    driver.expect_value("Pipeline", "double");
}

#[test]
fn an_after_link_is_drawn_and_removed_and_cannot_lead_back() {
    let steps = format!("{ORDERS}\nagain read_file {{\"path\": \"out.csv\"}}");
    let (mut driver, _sandbox) = open(&[("main", &steps)]);
    let after = |driver: &Driver, id| driver.pipeline().steps[&StepId::from(id)].after.clone();
    driver.click("Step save");
    driver.drag_onto("After link from save", "Step again");
    assert_eq!(after(&driver, "again"), ["save".into()]);
    driver.expect_value("Step again", "warning");
    driver.click("Step again");
    driver.fill("Retries", "3");
    assert_eq!(driver.pipeline().steps[&StepId::from("again")].retry.times, 3);
    driver.drag_onto("After link from again", "Step orders");
    driver.expect("would wait for itself");
    assert_eq!(after(&driver, "orders"), []);
    driver.click("Remove the after link from save to again");
    assert_eq!(after(&driver, "again"), []);
}

#[test]
fn a_watermark_is_shown_after_a_run_and_can_be_reset() {
    let steps = r#"orders read_file {"path": "orders.csv"}
        new watermark {"name": "orders", "field": "n"} <- orders
        save write_file {"path": "out.csv"} <- new"#;
    let (mut driver, _sandbox) = open(&[("main", steps)]);
    driver.click("Step new");
    driver.expect("Nothing is remembered yet");
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.expect("Reset orders");
    driver.click("Reset orders");
    driver.expect("Nothing is remembered yet");
    driver.expect_value("Wire from new to save", "3");
}
