//! The project that is being edited, with its undo history.

use egui::Id;
use weft_model::{AssetId, Diagnostic, Project, change::AssetChange};

const UNDO_DEPTH: usize = 200;

pub struct Document {
    pub project: Project,
    /// The project as it was before the current gesture.
    settled: Project,
    /// The project as the session has it.
    sent: Project,
    is_unsent: bool,
    /// The box in which the current gesture is being typed.
    typing_in: Option<Id>,
    undo: Vec<Vec<AssetChange>>,
    redo: Vec<Vec<AssetChange>>,
}

impl Document {
    pub fn new(project: Project) -> Self {
        let (settled, sent) = (project.clone(), project.clone());
        Self { project, settled, sent, is_unsent: false, typing_in: None, undo: Vec::new(), redo: Vec::new() }
    }

    /// Each keystroke in one box takes the place of the one before. So a name that passes through another field's
    /// name on its way does not take over that field's references.
    pub fn change(
        &mut self,
        typing_in: Option<Id>,
        change: impl FnOnce(&mut Project) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if self.typing_in.is_some() && self.typing_in == typing_in {
            self.project.take_changes(self.settled.changes_since(&self.project));
        } else if self.typing_in.is_some() {
            self.settle();
        }
        (self.typing_in, self.is_unsent) = (typing_in, true);
        let names = self.project.tested_names();
        change(&mut self.project).inspect(|()| self.project.follow_in_tests(&names))
    }

    /// Ends the gesture, unless its box still has the keyboard.
    pub fn end_frame(&mut self, focused: Option<Id>) {
        let goes_on = self.typing_in.is_some() && self.typing_in == focused;
        if !goes_on && (self.is_unsent || self.typing_in.is_some()) {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.typing_in = None;
        let back = self.settled.changes_since(&self.project);
        if !back.is_empty() {
            self.settled.take_changes(self.project.changes_since(&self.settled));
            self.undo.drain(..self.undo.len().saturating_sub(UNDO_DEPTH - 1));
            self.undo.push(back);
            self.redo.clear();
        }
    }

    pub fn can_undo(&self) -> bool {
        !self.undo.is_empty() || self.typing_in.is_some()
    }

    pub fn can_redo(&self) -> bool {
        !self.redo.is_empty()
    }

    /// Gives the assets that changed.
    pub fn undo(&mut self) -> Vec<AssetId> {
        self.travel(|document| (&mut document.undo, &mut document.redo))
    }

    pub fn redo(&mut self) -> Vec<AssetId> {
        self.travel(|document| (&mut document.redo, &mut document.undo))
    }

    fn travel(&mut self, stacks: impl Fn(&mut Self) -> (&mut History, &mut History)) -> Vec<AssetId> {
        self.settle();
        let Some(changes) = stacks(self).0.pop() else { return Vec::new() };
        let touched = changes.iter().map(AssetChange::id).collect();
        self.project.take_changes(changes.clone());
        let back = self.settled.changes_since(&self.project);
        stacks(self).1.push(back);
        self.settled.take_changes(changes);
        self.is_unsent = true;
        touched
    }

    /// What the session has yet to be told.
    pub fn take_unsent(&mut self) -> Vec<AssetChange> {
        if !std::mem::take(&mut self.is_unsent) {
            return Vec::new();
        }
        let changes = self.project.changes_since(&self.sent);
        self.sent.take_changes(changes.clone());
        changes
    }
}

type History = Vec<Vec<AssetChange>>;
