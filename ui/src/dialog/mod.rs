//! What asks for an answer before work goes on. One shows at a time.

mod finder;
mod lineage;
mod manual;
mod picker;

use egui::{Align2, Color32, Frame, Id, Key, Modal, Pos2, Ui, vec2};
use weft_model::message::{Request, Welcome};

pub use self::picker::{Picker, Purpose, joined};
use crate::{
    action::{Outbox, Placement},
    structure::{Revising, Wizard},
    theme::{colors, size, space, text},
    widgets::{Button, Input, bar, caption, label, short_label},
    workspace::Workspace,
};

pub enum Dialog {
    FindCommand,
    /// `near` is a point on the screen.
    FindStep {
        placement: Placement,
        near: Option<Pos2>,
    },
    Pick(Picker),
    Lineage {
        port: weft_model::Port,
        field: String,
    },
    Manual(weft_model::Kind),
    Reverse(Box<Wizard>),
    Revise(Revising),
    Account(Box<crate::account::Wizard>),
    /// A table for a topic, from a file.
    TopicTable {
        topic: String,
        path: String,
    },
    NewProject {
        parent: String,
        name: String,
        is_fresh: bool,
    },
}

impl Dialog {
    pub fn pick(purpose: Purpose, folder: &str, name: &str) -> Self {
        Self::Pick(Picker::new(purpose, folder, name))
    }

    pub fn new_project(parent: &str, name: &str) -> Self {
        Self::NewProject { parent: parent.into(), name: name.into(), is_fresh: true }
    }

    /// Tells whether it stays open.
    pub fn show(&mut self, ui: &Ui, welcome: &Welcome, workspace: Option<&Workspace>, outbox: &Outbox) -> bool {
        let id = Id::unique(("dialog", std::mem::discriminant(self)));
        let (area, frame) = (Modal::default_area(id).fade_in(false), Frame::popup(ui.style()));
        let (area, frame, backdrop, width) = match self {
            Self::FindStep { near: Some(point), .. } => (
                egui::Area::new(id).order(egui::Order::Foreground).fixed_pos(*point),
                frame,
                Color32::TRANSPARENT,
                480.0,
            ),
            Self::FindStep { .. } | Self::FindCommand => {
                (area.anchor(Align2::CENTER_TOP, vec2(0.0, 112.0)), frame, colors(ui).shadow, 600.0)
            }
            Self::Reverse(_) | Self::TopicTable { .. } => (
                area,
                frame.inner_margin(space::XL),
                colors(ui).backdrop,
                (ui.content_rect().width() - 96.0).min(1040.0),
            ),
            Self::Pick(_) | Self::Revise(_) => (area, frame.inner_margin(space::XL), colors(ui).backdrop, 680.0),
            Self::Account(_) | Self::Lineage { .. } | Self::Manual(_) => {
                (area, frame.inner_margin(space::XL), colors(ui).backdrop, 800.0)
            }
            Self::NewProject { .. } => (area, frame.inner_margin(space::XL), colors(ui).backdrop, 440.0),
        };
        let shown = Modal::new(id).area(area).frame(frame).backdrop_color(backdrop).show(ui, |ui| {
            ui.set_width(width);
            match self {
                Self::FindCommand => finder::find_command(ui, workspace, outbox),
                Self::FindStep { placement, .. } => finder::find_step(ui, placement, workspace, outbox),
                Self::Reverse(wizard) => workspace.is_none_or(|workspace| wizard.show(ui, workspace)),
                Self::Revise(revising) => workspace.is_none_or(|workspace| revising.show(ui, workspace)),
                Self::Account(wizard) => workspace.is_none_or(|workspace| wizard.show(ui, workspace)),
                Self::TopicTable { topic, path } => {
                    workspace.is_none_or(|workspace| crate::hub::reverse_table(ui, workspace, topic, path))
                }
                Self::Lineage { port, field } => {
                    workspace.is_none_or(|workspace| lineage::show(ui, workspace, port, field))
                }
                Self::Manual(kind) => manual::show(ui, *kind),
                Self::Pick(picker) => picker.show(ui, welcome, workspace, outbox),
                Self::NewProject { parent, name, is_fresh } => new_project(ui, parent, name, is_fresh, outbox),
            }
        });
        // A stray click must not cost the pages of a wizard that have been filled in.
        let holds_work = matches!(self, Self::Reverse(wizard) if wizard.is_under_way())
            || matches!(self, Self::Account(wizard) if wizard.is_under_way());
        let is_done = shown.inner || (!holds_work && shown.should_close());
        if is_done {
            ui.memory_mut(|memory| memory.stop_text_input());
            ui.request_repaint();
        }
        !is_done
    }
}

fn new_project(ui: &mut Ui, parent: &str, name: &mut String, is_fresh: &mut bool, outbox: &Outbox) -> bool {
    let colors = colors(ui);
    label(ui, "New project", text::title(), colors.text);
    ui.add_space(space::XS);
    caption(ui, "Name");
    let typed =
        Input::new(Id::unique("project name"), "Project name").take_focus(take_fresh(ui, is_fresh)).edit(ui, name);
    ui.add_space(space::XS);
    caption(ui, "Its folder goes in");
    let change = |ui: &mut Ui| {
        if Button::link("Change…").show(ui).clicked() {
            outbox.act(Dialog::pick(Purpose::PlaceProject { name: name.clone() }, parent, ""));
        }
    };
    bar(ui, size::SMALL_CONTROL, change, |ui| _ = short_label(ui, parent, text::body(), colors.text));
    ui.add_space(space::S);
    let is_named = !name.trim().is_empty();
    let answer = footer(ui, "Create", is_named, |_| {}).or((is_named && entered(ui, &typed)).then_some(true));
    if answer == Some(true) {
        outbox.act(Request::Create { parent: Some(parent.into()), name: name.trim().into() });
    }
    answer.is_some()
}

/// Whether this is a dialog's first visible frame, or the one before that, in which it is only measured.
fn take_fresh(ui: &Ui, is_fresh: &mut bool) -> bool {
    std::mem::replace(is_fresh, ui.is_sizing_pass())
}

fn entered(ui: &Ui, input: &egui::Response) -> bool {
    input.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

/// A dialog's last line. Tells whether it was confirmed or cancelled, if either.
pub fn footer(ui: &mut Ui, confirm: &str, can_confirm: bool, start: impl FnOnce(&mut Ui)) -> Option<bool> {
    let mut answer = None;
    let buttons = |ui: &mut Ui| {
        let confirmed = Button::primary(confirm).enabled(can_confirm).show(ui).clicked();
        answer = (Button::new("Cancel").show(ui).clicked() || confirmed).then_some(confirmed);
    };
    bar(ui, size::CONTROL, buttons, start);
    answer
}
