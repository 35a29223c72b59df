//! Export and import.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

fn bundled(sandbox: &Sandbox, file: &str) -> Vec<String> {
    sandbox.json(file)["files"].as_object().unwrap().keys().cloned().collect()
}

fn reading(paths: &[&str]) -> String {
    let read = |(at, path)| (format!("read{at}"), json!({ "kind": "read_file", "settings": { "path": path } }));
    let steps: serde_json::Map<_, _> = paths.iter().enumerate().map(read).collect();
    json!({ "version": 1, "parameters": { "year": { "type": "integer", "default": "2026" } }, "steps": steps })
        .to_string()
}

#[test]
fn import_gives_back_every_byte() {
    let sandbox = Sandbox::with_example();
    sandbox.write("project/pipelines/by hand.json", reading(&["data/köln.csv"]) + "\r\n");
    sandbox.write("project/pipelines/broken.json", "{ \"version\": 1, ");
    sandbox.write("project/data/köln.csv", b"city\r\nK\xf6ln\r\n");
    sandbox.weft("export project -o p.weft.json").ends(0, &["warning: pipelines/broken.json"]);
    sandbox.weft("import p.weft.json copy").succeeds();

    assert_eq!(sandbox.files_in("copy"), sandbox.files_in("project"));
    for file in sandbox.files_in("project") {
        let bytes = |folder| fs::read(sandbox.path(folder).join(&file)).unwrap();
        assert_eq!(bytes("copy"), bytes("project"), "{file}");
    }
    sandbox.weft("export copy -o again.weft.json").succeeds();
    assert_eq!(sandbox.text("again.weft.json"), sandbox.text("p.weft.json"));
}

#[test]
fn a_bundle_holds_what_the_project_reads_and_no_more() {
    let manifest = json!({
        "version": 1, "name": "P",
        "variables": { "inbox": { "type": "path", "value": "dev" } },
        "environments": { "prod": { "variables": { "inbox": "prod" } } },
    });
    let structure = json!({ "version": 1, "origin": { "schema": "xsd/main/a.xsd" }, "root": {} });
    let paths = ["${inbox}/*", "sales_${year}.csv", "../outside.csv", "${file_path}"];
    let taken = ["dev/a.csv", "prod/b.csv", "sales_2025.csv", "sales_2026.csv", "xsd/parts/b.xsd"];
    let left = [".env", "dev/.env", "notes.txt", "out/report.json", ".weft/runs.json", "../outside.csv"];
    let sandbox = Sandbox::with(&[
        ("p/weft.json", &manifest.to_string()),
        ("p/pipelines/load.json", &reading(&paths)),
        ("p/structures/order.json", &structure.to_string()),
        (
            "p/xsd/main/a.xsd",
            r#"<schema xmlns="http://www.w3.org/2001/XMLSchema"><include schemaLocation="../parts/b.xsd"/></schema>"#,
        ),
    ]);
    taken.iter().chain(&left).for_each(|file| sandbox.write(&format!("p/{file}"), "x"));
    sandbox.write("p/xsd/parts/b.xsd", r#"<schema xmlns="http://www.w3.org/2001/XMLSchema"/>"#);
    #[cfg(unix)]
    std::os::unix::fs::symlink(sandbox.path("outside.csv"), sandbox.path("p/dev/link.csv")).unwrap();

    sandbox
        .weft("export p -o p.weft.json")
        .ends(0, &["does not hold `../outside.csv`", "`${file_path}` is known only"]);
    let mut wanted =
        [&taken[..], &["weft.json", "pipelines/load.json", "structures/order.json", "xsd/main/a.xsd"]].concat();
    wanted.sort_unstable();
    assert_eq!(bundled(&sandbox, "p.weft.json"), wanted);
    sandbox.weft("export p -o p/weft.json").ends(2, &["part of the project"]);
}

#[test]
fn import_writes_over_nothing() {
    let sandbox = Sandbox::with_example();
    sandbox.weft("export project -o p.weft.json").succeeds();
    sandbox.write("taken/data/Customer.csv", "mine");
    sandbox.weft("import p.weft.json taken").ends(2, &["Customer.csv", "exists already"]);
    assert_eq!(sandbox.files_in("taken"), ["data/Customer.csv"]);
    assert_eq!(sandbox.text("taken/data/Customer.csv"), "mine");
}

#[test]
fn import_stays_inside_its_folder() {
    let sandbox = Sandbox::with(&[]);
    let bundle =
        |path: &str| json!({ "weft_bundle": 1, "files": { "weft.json": { "text": "" }, path: { "text": "" } } });
    let absolute = sandbox.path("escaped").display().to_string();
    for path in ["../escaped", "a/../../escaped", "..\\escaped", &absolute, ".git/config", ".weft/state.json"] {
        sandbox.write("b.json", bundle(path).to_string());
        sandbox.weft("import b.json into").ends(2, &["not that of a project's file"]);
        assert_eq!(sandbox.files_in("."), ["b.json"]);
    }
    #[cfg(unix)]
    {
        ["into", "elsewhere"].iter().for_each(|folder| fs::create_dir(sandbox.path(folder)).unwrap());
        std::os::unix::fs::symlink(sandbox.path("elsewhere"), sandbox.path("into/data")).unwrap();
        sandbox.write("b.json", bundle("data/escaped").to_string());
        sandbox.weft("import b.json into").ends(2, &["link"]);
        assert_eq!(sandbox.files_in("."), ["b.json"]);
    }
}

#[test]
fn a_damaged_or_newer_bundle_is_refused() {
    let sandbox = Sandbox::with(&[
        ("cut.json", r#"{ "weft_bundle": 1, "files": { "weft"#),
        ("newer.json", r#"{ "weft_bundle": 99, "parts": [] }"#),
        ("data.json", r#"{ "id": 1 }"#),
    ]);
    sandbox.weft("import cut.json p").ends(2, &["cut.json", "not a whole Weft bundle", "line 1"]);
    sandbox.weft("run newer.json x").ends(2, &["version 99", "Upgrade"]);
    sandbox.weft("check data.json").ends(2, &["not a whole Weft bundle"]);
    assert_eq!(sandbox.files_in(".").len(), 3);
}

#[test]
fn the_working_folder_follows_its_bundle_and_loses_no_edit() {
    let sandbox = Sandbox::with(&[
        ("p/weft.json", r#"{ "version": 1, "name": "P" }"#),
        ("p/pipelines/load.json", &reading(&["in/*.csv"])),
        ("p/in/a.csv", "n\n1\n"),
        ("p/in/b.csv", "n\n2\n"),
    ]);
    let export_and_open = || {
        sandbox.weft("export p -o p.weft.json").succeeds();
        sandbox.weft("check p.weft.json")
    };
    export_and_open().succeeds();
    sandbox.write("p/in/a.csv", "n\n3\n");
    fs::remove_file(sandbox.path("p/in/b.csv")).unwrap();
    export_and_open().succeeds();
    assert_eq!(sandbox.files_in("p.weft/in"), ["a.csv"]);
    assert_eq!(sandbox.text("p.weft/in/a.csv"), "n\n3\n");

    sandbox.write("p.weft/in/a.csv", "n\n4\n");
    export_and_open().succeeds();
    sandbox.write("p/in/a.csv", "n\n5\n");
    export_and_open().ends(2, &["a.csv", "has been changed"]);
    assert_eq!(sandbox.text("p.weft/in/a.csv"), "n\n4\n");
}
