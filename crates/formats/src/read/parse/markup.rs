//! Namespace scopes, and mixed content as markup that stands on its own.

use std::ops::Range;

use quick_xml::escape::{escape, partial_escape};
use weft_model::naming::XML_NAMESPACE;

use super::{
    cells::{Cell, Cells, Kind, NONE},
    entities::{self, Allowance, Entities},
};

#[derive(Debug)]
pub struct Declaration {
    /// Empty for the default namespace.
    pub prefix: String,
    pub uri: String,
    /// The element that declares it.
    pub span: Range<usize>,
    /// The declaration that was the latest in scope before this one.
    pub outer: u32,
    /// How many were in scope then.
    pub depth: usize,
}

/// What the XML documents of a block declare. A scope is the index of its latest declaration.
#[derive(Debug, Default)]
pub struct Scopes {
    pub declarations: Vec<Declaration>,
    pub(super) entities: Vec<(Range<usize>, Entities)>,
}

impl Scopes {
    fn outwards(&self, scope: u32) -> impl Iterator<Item = &Declaration> {
        let at = |scope: u32| self.declarations.get(scope as usize);
        std::iter::successors(at(scope), move |inner| at(inner.outer))
    }

    pub fn uri_of(&self, prefix: &str, scope: u32) -> Option<&str> {
        let declared = self.outwards(scope).find(|declaration| declaration.prefix == prefix);
        declared.map(|declaration| &*declaration.uri).or((prefix == "xml").then_some(XML_NAMESPACE))
    }

    /// The declarations in force within `cell` that `markup` may rely on.
    fn needed_by(&self, cell: &Cell, markup: &str) -> Vec<&Declaration> {
        let begun = self.declarations.partition_point(|declared| declared.span.start <= cell.start as usize);
        let mut needed: Vec<&Declaration> = Vec::new();
        for declared in self.outwards(begun.checked_sub(1).map_or(NONE, |last| last as u32)) {
            let used = declared.prefix.is_empty() || markup.contains(&format!("{}:", declared.prefix));
            let shadowed = needed.iter().any(|inner| inner.prefix == declared.prefix);
            if used && !shadowed && declared.span.contains(&(cell.start as usize)) {
                needed.push(declared);
            }
        }
        needed.retain(|declared| !declared.uri.is_empty());
        needed
    }
}

/// An element's content as XML that needs nothing from the rest of its document.
pub fn inner_xml(cells: &Cells, cell: &Cell) -> String {
    if !matches!(cell.kind, Kind::Element | Kind::Mixed) {
        return partial_escape(cells.content(cell)).replace('\r', "&#13;");
    }
    let mut markup = cells.content(cell).replace("\r\n", "\n").replace('\r', "\n");
    let scopes = &cells.scopes;
    if let Some((_, entities)) = scopes.entities.iter().find(|(span, _)| span.contains(&(cell.start as usize))) {
        markup = without_entities(&markup, entities);
    }
    let needed = scopes.needed_by(cell, &markup);
    if needed.is_empty() { markup } else { declaring(&markup, &needed) }
}

/// Well-formed markup, cut into tags, comments and the like, and the text between them.
pub fn pieces(mut markup: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let closing = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")];
        let length = match closing.iter().find(|(opening, _)| markup.starts_with(opening)) {
            Some((_, end)) => markup.find(end).map(|at| at + end.len()),
            None if markup.starts_with('<') => tag_length(markup),
            None => markup.find('<'),
        };
        let (piece, rest) = markup.split_at(length.unwrap_or(markup.len()));
        markup = rest;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

fn tag_length(tag: &str) -> Option<usize> {
    let mut quote = None;
    let end = tag.bytes().position(|byte| {
        match quote {
            Some(open) if byte == open => quote = None,
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            _ => {}
        }
        quote.is_none() && byte == b'>'
    });
    end.map(|end| end + 1)
}

fn without_entities(markup: &str, entities: &Entities) -> String {
    let mut out = String::new();
    for mut piece in pieces(markup) {
        while let Some(ampersand) = piece.find('&').filter(|_| !piece.starts_with("<!") && !piece.starts_with("<?")) {
            out.push_str(&piece[..ampersand]);
            piece = &piece[ampersand..];
            let mut expanded = String::new();
            let is_declared =
                entities::reference_name(piece).is_some_and(|name| entities::character_of(name).is_none());
            // The parser has expanded every reference once already, within the limits.
            match entities.expand(piece, &mut expanded, &mut Allowance::for_text(usize::MAX)) {
                Ok(length) if is_declared => {
                    out.push_str(&escape(&expanded));
                    piece = &piece[length..];
                }
                _ => {
                    out.push('&');
                    piece = &piece[1..];
                }
            }
        }
        out.push_str(piece);
    }
    out
}

/// Repeats declarations on each outermost element that does not have its own.
fn declaring(markup: &str, declarations: &[&Declaration]) -> String {
    let (mut out, mut depth) = (String::new(), 0);
    for piece in pieces(markup) {
        let is_start_tag = piece.starts_with('<') && !piece[1..].starts_with(['/', '!', '?']);
        let name_end = piece.find(|c: char| c.is_whitespace() || c == '/' || c == '>');
        let (name, rest) = piece.split_at(name_end.filter(|_| is_start_tag).unwrap_or(0));
        out.push_str(name);
        for declared in declarations.iter().filter(|_| is_start_tag && depth == 0) {
            let attribute = format!("xmlns{}{}", if declared.prefix.is_empty() { "" } else { ":" }, declared.prefix);
            let is_set = |(at, _): (usize, &str)| rest[at + attribute.len()..].trim_start().starts_with('=');
            if !rest.match_indices(&attribute).any(is_set) {
                out.push_str(&format!(" {attribute}=\"{}\"", escape(&declared.uri)));
            }
        }
        out.push_str(rest);
        depth += i32::from(is_start_tag && !piece.ends_with("/>")) - i32::from(piece.starts_with("</"));
    }
    out
}
