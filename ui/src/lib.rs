//! The designer. It never blocks and touches no file: it sends requests to its [`Host`] and draws the events that come back.
//!
//! Data flows one way. Panels draw the `Workspace` and put actions in the outbox. After the frame, the actions change
//! the project, the session is told, and its preview comes back as an event.

mod account;
mod action;
mod answers;
mod canvas;
mod command;
mod composition;
mod definition;
mod designer;
mod dialog;
mod dock;
mod fonts;
mod form;
mod frame;
mod http_step;
mod hub;
mod mapping;
mod serving;
mod settings;
mod start;
mod structure;
mod task;
mod test;
mod theme;
mod variables;
#[cfg(target_arch = "wasm32")]
mod web;
mod widgets;
mod wording;
mod workspace;

pub use designer::Designer;
use weft_model::message::{Event, Request};

/// Carries messages between the designer and its session. It must ask for a repaint when an event arrives.
pub trait Host {
    /// Whether it answers [`Request::Pick`] with the system's own dialog.
    fn has_file_dialogs(&self) -> bool {
        false
    }

    fn send(&self, request: Request);
    fn receive(&self) -> Option<Event>;
}
