//! Whole journeys through the designer.

use std::{fs, path::Path};

use egui::{Key, Modifiers};
use serde_json::{Value, json};
use tempfile::TempDir;
use weft_engine::{Control, Job};
use weft_model::{Project, run::Status};
use weft_workbench::{examples, store::Store};

use crate::driver::Driver;

/// A project whose one pipeline, `main`, has these steps and wires.
pub fn project(steps: Value, wires: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    Store::create(folder.path(), "Test").unwrap();
    let wires: Vec<Value> = wires.iter().map(|(from, to)| json!({"from": from, "to": to})).collect();
    fs::create_dir_all(folder.path().join("pipelines")).unwrap();
    let pipeline = json!({"version": 1, "steps": steps, "wires": wires});
    fs::write(folder.path().join("pipelines/main.json"), pipeline.to_string()).unwrap();
    folder
}

/// `orders.csv`, read by `orders` and written to `out.csv` by `save`.
pub fn orders_project() -> TempDir {
    let steps = json!({
        "orders": {"kind": "read_file", "settings": {"path": "orders.csv"}},
        "save": {"kind": "write_file", "settings": {"path": "out.csv"}},
    });
    let folder = project(steps, &[("orders", "save")]);
    fs::write(folder.path().join("orders.csv"), "id,city,total\n1,Lyon,10\n2,Köln,250\n3,東京,900\n").unwrap();
    folder
}

fn saved(folder: &Path) -> Project {
    Store::open(folder).unwrap().1
}

#[test]
fn the_sales_report_is_built_from_nothing_by_pointer_and_keyboard() {
    let mut driver = Driver::start(None);
    driver.click("New project");
    driver.search("Shop");
    driver.click("Start a pipeline");
    let folder = driver.home.path().join("projects/Shop");
    fs::write(folder.join("Customer.csv"), "CustomerID,Name\n1,Ada\n2,Bo\n3,Cy\n").unwrap();
    fs::write(folder.join("SalesOrderHeader.csv"), "OrderID,CustomerID,TotalDue\n7,1,10.25\n8,3,5.50\n9,1,0.10\n")
        .unwrap();

    driver.click("Choose a file");
    driver.click("Customer.csv");
    driver.click("Choose");
    let (palette, below) = (driver.rect("Add Read file").center(), driver.canvas(0.2, 0.7));
    driver.drag(palette, below);
    driver.click("Browse");
    driver.search("SalesOrderHeader.csv");
    driver.expect("Field TotalDue");

    let (port, empty) = (driver.rect("Output of Customer").center(), driver.canvas(0.45, 0.5));
    driver.drag(port, empty);
    driver.search("join");
    driver.drag_onto("Output of Read file", "Right input of Join");
    driver.click("Add to Match on");
    driver.expect_value("Right 1", "CustomerID");
    driver.expect_value("Step Join", "ready");

    driver.key(Key::Tab);
    driver.search("nest");
    driver.expect_value("Step Nest", "ready");
    driver.choose("Add to One row for each", "CustomerID");
    driver.click("Choose Name");
    driver.key(Key::Escape);
    driver.fill("List name", "orders");

    driver.click("Add Fields");
    driver.expect_value("Wire from Nest to Fields", "2");
    driver.choose("Add to Changes", "Add");
    driver.fill("Name 1", "total");
    driver.fill("Value 1", "sum(orders.tot");
    driver.expect("Complete to TotalDue");
    driver.key(Key::Enter);
    driver.type_text(")");
    driver.expect("Row 1: 10.35");
    driver.expect("Field total");

    driver.click("Add Write file");
    driver.fill("File", "out/report.json");
    driver.expect_value("Step Write file", "ready");
    assert!(!folder.join("out").exists(), "a preview writes nothing");
    driver.click("Run");
    driver.expect("The run wrote");
    let report: Value = serde_json::from_slice(&fs::read(folder.join("out/report.json")).unwrap()).unwrap();
    let orders = json!([{"OrderID": 7, "TotalDue": 10.25}, {"OrderID": 9, "TotalDue": 0.1}]);
    let expected = json!([
        {"CustomerID": 1, "Name": "Ada", "orders": orders, "total": 10.35},
        {"CustomerID": 3, "Name": "Cy", "orders": [{"OrderID": 8, "TotalDue": 5.5}], "total": 5.5},
    ]);
    assert_eq!(report, expected);
    driver.expect("Saved");
    assert_eq!(saved(&folder), *driver.project());
}

#[test]
fn the_run_button_gives_the_bytes_of_a_headless_run() {
    let mut driver = Driver::start(None);
    driver.click("First steps");
    driver.click("Open sales-report");
    driver.click("Run");
    driver.expect("The run wrote");

    let folder = driver.home.path().join("headless");
    examples::unpack("first-steps", &folder).unwrap();
    let job = Job {
        project: saved(&folder).into(),
        folder: folder.clone(),
        pipeline: "sales-report".into(),
        ..Job::default()
    };
    assert_eq!(weft_engine::run(&job, &Control::default()).status, Status::Done);
    let from_window = fs::read(driver.home.path().join("examples/first-steps/out/report.json")).unwrap();
    assert_eq!(from_window, fs::read(folder.join("out/report.json")).unwrap());
    assert_eq!(saved(&driver.home.path().join("examples/first-steps")), saved(&folder), "looking changes nothing");
}

#[test]
fn a_cancelled_run_leaves_earlier_output_whole() {
    let query = "SELECT a.n FROM input a, input b, input c, input d";
    let steps = json!({
        "numbers": {"kind": "read_file", "settings": {"path": "numbers.csv"}},
        "endless": {"kind": "sql", "settings": {"query": query}},
        "save": {"kind": "write_file", "settings": {"path": "out.csv"}},
    });
    let folder = project(steps, &[("numbers", "endless"), ("endless", "save")]);
    fs::write(folder.path().join("numbers.csv"), format!("n\n{}", "1\n".repeat(2000))).unwrap();
    fs::write(folder.path().join("out.csv"), "earlier").unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Run");
    driver.expect_value("Step endless", "running");
    let count = |driver: &Driver| driver.value("Wire from endless to save");
    let earlier = count(&driver);
    driver.wait_until("more rows", |driver| count(driver) != earlier);
    driver.click("Step save");
    driver.expect_value("File", "out.csv");
    driver.click("Cancel");
    driver.expect("Cancelled");
    assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), "earlier");
}

#[test]
fn a_broken_asset_shows_its_error_and_is_left_alone() {
    let folder = orders_project();
    let broken = folder.path().join("pipelines/broken.json");
    fs::write(&broken, "{\"version\": 1,\n\"stepz\": {}}").unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect_value("Wire from orders to save", "3");
    driver.fill("Description", "Edited");
    driver.click("Open broken");
    driver.expect("Unknown key stepz");
    driver.expect("line 2");
    driver.expect("Saved");
    assert_eq!(saved(folder.path()).pipelines["main"].description, "Edited");
    assert!(fs::read_to_string(&broken).unwrap().contains("stepz"));

    fs::write(&broken, "{\"version\": 1}").unwrap();
    driver.click("Read it again");
    driver.expect("Start with some data");
}

#[test]
fn a_file_changed_outside_is_written_over_only_when_the_user_says_so() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect("Step orders");
    let change_outside = |description: &str| {
        let (mut store, mut project) = Store::open(folder.path()).unwrap();
        project.pipelines.get_mut("main").unwrap().description = description.into();
        store.save(&project).unwrap();
    };
    for (choice, kept) in [("Take the version on disk", "theirs"), ("Save my version", "mine")] {
        change_outside(&format!("theirs{}", if kept == "mine" { " again" } else { "" }));
        driver.fill("Description", "mine");
        driver.expect("Not saved");
        assert!(saved(folder.path()).pipelines["main"].description.starts_with("theirs"));
        let aside = fs::read_dir(folder.path().join(".weft/unsaved")).unwrap().next().unwrap().unwrap().path();
        assert!(fs::read_to_string(aside.join("pipelines/main.json")).unwrap().contains("mine"));
        driver.click(choice);
        driver.expect("Saved");
        driver.wait_until(kept, |_| saved(folder.path()).pipelines["main"].description == kept);
        driver.expect_value("Description", kept);
    }

    change_outside("pulled");
    driver.send([egui::Event::WindowFocused(true)]);
    driver.expect_value("Description", "pulled");
}

#[test]
fn closing_at_once_loses_no_edit_and_the_next_sitting_remembers() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    let canvas = driver.rect("Canvas");
    let edge = canvas.center_bottom() + egui::vec2(0.0, 4.0);
    driver.drag(edge, edge - egui::vec2(0.0, 100.0));
    let resized = driver.rect("Canvas");
    assert!(resized.height() < canvas.height() - 90.0);
    driver.command("dark");
    driver.fill("Description", "Last words");
    let home = driver.home.clone();
    drop(driver);
    assert_eq!(saved(folder.path()).pipelines["main"].description, "Last words");

    let mut driver = Driver::start_at_home(None, home);
    driver.click(folder.path().file_name().unwrap().to_str().unwrap());
    assert_eq!(driver.rect("Canvas"), resized);
    assert_eq!(driver.harness.ctx.theme(), egui::Theme::Dark);
}

#[test]
fn a_project_is_exported_and_imported_from_the_menu() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Export");
    driver.click("My projects");
    driver.fill("Name or path", "orders.weft.json");
    driver.click("Save");
    driver.expect("Exported to");

    driver.click("Project menu");
    driver.click("Import a bundle…");
    driver.click("orders.weft.json");
    driver.click("Next");
    driver.click("Import here");
    let copy = driver.home.path().join("projects/orders");
    driver.wait_until("the import", |_| copy.join("weft.json").exists());
    assert_eq!(saved(&copy), saved(folder.path()));
}

#[test]
fn a_file_dropped_on_the_start_screen_shows_its_rows() {
    let folder = orders_project();
    let mut driver = Driver::start(None);
    let point = driver.rect("New project").center();
    driver.drop_file(&folder.path().join("orders.csv"), point);
    driver.expect("Köln");
    driver.expect_value("Step orders", "ready");
}

#[test]
fn parameters_and_environments_feed_the_preview_and_the_run() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Add a parameter");
    driver.fill("Default of parameter", "first");
    driver.fill("Value now of parameter", "second");
    driver.click("Open Variables");
    driver.click("Add a variable");
    driver.click("Add an environment");
    driver.fill("Value of variable", "usual");
    driver.fill("Value of variable in dev", "trial");
    driver.click("Open main");
    driver.click("Step save");
    driver.fill("File", "${$variable}/${$parameter}.csv");
    driver.expect("Gives usual/second.csv");
    driver.choose("Environment", "dev");
    driver.expect("Gives trial/second.csv");

    driver.click("Parameters");
    driver.fill("Name of parameter", "day");
    driver.key(Key::Enter);
    driver.press(Modifiers::COMMAND, Key::Enter);
    driver.expect("The run wrote");
    assert!(folder.path().join("trial/second.csv").exists());
    assert_eq!(driver.pipeline().steps[1].settings.summary(), "${$day}.csv");
}

#[test]
fn an_idle_window_asks_for_no_frame() {
    let folder = orders_project();
    let mut driver = Driver::start(Some(folder.path()));
    driver.click("Step orders");
    driver.expect("Köln");
    driver.click("File");
    driver.wait_until("rest", |driver| {
        driver.harness.output().viewport_output.values().all(|output| output.repaint_delay == std::time::Duration::MAX)
    });
}
