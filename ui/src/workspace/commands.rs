//! What each command does to an open project, and when it can.

use egui::Context;
use weft_model::{
    Asset, AssetId, AssetKind, Definition, Diagnostic, Pipeline, StepId,
    change::AssetChange,
    edit::Edit,
    field::free_name,
    message::{Launch, Request},
    run::Progress,
};

use super::Workspace;
use crate::{
    action::{Placement, ProjectAction, Selection},
    canvas::layout,
    command::Command,
    dialog::{Dialog, Purpose},
};

impl Workspace {
    pub fn can(&self, command: Command) -> bool {
        let Selection { steps, notes, .. } = &self.selection;
        match command {
            _ if command.is_global() => true,
            Command::Undo => self.document.can_undo(),
            Command::Redo => self.document.can_redo(),
            Command::Cancel => self.runs.current.is_some(),
            Command::SaveAsTest | Command::Expose | Command::Schedule => self.launch().is_some(),
            Command::RunTests => !self.project().assets(AssetKind::Test).is_empty(),
            Command::Variables
            | Command::NewPipeline
            | Command::NewMapping
            | Command::NewStructure
            | Command::New(_)
            | Command::Export
            | Command::CloseProject
            | Command::AddReader => true,
            _ if self.pipeline().is_none() => self.can_in_mapping(command),
            Command::AutoMap => false,
            Command::Run => self.runs.current.is_none(),
            Command::Delete => !self.selection.is_empty(),
            Command::Cut | Command::Copy | Command::Duplicate => !steps.is_empty() || !notes.is_empty(),
            Command::ToggleDisabled | Command::Extract => !steps.is_empty(),
            Command::Rename => steps.len() == 1,
            Command::TogglePinned => self.selection.only_step().is_some_and(|step| {
                let output = self.pipeline().and_then(|(_, pipeline)| pipeline.main_output(step));
                self.is_pinned(step) || output.is_some_and(|port| self.rows_at(&port).is_some())
            }),
            _ => true,
        }
    }

    pub fn obey(&mut self, command: Command, ctx: &Context) -> Result<(), Diagnostic> {
        match command {
            _ if !self.can(command) => {}
            Command::Undo | Command::Redo => {
                ctx.memory_mut(|memory| memory.stop_text_input());
                let touched = if command == Command::Undo { self.document.undo() } else { self.document.redo() };
                self.invalidate();
                // What is undone should be seen.
                if !self.active.as_ref().is_some_and(|active| touched.contains(active) && self.exists(active)) {
                    touched.into_iter().find(|asset| self.exists(asset)).into_iter().for_each(|asset| self.open(asset));
                }
            }
            Command::Run => self.launch().into_iter().for_each(|launch| self.run(launch)),
            Command::SaveAsTest => self.act(Request::DraftTest),
            Command::RunTests => self.run_all_tests(),
            Command::Cancel => self.act(Request::Cancel),
            Command::RefreshPreview => {
                self.act(Request::ForgetReplies);
                self.invalidate();
            }
            Command::Expose => self.launch().into_iter().for_each(|launch| crate::task::expose(self, &launch.pipeline)),
            Command::Schedule => {
                self.launch().into_iter().for_each(|launch| crate::task::schedule(self, &launch.pipeline))
            }
            Command::New(AssetKind::Account) => self.act(Dialog::Account(Box::default())),
            Command::Variables => self.open(AssetId::project()),
            Command::NewMapping => self.new_mapping()?,
            Command::AutoMap | Command::Delete | Command::Rename | Command::Parameters if self.mapping().is_some() => {
                self.obey_in_mapping(command)?
            }
            Command::Parameters => self.set_selection(Selection::default()),
            Command::NewPipeline => self.new_pipeline()?,
            Command::NewStructure => self.act(Dialog::Reverse(Box::default())),
            Command::New(kind) => Definition::empty(kind)
                .map(|empty| self.with_the_only_topic(empty))
                .into_iter()
                .for_each(|empty| self.act(ProjectAction::Define(AssetId::new(kind, kind.word()), empty))),
            Command::AddStep => self.act(Dialog::FindStep { placement: Placement::default(), near: None }),
            Command::AddReader => self.act(Dialog::pick(Purpose::Read, &self.folder, "")),
            Command::Export => {
                let (parent, name) = self.folder.rsplit_once('/').unwrap_or_default();
                self.act(Dialog::pick(Purpose::Export, parent, &format!("{name}.weft.json")));
            }
            Command::AddNote => self.add_note()?,
            Command::Rename => self.renaming = true,
            Command::ZoomToFit | Command::ZoomIn | Command::ZoomOut | Command::ActualSize => {
                self.canvas().into_iter().for_each(|canvas| canvas.camera.obey(command));
            }
            _ => self.obey_on_steps(command, ctx)?,
        }
        self.forget_what_is_gone();
        Ok(())
    }

    fn with_the_only_topic(&self, mut definition: Definition) -> Definition {
        let mut topics = self.project().topics.keys();
        match (&mut definition, topics.next(), topics.next()) {
            (Definition::Publication(publication), Some(only), None) => publication.topic = only.as_str().into(),
            (Definition::Subscription(subscription), Some(only), None) => subscription.topic = only.as_str().into(),
            _ => {}
        }
        definition
    }

    pub(super) fn run(&mut self, launch: Launch) {
        self.runs.current = Some((launch.pipeline.clone(), Progress::default()));
        self.runs.is_last_fresh = true;
        self.act(Request::Run(launch));
    }

    fn obey_on_steps(&mut self, command: Command, ctx: &Context) -> Result<(), Diagnostic> {
        let Some((_, pipeline)) = self.pipeline() else { return Ok(()) };
        let Selection { steps, notes, .. } = self.selection.clone();
        match command {
            Command::Copy => ctx.copy_text(pipeline.excerpt(&steps, &notes).to_json()),
            Command::Cut => {
                self.obey_on_steps(Command::Copy, ctx)?;
                self.delete_selection()?;
            }
            Command::Delete => self.delete_selection()?,
            Command::Duplicate => self.paste(pipeline.excerpt(&steps, &notes), None)?,
            Command::SelectAll => {
                let (steps, notes) =
                    (pipeline.steps.keys().cloned().collect(), (0..pipeline.canvas.notes.len()).collect());
                self.set_selection(Selection { steps, notes, wire: None });
            }
            Command::ToggleDisabled => {
                let disabled = steps.iter().any(|step| !pipeline.steps[step].disabled);
                steps.into_iter().try_for_each(|step| self.edit_now(Edit::SetDisabled { step, disabled }))?;
            }
            Command::TogglePinned => {
                steps.into_iter().for_each(|step| self.act(Request::Pin { pinned: !self.is_pinned(&step), step }));
                self.invalidate();
            }
            Command::Extract => self.extract(&steps)?,
            Command::Tidy => {
                self.edit_now(Edit::Move(layout::tidy(pipeline)))?;
                self.obey(Command::ZoomToFit, ctx)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn extract(&mut self, steps: &[StepId]) -> Result<(), Diagnostic> {
        let Some((parent, pipeline)) = self.pipeline() else { return Ok(()) };
        let (parent, placed) = (parent.to_owned(), layout::missing_positions(pipeline));
        let name = free_name(&format!("{parent}_part"), |name| self.project().has_name(AssetKind::Pipeline, name));
        let pinned = steps.iter().filter(|step| self.is_pinned(step)).cloned().collect::<Vec<_>>();
        self.edit_now(Edit::Move(placed))?;
        self.invalidate();
        let known = &self.preview.summary;
        self.document.change(None, |project| project.extract(&parent, steps, &name, known).map(drop))?;
        pinned.into_iter().for_each(|step| self.act(Request::Pin { step, pinned: false }));
        let call = self.pipeline().and_then(|(_, pipeline)| pipeline.steps.keys().next_back()).map(Selection::of_step);
        self.set_selection(call.unwrap_or_default());
        Ok(())
    }

    fn delete_selection(&mut self) -> Result<(), Diagnostic> {
        let Selection { steps, mut notes, wire } = std::mem::take(&mut self.selection);
        self.chosen_port = None;
        // A later step that gets the same id must not inherit the rows.
        let pinned = steps.iter().filter(|step| self.is_pinned(step));
        pinned.for_each(|step| self.act(Request::Pin { step: step.clone(), pinned: false }));
        notes.sort_unstable();
        let notes = notes.into_iter().rev().map(|index| Edit::SetNote { index, note: None });
        notes.chain(wire.map(Edit::Disconnect)).chain([Edit::Remove(steps)]).try_for_each(|edit| self.edit_now(edit))
    }

    pub(super) fn define(&mut self, wanted: &AssetId, definition: Definition) -> Result<(), Diagnostic> {
        let name = free_name(&wanted.name, |name| self.project().has_name(wanted.kind, name));
        let id = AssetId::new(wanted.kind, name);
        self.put(AssetChange::Definition(id.clone(), Some(definition)), None)?;
        self.document.change(None, |project| {
            project.keep_store(&id, None);
            Ok(())
        })?;
        self.open(id);
        self.renaming = wanted.name == wanted.kind.word();
        Ok(())
    }

    pub(super) fn new_pipeline(&mut self) -> Result<(), Diagnostic> {
        let name = free_name("pipeline", |name| self.project().has_name(AssetKind::Pipeline, name));
        self.put(AssetChange::Pipeline(name.clone(), Some(Pipeline::empty())), None)?;
        self.open(AssetId::pipeline(name));
        Ok(())
    }
}
