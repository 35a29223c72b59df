//! Any value as JSON.

use weft_model::Diagnostic;

use super::{
    column::{Column, Member, Values},
    in_field,
};

impl Column {
    /// Writes the value on one line.
    #[inline]
    pub fn write_json(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        match &self.values {
            _ if self.is_null(row) => out.extend_from_slice(b"null"),
            Values::Text { texts, plain: true } => write_plain_string(texts.value(row).as_bytes(), out),
            Values::Integer(_) | Values::Decimal(..) => self.write_number(row, out)?,
            _ => self.write_other_json(row, out)?,
        }
        Ok(())
    }

    fn write_other_json(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        match &self.values {
            Values::Boolean(flags) => out.extend_from_slice(if flags.value(row) { b"true" } else { b"false" }),
            Values::Text { texts, .. } => write_string(texts.value(row).as_bytes(), out),
            Values::Json(documents) => write_on_one_line(documents.value(row).as_bytes(), out),
            Values::Object(members) => write_object(members, row, out)?,
            Values::List(spans, items) => {
                write_enclosed(*b"[]", spans.of(row), out, |item, out| items.write_json(item, out))?
            }
            Values::Map(spans, entries) => write_enclosed(*b"{}", spans.of(row), out, |entry, out| {
                let [keys, values] = &**entries;
                keys.write_as_string(entry, out)?;
                out.push(b':');
                values.write_json(entry, out)
            })?,
            // JSON has no number for NaN or an infinity, so they become strings, as dates and binary values do.
            _ if self.is_number() && self.non_finite(row).is_none() => self.write_number(row, out)?,
            _ => self.write_as_string(row, out)?,
        }
        Ok(())
    }

    fn write_as_string(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let start = out.len();
        out.push(b'"');
        self.write_text(row, out)?;
        if needs_escapes(&out[start + 1..]) {
            let text = out.split_off(start);
            write_string(&text[1..], out);
        } else {
            out.push(b'"');
        }
        Ok(())
    }
}

pub(crate) fn write_object(members: &[Member], row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let start = out.len();
    for member in members.iter().filter(|member| !(member.omit_null && member.column.is_null(row))) {
        let written = match &member.column.values {
            Values::List(spans, items)
                if member.is_pattern
                    && let Some(entry) = named_entry(items) =>
            {
                let entries = if member.column.is_null(row) { 0..0 } else { spans.of(row) };
                entries.into_iter().try_for_each(|item| write_entry(entry, item, out))
            }
            _ => {
                out.extend_from_slice(&member.json_key);
                member.column.write_json(row, out)
            }
        };
        written.map_err(|problem| in_field(problem, &member.name))?;
    }
    close(*b"{}", start, out);
    Ok(())
}

/// The name that each of a name pattern's items carries, and its other fields.
fn named_entry(items: &Column) -> Option<(&Member, &[Member])> {
    let Values::Object(members) = &items.values else { return None };
    [members.split_first(), members.split_last()].into_iter().flatten().find(|(member, _)| member.name == "name")
}

fn write_entry((name, rest): (&Member, &[Member]), item: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    out.push(b',');
    name.column.write_as_string(item, out)?;
    out.push(b':');
    match rest {
        [only] if only.name == "value" => only.column.write_json(item, out),
        _ => write_object(rest, item, out),
    }
}

fn write_enclosed(
    brackets: [u8; 2],
    items: std::ops::Range<usize>,
    out: &mut Vec<u8>,
    write: impl Fn(usize, &mut Vec<u8>) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let start = out.len();
    for item in items {
        out.push(b',');
        write(item, out)?;
    }
    close(brackets, start, out);
    Ok(())
}

/// Every item since `start` has a comma before it. The first of those becomes the opening bracket.
#[inline]
fn close([opening, closing]: [u8; 2], start: usize, out: &mut Vec<u8>) {
    match out.get_mut(start) {
        Some(comma) => *comma = opening,
        None => out.push(opening),
    }
    out.push(closing);
}

/// It does not stop at the first find, which lets the compiler use vector instructions.
#[inline]
pub(crate) fn needs_escapes(text: &[u8]) -> bool {
    text.iter().fold(false, |found, &byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

#[inline]
fn write_plain_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
}

pub(crate) fn write_string(text: &[u8], out: &mut Vec<u8>) {
    if needs_escapes(text) {
        serde_json::to_writer(out, &String::from_utf8_lossy(text)).expect("writing to memory does not fail");
    } else {
        write_plain_string(text, out);
    }
}

/// A string's content, and any other JSON as it is.
pub(crate) fn write_unquoted(document: &str, out: &mut Vec<u8>) {
    match document.trim_start().starts_with('"').then(|| serde_json::from_str::<String>(document)) {
        Some(Ok(text)) => out.extend_from_slice(text.as_bytes()),
        _ => write_on_one_line(document.as_bytes(), out),
    }
}

fn write_on_one_line(document: &[u8], out: &mut Vec<u8>) {
    match memchr::memchr2(b'\n', b'\r', document) {
        Some(_) => tokens(document).for_each(|token| out.extend_from_slice(token)),
        None => out.extend_from_slice(document),
    }
}

/// Spreads JSON over lines. It works on the text, so numbers keep their spelling and repeated keys stay.
pub(crate) fn write_indented(document: &[u8], mut depth: usize, out: &mut Vec<u8>) {
    let mut previous: &[u8] = b"";
    for token in tokens(document) {
        let (opened, closing) = (matches!(previous, b"{" | b"["), matches!(token, b"}" | b"]"));
        depth = (depth + usize::from(opened)).saturating_sub(usize::from(closing));
        if opened != closing || previous == b"," {
            out.push(b'\n');
            out.resize(out.len() + 2 * depth, b' ');
        } else if previous == b":" {
            out.push(b' ');
        }
        out.extend_from_slice(token);
        previous = token;
    }
}

/// Each string whole, and each other byte that is not white space.
fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let mut length = 1;
        if *rest.first()? == b'"' {
            while let Some(&byte) = rest.get(length) {
                length += if byte == b'\\' { 2 } else { 1 };
                if byte == b'"' {
                    break;
                }
            }
        }
        rest.split_off(..length.min(rest.len()))
    })
}
