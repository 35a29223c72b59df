//! The designer in a native window.

// It only turns on features.
use weft_features as _;

use std::{path::PathBuf, sync::mpsc};

use eframe::egui;
use weft_model::{
    Diagnostic,
    message::{Event, Request},
    run::Status,
};
use weft_ui::{Designer, Host};
use weft_workbench::{Session, store::Store};

use crate::console;

/// Dropping it closes the session, which saves.
struct Link {
    session: Session,
    events: mpsc::Receiver<Event>,
}

impl Host for Link {
    fn send(&self, request: Request) {
        self.session.send(request);
    }

    fn receive(&self) -> Option<Event> {
        self.events.try_recv().ok()
    }
}

struct Window(Designer);

impl eframe::App for Window {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.0.show(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.0.flush();
    }
}

pub fn open(project: Option<PathBuf>) -> Result<Status, Diagnostic> {
    // A mistyped path or command is answered where it was typed.
    if let Some(path) = &project {
        Store::open(path).map_err(|problem| match path.exists() {
            true => problem,
            false => problem.advise("Name a project's folder or a bundle. `weft --help` lists the commands."),
        })?;
    }
    let create: eframe::AppCreator = Box::new(|creation| {
        let (context, (emit, events)) = (creation.egui_ctx.clone(), mpsc::channel());
        let session = Session::start(project, weft_workbench::home(), weft_server::for_designer, move |event| {
            _ = emit.send(event);
            context.request_repaint();
        });
        let link = Link { session, events };
        Ok(Box::new(Window(Designer::new(&creation.egui_ctx, Box::new(link)))))
    });
    let shown = eframe::run_native("Weft", options(), create);
    Ok(shown.map_or_else(|error| console::fail(&no_window(&error)), |()| Status::Done))
}

fn options() -> eframe::NativeOptions {
    let icon = eframe::icon_data::from_png_bytes(include_bytes!("../../../icons/256x256.png"));
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("weft")
        .with_icon(icon.expect("the icon is a PNG"))
        .with_inner_size([1440.0, 880.0])
        .with_min_inner_size([900.0, 560.0]);
    eframe::NativeOptions { viewport, ..eframe::NativeOptions::default() }
}

fn no_window(error: &eframe::Error) -> Diagnostic {
    let cause = match error {
        // winit's own words name a line of its source.
        eframe::Error::WinitEventLoop(_) => "there is no display to show the designer on".into(),
        other => format!("cannot open the designer's window: {other}"),
    };
    Diagnostic::error(cause)
        .advise("Start it from a desktop that has OpenGL. All the commands that `weft --help` lists work without one.")
}
