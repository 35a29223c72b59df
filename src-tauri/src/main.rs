//! The desktop app: the designer as WebAssembly in a webview, and its session in this process.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod menus;

use std::{
    path::{MAIN_SEPARATOR, Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use serde::Serialize;
use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, State, Window, WindowEvent, ipc::Channel};
use tauri_plugin_dialog::{DialogExt, FilePath};
use weft_model::message::{Event, Request, Wanted};
use weft_workbench::Session;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long the page may take to send its last edits.
const PATIENCE: Duration = Duration::from_secs(3);

/// What the page is told.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
enum Signal {
    /// An event of the session, as JSON.
    Event(String),
    /// The page is to send what it still holds, and then call `quit`.
    Closing,
}

impl Signal {
    fn of(event: &Event) -> Self {
        Self::Event(serde_json::to_string(event).expect("an event has text keys only"))
    }
}

/// The way to the page, once it has loaded.
#[derive(Clone, Default)]
struct Page(Arc<Mutex<Option<Channel<Signal>>>>);

impl Page {
    /// Whether there is a page to tell.
    fn signal(&self, signal: Signal) -> bool {
        let channel = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        channel.is_some_and(|channel| channel.send(signal).is_ok())
    }
}

#[tauri::command]
fn connect(page: State<Page>, signals: Channel<Signal>) {
    *page.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(signals);
}

#[tauri::command]
fn send(window: Window, session: State<Session>, request: &str) -> Result<(), String> {
    match serde_json::from_str(request).map_err(|error| error.to_string())? {
        Request::Pick { title, wanted, folder } => pick(&window, title, wanted, folder),
        request => session.send(request),
    }
    Ok(())
}

fn pick(window: &Window, title: String, wanted: Wanted, folder: String) {
    let dialog = window.dialog().file().set_parent(window).set_title(title).set_directory(folder);
    let page = window.state::<Page>().inner().clone();
    let answer = move |path: Option<FilePath>| {
        page.signal(Signal::of(&Event::Picked(path.and_then(|path| path.as_path().map(spelled)))));
    };
    match wanted {
        Wanted::File => dialog.pick_file(answer),
        Wanted::Folder => dialog.pick_folder(answer),
        Wanted::NewFile(name) => dialog.set_file_name(name).save_file(answer),
    }
}

/// The designer parts folders with `/` on every system.
fn spelled(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

#[tauri::command]
fn quit(app: AppHandle) {
    app.exit(0);
}

fn on_window_event(window: &Window, event: &WindowEvent) {
    let page = window.state::<Page>();
    match event {
        WindowEvent::CloseRequested { api, .. } if page.signal(Signal::Closing) => {
            api.prevent_close();
            let app = window.app_handle().clone();
            thread::spawn(move || {
                thread::sleep(PATIENCE);
                quit(app);
            });
        }
        WindowEvent::DragDrop(DragDropEvent::Drop { paths, .. }) => {
            let paths = paths.iter().map(|path| spelled(path)).collect();
            page.signal(Signal::of(&Event::FilesDropped(paths)));
        }
        _ => {}
    }
}

fn main() -> tauri::Result<()> {
    let (project, page) = (std::env::args_os().nth(1).map(PathBuf::from), Page::default());
    let listener = page.clone();
    let session = Session::start(project, weft_workbench::home(), weft_server::for_designer, move |event| {
        _ = listener.signal(Signal::of(&event))
    });
    let app = tauri::Builder::default()
        .plugin(tauri_plugin_dialog::init())
        .menu(menus::build)
        .on_menu_event(|app, chosen| _ = app.state::<Page>().signal(Signal::of(&Event::Menu(chosen.id.0))))
        .manage(page)
        .manage(session)
        .invoke_handler(tauri::generate_handler![connect, send, quit])
        .on_window_event(on_window_event)
        .build(tauri::generate_context!())?;
    app.run(|app, event| {
        if let RunEvent::Exit = event {
            app.state::<Session>().close();
        }
    });
    Ok(())
}
