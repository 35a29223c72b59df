//! Names and namespaces.

use indexmap::IndexMap;
use weft_model::{
    field::free_name,
    naming::{XML_NAMESPACE, XSI_NAMESPACE},
};

use super::escape::quoted;
use crate::write::charset::Charset;

/// XML 1.0's NameStartChar, without the colon.
fn may_start(character: char) -> bool {
    matches!(character, 'A'..='Z' | '_' | 'a'..='z' | '\u{c0}'..='\u{d6}' | '\u{d8}'..='\u{f6}' | '\u{f8}'..='\u{2ff}'
        | '\u{370}'..='\u{37d}' | '\u{37f}'..='\u{1fff}' | '\u{200c}'..='\u{200d}' | '\u{2070}'..='\u{218f}'
        | '\u{2c00}'..='\u{2fef}' | '\u{3001}'..='\u{d7ff}' | '\u{f900}'..='\u{fdcf}' | '\u{fdf0}'..='\u{fffd}'
        | '\u{10000}'..='\u{effff}')
}

fn may_follow(character: char) -> bool {
    may_start(character)
        || matches!(character, '-' | '.' | '0'..='9' | '\u{b7}' | '\u{300}'..='\u{36f}' | '\u{203f}'..='\u{2040}')
}

/// The name itself if XML can take it, and else the nearest that it can. A name cannot hold character references.
pub(super) fn legal(name: &str, charset: Charset) -> String {
    let allowed = |character: char| may_follow(character) && (character.is_ascii() || charset.holds(character));
    let name: String = name.chars().map(|character| if allowed(character) { character } else { '_' }).collect();
    if name.starts_with(may_start) && name != "xmlns" { name } else { format!("_{name}") }
}

/// The namespace that a field's name gives, as in `{uri}local` or `xml:lang`, and the rest of the name.
pub(super) fn split(name: &str, is_attribute: bool) -> (Option<&str>, &str) {
    match (name.strip_prefix('{').and_then(|rest| rest.split_once('}')), name.split_once(':')) {
        (Some((uri, local)), _)
            if !uri.contains(|c: char| c.is_whitespace() || c.is_control()) && !local.is_empty() =>
        {
            (Some(uri), local)
        }
        (_, Some(("xml", local))) if is_attribute => (Some(XML_NAMESPACE), local),
        (_, Some(("xsi", local))) if is_attribute => (Some(XSI_NAMESPACE), local),
        _ => (None, name),
    }
}

/// Prefixes are declared once, on the root.
pub(super) struct Namespaces {
    /// The structure's prefixes, by URI.
    wanted: IndexMap<String, String>,
    declared: IndexMap<String, String>,
}

impl Namespaces {
    pub fn new(wanted: IndexMap<String, String>) -> Self {
        Self { wanted, declared: IndexMap::new() }
    }

    pub fn has_prefix(&self, uri: &str) -> bool {
        self.wanted.get(uri).is_some_and(|prefix| !prefix.is_empty())
    }

    pub fn declare(&mut self, uri: &str) -> String {
        if uri == XML_NAMESPACE {
            return "xml".into();
        }
        if !self.declared.contains_key(uri) {
            let wanted = self.wanted.get(uri).filter(|prefix| !prefix.is_empty()).map_or("ns", String::as_str);
            let is_taken =
                |prefix: &str| ["xml", "xsi"].contains(&prefix) || self.declared.values().any(|p| p == prefix);
            let prefix =
                if uri == XSI_NAMESPACE { "xsi".into() } else { free_name(&legal(wanted, Charset::Ascii), is_taken) };
            self.declared.insert(uri.to_owned(), prefix);
        }
        self.declared[uri].clone()
    }

    /// A value of `xsi:type` may use any of the structure's prefixes.
    pub fn declare_all(&mut self) -> Vec<String> {
        let with_prefixes: Vec<_> = self.wanted.keys().filter(|uri| self.has_prefix(uri)).cloned().collect();
        with_prefixes.iter().map(|uri| self.declare(uri)).collect()
    }

    pub fn declarations(&self) -> String {
        self.declared.iter().map(|(uri, prefix)| format!(" xmlns:{prefix}={}", quoted(uri))).collect()
    }
}
