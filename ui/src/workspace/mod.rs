//! An open project, and all that the designer knows about it.

mod actions;
mod commands;
mod document;
mod mapping;
mod placing;
mod testing;

use std::{collections::HashMap, rc::Rc};

use indexmap::IndexMap;
use weft_model::{
    AssetId, AssetKind, Diagnostic, Field, Pipeline, Port, Project, StepId,
    edit::Edit,
    mapping::MappingEdit,
    message::{Event, Launch, Question, Request},
    pipeline::OUT,
    preview::{FunctionHelp, Summary},
    project::Parameter,
    run::{PortCount, Progress, RunReport, Status},
    steps::WriteTable,
    task::trial::Tried,
};

use self::document::Document;
use crate::{
    Host,
    action::{Action, Outbox, ProjectAction, Selection},
    canvas::Canvas,
    dialog::Dialog,
    dock::DockTab,
    mapping::{Focus, MappingAction},
    structure::Wizard,
    wording::{counted, duration},
};

pub struct Workspace {
    /// The folder to which the project's paths are relative.
    pub folder: String,
    pub functions: Vec<FunctionHelp>,
    pub outbox: Rc<Outbox>,
    document: Document,
    pub saving: Saving,
    pub tabs: Vec<AssetId>,
    pub active: Option<AssetId>,
    pub canvases: HashMap<String, Canvas>,
    pub selection: Selection,
    pub focus: Focus,
    /// The selected step's name is to take the keyboard.
    pub renaming: bool,
    chosen_port: Option<Port>,
    /// The previewed row for which expressions show their value.
    pub row: usize,
    pub dock: DockTab,
    environment: Option<String>,
    /// The parameters' values for this sitting, by pipeline.
    values: HashMap<String, IndexMap<String, String>>,
    pub preview: Previewing,
    pub runs: Runs,
    pub tests: testing::Tests,
    pub is_trusted: bool,
    /// The last call that was tried, once it has been answered.
    pub tried: Option<Result<Tried, Diagnostic>>,
    /// The token that was just made, and what it opens.
    pub token: Option<(AssetId, String)>,
    /// A table that becomes a mapping's target once its columns are known.
    awaited_target: Option<WriteTable>,
}

#[derive(Default)]
pub struct Saving {
    sent: u64,
    saved: u64,
    pub problem: Option<Diagnostic>,
}

impl Saving {
    pub fn is_done(&self) -> bool {
        self.saved >= self.sent && self.problem.is_none()
    }
}

#[derive(Default)]
pub struct Previewing {
    /// The active pipeline's, and empty until its first preview has come.
    pub summary: Summary,
    launch: Option<Launch>,
    is_stale: bool,
    asked: u64,
    answered: u64,
    /// Previews before this one are of another pipeline.
    first_valid: u64,
}

impl Previewing {
    pub fn refresh(&mut self) {
        self.is_stale = true;
    }

    pub fn is_pending(&self) -> bool {
        self.is_stale || self.answered < self.asked
    }
}

#[derive(Default)]
pub struct Runs {
    /// The pipeline that is running.
    pub current: Option<(String, Progress)>,
    /// With the time at which each started, oldest first.
    pub finished: Vec<(String, RunReport)>,
    /// Nothing has been edited since the last run started.
    is_last_fresh: bool,
}

impl Workspace {
    pub fn new(folder: String, project: Project, functions: Vec<FunctionHelp>, outbox: Rc<Outbox>) -> Self {
        let sound = project.runnable().next();
        let first = sound.or_else(|| project.assets(AssetKind::Pipeline).into_iter().next());
        let mut workspace = Self {
            folder,
            functions,
            outbox,
            document: Document::new(project),
            saving: Saving::default(),
            tabs: Vec::new(),
            active: None,
            canvases: HashMap::new(),
            selection: Selection::default(),
            focus: Focus::default(),
            renaming: false,
            chosen_port: None,
            row: 0,
            dock: DockTab::Data,
            environment: None,
            values: HashMap::new(),
            preview: Previewing::default(),
            runs: Runs::default(),
            tests: Default::default(),
            is_trusted: false,
            tried: None,
            token: None,
            awaited_target: None,
        };
        first.into_iter().for_each(|asset| workspace.open(asset));
        workspace
    }

    pub fn project(&self) -> &Project {
        &self.document.project
    }

    /// The pipeline in the active tab, with its name.
    pub fn pipeline(&self) -> Option<(&str, &Pipeline)> {
        let id = self.active.as_ref().filter(|id| id.kind == AssetKind::Pipeline)?;
        Some((&id.name, self.project().pipelines.get(&id.name)?))
    }

    /// The name and the parameters of the active pipeline or mapping.
    pub fn runnable(&self) -> Option<(&str, &IndexMap<String, Parameter>)> {
        let of_mapping = self.mapping().map(|(name, mapping)| (name, &mapping.parameters));
        self.pipeline().map(|(name, pipeline)| (name, &pipeline.parameters)).or(of_mapping)
    }

    pub fn act(&self, action: impl Into<Action>) {
        self.outbox.act(action);
    }

    /// Edits the active pipeline or mapping, once this frame has been drawn.
    pub fn edit(&self, edit: Edit) {
        if let Some((name, _)) = self.pipeline() {
            self.act(ProjectAction::Edit { pipeline: name.into(), edit });
        } else {
            self.act(ProjectAction::Mapping(MappingAction::Edit(MappingEdit::Shared(edit))));
        }
    }

    pub fn select(&self, selection: Selection) {
        self.act(ProjectAction::Select(selection));
    }

    pub fn environment(&self) -> Option<&str> {
        let manifest = &self.project().manifest;
        let chosen = self.environment.as_ref().filter(|name| manifest.environments.contains_key(*name));
        chosen.or(manifest.default_environment.as_ref()).map(String::as_str)
    }

    /// The environment, as a message names it.
    pub fn named_environment(&self) -> Option<String> {
        self.environment().map(Into::into)
    }

    pub fn launch(&self) -> Option<Launch> {
        let (name, declared) = self.runnable()?;
        let mut parameters = self.values.get(name).cloned().unwrap_or_default();
        parameters.retain(|name, value| declared.contains_key(name) && !value.is_empty());
        Some(Launch { pipeline: name.into(), environment: self.environment().map(Into::into), parameters })
    }

    /// A path as a project keeps it: relative, if it lies within the project.
    pub fn relative(&self, path: &str) -> String {
        let path = if path.get(1..3) == Some(":\\") { path.replace('\\', "/") } else { path.into() };
        path.strip_prefix(&format!("{}/", self.folder)).unwrap_or(&path).into()
    }

    pub fn fields_at(&self, port: &Port) -> &[Field] {
        self.preview.summary.port(port).and_then(|port| port.fields.as_deref()).unwrap_or_default()
    }

    /// The port whose rows the data panel shows: the selection's, or else the last step's.
    /// While a step gives none, its input is of more help than nothing.
    pub fn shown_port(&self) -> Option<Port> {
        if let Some((_, mapping)) = self.mapping() {
            return self.focus.port(mapping);
        }
        let (_, pipeline) = self.pipeline()?;
        let of_wire = self.selection.wire.as_ref().map(|wire| wire.from.clone());
        self.chosen_port.clone().or(of_wire).or_else(|| {
            let step = self.selection.steps.last().or_else(|| pipeline.in_order().pop())?;
            let output = pipeline.main_output(step).unwrap_or_else(|| Port::new(step.clone(), OUT));
            let has_rows = |port: &Port| self.preview.summary.port(port).is_some_and(|port| port.rows.is_some());
            let input = pipeline.inputs_of(step).first().map(|wire| wire.from.clone());
            Some(input.filter(|input| has_rows(input) && !has_rows(&output)).unwrap_or(output))
        })
    }

    /// The progress of the active pipeline, while it runs.
    pub fn progress(&self) -> Option<&Progress> {
        self.runs.current.as_ref().filter(|(name, _)| self.is_active(name)).map(|(_, progress)| progress)
    }

    /// The last run, while it still tells about the pipeline on screen.
    fn fresh_report(&self) -> Option<&RunReport> {
        let last = self.runs.finished.last().filter(|_| self.runs.is_last_fresh && self.runs.current.is_none());
        last.map(|(_, report)| report).filter(|report| self.is_active(&report.pipeline))
    }

    fn is_active(&self, pipeline: &str) -> bool {
        self.runnable().is_some_and(|(name, _)| name == pipeline)
    }

    /// The rows that left a port in the run, or else in the preview, and whether those are only a sample.
    pub fn rows_at(&self, port: &Port) -> Option<(u64, bool)> {
        let completed = self.fresh_report().filter(|report| matches!(report.status, Status::Done | Status::Rejected));
        match self.progress().map(|progress| &progress.counts).or(completed.map(|report| &report.counts)) {
            Some(counts) => {
                counts.iter().find(|count| count.port == *port).map(|PortCount { rows, .. }| (*rows, false))
            }
            None => self.preview.summary.port(port).and_then(|port| Some((port.rows?, port.sampled))),
        }
    }

    /// What the preview and the last run found in the active pipeline, the worst first.
    pub fn diagnostics(&self) -> Vec<&Diagnostic> {
        let mut all: Vec<&Diagnostic> = self.preview.summary.diagnostics.iter().collect();
        for problem in self.fresh_report().iter().flat_map(|report| &report.diagnostics) {
            if !all.iter().any(|known| known.cause == problem.cause && known.place.step == problem.place.step) {
                all.push(problem);
            }
        }
        all.sort_by_key(|problem| std::cmp::Reverse(problem.severity));
        all
    }

    pub fn is_pinned(&self, step: &StepId) -> bool {
        self.preview.summary.pinned.contains(step)
    }

    pub fn receive(&mut self, event: Event) {
        match event {
            Event::Reloaded(project) => {
                self.document = Document::new(*project);
                self.saving = Saving { saved: self.saving.sent, problem: None, ..self.saving };
                self.invalidate();
                self.forget_what_is_gone();
            }
            Event::Saved { revision } => self.saving = Saving { saved: revision, problem: None, ..self.saving },
            Event::NotSaved(problem) => self.saving.problem = Some(problem),
            Event::Previewed { number, summary } if number >= self.preview.first_valid => {
                (self.preview.summary, self.preview.answered) = (summary, number);
                self.outbox.answers.borrow_mut().ask_again(|question| !matches!(question, Question::System(_)));
            }
            Event::Trusted | Event::Changed(_) => {
                self.is_trusted |= event == Event::Trusted;
                self.preview.refresh();
                self.outbox.answers.borrow_mut().ask_again(|_| true);
                if let Event::Changed(Some(note)) = event {
                    self.act(Action::Report(note));
                }
            }
            Event::Sampled(path) => self.act(Dialog::Reverse(Wizard::with_files(Default::default(), [path]))),
            Event::Tried(tried) => self.tried = Some(tried),
            Event::TokenMade { asset, secret } => self.token = Some((asset, secret)),
            Event::Tested(result) => self.take_test_result(result),
            Event::TestDrafted { test, notes } => self.take_drafted_test(*test, notes),
            Event::Progressed(progress) => self.runs.current.iter_mut().for_each(|run| run.1 = progress.clone()),
            Event::Finished { started_at, report } if self.runs.current.take().is_some() => {
                if let (Status::Done, false) = (report.status, self.dock == DockTab::Runs) {
                    let files = match &report.written[..] {
                        [only] if !only.is_file() => only.path.clone(),
                        [only] => format!("`{}`", self.relative(&only.path)),
                        all if all.iter().any(|written| !written.is_file()) => counted(all.len() as u64, "target"),
                        all => counted(all.len() as u64, "file"),
                    };
                    let cause = format!("the run wrote {files} in {}", duration(report.milliseconds));
                    self.act(Action::Report(Diagnostic::note(cause)));
                } else {
                    self.dock = DockTab::Runs;
                }
                self.runs.finished.push((started_at, report));
                self.outbox.answers.borrow_mut().ask_again(|_| true);
                // The run may have written what the pipeline reads.
                self.preview.is_stale = true;
            }
            _ => {}
        }
    }

    /// What was previewed or run no longer tells about the project.
    fn invalidate(&mut self) {
        (self.preview.is_stale, self.runs.is_last_fresh) = (true, false);
        self.tests.forget();
    }

    pub fn send_changes(&mut self, host: &dyn Host) {
        let changes = self.document.take_unsent();
        if !changes.is_empty() {
            self.saving.sent += 1;
            host.send(Request::Change { revision: self.saving.sent, changes });
        }
    }

    /// Tells the session what this frame changed, and asks for a preview if the last one is out of date.
    pub fn end_frame(&mut self, ctx: &egui::Context, host: &dyn Host) {
        self.add_awaited_target().unwrap_or_else(|problem| self.act(Action::Report(problem)));
        self.document.end_frame(ctx.memory(|memory| memory.focused()));
        self.send_changes(host);
        let launch = self.launch();
        if std::mem::take(&mut self.preview.is_stale) || launch != self.preview.launch {
            self.preview.launch.clone_from(&launch);
            if let Some(launch) = launch {
                self.preview.asked += 1;
                host.send(Request::Preview { number: self.preview.asked, launch });
            }
        }
    }
}
