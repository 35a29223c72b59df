//! Structures: the reverse wizard, the editor's tab, and revising a structure after its files have changed.

mod editor;
mod examples;
mod node_form;
mod revising;
mod sample;
mod tab;
mod tree;
mod wizard;

use std::rc::Rc;

use weft_model::{
    Diagnostic,
    message::{Answer, Question},
    reversing::{Finding, Inquiry},
};

pub use self::{revising::Revising, tab::show, wizard::Wizard};
use crate::workspace::Workspace;

/// The session's answer to an inquiry, once there is one.
#[derive(Default)]
struct Reply(Option<Rc<Result<Answer, Diagnostic>>>);

impl Reply {
    fn to(inquiry: Inquiry, workspace: &Workspace) -> Self {
        Self(workspace.outbox.ask(Question::Structure(Box::new(inquiry))))
    }

    fn finding(&self) -> Option<&Finding> {
        match self.0.as_deref()? {
            Ok(Answer::Structure(finding)) => Some(finding),
            _ => None,
        }
    }

    fn problem(&self) -> Option<&Diagnostic> {
        self.0.as_deref()?.as_ref().err()
    }
}
