//! Name patterns, which gather the nodes whose names are data into one list.

use std::{collections::HashMap, sync::Arc};

use regex::Regex;
use weft_model::{Diagnostic, Structure, structure::Node};

use super::cells::{Key, Tie};

/// The list that the `name_pattern` option makes.
pub const ENTRIES: &str = "entries";

#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Arc<Regex>,
    pub list: String,
    /// Siblings that the structure lists by name.
    except: Vec<String>,
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        self.regex.is_match(name) && !self.except.iter().any(|listed| listed == name)
    }
}

#[derive(Debug, Default)]
pub struct Patterns {
    everywhere: Option<Pattern>,
    /// Kept only if some node has a pattern.
    structure: Option<Arc<Structure>>,
    compiled: HashMap<String, Arc<Regex>>,
}

impl Patterns {
    pub fn new(option: Option<&str>, structure: Option<&Arc<Structure>>) -> Result<Self, Diagnostic> {
        let mut compiled = HashMap::new();
        let mut nodes: Vec<&Node> = Vec::new();
        if let Some(structure) = structure {
            nodes.extend(structure.definitions.values().flatten().chain([&structure.root]));
        }
        while let Some(node) = nodes.pop() {
            nodes.extend(&node.children);
            if let Some(pattern) = &node.name_pattern {
                compiled.insert(pattern.clone(), compile(pattern)?);
            }
        }
        let everywhere = option.filter(|pattern| !pattern.is_empty()).map(compile).transpose()?;
        Ok(Self {
            everywhere: everywhere.map(|regex| Pattern { regex, list: ENTRIES.into(), except: Vec::new() }),
            structure: structure.filter(|_| !compiled.is_empty()).cloned(),
            compiled,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.everywhere.is_none() && self.structure.is_none()
    }

    /// The patterns that apply to the children of the node at `path`.
    pub fn below(&self, path: &[Key]) -> Vec<Pattern> {
        let siblings = self.declared_below(path).unwrap_or_default();
        let listed = || siblings.iter().filter(|node| node.name_pattern.is_none()).map(|node| node.name.clone());
        let declared = siblings.iter().filter_map(|node| {
            let regex = self.compiled.get(node.name_pattern.as_ref()?)?.clone();
            Some(Pattern { regex, list: node.name.clone(), except: listed().collect() })
        });
        // What has matched is a row, whose own fields are not matched again.
        let within_match = path.iter().any(|key| key.tie == Tie::Pattern);
        declared.chain(self.everywhere.clone().filter(|_| !within_match)).collect()
    }

    fn declared_below(&self, path: &[Key]) -> Option<&[Node]> {
        let structure = self.structure.as_deref()?;
        path.iter().try_fold(structure.children_of(&structure.root), |nodes, key| {
            let node = nodes.iter().find(|node| key.tie == Tie::Item || node.name == *key.name)?;
            Some(structure.children_of(node))
        })
    }
}

fn compile(pattern: &str) -> Result<Arc<Regex>, Diagnostic> {
    Regex::new(pattern).map(Arc::new).map_err(|error| {
        let reason = error.to_string();
        let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Diagnostic::error(format!("the name pattern `{pattern}` is not a regular expression: {reason}"))
            .advise(r"Write one such as `^\d{4}-\d\d-\d\d$`.")
    })
}
