//! The desktop app: the designer as WebAssembly in a webview, and its session in this process.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use serde::Serialize;
use tauri::{AppHandle, DragDropEvent, Manager, RunEvent, State, Window, WindowEvent, ipc::Channel};
use weft_model::message::Event;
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
fn send(session: State<Session>, request: &str) -> Result<(), String> {
    session.send(serde_json::from_str(request).map_err(|error| error.to_string())?);
    Ok(())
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
            let paths = paths.iter().map(|path| path.to_string_lossy().into()).collect();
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
