//! XML's references, and the entities that a DOCTYPE declares. Nothing outside the document is ever read.

use std::collections::HashMap;

use weft_model::Diagnostic;

use super::SyntaxError;
use crate::read::{limits, position::excerpt};

#[derive(Debug, Default)]
pub struct Entities {
    /// `None` for an external entity.
    declared: HashMap<String, Option<String>>,
}

/// How many more bytes and steps the references of a document may expand to.
pub struct Allowance(usize);

impl Allowance {
    pub fn for_text(bytes: usize) -> Self {
        Self(limits::ENTITY_BYTES + bytes.min(limits::RECORD_BYTES / 10) * 10)
    }
}

impl Entities {
    pub fn is_empty(&self) -> bool {
        self.declared.is_empty()
    }

    /// Takes in the DOCTYPE that starts at `start`, and returns its end.
    pub fn declare(&mut self, text: &str, start: usize) -> Result<usize, SyntaxError> {
        let cut_off = || SyntaxError::cut_off(text.len(), "the DOCTYPE");
        let past = |from: usize, end: &str| text[from..].find(end).map(|at| from + at + end.len()).ok_or_else(cut_off);
        let (mut at, mut in_subset) = (start + 2, false);
        loop {
            at += text[at..].find(['"', '\'', '[', ']', '<', '>']).ok_or_else(cut_off)?;
            let rest = &text[at..];
            at = match rest.as_bytes()[0] {
                b'"' | b'\'' => past(at + 1, &rest[..1])?,
                b'>' if !in_subset => return Ok(at + 1),
                b'<' if rest.starts_with("<!--") => past(at + 4, "-->")?,
                b'<' if rest.starts_with("<?") => past(at + 2, "?>")?,
                other => {
                    in_subset = (in_subset || other == b'[') && other != b']';
                    rest.strip_prefix("<!ENTITY").inspect(|declaration| self.add(declaration));
                    at + 1
                }
            };
        }
    }

    fn add(&mut self, declaration: &str) {
        let Some((name, rest)) = declaration.trim_start().split_once(char::is_whitespace) else { return };
        let rest = rest.trim_start();
        let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''));
        let value = quote.and_then(|quote| rest[1..].split(quote).next());
        self.declared.entry(name.into()).or_insert(value.map(str::to_owned));
    }

    /// Appends what the reference at the start of `text` stands for, and returns the reference's length.
    pub fn expand(&self, text: &str, out: &mut String, allowance: &mut Allowance) -> Result<usize, Diagnostic> {
        self.expand_nested(text, out, allowance, 0)
    }

    fn expand_nested(
        &self,
        text: &str,
        out: &mut String,
        allowance: &mut Allowance,
        depth: usize,
    ) -> Result<usize, Diagnostic> {
        let name = reference_name(text)
            .ok_or_else(|| Diagnostic::error("an `&` starts no reference").advise("Write it as `&amp;`."))?;
        if let Some(character) = character_of(name) {
            out.push(character);
            return Ok(name.len() + 2);
        }
        let mut rest = self.value_of(name)?;
        allowance.0 = allowance.0.checked_sub(rest.len() + 1).ok_or_else(limits::entities_too_large)?;
        if depth >= 32 {
            return Err(Diagnostic::error(format!("the entity `&{name};` holds itself, or nests beyond 32 levels")));
        }
        while let Some(ampersand) = rest.find('&') {
            out.push_str(&rest[..ampersand]);
            rest = &rest[ampersand + self.expand_nested(&rest[ampersand..], out, allowance, depth + 1)?..];
        }
        out.push_str(rest);
        Ok(name.len() + 2)
    }

    fn value_of(&self, name: &str) -> Result<&str, Diagnostic> {
        let cause = match self.declared.get(name) {
            Some(Some(value)) if !value.contains('<') => return Ok(value),
            Some(Some(_)) => "is an entity that holds markup, which is not expanded",
            Some(None) => "is an external entity, which is never read",
            None if name.starts_with('#') => "is no character that XML allows",
            None => "is not declared in the document",
        };
        Err(Diagnostic::error(format!("{} {cause}", excerpt(&format!("&{name};"))))
            .advise("Write its text in its place."))
    }
}

/// The name in a reference such as `&amp;`, which `text` starts with.
pub fn reference_name(text: &str) -> Option<&str> {
    let length = text[1..].bytes().position(|byte| matches!(byte, b';' | b'&' | b'<' | ..=b' '))?;
    (length > 0 && text.as_bytes()[1 + length] == b';').then(|| &text[1..=length])
}

pub fn character_of(name: &str) -> Option<char> {
    let code = match name {
        "amp" => return Some('&'),
        "lt" => return Some('<'),
        "gt" => return Some('>'),
        "quot" => return Some('"'),
        "apos" => return Some('\''),
        _ => name.strip_prefix('#')?,
    };
    let code = code.strip_prefix('x').map_or_else(|| code.parse(), |hex| u32::from_str_radix(hex, 16));
    char::from_u32(code.ok()?).filter(|character| matches!(character, '\t' | '\n' | '\r' | ' '..))
}
