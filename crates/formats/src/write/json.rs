//! JSON and JSON Lines.

use std::sync::Arc;

use arrow::{
    array::{Array, LargeStringArray, StructArray},
    datatypes::Schema,
};
use serde::de::IgnoredAny;
use weft_model::{Diagnostic, format::Format};

use super::{
    Existing, Sink, Target,
    charset::Charset,
    existing::cannot_append,
    nesting::{HOLE, Nesting, blank_row},
    text::{Frame, Layout, Lines, SpellRow},
};
use crate::spell::{
    column::{Column, Guide, members},
    failure, json,
};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) fn begin_lines(
    target: &Target,
    _: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let lines = Lines::begin(target, existing)?;
    let line_end = lines.line_end;
    Ok(lines.layout(b"", Box::new(move |target, rows| compile(&target.guide()?, rows, None, line_end))))
}

pub(super) fn begin_document(
    target: &Target,
    schema: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let options = &target.options;
    let tree = target.structure.as_deref().filter(|structure| structure.options.format == Some(Format::Json));
    let nesting =
        tree.filter(|tree| !tree.root.list && !options.document).map(|tree| Nesting::within(tree, None, schema));
    let document = options.document || nesting.is_some();
    if document && existing.is_some() {
        return Err(cannot_append("its structure makes it an object, not an array"));
    }
    if let Some(nesting) = nesting.filter(|nesting| !nesting.path.is_empty()) {
        return begin_nested(target, schema, nesting);
    }
    let frame = if document {
        Frame { after: "\n".into(), without_rows: Some("null\n".into()), single: true, ..Frame::default() }
    } else {
        let (opening, empty) = match existing.map(|(file, sink)| reopen_array(file, sink)).transpose()? {
            None => ("[", "[]\n"),
            Some(Reopened::Empty) => ("", "]\n"),
            Some(Reopened::AfterItem) => (",", "\n]\n"),
        };
        let between = if options.indent { ",\n  " } else { ",\n" };
        let before = format!("{opening}{}", &between[1..]);
        Frame {
            before,
            between: between.into(),
            after: "\n]\n".into(),
            without_rows: Some(empty.into()),
            ..Frame::default()
        }
    };
    let depth = options.indent.then_some(usize::from(!document));
    Ok(Layout::new(Charset::Utf8, frame, Box::new(move |target, rows| compile(&target.guide()?, rows, depth, ""))))
}

/// The rows are a list somewhere within the structure's root.
fn begin_nested(target: &Target, schema: &Schema, nesting: Nesting) -> Result<Layout, Diagnostic> {
    let blank = spell_around(&around(target, &nesting, &blank_row(schema)?)?, 0, target.options.indent)?;
    let last_line = blank.split(HOLE).next().and_then(|before| before.lines().last()).unwrap_or_default();
    let depth = target.options.indent.then_some((last_line.len() - last_line.trim_start().len()) / 2);
    let between = format!(",\n{}", "  ".repeat(depth.unwrap_or(0)));

    let without_rows = (!nesting.is_list).then(|| blank.replace(HOLE, "null"));
    let frame = Frame { between, without_rows, ..nesting.frame(&blank) };
    let compile = move |target: &Target, rows: &StructArray| {
        let guide = guides(target, &nesting)?.pop().unwrap_or_default();
        let spell_row = compile(&guide, &nesting.own_fields(rows)?, depth, "")?;
        let documents = around(target, &nesting, rows)?;
        Ok(nesting.guard(rows.len(), move |row| spell_around(&documents, row, depth.is_some()), spell_row))
    };
    Ok(Layout::new(Charset::Utf8, frame, Box::new(compile)))
}

fn guides<'a>(target: &'a Target, nesting: &Nesting) -> Result<Vec<Guide<'a>>, Diagnostic> {
    let guide = target.guide()?;
    Ok(nesting.guides(guide.at(target.structure.as_ref().map(|structure| &structure.root))))
}

/// For each row, the document around it, with a hole in its place.
fn around(target: &Target, nesting: &Nesting, rows: &StructArray) -> Result<Column, Diagnostic> {
    let guides = guides(target, nesting)?;
    let holes = LargeStringArray::new_repeated(HOLE.to_string(), rows.len());
    let is_list = |step: usize| guides[step + 1].node().is_some_and(|node| node.list);
    Column::new(&nesting.wrap(rows, Arc::new(holes), is_list)?, &guides[0])
}

fn spell_around(documents: &Column, row: usize, indent: bool) -> Result<String, Diagnostic> {
    let mut text = Vec::new();
    documents.write_json(row, &mut text)?;
    if indent {
        json::write_indented(&std::mem::take(&mut text), 0, &mut text);
    }
    text.push(b'\n');
    String::from_utf8(text).map_err(failure)
}

fn compile(
    guide: &Guide,
    rows: &StructArray,
    indented_from: Option<usize>,
    line_end: &'static str,
) -> Result<SpellRow, Diagnostic> {
    let members = members(rows, guide)?;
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
