//! The whole window: takes the session's events, draws, and then applies what the user did.

use std::rc::Rc;

use egui::{Context, FocusDirection, ThemePreference, Ui};
use weft_model::{
    Diagnostic, Project,
    message::{Appearance, Event, Preferences, Request, Unsaved, Welcome},
};

use crate::{
    Host,
    action::{Action, Outbox, Placement, ProjectAction},
    command::Command,
    dialog::{Dialog, Picker, Purpose},
    fonts,
    frame::{self, toasts::Toasts},
    start,
    structure::Wizard,
    theme,
    workspace::Workspace,
};

const RECENT_PROJECTS: usize = 6;

pub struct Designer {
    host: Box<dyn Host>,
    outbox: Rc<Outbox>,
    welcome: Option<Welcome>,
    /// The preferences as the session has them.
    remembered: Preferences,
    workspace: Option<Workspace>,
    dialog: Option<Dialog>,
    /// What the system's file dialog is open for.
    picking: Option<Picker>,
    toasts: Toasts,
    coverage: fonts::Coverage,
    /// Files that were dropped on the start screen, and that wait for their new project.
    dropped: Vec<String>,

    ctx: Context,
}

impl Designer {
    pub fn new(ctx: &Context, host: Box<dyn Host>) -> Self {
        fonts::install(ctx);
        theme::install(ctx);
        host.send(Request::Start);
        Self {
            host,
            outbox: Rc::default(),
            welcome: None,
            remembered: Preferences::default(),
            workspace: None,
            dialog: None,
            picking: None,
            toasts: Toasts::default(),
            coverage: fonts::Coverage::default(),
            dropped: Vec::new(),
            ctx: ctx.clone(),
        }
    }

    /// Draws the whole window.
    pub fn show(&mut self, ui: &mut Ui) {
        if !fonts::are_ready(ui) {
            return ui.request_repaint();
        }
        while let Some(event) = self.host.receive() {
            self.receive(event);
        }
        let keys = self.take_keys();
        self.take_window_events();
        self.draw(ui);
        // Keys come last, so that Undo also takes back what a box settled in this frame.
        keys.into_iter().for_each(|action| self.outbox.act(action));
        self.flush();
        self.ask_session();
    }

    /// Sends any edit that the session does not have yet. Call it before closing.
    pub fn flush(&mut self) {
        loop {
            let actions = self.outbox.take_actions();
            if actions.is_empty() {
                break;
            }
            self.ctx.request_repaint();
            for action in actions {
                self.apply(action).unwrap_or_else(|problem| self.toasts.add(problem));
            }
        }
        if let Some(workspace) = &mut self.workspace {
            workspace.end_frame(&self.ctx, &*self.host);
        }
    }

    /// The open project, with every edit so far.
    pub fn project(&self) -> Option<&Project> {
        self.workspace.as_ref().map(Workspace::project)
    }

    fn draw(&mut self, ui: &mut Ui) {
        ui.painter().rect_filled(ui.content_rect(), 0.0, theme::colors(ui).surface);
        let Some(welcome) = self.welcome.as_mut().filter(|welcome| !welcome.opening) else { return };
        match &mut self.workspace {
            Some(workspace) => frame::show(ui, workspace, &mut welcome.preferences),
            None => start::show(ui, welcome, &self.outbox),
        }
        self.dialog.take_if(|dialog| !dialog.show(ui, welcome, self.workspace.as_ref(), &self.outbox));
        self.toasts.show(ui);
    }

    fn take_keys(&self) -> Vec<Action> {
        let ctx = &self.ctx;
        if self.dialog.is_some() || ctx.any_popup_open() {
            return Vec::new();
        }
        let commands = Command::pressed(ctx);
        if commands.contains(&Command::AddStep)
            && self.workspace.as_ref().is_some_and(|open| open.can(Command::AddStep))
        {
            ctx.memory_mut(|memory| memory.move_focus(FocusDirection::None));
        }
        let pasted = |event: &egui::Event| match event {
            egui::Event::Paste(text) => Some(ProjectAction::Paste(text.clone()).into()),
            _ => None,
        };
        let paste = ctx.input(|input| input.events.iter().find_map(pasted)).filter(|_| !ctx.text_edit_focused());
        commands.into_iter().map(Action::from).chain(paste).collect()
    }

    fn take_window_events(&mut self) {
        let (paths, came_back) = self.ctx.input(|input| {
            let paths = input.raw.dropped_files.iter().map(|file| file.path().to_string_lossy().into_owned());
            (paths.collect(), input.events.contains(&egui::Event::WindowFocused(true)))
        });
        self.take_files(paths);
        // While the window was away, git or a text editor may have changed the project or its data.
        if let Some(workspace) = self.workspace.as_mut().filter(|_| came_back) {
            workspace.preview.refresh();
            self.outbox.act(Request::Reload(Unsaved::Wait));
        }
    }

    fn take_files(&mut self, paths: Vec<String>) {
        let Some(first) = paths.first() else { return };
        let name = crate::wording::file_name(first);
        match &self.workspace {
            _ if name.ends_with("weft.json") => self.outbox.act(Request::Open { path: first.clone() }),
            // A schema holds no rows to read, so it goes to the wizard too.
            Some(workspace)
                if matches!(self.dialog, Some(Dialog::Reverse(_)))
                    || [".xsd", ".schema.json"].iter().any(|end| name.to_lowercase().ends_with(end)) =>
            {
                let recipe = match &self.dialog {
                    Some(Dialog::Reverse(wizard)) => wizard.recipe.clone(),
                    _ => Default::default(),
                };
                self.outbox.act(Dialog::Reverse(Wizard::with_files(
                    recipe,
                    paths.iter().map(|path| workspace.relative(path)),
                )));
            }
            Some(workspace) => {
                let canvas = workspace.pipeline().and_then(|(name, _)| workspace.canvases.get(name));
                let placement = Placement { at: canvas.and_then(|canvas| canvas.pointer), link: None };
                self.outbox.act(ProjectAction::AddReaders { paths, placement });
            }
            None => match name.split_once('.') {
                Some((stem, _)) => {
                    self.outbox.act(Request::Create { parent: None, name: stem.into() });
                    self.dropped = paths;
                }
                None => self.outbox.act(Request::Open { path: first.clone() }),
            },
        }
    }

    fn receive(&mut self, event: Event) {
        match event {
            Event::Welcome(welcome) => {
                self.remembered = welcome.preferences.clone();
                self.welcome = Some(welcome);
                self.appear(self.remembered.appearance);
            }
            Event::Opened { folder, location, project, is_trusted } => {
                self.enter(folder, location, *project);
                self.workspace.iter_mut().for_each(|workspace| workspace.is_trusted = is_trusted);
            }
            Event::Answered { question, answer } => self.outbox.answers.borrow_mut().receive(&question, answer),
            Event::Exported { file, notes } => {
                self.toasts.add(Diagnostic::note(format!("exported to `{file}`")));
                notes.into_iter().for_each(|note| self.toasts.add(note));
            }
            Event::Failed(problem) => {
                self.welcome.iter_mut().for_each(|welcome| welcome.opening = false);
                self.dropped.clear();
                self.toasts.add(problem);
            }
            Event::Font(font) => fonts::add_fallback(&self.ctx, font),
            Event::Picked(path) => {
                if let Some((picker, path)) = self.picking.take().zip(path) {
                    picker.take(path, self.workspace.as_ref(), &self.outbox);
                }
            }
            Event::Menu(name) => {
                Command::ALL.iter().filter(|it| it.label() == name).for_each(|command| self.outbox.act(*command));
            }
            Event::FilesDropped(paths) => self.take_files(paths),
            event => {
                if let Some(workspace) = &mut self.workspace {
                    workspace.receive(event);
                }
            }
        }
    }

    fn enter(&mut self, folder: String, location: String, project: Project) {
        let welcome = self.welcome.get_or_insert_default();
        welcome.opening = false;
        let recent = &mut welcome.preferences.recent;
        recent.retain(|path| *path != location);
        recent.insert(0, location);
        recent.truncate(RECENT_PROJECTS);
        self.outbox = Rc::default();
        self.workspace = Some(Workspace::new(folder, project, welcome.functions.clone(), self.outbox.clone()));
        let paths = std::mem::take(&mut self.dropped);
        self.take_files(paths);
    }

    fn apply(&mut self, action: Action) -> Result<(), Diagnostic> {
        match (action, &mut self.workspace) {
            (Action::Send(request), workspace) => {
                // A request is about the project as it now is.
                workspace.iter_mut().for_each(|workspace| workspace.send_changes(&*self.host));
                self.host.send(request);
            }
            (Action::Show(Dialog::Pick(picker)), _) if self.host.has_file_dialogs() => {
                self.host.send(picker.request());
                self.picking = Some(picker);
            }
            (Action::Show(dialog), _) => self.dialog = Some(dialog),
            (Action::Report(problem), _) => return Err(problem),
            (Action::Command(command), _) => self.obey(command)?,
            (Action::Project(action), Some(workspace)) => workspace.apply(*action, &self.ctx)?,
            (Action::Project(_), None) => {}
        }
        Ok(())
    }

    fn obey(&mut self, command: Command) -> Result<(), Diagnostic> {
        let projects = self.welcome.iter().flat_map(|welcome| &welcome.places).next().map_or("", |(_, path)| path);
        match (command, &mut self.workspace) {
            (Command::Find, _) => self.dialog = Some(Dialog::FindCommand),
            (Command::NewProject, _) => self.dialog = Some(Dialog::new_project(projects, "Untitled")),
            (Command::OpenProject, _) => self.outbox.act(Dialog::pick(Purpose::Open, projects, "")),
            (Command::Import, _) => self.outbox.act(Dialog::pick(Purpose::Import, projects, "")),
            (Command::Appear(appearance), _) => self.appear(appearance),
            (Command::CloseProject, _) => {
                self.apply(Request::CloseProject.into())?;
                self.workspace = None;
            }
            (_, Some(workspace)) => workspace.obey(command, &self.ctx)?,
            (_, None) => {}
        }
        Ok(())
    }

    fn appear(&mut self, appearance: Appearance) {
        self.welcome.iter_mut().for_each(|welcome| welcome.preferences.appearance = appearance);
        self.ctx.request_repaint();
        self.ctx.set_theme(match appearance {
            Appearance::System => ThemePreference::System,
            Appearance::Light => ThemePreference::Light,
            Appearance::Dark => ThemePreference::Dark,
        });
    }

    fn ask_session(&mut self) {
        let questions = self.outbox.answers.borrow_mut().take_unsent();
        questions.into_iter().for_each(|question| self.host.send(Request::Ask(question)));
        let missing = self.coverage.newly_missing(&self.ctx);
        if !missing.is_empty() {
            self.host.send(Request::FindFonts(missing));
        }
        let is_resizing = self.ctx.input(|input| input.pointer.any_down());
        if let Some(welcome) = self.welcome.as_ref().filter(|now| now.preferences != self.remembered && !is_resizing) {
            self.remembered = welcome.preferences.clone();
            self.host.send(Request::Remember(self.remembered.clone()));
        }
    }
}
