//! Chooses a file or a folder. It works by messages, and so in every host.

use egui::{Frame, Id, ScrollArea, Ui, vec2};
use egui_phosphor::regular as icon;
use weft_model::{
    StepId,
    edit::{Edit, SettingEdit},
    format::Format,
    hub::report::Order,
    message::{Answer, Entry, EntryKind, Folder, Question, Request, Wanted, Welcome},
    reversing::Recipe,
};

use super::{Dialog, entered, footer, take_fresh};
use crate::{
    action::{Outbox, Placement, ProjectAction},
    structure::{Revising, Wizard},
    theme::{colors, radius, size, space, text},
    widgets::{IconButton, Input, Row, bar, columns, label, problem_card, short_label},
    wording::file_size,
    workspace::Workspace,
};

const LIST_HEIGHT: f32 = 11.0 * size::ROW;

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Open,
    Import,
    /// The folder to unpack this bundle in.
    PlaceImport {
        file: String,
    },
    PlaceProject {
        name: String,
    },
    Export,
    /// A file for a new Read file.
    Read,
    /// One more file for the reverse wizard.
    Reverse(Box<Recipe>),
    Sample {
        structure: String,
    },
    TopicTable {
        topic: String,
    },
    Publish {
        publication: String,
    },
    Setting {
        step: StepId,
        pointer: String,
        writes: bool,
    },
}

impl Purpose {
    /// The dialog's title, and its button.
    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Open => ("Open a project", "Open"),
            Self::Import => ("Choose the bundle to import", "Next"),
            Self::PlaceImport { .. } => ("Choose where the project's folder goes", "Import here"),
            Self::PlaceProject { .. } => ("Choose where the project's folder goes", "Choose"),
            Self::Export => ("Export the project as one file", "Save"),
            Self::Setting { writes: true, .. } => ("Choose the file to write", "Choose"),
            Self::Reverse(_) => ("Choose a sample or a schema", "Choose"),
            Self::Sample { .. } | Self::TopicTable { .. } => ("Choose a sample", "Choose"),
            Self::Publish { .. } => ("Choose the file to publish", "Publish"),
            Self::Read | Self::Setting { .. } => ("Choose the file to read", "Choose"),
        }
    }

    fn wants_folder(&self) -> bool {
        matches!(self, Self::PlaceImport { .. } | Self::PlaceProject { .. })
    }

    fn offers(&self, entry: &Entry) -> bool {
        match (self, entry.kind) {
            (Self::Open | Self::Import | Self::Export, EntryKind::File { .. }) => entry.name.ends_with("weft.json"),
            (_, EntryKind::File { .. }) => !self.wants_folder(),
            _ => true,
        }
    }
}

pub struct Picker {
    purpose: Purpose,
    folder: String,
    /// A name within the folder, or a whole path.
    typed: String,
    is_fresh: bool,
    /// The user has been told that the file exists.
    is_warned: bool,
    /// A file was chosen whose folder has yet to be listed.
    is_waiting: bool,
}

impl Picker {
    pub fn new(purpose: Purpose, folder: &str, name: &str) -> Self {
        Self { purpose, folder: folder.into(), typed: name.into(), is_fresh: true, is_warned: false, is_waiting: false }
    }

    /// Tells whether it is done.
    pub fn show(&mut self, ui: &mut Ui, welcome: &Welcome, workspace: Option<&Workspace>, outbox: &Outbox) -> bool {
        let (title, button) = self.purpose.words();
        label(ui, title, text::title(), colors(ui).text);
        let answer = outbox.ask(Question::Folder { path: self.folder.clone() });
        let listing = match answer.as_deref() {
            Some(Ok(Answer::Folder(folder))) => Some(folder),
            _ => None,
        };
        let mut chosen = answer.is_some() && std::mem::take(&mut self.is_waiting);
        columns(ui, &[1.0, 3.3], 0.0, |ui, column| match column {
            0 => self.show_places(ui, welcome, workspace),
            _ => {
                self.show_path(ui, listing);
                let frame =
                    Frame::new().stroke((1.0, colors(ui).divider)).corner_radius(radius::CARD).inner_margin(space::XS);
                frame.show(ui, |ui| {
                    ui.set_min_size(vec2(ui.available_width(), LIST_HEIGHT));
                    chosen |= listing.is_some_and(|folder| self.show_entries(ui, folder));
                    answer
                        .iter()
                        .filter_map(|answer| answer.as_ref().as_ref().err())
                        .for_each(|problem| _ = problem_card(ui, problem));
                });
            }
        });
        ui.add_space(space::XS);
        let can_confirm = !self.typed.trim().is_empty() || self.purpose.wants_folder() || self.purpose == Purpose::Open;
        let confirmed = footer(ui, if self.is_warned { "Replace" } else { button }, can_confirm, |ui| {
            let input =
                Input::new(Id::unique("picked name"), "Name or path").hint("Name or path").faulty(self.is_warned);
            let takes_focus = take_fresh(ui, &mut self.is_fresh);
            let response = input.take_focus(takes_focus).edit(ui, &mut self.typed);
            self.is_warned &= !response.changed();
            chosen |= can_confirm && entered(ui, &response);
        });
        if self.is_warned {
            label(ui, "A file of this name exists already.", text::body(), colors(ui).error);
        }
        confirmed == Some(false) || ((chosen || confirmed == Some(true)) && self.confirm(listing, workspace, outbox))
    }

    fn show_places(&mut self, ui: &mut Ui, welcome: &Welcome, workspace: Option<&Workspace>) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let project = workspace.map(|workspace| ("This project", &workspace.folder));
        for (name, path) in project.into_iter().chain(welcome.places.iter().map(|(name, path)| (&**name, path))) {
            if Row::new(name).icon(icon::FOLDER).selected(*path == self.folder).show(ui).clicked() {
                self.go_to(path.clone());
            }
        }
    }

    fn show_path(&mut self, ui: &mut Ui, listing: Option<&Folder>) {
        bar(
            ui,
            size::ROW,
            |_| {},
            |ui| {
                let parent = listing.and_then(|folder| folder.parent.clone());
                if IconButton::new(icon::ARROW_UP, "Up one folder").enabled(parent.is_some()).show(ui).clicked() {
                    self.go_to(parent.unwrap_or_default());
                }
                short_label(ui, &self.folder, text::body(), colors(ui).weak);
            },
        );
    }

    /// Tells whether one was chosen for good.
    fn show_entries(&mut self, ui: &mut Ui, folder: &Folder) -> bool {
        let entries: Vec<&Entry> = folder.entries.iter().filter(|entry| self.purpose.offers(entry)).collect();
        let mut chosen = false;
        ui.spacing_mut().item_spacing.y = 0.0;
        if entries.is_empty() {
            Row::new("Nothing to choose in this folder").enabled(false).show(ui);
        }
        let list =
            ScrollArea::vertical().id_salt(&folder.path).max_height(LIST_HEIGHT).min_scrolled_height(LIST_HEIGHT);
        list.show_rows(ui, size::ROW, entries.len(), |ui, range| {
            for Entry { name, kind } in &entries[range] {
                let (glyph, color, detail) = match kind {
                    EntryKind::Folder => (icon::FOLDER, colors(ui).weak, String::new()),
                    EntryKind::Project => (icon::FLOW_ARROW, colors(ui).accent, "project".into()),
                    EntryKind::File { bytes } if Format::of_file(name).is_some() => {
                        (icon::FILE_TEXT, colors(ui).good, file_size(*bytes))
                    }
                    EntryKind::File { bytes } => (icon::FILE, colors(ui).faint, file_size(*bytes)),
                };
                let response =
                    Row::new(name).icon(glyph).icon_color(color).detail(&detail).selected(*name == self.typed).show(ui);
                if response.clicked() && self.is_a_way(*kind) && !response.double_clicked() {
                    self.go_to(joined(&folder.path, name));
                } else if response.clicked() && !self.is_a_way(*kind) {
                    chosen = response.double_clicked() && self.typed == *name;
                    (self.typed, self.is_warned) = (name.clone(), false);
                }
            }
        });
        chosen
    }

    /// Whether choosing such an entry means going into it.
    fn is_a_way(&self, kind: EntryKind) -> bool {
        kind == EntryKind::Folder || (kind == EntryKind::Project && self.purpose != Purpose::Open)
    }

    fn go_to(&mut self, folder: String) {
        (self.folder, self.is_warned) = (folder, false);
        if !matches!(self.purpose, Purpose::Export | Purpose::Setting { writes: true, .. }) {
            self.typed.clear();
        }
    }

    fn confirm(&mut self, listing: Option<&Folder>, workspace: Option<&Workspace>, outbox: &Outbox) -> bool {
        let typed = self.typed.trim().trim_matches('"').replace('\\', "/");
        // A typed path is looked up in its own folder first, to learn what it names.
        if let Some((folder, name)) = typed.rsplit_once('/') {
            self.folder = joined(&self.folder, &format!("{folder}{}", if folder.contains('/') { "" } else { "/" }));
            (self.typed, self.is_waiting, self.is_fresh) = (name.into(), !name.is_empty(), true);
            outbox.ask(Question::Folder { path: self.folder.clone() });
            return false;
        }
        let path = joined(&self.folder, &typed);
        let existing = listing.and_then(|folder| folder.entries.iter().find(|entry| entry.name == typed));
        if existing.is_some_and(|entry| self.is_a_way(entry.kind)) && !self.purpose.wants_folder() {
            (self.folder, self.typed, self.is_fresh) = (path, String::new(), true);
            return false;
        }
        if self.purpose == Purpose::Export && existing.is_some() && !std::mem::replace(&mut self.is_warned, true) {
            return false;
        }
        self.take(path, workspace, outbox);
        true
    }

    /// What to ask of a host that has the system's own dialogs.
    pub fn request(&self) -> Request {
        let wanted = match &self.purpose {
            Purpose::Export | Purpose::Setting { writes: true, .. } => Wanted::NewFile(self.typed.clone()),
            purpose if purpose.wants_folder() || *purpose == Purpose::Open => Wanted::Folder,
            _ => Wanted::File,
        };
        Request::Pick { title: self.purpose.words().0.into(), wanted, folder: self.folder.clone() }
    }

    pub fn take(&self, path: String, workspace: Option<&Workspace>, outbox: &Outbox) {
        match self.purpose.clone() {
            Purpose::Export => outbox.act(Request::Export { file: path }),
            Purpose::Open => outbox.act(Request::Open { path }),
            Purpose::Import => outbox.act(Dialog::pick(Purpose::PlaceImport { file: path }, &self.folder, "")),
            Purpose::PlaceImport { file } => outbox.act(Request::Import { file, parent: path }),
            Purpose::PlaceProject { name } => outbox.act(Dialog::new_project(&path, &name)),
            Purpose::Read => {
                outbox.act(ProjectAction::AddReaders { paths: vec![path], placement: Placement::default() })
            }
            Purpose::Reverse(recipe) => workspace.into_iter().for_each(|workspace| {
                outbox.act(Dialog::Reverse(Wizard::with_files(*recipe.clone(), [workspace.relative(&path)])));
            }),
            Purpose::Sample { structure } => workspace
                .into_iter()
                .for_each(|workspace| Revising::add_sample(workspace, &structure, workspace.relative(&path))),
            Purpose::TopicTable { topic } => outbox.act(Dialog::TopicTable { topic, path }),
            Purpose::Publish { publication } => outbox.act(Request::Hub(
                workspace.and_then(Workspace::named_environment),
                Order::PublishFile { publication, path },
            )),
            Purpose::Setting { step, pointer, .. } => workspace.into_iter().for_each(|workspace| {
                let edit = SettingEdit::Set { pointer: pointer.clone(), value: workspace.relative(&path).into() };
                workspace.edit(Edit::Configure { step: step.clone(), edit });
            }),
        }
    }
}

pub fn joined(folder: &str, name: &str) -> String {
    match name {
        "" => folder.into(),
        _ if name.starts_with('/') || name.get(1..3) == Some(":/") => name.into(),
        _ => format!("{}/{name}", folder.trim_end_matches('/')),
    }
}
