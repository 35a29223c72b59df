//! Weft's assets, step settings, edits, diagnostics and designer messages.
//!
//! All of it is plain data. This crate does no I/O and knows no engine, so it also builds for the browser.

pub mod account;
pub mod asset;
pub mod catalogue;
pub mod change;
pub mod child;
pub mod condition;
pub mod curl;
pub mod definition;
mod definition_check;
pub mod diagnostic;
pub mod difference;
pub mod edit;
pub mod expression;
pub mod field;
pub mod form;
pub mod format;
pub mod graph;
pub mod history;
pub mod hub;
pub mod lineage;
pub mod location;
pub mod mapping;
pub mod message;
pub mod naming;
pub mod pipeline;
pub mod preview;
pub mod probe;
pub mod project;
pub mod rename;
pub mod reversing;
pub mod run;
pub mod schedule;
pub mod setting;
pub mod stages;
pub mod steps;
pub mod structure;
pub mod structure_edit;
pub mod task;
pub mod test;
pub mod watched_folder;

pub use account::Account;
pub use asset::{Asset, AssetId, AssetKind};
pub use definition::Definition;
pub use diagnostic::{Diagnostic, Place, Severity};
pub use field::{Field, Type};
pub use hub::{Application, Publication, Subscription, Topic};
pub use mapping::Mapping;
pub use pipeline::{Pipeline, Port, Step, StepId, Wire};
pub use project::Project;
pub use steps::{Kind, Settings};
pub use structure::Structure;
pub use task::Task;
pub use test::Test;

/// Lets serde leave out what a reader would assume, which keeps project files short.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
