//! The designer. It never blocks and touches no file: it sends requests to its [`Host`] and draws the events that come back.

mod fonts;
pub mod theme;
#[cfg(target_arch = "wasm32")]
mod web;
pub mod widgets;
pub mod wording;

use weft_model::message::{Event, Request};

/// Carries messages between the designer and its session. It must ask for a repaint when an event arrives.
pub trait Host {
    fn send(&self, request: Request);
    fn receive(&self) -> Option<Event>;
}

pub struct Designer {
    host: Box<dyn Host>,
    coverage: fonts::Coverage,
}

impl Designer {
    pub fn new(ctx: &egui::Context, host: Box<dyn Host>) -> Self {
        fonts::install(ctx);
        theme::install(ctx);
        host.send(Request::Start);
        Self { host, coverage: fonts::Coverage::default() }
    }

    /// Draws the whole window.
    pub fn show(&mut self, ui: &mut egui::Ui) {
        if !fonts::are_ready(ui) {
            return ui.request_repaint();
        }
        while let Some(event) = self.host.receive() {
            if let Event::Font(font) = event {
                fonts::add_fallback(ui, font);
            }
        }
        egui::CentralPanel::default().show(ui, |ui| ui.heading("Weft"));
        self.coverage.newly_missing(ui);
    }

    /// Sends any edit that the session does not have yet. Call it before closing.
    pub fn flush(&mut self) {}
}
