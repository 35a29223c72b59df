//! XML, with namespaces. A name is resolved once, and from then on recognised by its spelling.

use std::ops::Range;

use weft_model::{Diagnostic, naming::XSI_NAMESPACE};

use super::{
    SyntaxError,
    cells::{Cell, Cells, FEW_CHILDREN, Key, Kind, NONE, ROOTS, Tie},
    entities::{Allowance, Entities},
    markup::{self, Declaration},
};
use crate::read::{limits, position::excerpt};

/// Where the XML declaration names the encoding.
pub fn declared_encoding(start: &[u8]) -> Option<Range<usize>> {
    let find = |from: usize, wanted: &[u8]| memchr::memmem::find(&start[from..], wanted).map(|at| from + at);
    let end = find(0, b"?>").filter(|_| start.trim_ascii_start().starts_with(b"<?xml"))?;
    let quote = |from: usize| memchr::memchr2(b'"', b'\'', start.get(from..end)?).map(|at| from + at);
    let open = quote(find(0, b"encoding")?)?;
    Some(open + 1..quote(open + 1)?)
}

pub fn parse(cells: &mut Cells, range: Range<usize>, document: u32) -> Result<(), SyntaxError> {
    let text = &cells.text[..range.end];
    let mut parser = Parser {
        text,
        at: range.start,
        cells,
        scope: NONE,
        attributes: Vec::new(),
        entities: Entities::default(),
        allowance: Allowance::for_text(range.len()),
    };
    let parsed = parser.document(document);
    if !parser.entities.is_empty() {
        parser.cells.scopes.entities.push((range.clone(), parser.entities));
    }
    match control_character(&text.as_bytes()[range.clone()]) {
        Some(at) => {
            let code = text.as_bytes()[range.start + at];
            let problem = Diagnostic::error(format!("XML does not allow the control character U+{code:04X}"));
            Err(SyntaxError::at(range.start + at, problem.advise("Remove it, or check the file's encoding.")))
        }
        None => parsed,
    }
}

fn control_character(text: &[u8]) -> Option<usize> {
    let is_control = |byte: &u8| (*byte < b' ') & (*byte != b'\n') & (*byte != b'\t') & (*byte != b'\r');
    // With no early exit, the compiler vectorises the search.
    text.iter().fold(false, |found, byte| found | is_control(byte)).then(|| text.iter().position(is_control))?
}

struct Attribute<'t> {
    name: &'t str,
    cell: Cell,
}

struct Parser<'c, 't> {
    text: &'t str,
    at: usize,
    cells: &'c mut Cells<'t>,
    scope: u32,
    /// Those of the start tag that is being read.
    attributes: Vec<Attribute<'t>>,
    entities: Entities,
    allowance: Allowance,
}

type Parsed<T> = Result<T, Box<SyntaxError>>;

impl<'t> Parser<'_, 't> {
    fn document(&mut self, document: u32) -> Result<(), SyntaxError> {
        let mut has_root = false;
        loop {
            self.skip_space();
            let rest = &self.text[self.at..];
            let read = match rest.as_bytes() {
                [] if has_root => return Ok(()),
                [] => {
                    let problem = Diagnostic::error("the text is empty, or holds no element");
                    return Err(SyntaxError { offset: self.at, problem, truncated: true });
                }
                [b'<'] => Err(self.cut_off("a tag")),
                _ if rest.starts_with("<!DOCTYPE") && !has_root => {
                    self.entities.declare(self.text, self.at).map(|end| self.at = end).map_err(Box::new)
                }
                [b'<', b'!' | b'?', ..] if !rest.starts_with("<![") => self.aside().map(drop),
                [b'<', ..] if !std::mem::replace(&mut has_root, true) => {
                    self.element(NONE, document, NONE, 0).map(drop)
                }
                _ => {
                    let found = excerpt(rest.lines().next().unwrap_or_default());
                    Err(self
                        .fault(format!("{found} stands outside the root element"), "XML has one element around all."))
                }
            };
            read.map_err(|error| *error)?;
        }
    }

    /// Reads the element that starts here, and returns its column.
    fn element(&mut self, parent_column: u32, parent: u32, previous: u32, depth: usize) -> Parsed<u32> {
        if depth >= limits::DEPTH {
            return Err(Box::new(SyntaxError::at(self.at, limits::too_deep())));
        }
        let (start, outer_scope) = (self.at, self.scope);
        self.at += 1;
        let name = self.name();
        let is_empty = self.rest_of_start_tag(start)?;
        let column = match parent_column {
            NONE => self.root(name, start)?,
            _ => self.column_of(parent_column, previous, Tie::Child, name, start)?,
        };
        if self.cells.column(column).key.tie == Tie::Pattern {
            self.cells.name_next_cell(column, local_name(name), start);
        }
        let target = self.cells.column_mut(column);
        target.occurs_in(parent);
        let cell = target.push(Cell::open(parent, Kind::Element, start));
        let is_nil = !self.attributes.is_empty() && self.store_attributes(column, cell)?;
        let (kind, content) = match is_empty {
            true => (Kind::Plain, self.at..self.at),
            false => self.content(name, column, cell, depth)?,
        };
        let mut closed = Cell::new(parent, kind, start..self.at).holding(content);
        if is_nil && kind == Kind::Plain && self.cells.content(&closed).trim_ascii().is_empty() {
            closed.kind = Kind::Null;
        }
        self.cells.column_mut(column).cells[cell as usize] = closed;
        while self.scope != outer_scope {
            let declaration = &mut self.cells.scopes.declarations[self.scope as usize];
            declaration.span.end = self.at;
            self.scope = declaration.outer;
        }
        Ok(column)
    }

    fn root(&mut self, name: &str, start: usize) -> Parsed<u32> {
        let key = self.resolve(Tie::Child, name, start)?;
        self.cells.root_element.get_or_insert(key);
        Ok(ROOTS)
    }

    /// Reads up to and including the end tag.
    #[inline]
    fn content(&mut self, name: &str, column: u32, cell: u32, depth: usize) -> Parsed<(Kind, Range<usize>)> {
        let (bytes, from) = (self.text.as_bytes(), self.at);
        let (mut previous, mut has_text, mut is_escaped) = (NONE, false, false);
        loop {
            if bytes.get(self.at) != Some(&b'<') {
                let length = memchr::memchr3(b'<', b'&', b'\r', &bytes[self.at..]);
                let end = self.at + length.ok_or_else(|| self.cut_off(&format!("the element <{name}>")))?;
                has_text = has_text || !bytes[self.at..end].trim_ascii_start().is_empty();
                self.at = end;
            }
            match (bytes[self.at], bytes.get(self.at + 1)) {
                (b'<', Some(b'/')) => break,
                (b'<', Some(b'!' | b'?')) => {
                    has_text |= self.aside()?;
                    is_escaped = true;
                }
                (b'<', _) => {
                    let child = self.element(column, cell, previous, depth + 1)?;
                    if previous != NONE && previous != child && self.cells.column(previous).follower == NONE {
                        self.cells.column_mut(previous).follower = child;
                    }
                    previous = child;
                }
                (b'&', _) => {
                    let kept = self.cells.decoded.len();
                    self.at += self.expand(self.at, self.text.len())?;
                    self.cells.decoded.truncate(kept);
                    (has_text, is_escaped) = (true, true);
                }
                _ => (self.at, is_escaped) = (self.at + 1, true),
            }
        }
        let content = from..self.at;
        self.end_tag(name)?;
        Ok(match (previous, has_text) {
            (NONE, _) if is_escaped => (Kind::Plain, self.decode_text(content)?),
            (NONE, _) => (Kind::Plain, content),
            (_, false) => (Kind::Element, content),
            (_, true) => (Kind::Mixed, content),
        })
    }

    #[inline]
    fn end_tag(&mut self, name: &str) -> Parsed<()> {
        let start = self.at;
        let rest = &self.text.as_bytes()[start + 2..];
        if rest.get(name.len()) == Some(&b'>') && rest.starts_with(name.as_bytes()) {
            self.at += name.len() + 3;
            return Ok(());
        }
        self.at += 2;
        let found = self.name();
        self.skip_space();
        self.expect(b'>', "`>`")?;
        if found == name {
            return Ok(());
        }
        self.at = start;
        Err(self.fault(format!("expected </{name}>, but found </{found}>"), "Close each element that is opened."))
    }

    /// Passes a comment, a processing instruction or a CDATA section. Returns whether it was text.
    fn aside(&mut self) -> Parsed<bool> {
        let rest = &self.text[self.at..];
        let kinds = [("<!--", "-->", "a comment"), ("<![CDATA[", "]]>", "a CDATA section"), ("<?", "?>", "a tag")];
        let Some((opening, closing, what)) = kinds.into_iter().find(|(opening, ..)| rest.starts_with(opening)) else {
            return Err(match rest.len() < "<![CDATA[".len() {
                true => self.cut_off("a tag"),
                false => self.fault("`<!` starts neither a comment nor CDATA".into(), "Write `<` in text as `&lt;`."),
            });
        };
        let length = memchr::memmem::find(&rest.as_bytes()[opening.len()..], closing.as_bytes());
        self.at += opening.len() + length.ok_or_else(|| self.cut_off(what))? + closing.len();
        Ok(closing == "]]>")
    }

    /// Reads the attributes and the tag's end. Returns whether that is `/>`.
    #[inline]
    fn rest_of_start_tag(&mut self, start: usize) -> Parsed<bool> {
        self.attributes.clear();
        loop {
            self.skip_space();
            match self.text.as_bytes().get(self.at) {
                Some(b'>') => {
                    self.at += 1;
                    return Ok(false);
                }
                Some(b'/') => {
                    self.at += 1;
                    return self.expect(b'>', "`>`").map(|()| true);
                }
                _ => self.attribute(start)?,
            }
        }
    }

    fn attribute(&mut self, element_start: usize) -> Parsed<()> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let name = self.name();
        self.skip_space();
        self.expect(b'=', "`=` and an attribute's value")?;
        self.skip_space();
        let quote = if bytes.get(self.at) == Some(&b'\'') { b'\'' } else { b'"' };
        self.expect(quote, "a quote around the attribute's value")?;
        let from = self.at;
        let mut is_escaped = false;
        while let Some(&byte) = bytes.get(self.at).filter(|byte| **byte != quote && **byte != b'<') {
            is_escaped |= byte == b'&' || byte < b' ';
            self.at += 1;
        }
        let raw = from..self.at;
        self.expect(quote, "the attribute's closing quote")?;
        let content = if is_escaped { self.decode(raw, true)? } else { raw };
        let cell = Cell::new(NONE, Kind::Plain, start..self.at).holding(content);
        match name.strip_prefix("xmlns").and_then(|rest| rest.strip_prefix(':').or(rest.is_empty().then_some(""))) {
            Some(prefix) => {
                let (prefix, uri) = (prefix.to_owned(), self.cells.content(&cell).to_owned());
                let declarations = &mut self.cells.scopes.declarations;
                let depth = declarations.get(self.scope as usize).map_or(0, |outer| outer.depth + 1);
                if depth >= limits::NAMESPACES {
                    return Err(Box::new(SyntaxError::at(start, limits::too_many_namespaces())));
                }
                declarations.push(Declaration {
                    prefix,
                    uri,
                    depth,
                    span: element_start..usize::MAX,
                    outer: self.scope,
                });
                self.scope = declarations.len() as u32 - 1;
            }
            None => self.attributes.push(Attribute { name, cell }),
        }
        Ok(())
    }

    /// Returns whether the element is nil.
    fn store_attributes(&mut self, column: u32, parent: u32) -> Parsed<bool> {
        let (mut previous, mut is_nil) = (NONE, false);
        for index in 0..self.attributes.len() {
            let Attribute { name, cell } = self.attributes[index];
            if let Some((prefix, local @ ("nil" | "schemaLocation" | "noNamespaceSchemaLocation"))) = split_name(name)
                && self.cells.scopes.uri_of(prefix, self.scope) == Some(XSI_NAMESPACE)
            {
                is_nil |= local == "nil" && matches!(self.cells.content(&cell).trim(), "true" | "1");
                continue;
            }
            previous = self.column_of(column, previous, Tie::Attribute, name, cell.start as usize)?;
            let target = self.cells.column_mut(previous);
            if target.occurs_in(parent) {
                self.at = cell.start as usize;
                return Err(self.fault(format!("the attribute `{name}` is given twice"), "Remove one of them."));
            }
            target.push(Cell { parent, ..cell });
        }
        Ok(is_nil)
    }

    #[inline]
    fn column_of(&mut self, parent: u32, previous: u32, tie: Tie, name: &str, at: usize) -> Parsed<u32> {
        let is_spelled_so = |id: &u32| {
            let column = self.cells.column(*id);
            *column.spelled.0 == *name && column.spelled.1 == self.scope && column.key.tie == tie
        };
        // A column's first prediction is kept for its elements, so its first attribute is searched for.
        let is_predictable = tie == Tie::Child || previous != NONE;
        let predicted = if is_predictable { self.cells.predicted(parent, previous) } else { NONE };
        if predicted != NONE && is_spelled_so(&predicted) {
            return Ok(predicted);
        }
        let column = match self.cells.column(parent).children.iter().copied().take(FEW_CHILDREN).find(is_spelled_so) {
            Some(known) => known,
            None => self.resolve_column(parent, tie, name, at)?,
        };
        if is_predictable {
            self.cells.predict(parent, previous, column);
        }
        Ok(column)
    }

    fn resolve_column(&mut self, parent: u32, tie: Tie, name: &str, at: usize) -> Parsed<u32> {
        let key = self.resolve(tie, name, at)?;
        let column = match tie {
            Tie::Attribute => self.cells.find_or_add(parent, key),
            _ => self.cells.find_or_add_named(parent, key),
        };
        self.cells.column_mut(column).spelled = (name.into(), self.scope);
        Ok(column)
    }

    fn resolve(&self, tie: Tie, name: &str, at: usize) -> Parsed<Key> {
        let fault = |cause, advice| Box::new(SyntaxError::at(at, Diagnostic::error(cause).advise(advice)));
        let (prefix, local) = split_name(name).unwrap_or(("", name));
        let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_' || !c.is_ascii();
        if !local.starts_with(is_letter) || !local.chars().all(|c| is_letter(c) || matches!(c, '0'..='9' | '-' | '.')) {
            return Err(fault(format!("{} is not an XML name", excerpt(name)), "Write `<` in text as `&lt;`."));
        }
        let namespace = match self.cells.scopes.uri_of(prefix, self.scope) {
            _ if prefix.is_empty() && tie == Tie::Attribute => None,
            None if !prefix.is_empty() => {
                return Err(fault(format!("the prefix `{prefix}` is not declared"), "Declare it with `xmlns:`."));
            }
            uri => uri.filter(|uri| !uri.is_empty()).map(Box::from),
        };
        Ok(Key { tie, name: local.into(), namespace })
    }

    /// The text of an element with no children: without comments, and with references and CDATA resolved.
    fn decode_text(&mut self, raw: Range<usize>) -> Parsed<Range<usize>> {
        let (from, mut at) = (self.cells.decoded_end(), raw.start);
        for piece in markup::pieces(&self.text[raw]) {
            if let Some(data) = piece.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>")) {
                self.cells.keep(&data.replace("\r\n", "\n").replace('\r', "\n"));
            } else if !piece.starts_with('<') {
                self.decode(at..at + piece.len(), false)?;
            }
            at += piece.len();
        }
        Ok(from..self.cells.decoded_end())
    }

    /// Resolves references and line ends. In an attribute, each line end or tab is a space.
    fn decode(&mut self, raw: Range<usize>, is_attribute: bool) -> Parsed<Range<usize>> {
        let (from, mut at) = (self.cells.decoded_end(), raw.start);
        let is_special = |byte: u8| byte == b'&' || byte == b'\r' || (is_attribute && byte < b' ');
        while let Some(length) = self.text[at..raw.end].bytes().position(is_special) {
            self.cells.keep(&self.text[at..at + length]);
            at += length;
            at += match &self.text.as_bytes()[at..raw.end] {
                [b'&', ..] => self.expand(at, raw.end)?,
                [b'\r', b'\n', ..] => 1,
                _ => self.cells.keep(if is_attribute { " " } else { "\n" }).len(),
            };
        }
        self.cells.keep(&self.text[at..raw.end]);
        Ok(from..self.cells.decoded_end())
    }

    fn expand(&mut self, at: usize, end: usize) -> Parsed<usize> {
        let expanded = self.entities.expand(&self.text[at..end], &mut self.cells.decoded, &mut self.allowance);
        expanded.map_err(|problem| match self.text[at..].contains([';', '<']) {
            true => Box::new(SyntaxError::at(at, problem)),
            false => self.cut_off("a reference"),
        })
    }

    #[inline]
    fn name(&mut self) -> &'t str {
        let rest = &self.text[self.at..];
        let length = rest.bytes().position(|byte| matches!(byte, 0..=b' ' | b'/' | b'<' | b'=' | b'>'));
        let name = &rest[..length.unwrap_or(rest.len())];
        self.at += name.len();
        name
    }

    #[inline]
    fn skip_space(&mut self) {
        while self.text.as_bytes().get(self.at).is_some_and(|byte| *byte <= b' ') {
            self.at += 1;
        }
    }

    #[inline]
    fn expect(&mut self, byte: u8, what: &str) -> Parsed<()> {
        if self.text.as_bytes().get(self.at) == Some(&byte) {
            self.at += 1;
            return Ok(());
        }
        Err(self.unexpected(what))
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> Box<SyntaxError> {
        match self.text[self.at..].chars().next() {
            Some(found) => self.fault(
                format!("expected {expected}, but found `{found}`"),
                "Correct the tag, or write `<` in text as `&lt;`.",
            ),
            None => self.cut_off("a tag"),
        }
    }

    #[cold]
    fn fault(&self, cause: String, advice: &str) -> Box<SyntaxError> {
        Box::new(SyntaxError::at(self.at, Diagnostic::error(cause).advise(advice)))
    }

    #[cold]
    fn cut_off(&self, within: &str) -> Box<SyntaxError> {
        Box::new(SyntaxError::cut_off(self.text.len(), within))
    }
}

#[inline]
fn split_name(name: &str) -> Option<(&str, &str)> {
    name.bytes().position(|byte| byte == b':').map(|colon| (&name[..colon], &name[colon + 1..]))
}

fn local_name(name: &str) -> &str {
    split_name(name).map_or(name, |(_, local)| local)
}

/// The name in the start tag that `text` begins with.
pub fn tag_name(text: &str) -> &str {
    text[1..].split(|c: char| c.is_ascii_whitespace() || c == '/' || c == '>').next().unwrap_or_default()
}
