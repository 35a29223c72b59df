//! Keeps text from being read as markup.

use weft_model::Diagnostic;

use crate::write::charset::Charset;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Within {
    Element,
    Attribute,
}

/// 0xEF starts U+FFFE and U+FFFF. It does not stop at the first find, which lets the compiler use vector instructions.
#[inline]
pub(super) fn needs_care(text: &[u8]) -> bool {
    text.iter().fold(false, |found, &byte| found | (byte < b' ') | matches!(byte, b'&' | b'<' | b'>' | b'"' | 0xEF))
}

/// A parser would turn a bare carriage return into a line feed, and an attribute's line feeds and tabs into spaces.
pub(super) fn escape_from(start: usize, within: Within, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    if !needs_care(&out[start..]) {
        return Ok(());
    }
    let text = out.split_off(start);
    for (position, &byte) in text.iter().enumerate() {
        match (byte, &text[position + 1..]) {
            (b'&', _) => out.extend_from_slice(b"&amp;"),
            (b'<', _) => out.extend_from_slice(b"&lt;"),
            (b'>', _) => out.extend_from_slice(b"&gt;"),
            (b'\r', _) => out.extend_from_slice(b"&#13;"),
            (b'"' | b'\n' | b'\t', _) if within == Within::Element => out.push(byte),
            (b'"', _) => out.extend_from_slice(b"&quot;"),
            (b'\n', _) => out.extend_from_slice(b"&#10;"),
            (b'\t', _) => out.extend_from_slice(b"&#9;"),
            (..b' ', _) => return Err(forbidden(byte.into())),
            (0xEF, [0xBF, last @ (0xBE | 0xBF), ..]) => return Err(forbidden(0xFFFE + u32::from(last & 1))),
            _ => out.push(byte),
        }
    }
    Ok(())
}

fn forbidden(character: u32) -> Diagnostic {
    Diagnostic::error(format!("the text holds the character U+{character:04X}, which XML does not allow"))
        .advise("Remove or replace it first.")
}

pub(super) fn quoted(uri: &str) -> String {
    format!("\"{}\"", quick_xml::escape::escape(uri))
}

/// Markup is written as it is, so it must close all that it opens, and nothing else.
pub(super) fn check_markup(markup: &str, charset: Charset) -> Result<(), Diagnostic> {
    let enclosed = format!("<x>{markup}</x>");
    let parsed = roxmltree::Document::parse(&enclosed).map_err(|error| {
        Diagnostic::error(format!("the markup is not well-formed: {error}")).advise("Put plain text in `#text`.")
    })?;
    // Character references are read in text and in attributes' values, and nowhere else.
    let names =
        parsed.descendants().flat_map(|node| node.attributes().map(|a| a.name()).chain([node.tag_name().name()]));
    let sections = markup.split("<![CDATA[").skip(1).filter_map(|section| section.split("]]>").next());
    names.chain(sections).try_for_each(|literal| charset.encode(literal).map(drop))
}
