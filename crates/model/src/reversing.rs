//! What the reverse wizard and the structure editor ask of the session, and its answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Structure, format::ReadOptions, preview::Page};

/// What to reverse, and how to read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// Files or masks. If one is a schema it gives the tree, and the others only show rows.
    pub files: Vec<String>,
    pub options: ReadOptions,
    /// The schema's element or definition that a document starts with.
    pub root: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Inquiry {
    /// What the files are, which is known at once and even if they cannot be parsed.
    Glance(Recipe),
    Reverse(Recipe),
    /// The first sample, as the structure reads it. Only one that has a name in the project is offered to be widened.
    Rows {
        name: Option<String>,
        structure: Arc<Structure>,
    },
    /// Reverses the structure's origin again, keeping what was edited.
    Again(Arc<Structure>),
    Widen {
        structure: Arc<Structure>,
        recipe: Recipe,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Glance(Glance),
    Reversed(Reversed),
    Rows { page: Page, problems: Vec<Diagnostic> },
    Revised { structure: Arc<Structure>, changes: Vec<NodeChange> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Glance {
    /// How many files the masks match.
    pub count: usize,
    /// The schema, or else the first sample.
    pub name: String,
    /// Its first lines, unless it is no plain text.
    pub excerpt: Option<String>,
    /// Empty unless there is a schema.
    pub roots: Vec<String>,
    pub sheets: Vec<String>,
    pub record_paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reversed {
    /// What this answers, because the designer shows an older answer until the next has come.
    pub recipe: Recipe,
    pub structure: Arc<Structure>,
    pub notes: Vec<Diagnostic>,
}

/// How one node differs from what it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeChange {
    pub path: String,
    /// The node's summary, or `None` if it is new.
    pub before: Option<String>,
    /// `None` if it is gone.
    pub after: Option<String>,
    /// The user had edited the node, so it stays as it was.
    pub kept: bool,
}
