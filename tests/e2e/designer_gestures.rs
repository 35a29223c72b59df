//! The canvas's gestures and the forms, one at a time.

use std::fs;

use egui::{Event, Key, Modifiers, vec2};
use serde_json::json;
use tempfile::TempDir;
use weft_model::{Kind, Wire};

use crate::{
    designer::{orders_project, project},
    driver::Driver,
};

fn open_orders() -> (Driver, TempDir) {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect_value("Wire from orders to save", "3");
    (driver, folder)
}

fn splice(driver: &mut Driver, label: &str) {
    driver.drag_onto(&format!("Add {label}"), "Wire from orders to save");
    driver.expect_value(&format!("Wire from orders to {label}"), "3");
}

fn undo(driver: &mut Driver) {
    driver.press(Modifiers::COMMAND, Key::Z);
}

#[test]
fn a_step_dropped_on_a_wire_is_spliced_in_and_deleting_it_rejoins_the_ends() {
    let (mut driver, _folder) = open_orders();
    splice(&mut driver, "Limit");
    assert_eq!(driver.pipeline().wires, [Wire::between("limit", "save"), Wire::between("orders", "limit")]);
    let (limit, save) = (driver.rect("Step Limit"), driver.rect("Step save"));
    assert!(driver.rect("Step orders").right() < limit.left() && limit.right() < save.left());
    driver.key(Key::Delete);
    assert_eq!(driver.pipeline().wires, [Wire::between("orders", "save")]);
}

#[test]
fn undo_and_redo_go_one_gesture_at_a_time() {
    let (mut driver, _folder) = open_orders();
    let mut states = vec![driver.pipeline().clone()];
    splice(&mut driver, "Limit");
    states.push(driver.pipeline().clone());
    driver.fill("Rows", "2000");
    states.push(driver.pipeline().clone());
    let step = driver.rect("Step Limit").center();
    driver.drag(step, step + vec2(0.0, 120.0));
    states.push(driver.pipeline().clone());
    driver.key(Key::F2);
    driver.search("Top few");
    driver.expect_value("Step name", "Top few");
    states.push(driver.pipeline().clone());
    assert!(states.windows(2).all(|pair| pair[0] != pair[1]));

    for state in states.iter().rev().skip(1) {
        undo(&mut driver);
        assert_eq!(driver.pipeline(), state);
    }
    for state in &states[1..] {
        driver.click("Redo");
        assert_eq!(driver.pipeline(), state);
    }
}

#[test]
fn a_box_selects_and_the_clipboard_carries_steps_as_json() {
    let (mut driver, _folder) = open_orders();
    let (from, to) = (driver.canvas(0.05, 0.1), driver.canvas(0.95, 0.8));
    driver.drag(from, to);
    driver.send([Event::Copy]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&driver.clipboard).unwrap()["steps"]["save"]["kind"],
        "write_file"
    );
    let (above, copied) = (driver.canvas(0.2, 0.15), driver.clipboard.clone());
    driver.send([Event::PointerMoved(above), Event::Paste(copied)]);
    driver.expect_value("Wire from orders 2 to save 2", "3");
    driver.press(Modifiers::COMMAND, Key::D);
    driver.expect("Wire from orders 3 to save 3");
    driver.send([Event::Paste("not steps".into())]);
    driver.expect("The clipboard holds no steps");

    driver.key(Key::T);
    let steps = ["orders", "orders 2", "orders 3"].map(|name| driver.rect(&format!("Step {name}")));
    assert!(steps.windows(2).all(|pair| pair[0].left() == pair[1].left() && pair[0].bottom() < pair[1].top()));
    let canvas = driver.rect("Canvas");
    assert!(steps.iter().all(|step| canvas.contains_rect(*step)));
}

#[test]
fn a_wire_is_lifted_by_its_end_and_never_closes_a_circle() {
    let (mut driver, _folder) = open_orders();
    splice(&mut driver, "Limit");
    let before = driver.pipeline().clone();
    driver.drag_onto("Output of Limit", "Step orders");
    driver.expect("round in a circle");
    assert_eq!(*driver.pipeline(), before);
    let (end, nowhere) = (driver.rect("Input of save").center(), driver.canvas(0.5, 0.1));
    driver.drag(end, nowhere);
    assert_eq!(driver.pipeline().wires, [Wire::between("orders", "limit")]);
    driver.expect_value("Step save", "error");
}

#[test]
fn the_condition_builder_writes_the_expression_and_a_disabled_step_passes_rows_on() {
    let (mut driver, _folder) = open_orders();
    splice(&mut driver, "Filter");
    driver.choose("Add condition", "total");
    driver.choose("Test of condition 1", "is above");
    driver.fill("Value of condition 1", "100");
    driver.choose("Add condition", "city");
    driver.fill("Value of condition 2", "Köln");
    driver.expect_value("Keep a row when", "total > 100\nAND city = 'Köln'");
    driver.expect_value("Wire from Filter to save", "1");
    driver.expect("1 of 3 match");
    driver.click("All must be true");
    driver.expect_value("Wire from Filter to save", "2");
    driver.key(Key::D);
    driver.expect_value("Wire from Filter to save", "3");
}

#[test]
fn a_mistyped_field_is_fixed_by_a_button_and_a_field_is_dragged_in() {
    let (mut driver, _folder) = open_orders();
    splice(&mut driver, "Filter");
    driver.fill("Keep a row when", "totl > ");
    driver.drag_onto("Field id", "Keep a row when");
    driver.click("Fix");
    driver.expect_value("Keep a row when", "total > id");
    driver.expect_value("Step Filter", "ready");
}

#[test]
fn a_name_typed_through_another_fields_name_keeps_only_its_own_references() {
    let steps = json!({
        "make": {"kind": "rows", "settings": {"fields": [{"name": "net", "value": "1"}, {"name": "b", "value": "2"}]}},
        "keep": {"kind": "filter", "settings": {"condition": "net < b"}},
    });
    let folder = project(steps, &[("make", "keep")]);
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Step make");
    driver.fill("Name 2", "net_due");
    assert_eq!(driver.pipeline().steps[1].settings.summary(), "net < net_due");
}

#[test]
fn a_setting_is_computed_and_failing_rows_leave_by_the_rejects_port() {
    let (mut driver, _folder) = open_orders();
    splice(&mut driver, "Limit");
    driver.click("Compute Rows by an expression");
    driver.fill("Rows", "1 + 1");
    driver.expect_value("Wire from Limit to save", "2");

    driver.click("Add Filter");
    driver.fill("Keep a row when", "1 / (id - 1) > 0");
    driver.expect_value("Step Filter", "error");
    driver.choose("When a row fails", "Send it to a rejects port");
    driver.key(Key::Num1);
    driver.click("Rejects output of Filter");
    driver.search("distinct");
    driver.expect_value("Wire from Filter to Distinct", "1 reject");
}

#[test]
fn pinned_rows_outlast_their_file() {
    let (mut driver, folder) = open_orders();
    driver.click("Step orders");
    driver.key(Key::P);
    driver.expect_value("Step orders", "pinned");
    fs::write(folder.path().join("orders.csv"), "id\n1\n").unwrap();
    splice(&mut driver, "Limit");
    driver.click("Step orders");
    driver.key(Key::P);
    driver.expect_value("Wire from orders to Limit", "1");
}

#[test]
fn rows_show_as_a_table_a_tree_and_a_profile() {
    let (mut driver, _folder) = open_orders();
    driver.click("Wire from orders to save");
    driver.click("Köln");
    driver.click("Show as a tree");
    driver.expect("city: Köln");
    driver.click("Show the fields");
    driver.expect_value("Field total", "0 nulls, 3 distinct values, 10 to 900");
}

#[test]
fn a_note_is_typed_on_the_canvas_and_an_empty_one_goes() {
    let (mut driver, _folder) = open_orders();
    driver.key(Key::N);
    driver.type_text("Nightly");
    driver.key(Key::Escape);
    driver.key(Key::N);
    driver.key(Key::Escape);
    assert_eq!(driver.pipeline().canvas.notes.iter().map(|note| &*note.text).collect::<Vec<_>>(), ["Nightly"]);
}

#[test]
fn cells_from_a_spreadsheet_are_pasted_into_typed_rows() {
    let folder =
        project(json!({"typed": {"kind": "rows", "settings": {"fields": [{"name": "a"}, {"name": "b"}]}}}), &[]);
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Step typed");
    driver.click("Add a row");
    driver.click("a, row 1");
    driver.send([Event::Paste("x\t1\r\ny\t\r\n".into())]);
    assert_eq!(driver.pipeline().steps.len(), 1);
    assert_eq!(driver.pipeline().steps[0].settings.to_value()["rows"], json!([["x", "1"], ["y", null]]));
}

#[test]
fn a_record_path_is_picked_from_the_files_lists() {
    let folder = project(json!({"read": {"kind": "read_file", "settings": {"path": "a.json"}}}), &[]);
    fs::write(folder.path().join("a.json"), r#"{"orders": [{"id": 1, "lines": [{"sku": "P"}, {"sku": "Q"}]}]}"#)
        .unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Step read");
    driver.click("Format options");
    driver.expect_value("Records", "Automatic");
    driver.choose("Records", "orders.lines");
    driver.expect("Field sku");
}

#[test]
fn every_kind_of_step_has_a_form_whose_controls_are_all_named() {
    use egui::accesskit::Role;
    use egui_kittest::kittest::NodeT;

    let (mut driver, _folder) = open_orders();
    for kind in Kind::ALL {
        driver.click("Step orders");
        driver.fill("Search", kind.about().label);
        driver.click(&format!("Add {}", kind.about().label));
        driver.expect_value("Step name", kind.about().label);
        for node in driver.harness.root().children_recursive().map(|node| node.accesskit_node()) {
            if [Role::Button, Role::TextInput, Role::MultilineTextInput, Role::ComboBox, Role::CheckBox]
                .contains(&node.role())
            {
                let label = node.label().unwrap_or_default();
                assert!(!label.is_empty() && !label.contains('_'), "{kind:?} has a {:?} called {label:?}", node.role());
            }
        }
        undo(&mut driver);
    }
}

#[test]
fn a_pipeline_is_renamed_and_deleted_on_disk_and_undo_brings_it_back() {
    let (mut driver, folder) = open_orders();
    let exists = |name: &str| folder.path().join(format!("pipelines/{name}.json")).exists();
    driver.fill("Pipeline name", "a/b");
    driver.key(Key::Enter);
    driver.expect("cannot be the name of a file");
    driver.fill("Pipeline name", "Main");
    driver.key(Key::Enter);
    driver.expect("Saved");
    assert_eq!(driver.project().pipelines.keys().collect::<Vec<_>>(), ["Main"]);
    driver.right_click("Open Main");
    driver.click("Delete");
    driver.wait_until("the file to go", |_| !exists("Main"));
    undo(&mut driver);
    driver.expect_value("Wire from orders to save", "3");
    driver.wait_until("the file to be back", |_| exists("Main"));
}

#[test]
fn a_step_dropped_on_another_follows_it_and_a_loose_one_is_dragged_into_a_wire() {
    let (mut driver, _folder) = open_orders();
    let (palette, empty) = (driver.rect("Add Distinct").center(), driver.canvas(0.5, 0.15));
    driver.drag(palette, empty);
    driver.drag_onto("Step Distinct", "Wire from orders to save");
    driver.expect_value("Wire from Distinct to save", "3");
    driver.drag_onto("Add Limit", "Step Distinct");
    driver.expect_value("Wire from Distinct to Limit", "3");
    driver.key(Key::ArrowLeft);
    driver.expect_value("Step name", "Distinct");
}

#[test]
fn the_engine_takes_what_the_condition_builder_writes_for_each_type() {
    let (mut driver, folder) = open_orders();
    let rows = "day,at,zoned,name\n2026-01-05,2026-01-05T08:00:00,2026-01-05T08:00:00Z,50% o'clock\n\
        2026-03-05,2026-03-05T08:00:00,2026-03-05T08:00:00Z,500\n2026-03-06,,,\n";
    fs::write(folder.path().join("orders.csv"), rows).unwrap();
    splice(&mut driver, "Filter");
    for (field, test, value) in [
        ("day", "is before", "2026-02-01"),
        ("at", "is after", "2026-02-01"),
        ("zoned", "is up to", "2026-02-01 12:00:00"),
        ("name", "contains", "% o'"),
    ] {
        driver.choose("Add condition", field);
        driver.choose("Test of condition 1", test);
        driver.fill("Value of condition 1", value);
        driver.expect_value("Wire from Filter to save", "1");
        driver.click("Remove condition 1");
        driver.expect_value("Step Filter", "error");
    }
}

#[test]
fn a_steps_menu_stays_open_while_its_rows_appear() {
    let (mut driver, _folder) = open_orders();
    driver.right_click("Step orders");
    driver.expect("東京");
    driver.click("Disable or enable");
    assert!(driver.pipeline().steps[0].disabled);
}
