//! The real windows, driven from outside as a user would.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use egui::{Event, Vec2, vec2};
use serde_json::json;

use crate::{
    driver::Driver,
    jobs,
    sandbox::{Sandbox, wait_for},
    served::Served,
};

/// There is one pointer.
static DISPLAY: Mutex<()> = Mutex::new(());

const SIZE: Vec2 = vec2(1280.0, 1200.0);
/// The height of the desktop app's menu bar.
const MENU_BAR: f32 = 27.0;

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

/// A program's window, whose designer starts `top` points down.
struct Window {
    id: String,
    top: f32,
    _running: Running,
}

impl Window {
    fn open(sandbox: &Sandbox, mut command: Command, top: f32) -> Self {
        sandbox.write("home/trusted.json", json!([sandbox.path("project").canonicalize().unwrap()]).to_string());
        command.env("XDG_DATA_HOME", sandbox.path("data")).env("XDG_CACHE_HOME", sandbox.path("cache"));
        let mut running = Running(command.spawn().expect("`cargo xtask test` builds the program"));
        let id = wait_for("the window", || {
            assert_eq!(running.0.try_wait().unwrap(), None, "the program has ended");
            Some(xdotool("search --onlyvisible --name ^Weft$")?.lines().next()?.to_owned())
        });
        xdotool(&format!("windowmove {id} 0 0 windowsize {id} {} {} windowfocus {id}", SIZE.x, SIZE.y + top));
        // Nothing outside tells when the project has opened, but that makes it a recent one.
        wait_for("the project", || sandbox.path("home/preferences.json").exists().then_some(()));
        thread::sleep(Duration::from_secs(3));
        Self { id, top, _running: running }
    }

    /// Repeats gestures that a [`Driver`] has made, with a pause after each for the preview.
    fn replay(&self, gestures: &[Vec<Event>], pause: Duration) {
        for gesture in gestures {
            for event in gesture {
                xdotool(&match event {
                    Event::PointerMoved(to) => format!(
                        "mousemove --window {} {} {} sleep 0.2",
                        self.id,
                        to.x.round(),
                        (to.y + self.top).round()
                    ),
                    Event::PointerButton { pressed: false, .. } => "click 1".into(),
                    Event::Key { key, pressed: true, modifiers, .. } => {
                        let name = if *key == egui::Key::Enter { "Return" } else { key.name() };
                        if modifiers.command {
                            format!("key ctrl+{}", name.to_lowercase())
                        } else {
                            format!("key {name}")
                        }
                    }
                    Event::Text(letter) if letter == " " => "key space".into(),
                    Event::Text(letter) => format!("type {letter}"),
                    _ => continue,
                });
            }
            thread::sleep(pause);
        }
    }
}

/// The gestures that do some work in a project like the sandbox's.
fn rehearse(sandbox: &Sandbox, work: impl FnOnce(&mut Driver)) -> Vec<Vec<Event>> {
    let mut driver = Driver::start(Some(&sandbox.path("project")));
    driver.harness.set_size(SIZE);
    work(&mut driver);
    std::mem::take(&mut driver.gestures)
}

fn on_the_project(sandbox: &Sandbox, program: &Path) -> Command {
    let mut command = sandbox.command(program);
    command.arg("project");
    command
}

fn app() -> PathBuf {
    env::var_os("WEFT_TEST_APP")
        .map_or_else(|| Path::new(env!("CARGO_BIN_EXE_weft")).with_file_name("weft-app"), Into::into)
}

fn clicking_run_writes_the_report(program: &Path, top: f32) {
    let _display = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    let (sandbox, click) = (Sandbox::with_example(), rehearse(&Sandbox::with_example(), |driver| driver.click("Run")));
    sandbox.weft("run project sales-report -p out=headless").succeeds();
    let window = Window::open(&sandbox, on_the_project(&sandbox, program), top);
    wait_for("the report", || {
        window.replay(&click, Duration::from_secs(3));
        sandbox.path("project/out/report.json").exists().then_some(())
    });
    assert_eq!(sandbox.text("project/out/report.json"), sandbox.text("headless/report.json"));
}

#[cfg(feature = "window")]
#[test]
#[ignore = "needs a display and xdotool"]
fn the_native_window_runs_the_example() {
    clicking_run_writes_the_report(&crate::sandbox::program(), 0.0);
}

#[test]
#[ignore = "unreliable, as the app sometimes does not open its project: needs a display, and the app in WEFT_TEST_APP"]
fn the_desktop_app_runs_the_example() {
    clicking_run_writes_the_report(&app(), MENU_BAR);
}

#[cfg(feature = "window")]
#[test]
#[ignore = "needs a display and xdotool"]
fn killing_the_designer_loses_no_gesture_that_has_been_followed_by_another() {
    let _display = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    let add = |driver: &mut Driver| ["Add Rows", "Add Limit", "Add Sort"].iter().for_each(|step| driver.click(step));
    let (sandbox, gestures) = (crate::tasks::project(), rehearse(&crate::tasks::project(), add));
    let window = Window::open(&sandbox, on_the_project(&sandbox, &crate::sandbox::program()), 0.0);
    window.replay(&gestures, Duration::from_secs(2));
    drop(window);
    let saved = sandbox.json("project/pipelines/pipeline.json");
    assert!(saved["steps"]["rows"].is_object() && saved["steps"]["limit"].is_object(), "{saved}");
}

/// xdotool cannot drop a file, so the workbook is chosen in a dialog.
fn does_the_first_job(open: impl FnOnce(&Sandbox) -> Window) {
    let _display = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    let (sandbox, mut chosen_at) = (jobs::with_untidy_workbook(), 0);
    let gestures = rehearse(&jobs::with_untidy_workbook(), |driver| {
        driver.click("Start a pipeline");
        driver.click("Choose a file");
        chosen_at = driver.gestures.len();
        driver.search("sales.xlsx");
        driver.expect("Field Amount");
        jobs::total_by_month(driver);
    });
    let (window, pause) = (open(&sandbox), Duration::from_millis(1500));
    window.replay(&gestures[..chosen_at], pause * 2);
    // The desktop app has the system's dialog, where a browser has the designer's own.
    if let Some(dialog) = xdotool("search --onlyvisible --name ^Choose.the.file") {
        let workbook = sandbox.path("project/sales.xlsx");
        xdotool(&format!(
            "windowfocus {} sleep 1 type --delay 40 {}",
            dialog.lines().last().unwrap(),
            workbook.display()
        ));
        xdotool(&format!("sleep 1 key Return sleep 2 windowfocus {}", window.id));
    } else {
        window.replay(&gestures[chosen_at..chosen_at + 2], pause);
    }
    thread::sleep(pause * 2);
    window.replay(&gestures[chosen_at + 2..], pause);
    wait_for("the workbook", || sandbox.path("project/months.xlsx").exists().then_some(()));
    jobs::assert_months(&sandbox);
}

#[test]
#[ignore = "slow: needs a display, and the installed app in WEFT_TEST_APP"]
fn the_installed_app_does_the_first_job() {
    does_the_first_job(|sandbox| Window::open(sandbox, on_the_project(sandbox, &app()), MENU_BAR));
}

#[test]
#[ignore = "slow: needs a display, and Chromium in WEFT_TEST_BROWSER"]
fn a_browser_does_the_first_job() {
    let mut server = None;
    does_the_first_job(|sandbox| {
        let token = sandbox.weft("token create project me --designer").succeeds();
        let url =
            server.insert(Served::with(sandbox, "--designer")).url.replace("//", &format!("//me:{}@", token.trim()));
        let mut browser = sandbox.command(env::var_os("WEFT_TEST_BROWSER").expect("set WEFT_TEST_BROWSER"));
        let quiet = "--no-first-run --disable-background-networking --disable-component-update --disable-sync --test-type --log-level=3";
        browser.args(quiet.split(' ')).args(["--enable-unsafe-swiftshader", "--user-data-dir=browser"]);
        browser.args(crate::servers::is_root().then_some("--no-sandbox")).arg(format!("--app={url}/designer/"));
        Window::open(sandbox, browser, 0.0)
    });
}
