//! Schedules and watched folders, as `weft serve` follows them.

use std::{fs::File, io::Write};

use serde_json::json;

use crate::{
    sandbox::{Sandbox, wait_for},
    served::Served,
    tasks::project,
};

fn wait_for_files(sandbox: &Sandbox, count: usize) -> Vec<String> {
    let landed = || Vec::from_iter(sandbox.files_in("project/out").into_iter().filter(|name| name.ends_with(".csv")));
    wait_for("the files", || Some(landed()).filter(|files| files.len() >= count))
}

#[test]
fn a_schedule_runs_again_and_again() {
    let sandbox = project();
    let steps = r#"row rows {"fields": [{"name": "run", "value": "uuid()"}]}
        save write_file {"path": "out/${run}.csv"} <- row"#;
    sandbox.pipeline("tick", steps);
    let trigger = json!({"type": "schedule", "repeat": {"every": "cron", "expression": "* * * * * *"}, "time_zone": "Asia/Tokyo"});
    sandbox.asset("tasks/tick", json!({"pipeline": "tick", "trigger": trigger}));
    let _served = Served::start(&sandbox);
    let files = wait_for_files(&sandbox, 2);
    assert!(sandbox.text(&format!("project/out/{}", files[0])).starts_with("run"));
}

#[test]
fn a_watched_file_is_taken_when_it_is_complete_and_once_across_restarts() {
    let sandbox = project();
    let steps = r#"$file path none
        read read_file {"path": "${file}"}
        total group {"totals": [{"function": "sum", "of": "n", "name": "n"}]} <- read
        run fields {"changes": [{"do": "add", "name": "run", "value": "uuid()"}]} <- total
        save write_file {"path": "out/${n}_${run}.csv"} <- run"#;
    sandbox.pipeline("take", steps);
    let trigger = json!({"type": "folder", "watch": {"files": "*.csv", "quiet_seconds": 1}, "parameter": "file"});
    sandbox.asset("tasks/take", json!({"pipeline": "take", "trigger": trigger}));
    sandbox.write("project/inbox/b.csv", "n\n1\n");
    let mut open = File::create(sandbox.path("project/inbox/a.csv")).unwrap();
    open.write_all(b"n\n10\n").unwrap();

    let mut served = Served::start(&sandbox);
    wait_for_files(&sandbox, 1);
    open.write_all(b"20\n").unwrap();
    drop(open);
    wait_for_files(&sandbox, 2);
    sandbox.command("kill").arg(served.process.id().to_string()).status().unwrap();
    served.process.wait().unwrap();

    sandbox.write("project/inbox/c.csv", "n\n500\n");
    let _served = Served::start(&sandbox);
    wait_for("the last file", || sandbox.files_in("project/out").into_iter().find(|name| name.starts_with("500_")));
    let files = wait_for_files(&sandbox, 3);
    assert_eq!(Vec::from_iter(files.iter().map(|name| name.split('_').next().unwrap())), ["1", "30", "500"]);
}
