//! What gestures and commands do to the active mapping.

use egui::Id;
use weft_model::{
    AssetId, AssetKind, Diagnostic, Kind, Mapping, Place, Settings, Step, Structure,
    change::AssetChange,
    edit::{Edit, SettingEdit},
    field::free_name,
    format::Format,
    mapping::TargetNode,
    mapping::{End, MappingEdit, NodeEdit, Part},
    probe::{Found, Subject},
    steps::Family,
};

use super::Workspace;
use crate::{
    account::System,
    command::Command,
    dock::DockTab,
    mapping::{MappingAction, Pick, node_of},
};

impl Workspace {
    /// The mapping in the active tab, with its name.
    pub fn mapping(&self) -> Option<(&str, &Mapping)> {
        let id = self.active.as_ref().filter(|id| id.kind == AssetKind::Mapping)?;
        Some((&id.name, self.project().mappings.get(&id.name)?))
    }

    pub(super) fn new_mapping(&mut self) -> Result<(), Diagnostic> {
        let name = free_name("mapping", |name| self.project().has_name(AssetKind::Mapping, name));
        self.put(AssetChange::Mapping(name.clone(), Some(Mapping::empty())), None)?;
        self.open(AssetId::mapping(name));
        Ok(())
    }

    pub(super) fn apply_to_mapping(&mut self, action: MappingAction, typed: Option<Id>) -> Result<(), Diagnostic> {
        match action {
            MappingAction::Edit(edit) => self.edit_mapping(edit, typed)?,
            MappingAction::Pick(pick) => self.pick(pick),
            MappingAction::Open(at, part) => {
                self.pick(Some(Pick::Node(at)));
                (self.focus.part, self.renaming, self.dock) = (Some(part), part == Part::Constant, DockTab::Field);
            }
            MappingAction::ShowSettings(shows) => self.focus.shows_settings = shows,
            MappingAction::ShowFile(index) => self.focus.file = index,
        }
        Ok(())
    }

    fn pick(&mut self, pick: Option<Pick>) {
        if let Some(End::Target(name)) = pick.as_ref().and_then(Pick::end)
            && self.mapping().is_some_and(|(_, mapping)| self.focus.target(mapping) != Some(&name))
        {
            (self.focus.target, self.focus.file) = (Some(name), 0);
        }
        match pick {
            Some(Pick::End(_)) => self.dock = DockTab::Data,
            Some(Pick::Node(_) | Pick::Missing(_)) => self.dock = DockTab::Field,
            _ => {}
        }
        self.focus.shows_settings = matches!(pick, Some(Pick::End(_)));
        (self.focus.picked, self.focus.part, self.chosen_port) = (pick, None, None);
    }

    fn edit_mapping(&mut self, edit: MappingEdit, typed: Option<Id>) -> Result<(), Diagnostic> {
        let Some(name) = self.mapping().map(|(name, _)| name.to_owned()) else { return Ok(()) };
        self.invalidate();
        // Only a keystroke that gives a whole new value can take the place of the one before.
        let is_whole = match &edit {
            MappingEdit::Node(_, NodeEdit::Configure(edit)) | MappingEdit::Shared(Edit::Configure { edit, .. }) => {
                !matches!(edit, SettingEdit::AddItem { .. })
            }
            edit => matches!(edit, MappingEdit::Shared(_)),
        };
        let (known, mut node) = (&self.preview.summary, None);
        self.document.change(typed.filter(|_| is_whole), |project| {
            project.edit_mapping(&name, edit.clone(), known).map(|made| node = made)
        })?;
        match (edit, node) {
            (MappingEdit::Rename { end, to }, _) => self.follow_end(&end, to),
            // A name is settled by the click that selects something else.
            (MappingEdit::Node(at, NodeEdit::Rename(_)), Some(new)) => {
                self.focus
                    .picked
                    .iter_mut()
                    .filter(|pick| **pick == Pick::Node(at.clone()))
                    .for_each(|pick| *pick = Pick::Node(new.clone()));
            }
            (edit, Some(at)) => {
                self.pick(Some(Pick::Node(at)));
                self.renaming = matches!(edit, MappingEdit::Node(_, NodeEdit::AddChild));
            }
            (MappingEdit::Remove(_) | MappingEdit::Node(_, NodeEdit::Remove), _) => self.pick(None),
            _ => {}
        }
        Ok(())
    }

    /// Until the next preview comes, the last one tells about the source or target under its new name.
    fn follow_end(&mut self, end: &End, to: String) {
        let new = if matches!(end, End::Source(_)) { End::Source(to) } else { End::Target(to) };
        let ports = self.preview.summary.ports.iter_mut().map(|summary| &mut summary.port);
        ports.filter(|port| port.step == end.id()).for_each(|port| port.step = new.id());
        if self.focus.picked.as_ref().and_then(Pick::end).as_ref() == Some(end) {
            self.pick(Some(Pick::End(new)));
        }
    }

    /// A step from the palette, the tree or a dropped file becomes a source or a target.
    pub(super) fn add_end(&mut self, step: Step) -> Result<(), Diagnostic> {
        match step.settings.kind().about().family {
            Family::Source => {
                // Without a file it has no fields to show, so its settings open.
                let is_blank = !matches!(&step.settings, Settings::ReadFile(read) if !read.path.is_empty());
                self.edit_mapping(MappingEdit::AddSource(Box::new(step)), None)?;
                let added = self.mapping().and_then(|(_, mapping)| mapping.sources.keys().last().cloned());
                added.filter(|_| is_blank).into_iter().for_each(|name| self.pick(Some(Pick::End(End::Source(name)))));
                Ok(())
            }
            Family::Target
                if let Settings::WriteTable(write) = &step.settings
                    && !write.table.is_empty() =>
            {
                self.awaited_target = Some(write.clone());
                Ok(())
            }
            Family::Target if step.settings.kind().fits_mapping() => self.add_target("output", step, None),
            _ => Err(Diagnostic::warning("a mapping holds only sources and targets")
                .advise("Select a target's list to filter, group or sort it, or use this step in a pipeline.")),
        }
    }

    fn add_target(&mut self, name: &str, step: Step, structure: Option<&Structure>) -> Result<(), Diagnostic> {
        self.edit_mapping(MappingEdit::AddTarget { name: name.into(), format: Format::Csv, structure: None }, None)?;
        let Some((name, mapping)) = self.mapping().filter(|_| step.settings.kind() != Kind::WriteFile) else {
            return Ok(());
        };
        let (name, mut mapping) = (name.to_owned(), mapping.clone());
        if let Some(target) = mapping.targets.values_mut().next_back() {
            target.write = Step::new("", step.settings);
            let columns = structure.iter().flat_map(|structure| &structure.root.children);
            let children: Vec<_> =
                columns.map(|column| TargetNode { name: column.name.clone(), ..TargetNode::default() }).collect();
            target.rows.iter_mut().filter(|_| !children.is_empty()).for_each(|row| row.children.clone_from(&children));
        }
        self.put(AssetChange::Mapping(name, Some(mapping)), None)
    }

    pub(super) fn add_awaited_target(&mut self) -> Result<(), Diagnostic> {
        let Some(write) = self.awaited_target.clone() else { return Ok(()) };
        let Some(found) =
            System::of(self, &write.account).and_then(|system| system.ask(Subject::Table(write.table.0.clone())))
        else {
            return Ok(());
        };
        self.awaited_target = None;
        let Found::Table(table, _) = found? else { return Ok(()) };
        self.add_target(&table.id.name, Step::new("", write), Some(&table.structure()))
    }

    pub(super) fn reveal_in_mapping(&mut self, place: &Place) {
        let Some((_, mapping)) = self.mapping() else { return };
        let end = mapping.ends().find(|end| place.step == Some(end.id()));
        let node = node_of(mapping, place);
        self.pick(node.as_ref().map(|(at, _)| Pick::Node(at.clone())).or(end.map(Pick::End)));
        self.focus.part = node.and_then(|(_, pointer)| Part::at(pointer));
    }

    pub(super) fn can_in_mapping(&self, command: Command) -> bool {
        let Some((_, mapping)) = self.mapping() else { return false };
        let branch = match &self.focus.picked {
            Some(Pick::Node(at)) => mapping.branch(at, self.project()),
            _ => None,
        };
        let is_end = matches!(&self.focus.picked, Some(Pick::End(end)) if mapping.step(end).is_some());
        match command {
            Command::Run => self.runs.current.is_none(),
            Command::RefreshPreview | Command::Parameters => true,
            Command::AutoMap => !mapping.sources.is_empty() && !mapping.targets.is_empty(),
            Command::Delete => is_end || branch.is_some_and(|branch| branch.node.is_some()),
            Command::Rename => is_end || branch.is_some_and(|branch| branch.declared.is_none()),
            _ => false,
        }
    }

    pub(super) fn obey_in_mapping(&mut self, command: Command) -> Result<(), Diagnostic> {
        match (command, self.focus.picked.clone()) {
            (Command::AutoMap, _) => self.edit_mapping(MappingEdit::AutoMap, None)?,
            (Command::Delete, Some(Pick::End(end))) => self.edit_mapping(MappingEdit::Remove(end), None)?,
            (Command::Delete, Some(Pick::Node(at))) => {
                self.edit_mapping(MappingEdit::Node(at, NodeEdit::Remove), None)?
            }
            (Command::Rename, pick) => {
                self.pick(pick);
                self.renaming = true;
            }
            (Command::Parameters, _) => (self.focus.picked, self.focus.shows_settings) = (None, true),
            _ => {}
        }
        Ok(())
    }
}
