//! A mapping's tab: source trees, target trees and the wires between, the selected node's bar, and the output.

mod bar;
mod canvas;
mod cards;
mod gestures;
mod lines;
mod output;
mod parts;
mod scene;
mod side;
mod wires;

use weft_model::{
    Diagnostic, Mapping, Port,
    mapping::{Address, End, FieldPath, MappingEdit, NodeEdit, Part},
    pipeline::OUT,
};

pub use self::{
    bar::{fix, show as show_bar},
    canvas::{show, show_tools},
    side::show as show_side,
};
use crate::{action::ProjectAction, workspace::Workspace};

/// What can be selected on the canvas.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Pick {
    End(End),
    Field(FieldPath),
    /// A path that a target uses and no source has.
    Missing(FieldPath),
    Node(Address),
}

impl Pick {
    pub fn end(&self) -> Option<End> {
        match self {
            Self::End(end) => Some(end.clone()),
            Self::Field(path) => Some(End::Source(path[0].clone())),
            Self::Node(at) => Some(End::Target(at.target.clone())),
            Self::Missing(_) => None,
        }
    }

    /// The line that holds this one.
    fn parent(&self) -> Option<Self> {
        match self {
            Self::Field(path) if path.len() > 1 => Some(Self::Field(path[..path.len() - 1].to_vec())),
            Self::Node(at) => at.parent().map(Self::Node),
            _ => None,
        }
    }

    fn lineage(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }
}

/// What the panels of the active mapping agree on.
#[derive(Default)]
pub struct Focus {
    pub picked: Option<Pick>,
    /// The part of the selected node that the bar edits. By default, its value or its loop.
    pub part: Option<Part>,
    /// The right panel shows settings in place of the output.
    pub shows_settings: bool,
    /// The target whose output shows.
    pub target: Option<String>,
    /// Which of that target's files shows.
    pub file: usize,
}

impl Focus {
    pub fn target<'a>(&'a self, mapping: &'a Mapping) -> Option<&'a String> {
        self.target.as_ref().filter(|name| mapping.targets.contains_key(*name)).or(mapping.targets.keys().next())
    }

    /// The port whose rows the data panel shows.
    pub fn port(&self, mapping: &Mapping) -> Option<Port> {
        let shown = || self.target(mapping).cloned().map(End::Target).or(mapping.ends().next());
        Some(Port::new(self.picked.as_ref().and_then(Pick::end).or_else(shown)?.id(), OUT))
    }
}

pub enum MappingAction {
    Edit(MappingEdit),
    Pick(Option<Pick>),
    /// Selects a node, and opens one of its parts in the bar.
    Open(Address, Part),
    ShowSettings(bool),
    ShowFile(usize),
}

fn act(workspace: &Workspace, action: MappingAction) {
    workspace.act(ProjectAction::Mapping(action));
}

fn edit(workspace: &Workspace, edit: MappingEdit) {
    act(workspace, MappingAction::Edit(edit));
}

fn edit_node(workspace: &Workspace, at: &Address, change: NodeEdit) {
    edit(workspace, MappingEdit::Node(at.clone(), change));
}

/// The node that a problem is in, and the pointer to its place within that node.
pub fn node_of<'p>(mapping: &Mapping, place: &'p weft_model::Place) -> Option<(Address, &'p str)> {
    let target = mapping.targets.keys().find(|name| place.step == Some(Mapping::target_id(name)))?;
    mapping.locate(target, place.setting.as_deref()?)
}

/// The canvas flags an unfilled node itself. The engine can only point at its parent.
fn is_about_a_child(problem: &Diagnostic) -> bool {
    problem.cause.starts_with("the structure requires")
}
