//! The two real windows, driven from outside as a user would.

use std::{
    env,
    path::Path,
    process::{Child, Command},
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use crate::sandbox::{Sandbox, wait_for};

/// There is one pointer.
static DISPLAY: Mutex<()> = Mutex::new(());

/// How far the Run button's middle lies from the window's right and top edges.
const RUN_BUTTON: (u32, u32) = (56, 24);

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn xdotool(line: &str) -> Option<String> {
    let output = Command::new("xdotool").args(line.split(' ')).output().expect("xdotool is installed");
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}

fn clicking_run_writes_the_report(program: &Path) {
    let _display = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    let sandbox = Sandbox::with_example();
    sandbox.weft("run project sales-report -p out=headless").succeeds();

    let mut command = sandbox.command(program);
    command.arg("project").env("XDG_DATA_HOME", sandbox.path("data")).env("XDG_CACHE_HOME", sandbox.path("cache"));
    let mut running = Running(command.spawn().expect("`cargo xtask test` builds the program"));
    let search = format!("search --all --onlyvisible --pid {} --name Weft", running.0.id());
    wait_for("the report", || {
        assert_eq!(running.0.try_wait().unwrap(), None, "the program has ended");
        let window = xdotool(&search)?.lines().next()?.to_owned();
        let geometry = xdotool(&format!("getwindowgeometry --shell {window}"))?;
        let width: u32 = geometry.lines().find_map(|line| line.strip_prefix("WIDTH="))?.parse().ok()?;
        let (x, y) = (width.checked_sub(RUN_BUTTON.0)?, RUN_BUTTON.1);
        // Nothing outside tells when the project has opened, so the click is repeated.
        xdotool(&format!("mousemove --window {window} {x} {y} sleep 0.2 click 1"))?;
        thread::sleep(Duration::from_secs(2));
        sandbox.path("project/out/report.json").exists().then_some(())
    });
    assert_eq!(sandbox.text("project/out/report.json"), sandbox.text("headless/report.json"));
}

#[cfg(feature = "window")]
#[test]
#[ignore = "needs a display and xdotool"]
fn the_native_window_runs_the_example() {
    clicking_run_writes_the_report(&crate::sandbox::program());
}

#[test]
#[ignore = "needs a display, xdotool and the app that `cargo xtask test` builds"]
fn the_desktop_app_runs_the_example() {
    let beside = || Path::new(env!("CARGO_BIN_EXE_weft")).with_file_name("weft-app");
    clicking_run_writes_the_report(&env::var_os("WEFT_TEST_APP").map_or_else(beside, Into::into));
}
