//! Every change to a pipeline is an [`Edit`], applied here, so that wires, positions and references stay in step.

mod extract;
mod setting;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::HashMap;

pub use self::setting::SettingEdit;
use crate::{
    Diagnostic, Pipeline, Port, Settings, Step, StepId, Wire,
    field::free_name,
    pipeline::{Note, OnError, Position, REJECTS, Retry},
    preview::Summary,
    project::Parameter,
    rename,
    steps::{Arity, Rows},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    Add {
        id: StepId,
        step: Box<Step>,
        position: Position,
    },
    /// Removes steps, and joins what fed each to what it fed.
    Remove(Vec<StepId>),
    Move(Vec<(StepId, Position)>),
    /// An input that takes one wire loses the one that it had.
    Connect(Wire),
    Disconnect(Wire),
    /// Leads a wire through a step.
    Splice {
        step: StepId,
        wire: Wire,
    },
    Rename {
        step: StepId,
        name: String,
    },
    Configure {
        step: StepId,
        edit: SettingEdit,
    },
    SetOnError {
        step: StepId,
        on_error: OnError,
    },
    SetRetry {
        step: StepId,
        retry: Retry,
    },
    /// Lets `then` wait for `first`, or no longer.
    SetAfter {
        first: StepId,
        then: StepId,
        linked: bool,
    },
    SetDisabled {
        step: StepId,
        disabled: bool,
    },
    /// Adds what [`Pipeline::excerpt`] gave, with its top left corner here.
    Paste {
        excerpt: Box<Pipeline>,
        position: Position,
    },
    /// Changes a note, removes it, or, past the last, adds one.
    SetNote {
        index: usize,
        note: Option<Note>,
    },
    SetParameter {
        name: String,
        parameter: Option<Parameter>,
    },
    RenameParameter {
        from: String,
        to: String,
    },
    Describe(String),
}

impl Pipeline {
    /// `known` tells which fields are on which wire, so that a rename leaves their namesakes alone.
    pub fn apply(&mut self, edit: Edit, known: &Summary) -> Result<(), Diagnostic> {
        match edit {
            Edit::Add { id, step, position } => {
                self.canvas.positions.insert(id.clone(), position);
                self.steps.insert(id, *step);
            }
            Edit::Remove(steps) => steps.iter().for_each(|step| self.remove(step)),
            Edit::Move(positions) => self.canvas.positions.extend(positions),
            Edit::Connect(wire) => self.connect(wire)?,
            Edit::Disconnect(wire) => self.wires.retain(|other| *other != wire),
            Edit::Splice { step, wire } => self.splice(&step, &wire)?,
            Edit::Rename { step, name } => rename::step(self, &step, &name, known),
            Edit::Configure { step, edit } => self.configure(&step, edit, known)?,
            Edit::SetOnError { step, on_error } => {
                self.steps.entry(step.clone()).and_modify(|step| step.on_error = on_error);
                self.drop_wires_of_lost_ports(&step);
            }
            Edit::SetRetry { step, retry } => _ = self.steps.entry(step).and_modify(|step| step.retry = retry),
            Edit::SetAfter { first, then, linked: true } => self.link_after(&first, &then)?,
            Edit::SetAfter { first, then, linked: false } => {
                self.steps.entry(then).and_modify(|step| step.after.retain(|other| *other != first));
            }
            Edit::SetDisabled { step, disabled } => _ = self.steps.entry(step).and_modify(|s| s.disabled = disabled),
            Edit::Paste { excerpt, position } => self.paste(*excerpt, position),
            Edit::SetNote { index, note } => {
                let count = self.canvas.notes.len();
                self.canvas.notes.splice(index.min(count)..count.min(index + 1), note);
            }
            Edit::SetParameter { name, parameter: Some(parameter) } => _ = self.parameters.insert(name, parameter),
            Edit::SetParameter { name, parameter: None } => _ = self.parameters.shift_remove(&name),
            Edit::RenameParameter { from, to } => rename::parameter(self, &from, &to)?,
            Edit::Describe(description) => self.description = description,
        }
        Ok(())
    }

    /// A name that no step has yet: `Filter`, then `Filter 2`.
    pub fn free_step_name(&self, wanted: &str) -> String {
        let is_taken = |name: &str| self.steps.keys().any(|id| self.name_of(id) == name);
        let stem =
            wanted.rsplit_once(' ').filter(|(_, end)| end.parse::<u8>().is_ok()).map_or(wanted, |(stem, _)| stem);
        let mut names = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{stem} {number}")));
        names.find(|name| !is_taken(name)).expect("the numbers never end")
    }

    /// The input that a new wire to this step should take: the first with no wire, or else the first.
    pub fn open_input(&self, id: &StepId) -> Option<Port> {
        let mut ports = self.steps.get(id)?.inputs().into_iter().map(|input| Port::new(id.clone(), input.name));
        ports.clone().find(|port| self.wires.iter().all(|wire| wire.to != *port)).or_else(|| ports.next())
    }

    /// A step's first output, unless that is for rejects.
    pub fn main_output(&self, id: &StepId) -> Option<Port> {
        Some(Port::new(id.clone(), self.steps.get(id)?.settings.outputs().into_iter().next()?))
    }

    /// Some steps and notes as a pipeline of their own, with the wires among them and the parameters that they use.
    pub fn excerpt(&self, steps: &[StepId], notes: &[usize]) -> Self {
        let mut excerpt = Self { schema: String::new(), description: String::new(), ..self.clone() };
        excerpt.steps.retain(|id, _| steps.contains(id));
        excerpt.wires.retain(|wire| steps.contains(&wire.from.step) && steps.contains(&wire.to.step));
        excerpt.drop_loose_after_links();
        excerpt.canvas.positions.retain(|id, _| steps.contains(id));
        excerpt.canvas.notes = notes.iter().filter_map(|index| self.canvas.notes.get(*index).cloned()).collect();
        excerpt.parameters.retain(|name, _| excerpt.steps.values().any(|step| rename::uses_parameter(step, name)));
        excerpt
    }

    /// The top left corner of all that is on the canvas.
    pub fn corner(&self) -> Position {
        let all = self.canvas.positions.values().chain(self.canvas.notes.iter().map(|note| &note.position));
        all.copied().reduce(|a, b| Position { x: a.x.min(b.x), y: a.y.min(b.y) }).unwrap_or_default()
    }

    fn remove(&mut self, id: &StepId) {
        let feeder = self.inputs_of(id).first().map(|wire| wire.from.clone());
        // With several outputs, no one of them carries the step's input.
        let passes_on = self.steps.get(id).is_some_and(|step| step.settings.outputs().len() == 1);
        for mut wire in std::mem::take(&mut self.wires) {
            if let Some(feeder) =
                feeder.as_ref().filter(|_| wire.from.step == *id && passes_on && wire.from.name != REJECTS)
            {
                wire.from = feeder.clone();
            }
            if wire.from.step != *id && wire.to.step != *id && !self.wires.contains(&wire) {
                self.wires.push(wire);
            }
        }
        self.steps.shift_remove(id);
        self.drop_loose_after_links();
        self.canvas.positions.shift_remove(id);
    }

    fn connect(&mut self, wire: Wire) -> Result<(), Diagnostic> {
        if self.would_cycle(&wire) {
            return Err(Diagnostic::error("this wire would lead rows round in a circle")
                .advise("Wire it to a step that comes later."));
        }
        let inputs = self.steps.get(&wire.to.step).map(Step::inputs).unwrap_or_default();
        if inputs.iter().any(|input| input.name == wire.to.name && matches!(input.arity, Arity::One | Arity::Optional))
        {
            self.wires.retain(|other| other.to != wire.to || *other == wire);
        }
        if !self.wires.contains(&wire) {
            self.wires.push(wire);
        }
        Ok(())
    }

    fn splice(&mut self, id: &StepId, wire: &Wire) -> Result<(), Diagnostic> {
        let Some(input) = self.open_input(id) else { return Ok(()) };
        self.connect(Wire { from: wire.from.clone(), to: input })?;
        // The wire keeps its place, on which the order of a Union's rows depends.
        if let (Some(output), Some(wire)) = (self.main_output(id), self.wires.iter_mut().find(|other| *other == wire)) {
            wire.from = output;
        }
        Ok(())
    }

    fn configure(&mut self, id: &StepId, edit: SettingEdit, known: &Summary) -> Result<(), Diagnostic> {
        let Some(step) = self.steps.get_mut(id) else { return Ok(()) };
        let (mut values, mut computed) = (step.settings.to_value(), step.computed.clone());
        edit.apply(&mut values, &mut computed);
        let settings = step.settings.kind().settings_from(values);
        let mut settings = settings.map_err(|_| Diagnostic::error("the setting cannot take this value").in_step(id))?;
        match (&step.settings, &mut settings) {
            (Settings::Rows(before), Settings::Rows(after)) => keep_cells_under_their_fields(before, after),
            (Settings::PipelineInput(before), Settings::PipelineInput(after)) => {
                let mut sample = after.sample();
                keep_cells_under_their_fields(&before.sample(), &mut sample);
                after.rows = sample.rows;
            }
            _ => {}
        }
        step.computed = computed;
        let before = std::mem::replace(&mut step.settings, settings);
        rename::follow_settings(self, id, &before, known);
        self.drop_wires_of_lost_ports(id);
        Ok(())
    }

    fn drop_wires_of_lost_ports(&mut self, id: &StepId) {
        let outputs = self.steps.get(id).map(Step::outputs).unwrap_or_default();
        self.wires.retain(|wire| wire.from.step != *id || outputs.contains(&wire.from.name));
    }

    fn paste(&mut self, mut excerpt: Self, at: Position) {
        let corner = excerpt.corner();
        let moved = |from: Position| Position {
            x: from.x.saturating_sub(corner.x).saturating_add(at.x),
            y: from.y.saturating_sub(corner.y).saturating_add(at.y),
        };
        let mut names = HashMap::new();
        for id in excerpt.steps.keys().cloned().collect::<Vec<_>>() {
            let name = excerpt.name_of(&id).to_owned();
            let is_taken = |new: &str| {
                let new = StepId::from(new);
                self.steps.contains_key(&new) || (new != id && excerpt.steps.contains_key(&new))
            };
            let new_id = StepId(free_name(&id.0, is_taken));
            rename::step_id(&mut excerpt, &id, &new_id, &Summary::default());
            names.insert(new_id, name);
        }
        for (id, step) in excerpt.steps {
            let name = self.free_step_name(&names[&id]);
            self.canvas.positions.extend(excerpt.canvas.positions.get(&id).map(|from| (id.clone(), moved(*from))));
            self.steps.insert(id, Step { name, ..step });
        }
        let is_within = |wire: &Wire| names.contains_key(&wire.from.step) && names.contains_key(&wire.to.step);
        self.wires.extend(excerpt.wires.into_iter().filter(is_within));
        let notes = excerpt.canvas.notes.into_iter();
        self.canvas.notes.extend(notes.map(|note| Note { position: moved(note.position), ..note }));
        for (name, parameter) in excerpt.parameters {
            self.parameters.entry(name).or_insert(parameter);
        }
    }
}

/// When typed fields are added, removed or moved, their cells go with them.
fn keep_cells_under_their_fields(before: &Rows, after: &mut Rows) {
    let typed = |rows: &Rows| -> Vec<String> {
        rows.fields.iter().filter(|field| field.value.is_none()).map(|field| field.name.to_string()).collect()
    };
    let (old, new) = (typed(before), typed(after));
    let renamed_at_most_one = old.len() == new.len() && old.iter().zip(&new).filter(|(a, b)| a != b).count() <= 1;
    if before.rows != after.rows || renamed_at_most_one {
        return;
    }
    for row in &mut after.rows {
        *row = new.iter().map(|name| row.get_mut(old.iter().position(|old| old == name)?)?.take()).collect();
    }
}
