//! The one door through which gestures change an open project.

use egui::{Context, Id};
use weft_model::{
    Asset, AssetId, AssetKind, Diagnostic, Pipeline, Place, Project,
    change::AssetChange,
    edit::{Edit, SettingEdit},
    preview::Summary,
};

use super::Workspace;
use crate::{
    action::{ProjectAction, Selection},
    canvas::layout,
    dock::DockTab,
};

impl Workspace {
    pub fn apply(&mut self, action: ProjectAction, ctx: &Context) -> Result<(), Diagnostic> {
        let typing_in = ctx.text_edit_focused().then(|| ctx.memory(|memory| memory.focused())).flatten();
        let typed =
            typing_in.filter(|_| ctx.input(|input| !input.pointer.any_pressed() && !input.pointer.any_released()));
        let typed = typed.filter(|id| ctx.memory(|memory| memory.had_focus_last_frame(*id)));
        match action {
            ProjectAction::Edit { pipeline, edit } => self.edit_pipeline(&pipeline, edit, typed)?,
            ProjectAction::Mapping(action) => self.apply_to_mapping(action, typed)?,
            ProjectAction::Put(change) => self.put(change, typed)?,
            ProjectAction::Define(id, definition) => self.define(&id, definition)?,
            ProjectAction::RenameAsset { asset, to } => self.rename_asset(&asset, to)?,
            ProjectAction::RenameVariable { from, to } => self.change(|project| project.rename_variable(&from, &to))?,
            ProjectAction::RenameEnvironment { from, to } => {
                self.change(|project| project.rename_environment(&from, &to))?;
                self.environment.iter_mut().filter(|name| **name == from).for_each(|name| name.clone_from(&to));
            }
            ProjectAction::AddStep { step, placement } => self.add_step(*step, placement)?,
            ProjectAction::AddReaders { paths, placement } => self.add_readers(&paths, placement)?,
            ProjectAction::Paste(text) => {
                let excerpt = Pipeline::from_json(&AssetId::pipeline("clipboard"), &text);
                let no_steps =
                    |_| Diagnostic::warning("the clipboard holds no steps").advise("Select some and copy them.");
                let pointer = self.canvas().and_then(|canvas| canvas.pointer);
                self.paste(excerpt.map_err(no_steps)?, pointer)?;
            }
            ProjectAction::Select(selection) => {
                if selection.only_step().is_some() || selection.wire.is_some() {
                    self.dock = DockTab::Data;
                }
                self.set_selection(selection);
            }
            ProjectAction::ShowPort(port) => self.chosen_port = Some(port),
            ProjectAction::ShowRow(row) => self.row = row,
            ProjectAction::ShowDock(tab) => self.dock = tab,
            ProjectAction::Open(asset) => self.open(asset),
            ProjectAction::Close(asset) => self.tabs.retain(|tab| *tab != asset),
            ProjectAction::Reveal(place) => self.reveal(place),
            ProjectAction::RunAgain(launch) => self.run(launch),
            ProjectAction::RunTests { names, update } => self.run_tests(names, update),
            ProjectAction::SetEnvironment(name) => {
                self.environment = name;
                self.invalidate();
            }
            ProjectAction::SetValue { parameter, value } => {
                let name = self.runnable().map(|(name, _)| name.to_owned()).unwrap_or_default();
                self.values.entry(name).or_default().insert(parameter, value);
                self.invalidate();
            }
        }
        self.forget_what_is_gone();
        Ok(())
    }

    fn change(&mut self, change: impl FnOnce(&mut Project) -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        self.invalidate();
        self.document.change(None, change)
    }

    pub(super) fn put(&mut self, change: AssetChange, typed: Option<Id>) -> Result<(), Diagnostic> {
        self.invalidate();
        self.document.change(typed, |project| {
            project.take_changes([change]);
            Ok(())
        })
    }

    /// Edits the active pipeline at once.
    pub(super) fn edit_now(&mut self, edit: Edit) -> Result<(), Diagnostic> {
        let name = self.pipeline().map(|(name, _)| name.to_owned()).unwrap_or_default();
        self.edit_pipeline(&name, edit, None)
    }

    fn edit_pipeline(&mut self, name: &str, edit: Edit, typed: Option<Id>) -> Result<(), Diagnostic> {
        if !matches!(edit, Edit::Move(_) | Edit::SetNote { .. } | Edit::Describe(_)) {
            self.invalidate();
        }
        if let Edit::RenameParameter { from, to } = &edit {
            let values = self.values.entry(name.into()).or_default();
            values.extend(values.get(from).cloned().map(|value| (to.clone(), value)));
        }
        let renamed = match &edit {
            Edit::Rename { step, .. } => self.pipeline().and_then(|(_, pipeline)| pipeline.steps.get_index_of(step)),
            _ => None,
        };
        // A keystroke gives a whole new value. An edit that adds to a list builds on the one before.
        let typed = typed.filter(|_| !matches!(edit, Edit::Configure { edit: SettingEdit::AddItem { .. }, .. }));
        let known = &self.preview.summary;
        self.document.change(typed, |project| {
            let Some(pipeline) = project.pipelines.get_mut(name) else { return Ok(()) };
            // Steps that a text editor added have no place yet, and would wander as the pipeline changes.
            pipeline.apply(Edit::Move(layout::missing_positions(pipeline)), known)?;
            pipeline.apply(edit.clone(), known)?;
            if let Edit::RenameParameter { from, to } = &edit {
                project.follow_parameter(name, from, to);
            }
            project.follow_child_ports();
            project.follow_mappings();
            Ok(())
        })?;
        // A renamed step has a new id, and stays selected.
        let renamed = renamed.and_then(|index| Some(self.pipeline()?.1.steps.get_index(index)?.0.clone()));
        if let Some((id, pipeline)) = renamed.zip(self.document.project.pipelines.get(name)) {
            self.selection
                .steps
                .iter_mut()
                .filter(|step| !pipeline.steps.contains_key(*step))
                .for_each(|step| *step = id.clone());
        }
        Ok(())
    }

    fn rename_asset(&mut self, asset: &AssetId, to: String) -> Result<(), Diagnostic> {
        self.change(|project| project.rename_asset(asset, &to))?;
        if matches!(asset.kind, AssetKind::Pipeline | AssetKind::Mapping) {
            self.canvases.extend(self.canvases.get(&asset.name).cloned().map(|canvas| (to.clone(), canvas)));
            self.values.extend(self.values.get(&asset.name).cloned().map(|values| (to.clone(), values)));
        }
        self.tabs
            .iter_mut()
            .chain(&mut self.active)
            .filter(|tab| *tab == asset)
            .for_each(|tab| tab.name.clone_from(&to));
        Ok(())
    }

    pub(super) fn set_selection(&mut self, selection: Selection) {
        if selection != self.selection {
            (self.selection, self.chosen_port, self.row) = (selection, None, 0);
        }
    }

    pub(super) fn open(&mut self, asset: AssetId) {
        if !self.tabs.contains(&asset) {
            self.tabs.push(asset.clone());
        }
        if self.active.as_ref() != Some(&asset) {
            match (asset.kind, self.dock) {
                (AssetKind::Mapping, _) => self.dock = DockTab::Field,
                (_, DockTab::Field) => self.dock = DockTab::Data,
                _ => {}
            }
            (self.active, self.focus, self.chosen_port, self.tried) = (Some(asset), Default::default(), None, None);
            self.set_selection(Selection::default());
            self.preview.summary = Summary::default();
            (self.preview.first_valid, self.preview.is_stale) = (self.preview.asked + 1, true);
        }
    }

    fn reveal(&mut self, place: Place) {
        place.asset.iter().for_each(|asset| self.open(asset.clone()));
        self.reveal_in_mapping(&place);
        self.set_selection(place.step.as_ref().map(Selection::of_step).unwrap_or_default());
        self.reveal_selection();
    }

    pub(super) fn exists(&self, asset: &AssetId) -> bool {
        self.project().assets(asset.kind).contains(asset)
    }

    /// Closes the tabs of assets that are gone, and takes what is gone out of the selection.
    pub(super) fn forget_what_is_gone(&mut self) {
        self.tabs = self.tabs.iter().filter(|tab| self.exists(tab)).cloned().collect();
        if self.active.take_if(|active| !self.tabs.contains(active)).is_some() {
            self.preview.summary = Summary::default();
            self.tabs.last().cloned().into_iter().for_each(|tab| self.open(tab));
        }
        let mut selection = self.selection.clone();
        let pipeline = self.pipeline().map(|(_, pipeline)| pipeline);
        selection.steps.retain(|step| pipeline.is_some_and(|pipeline| pipeline.steps.contains_key(step)));
        selection.notes.retain(|note| pipeline.is_some_and(|pipeline| *note < pipeline.canvas.notes.len()));
        selection.wire.take_if(|wire| !pipeline.is_some_and(|pipeline| pipeline.wires.contains(wire)));
        self.set_selection(selection);
    }
}
