//! JSON and JSON Lines.

use arrow::{array::StructArray, datatypes::Schema};
use serde::de::IgnoredAny;
use weft_model::Diagnostic;

use super::{
    Existing, Sink, Target,
    charset::Charset,
    existing::cannot_append,
    text::{Frame, Layout, Lines, SpellRow},
};
use crate::spell::{column::members, json};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn begin_lines(
    target: &Target,
    _: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let lines = Lines::begin(target, existing)?;
    let line_end = lines.line_end;
    Ok(lines.layout(b"", Box::new(move |target, rows| compile(target, rows, None, line_end))))
}

pub(super) fn begin_document(
    target: &Target,
    _: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let options = &target.options;
    let frame = if options.document {
        Frame { after: "\n".into(), without_rows: Some("null\n".into()), single: true, ..Frame::default() }
    } else {
        let (opening, empty) = match existing.map(|(file, sink)| reopen_array(file, sink)).transpose()? {
            None => ("[", "[]\n"),
            Some(Reopened::Empty) => ("", "]\n"),
            Some(Reopened::AfterItem) => (",", "\n]\n"),
        };
        let between = if options.indent { ",\n  " } else { ",\n" };
        let before = format!("{opening}{}", &between[1..]);
        Frame { before, between, after: "\n]\n".into(), without_rows: Some(empty.into()), ..Frame::default() }
    };
    let depth = options.indent.then_some(usize::from(!options.document));
    Ok(Layout::new(Charset::Utf8, frame, Box::new(move |target, rows| compile(target, rows, depth, ""))))
}

fn compile(
    target: &Target,
    rows: &StructArray,
    indented_from: Option<usize>,
    line_end: &'static str,
) -> Result<SpellRow, Diagnostic> {
    let members = members(rows, &target.guide()?)?;
    Ok(Box::new(move |row, out| {
        let start = out.len();
        json::write_object(&members, row, out)?;
        if let Some(depth) = indented_from {
            let on_one_line = out.split_off(start);
            json::write_indented(&on_one_line, depth, out);
        }
        out.extend_from_slice(line_end.as_bytes());
        Ok(())
    }))
}

enum Reopened {
    Empty,
    AfterItem,
}

/// Copies the array without its closing bracket.
fn reopen_array(existing: &Existing, sink: &mut Sink) -> Result<Reopened, Diagnostic> {
    let start = if existing.head()?.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    serde_json::from_reader::<_, IgnoredAny>(existing.read_from(start as u64)?)
        .map_err(|error| cannot_append(format!("it is not valid JSON: {error}")))?;
    let tail = existing.tail()?;
    let open = tail.trim_ascii_end().strip_suffix(b"]").ok_or_else(|| cannot_append("it is not a JSON array"))?;
    let open = open.trim_ascii_end();
    existing.copy(existing.length - (tail.len() - open.len()) as u64, sink)?;
    Ok(if open.ends_with(b"[") { Reopened::Empty } else { Reopened::AfterItem })
}
