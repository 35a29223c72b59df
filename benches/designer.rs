//! Times the designer on a real session: the preview after an edit, and the work of one frame.

#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../tests/e2e/driver.rs"]
mod driver;

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    time::{Duration, Instant},
};

use driver::Driver;
use egui::{Event, Key};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use weft_workbench::store::Store;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn project(asset: &str, mut keys: Value) -> TempDir {
    let folder = TempDir::new().unwrap();
    Store::create(folder.path(), "Bench").unwrap();
    fs::create_dir_all(folder.path().join(asset)).unwrap();
    keys["version"] = 1.into();
    fs::write(folder.path().join(asset).join("main.json"), keys.to_string()).unwrap();
    folder
}

fn tell(what: &str, mut times: Vec<Duration>) {
    times.sort();
    println!("| {what} | {:.1?} | {:.1?} |", times[times.len() / 2], times[times.len() - 1]);
}

/// From the key that changes a filter until its wire shows the new count.
fn preview_of_a_gigabyte() {
    let steps = json!({
        "read": {"kind": "read_file", "settings": {"path": "orders.jsonl"}},
        "large": {"kind": "filter", "settings": {"condition": "id <= 10"}},
        "save": {"kind": "write_file", "settings": {"path": "out.parquet"}},
    });
    let wires = json!([{"from": "read", "to": "large"}, {"from": "large", "to": "save"}]);
    let folder = project("pipelines", json!({"steps": steps, "wires": wires}));
    let mut out = BufWriter::new(File::create(folder.path().join("orders.jsonl")).unwrap());
    let line = r#"{"sku":"SKU-17","description":"An article with a name of the usual length","price":12.50}"#;
    (1..=5_000_000).for_each(|id| writeln!(out, r#"{{"id":{id},"lines":[{line},{line}]}}"#).unwrap());
    out.into_inner().unwrap().sync_all().unwrap();

    let (started, mut driver) = (Instant::now(), Driver::start(Some(folder.path())));
    driver.expect_value("Wire from large to save", "10");
    tell("The first preview of a 1 GB source, from the start", vec![started.elapsed()]);
    driver.click("Step large");
    driver.click("Keep a row when");
    driver.key(Key::End);
    let edit = |round: u8| {
        let (started, is_typing) = (Instant::now(), round.is_multiple_of(2));
        let erase = Event::Key {
            key: Key::Backspace,
            physical_key: None,
            pressed: true,
            repeat: false,
            modifiers: Default::default(),
        };
        driver.harness.event(if is_typing { Event::Text("0".into()) } else { erase });
        while driver.value("Wire from large to save").as_deref() != Some(if is_typing { "100" } else { "10" }) {
            assert!(started.elapsed().as_secs() < 30, "{:?}", driver.labels());
            driver.harness.step();
        }
        started.elapsed()
    };
    tell("A preview after an edit, on that source", (0..21).map(edit).collect());
}

/// With the pointer on the move. Each frame also builds the tree for screen readers.
fn frames(what: &str, driver: &mut Driver) {
    let frame = |number: u16| {
        driver.harness.event(Event::PointerMoved(egui::pos2(300.0 + f32::from(number) * 4.0, 300.0)));
        let started = Instant::now();
        driver.harness.step();
        driver.harness.ctx.tessellate(driver.harness.output().shapes.clone(), 1.0);
        started.elapsed()
    };
    tell(what, (0..201).map(frame).skip(100).collect());
}

fn many_steps() {
    let (mut steps, mut wires, mut positions) = (Map::new(), Vec::new(), Map::new());
    for number in 0..300 {
        let (id, source) = (format!("s{number}"), json!({"fields": [{"name": "n"}], "rows": [["1"], ["2"]]}));
        positions.insert(id.clone(), json!({"x": number % 15 * 240, "y": number / 15 * 96}));
        wires.extend((number % 15 > 0).then(|| json!({"from": format!("s{}", number - 1), "to": id})));
        let filter = json!({"kind": "filter", "settings": {"condition": "n > 0"}});
        steps.insert(id, if number % 15 > 0 { filter } else { json!({"kind": "rows", "settings": source}) });
    }
    let folder = project("pipelines", json!({"steps": steps, "wires": wires, "canvas": {"positions": positions}}));
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect_value("Step s142", "ready");
    frames("A frame with 300 steps", &mut driver);
}

fn large_tree() {
    let names = Vec::from_iter((0..5000).map(|number| format!("f{number}")));
    let children = Vec::from_iter(names.iter().map(|name| json!({"name": name, "value": format!("wide.{name}")})));
    let target = json!({
        "write": {"kind": "write_file", "settings": {"path": "out.json"}},
        "rows": [{"name": "rows", "each": {"over": "wide"}, "children": children}],
    });
    let source = json!({"kind": "read_file", "settings": {"path": "wide.csv"}});
    let folder = project("mappings", json!({"sources": {"wide": source}, "targets": {"out": target}}));
    fs::write(folder.path().join("wide.csv"), format!("{}\n{}", names.join(","), ["77"; 5000].join(","))).unwrap();
    let mut driver = Driver::start(Some(folder.path()));
    driver.expect("77");
    frames("A frame with two trees of 5,000 wired nodes", &mut driver);
}

fn main() {
    println!("\n| In the designer | Median | Longest |\n|---|---|---|");
    preview_of_a_gigabyte();
    many_steps();
    large_tree();
}
