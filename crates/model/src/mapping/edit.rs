//! Every change to a mapping is a [`MappingEdit`], applied here, so that its paths and the steps that run it follow.

use super::{
    Address, Mapping, NodeEdit, Target,
    sources::{FieldPath, Sources},
    wiring::Wiring,
};
use crate::{
    Diagnostic, Project, Step, StepId,
    edit::Edit,
    field::free_name,
    format::Format,
    pipeline::slug,
    preview::Summary,
    rename::{self, refuse_taken},
};

/// A source or a target, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Source(String),
    Target(String),
}

impl End {
    pub fn name(&self) -> &str {
        let (Self::Source(name) | Self::Target(name)) = self;
        name
    }

    pub fn id(&self) -> StepId {
        match self {
            Self::Source(name) => Mapping::source_id(name),
            Self::Target(name) => Mapping::target_id(name),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum MappingEdit {
    /// It is named after the step.
    AddSource(Box<Step>),
    AddTarget {
        name: String,
        format: Format,
        structure: Option<String>,
    },
    /// Adds a target that holds a source's field or list. It is JSON, which has room for any tree.
    AddTargetFor {
        name: String,
        field: FieldPath,
    },
    Rename {
        end: End,
        to: String,
    },
    Remove(End),
    /// Changes what a mapping shares with a pipeline: its description, its parameters and its steps' settings.
    Shared(Edit),
    /// Moves the wires of a field that is gone to another field.
    Repoint {
        missing: FieldPath,
        to: FieldPath,
    },
    AutoMap,
    OneFileEach {
        target: String,
        is_on: bool,
    },
    Node(Address, NodeEdit),
}

impl Project {
    /// Gives the node that the edit made or wired. `known` tells which fields the sources have.
    pub fn edit_mapping(
        &mut self,
        name: &str,
        edit: MappingEdit,
        known: &Summary,
    ) -> Result<Option<Address>, Diagnostic> {
        let mut mapping = self.mapping(name)?.clone();
        let node = mapping.apply(edit.clone(), self, known)?;
        self.mappings.insert(name.into(), mapping);
        match edit {
            MappingEdit::Rename { end, to } => self.rename_port(name, &end, &to),
            MappingEdit::Shared(Edit::RenameParameter { from, to }) => self.rename_argument(name, &from, &to),
            _ => {}
        }
        self.follow_mappings();
        Ok(node)
    }
}

impl Mapping {
    pub fn ends(&self) -> impl Iterator<Item = End> {
        self.sources.keys().cloned().map(End::Source).chain(self.targets.keys().cloned().map(End::Target))
    }

    pub fn step(&self, end: &End) -> Option<&Step> {
        match end {
            End::Source(name) => self.sources.get(name),
            End::Target(name) => self.targets.get(name).map(|target| &target.write),
        }
    }

    /// Its parameters, sources and targets as a pipeline with no wires, for the panels that pipelines have too.
    pub fn outline(&self) -> crate::Pipeline {
        let named = |end: End| Some((end.id(), Step { name: end.name().into(), ..self.step(&end)?.clone() }));
        crate::Pipeline {
            description: self.description.clone(),
            parameters: self.parameters.clone(),
            steps: self.ends().filter_map(named).collect(),
            ..Default::default()
        }
    }

    fn apply(&mut self, edit: MappingEdit, project: &Project, known: &Summary) -> Result<Option<Address>, Diagnostic> {
        let sources = &Sources::of(self, known);
        match edit {
            MappingEdit::AddSource(step) => {
                let name = free_name(&slug(&step.name), |name| self.sources.contains_key(name));
                self.sources.insert(name, Step { name: String::new(), ..*step });
            }
            MappingEdit::AddTarget { name, format, structure } => {
                let name = free_name(&slug(&name), |name| self.targets.contains_key(name));
                self.targets.insert(name.clone(), Target::new(&name, format, structure.as_deref(), project));
                return Ok(Some(Address::root(&name)));
            }
            MappingEdit::AddTargetFor { name, field } => {
                let root =
                    self.apply(MappingEdit::AddTarget { name, format: Format::Json, structure: None }, project, known)?;
                return self.apply(
                    MappingEdit::Node(root.unwrap_or_default(), NodeEdit::Connect(field)),
                    project,
                    known,
                );
            }
            MappingEdit::Rename { end, to } => self.rename_end(&end, &to, sources)?,
            MappingEdit::Remove(End::Source(name)) => _ = self.sources.shift_remove(&name),
            MappingEdit::Remove(End::Target(name)) => _ = self.targets.shift_remove(&name),
            MappingEdit::Shared(edit) => self.edit_outline(edit, known)?,
            MappingEdit::Repoint { missing, to } => self.repoint(&missing, &to, sources),
            MappingEdit::AutoMap => self.auto_map(project, sources)?,
            MappingEdit::OneFileEach { target, is_on } => {
                self.targets.get_mut(&target).into_iter().for_each(|target| target.set_one_file_each(is_on, sources));
            }
            MappingEdit::Node(at, edit) => {
                if let NodeEdit::Rename(to) = &edit {
                    self.follow_node(&at, to, sources);
                }
                let Some(target) = self.targets.get_mut(&at.target) else { return Ok(None) };
                return Wiring { guide: target.guide(project), target, sources }.apply(&at, edit);
            }
        }
        Ok(None)
    }

    fn rename_end(&mut self, end: &End, to: &str, sources: &Sources) -> Result<(), Diagnostic> {
        if to.is_empty() || to.contains('.') {
            return Err(
                Diagnostic::error(format!("`{to}` cannot name a port")).advise("Type a name with no full stop.")
            );
        }
        match end {
            End::Source(from) => {
                refuse_taken(to, self.sources.contains_key(to))?;
                self.follow_source(from, to, sources);
                rename::rename_key(&mut self.sources, from, &to.into());
            }
            End::Target(from) => {
                refuse_taken(to, self.targets.contains_key(to))?;
                rename::rename_key(&mut self.targets, from, &to.into());
            }
        }
        Ok(())
    }

    fn edit_outline(&mut self, edit: Edit, known: &Summary) -> Result<(), Diagnostic> {
        let mut outline = self.outline();
        outline.apply(edit.clone(), known)?;
        if let Edit::RenameParameter { from, to } = &edit {
            self.follow_parameter(from, to);
        } else {
            let edited = outline.steps.into_values();
            self.steps_mut().zip(edited).for_each(|(step, new)| *step = Step { name: step.name.clone(), ..new });
        }
        (self.description, self.parameters) = (outline.description, outline.parameters);
        Ok(())
    }

    /// Renames a parameter or a variable wherever it is read.
    pub(crate) fn follow_parameter(&mut self, from: &str, to: &str) {
        self.steps_mut().for_each(|step| rename::rename_parameter_in(step, from, to));
        for (name, target) in &mut self.targets {
            target.visit(name, &Sources::default(), &mut |_, text| {
                *text = rename::with_parameter_renamed(text, crate::form::TextKind::Expression, from, to);
            });
        }
    }

    fn auto_map(&mut self, project: &Project, sources: &Sources) -> Result<(), Diagnostic> {
        let before = self.targets.clone();
        for (name, target) in &mut self.targets {
            let (rows, mut wiring) =
                (target.rows.len().max(1), Wiring { guide: target.guide(project), target, sources });
            (0..rows).for_each(|row| wiring.auto_map(&Address { row, ..Address::root(name) }));
        }
        if self.targets == before {
            return Err(Diagnostic::warning("no unwired field of a target is named like a field of a source")
                .advise("Drag the fields across, or a whole list onto its counterpart."));
        }
        Ok(())
    }
}
