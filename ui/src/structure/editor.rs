//! A structure's tree with the selected node's settings, for both the tab and the wizard.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{Structure, structure_edit::NodeEdit};

use super::{examples::Examples, node_form, tree::Tree};
use crate::{
    theme::{size, space},
    widgets::{Button, Input, bar},
};

#[derive(Clone, Default)]
pub struct Editor {
    tree: Tree,
    /// The selected node has just been added, and wants a name.
    is_new: bool,
}

impl Editor {
    pub fn is_at_root(&self) -> bool {
        self.tree.selected.is_empty()
    }

    /// Gives the structure if it was changed.
    pub fn show_tree(&mut self, ui: &mut Ui, structure: &Structure, examples: &Examples) -> Option<Structure> {
        let mut adds = false;
        let add = |ui: &mut Ui| adds = Button::new("Add a node").icon(icon::PLUS).show(ui).clicked();
        bar(ui, size::CONTROL, add, |ui| {
            let search = Input::new(ui.scope_id().with("search"), "Find a node").hint("Find a node");
            search.icon(icon::MAGNIFYING_GLASS).edit(ui, &mut self.tree.query);
        });
        ui.add_space(space::XS);
        ui.scope(|ui| self.tree.show(ui, structure, examples));
        adds.then(|| self.apply(structure, NodeEdit::Add)).flatten()
    }

    /// Gives the structure if it was changed.
    pub fn show_node(&mut self, ui: &mut Ui, structure: &Structure) -> Option<Structure> {
        let edit = node_form::show(ui, structure, &self.tree.selected, std::mem::take(&mut self.is_new))?;
        self.apply(structure, edit)
    }

    fn apply(&mut self, structure: &Structure, edit: NodeEdit) -> Option<Structure> {
        let (mut changed, adds) = (structure.clone(), edit == NodeEdit::Add);
        let selected = changed.edit(&self.tree.selected, edit)?;
        if adds {
            self.tree.reveal(selected);
        } else {
            self.tree.selected = selected;
        }
        self.is_new = adds;
        Some(changed)
    }
}
