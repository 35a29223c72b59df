//! XML. A field `@name` is an attribute, `#text` is an element's text, and `#xml` is its markup.

mod append;
mod element;
mod escape;
mod names;
mod nesting;
mod plan;

use std::sync::{Arc, OnceLock};

use arrow::{
    array::{Array, StringArray, StructArray},
    datatypes::Schema,
};
use weft_model::Diagnostic;

use self::{
    element::{Element, HOLE},
    nesting::Nesting,
    plan::Planner,
};
use super::{
    Existing, Sink, Target,
    charset::Charset,
    text::{Frame, Layout, SpellRow},
};
use crate::spell::{self, column::Guide};

pub(crate) const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";

pub(super) fn begin(
    target: &Target,
    schema: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let old = existing.as_ref().map(|(file, _)| append::survey(file)).transpose()?;
    let charset = old.as_ref().map_or(target.charset(), |old| Ok(old.charset))?;
    let nesting = Nesting::of(target, schema, old.as_ref())?;
    let declaration =
        format!("{}<?xml version=\"1.0\" encoding=\"{}\"?>", charset.byte_order_mark(false), charset.name());

    let nothing = |field: &arrow::datatypes::FieldRef| arrow::array::new_null_array(field.data_type(), 1);
    let columns = schema.fields().iter().map(nothing).collect();
    let nullable = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
    let blank_row = StructArray::try_new_with_length(nullable, columns, None, 1).map_err(spell::failure)?;
    let (document, notes) = Document::plan(target, &nesting, charset, &blank_row)?;
    let blank = document.around_rows(0)?;

    let mut frame = match (&document.row, blank.split_once(HOLE)) {
        (Some(_), Some((before, after))) => {
            Frame { before: format!("{declaration}{before}"), after: format!("{after}\n"), ..Frame::default() }
        }
        _ => {
            let without_rows = Some(format!("{declaration}{blank}\n"));
            Frame { before: declaration.clone(), after: "\n".into(), without_rows, single: true, ..Frame::default() }
        }
    };
    if let Some((old, (file, sink))) = old.zip(existing) {
        frame = old.reopen(&nesting, &blank, file, sink)?;
    }
    let late = nesting.has_outer_fields().then(|| Arc::new(OnceLock::new()));
    frame.late = late.clone();
    let compile = Box::new(move |target: &Target, rows: &StructArray| {
        let document = Document::plan(target, &nesting, charset, rows)?.0;
        document.into_speller(rows.len(), late.as_deref(), &declaration)
    });
    Ok(Layout { references: true, notes, ..Layout::new(charset, frame, compile) })
}

struct Document {
    root: Element,
    /// It has been taken out of `root`, which has a hole in its place. There is none if the row is the root.
    row: Option<Element>,
}

impl Document {
    fn plan(
        target: &Target,
        nesting: &Nesting,
        charset: Charset,
        rows: &StructArray,
    ) -> Result<(Self, Vec<Diagnostic>), Diagnostic> {
        // A table's structure describes a row, and no element around it.
        let tree = target.structure.as_deref().filter(|structure| !structure.root.list || nesting.path.is_empty());
        let enclosed = target.structure.as_deref().filter(|_| tree.is_none()).map(|table| nesting.enclose(table));
        let place = tree.or(enclosed.as_ref()).map(|structure| (structure, &structure.root));
        let guide = Guide { place, ..target.guide()? };
        let mut planner = Planner::new(&guide, charset, target.options.indent);
        let mut root = planner.root(&nesting.root, &nesting.wrap(rows)?, &guide)?;
        let row = root.take_descendant(&nesting.path);
        Ok((Self { root, row }, planner.into_notes()))
    }

    fn around_rows(&self, row: usize) -> Result<String, Diagnostic> {
        let mut text = Vec::new();
        self.root.write(row, &mut text)?;
        String::from_utf8(text).map_err(spell::failure)
    }

    /// `late` is for what stands around the rows, where that holds fields of theirs. The first row gives it.
    fn into_speller(
        self,
        rows: usize,
        late: Option<&OnceLock<[String; 2]>>,
        declaration: &str,
    ) -> Result<SpellRow, Diagnostic> {
        if let Some(late) = late.filter(|late| rows > 0 && late.get().is_none()) {
            let around = self.around_rows(0)?;
            let (before, after) = around.split_once(HOLE).unwrap_or_default();
            late.get_or_init(|| [format!("{declaration}{before}"), format!("{after}\n")]);
        }
        let expected = late.and_then(OnceLock::get);
        let expected =
            expected.map(|[before, after]| format!("{}{HOLE}{}", &before[declaration.len()..], after.trim_end()));
        Ok(Box::new(move |row, out| {
            if let Some(expected) = &expected
                && self.around_rows(row)? != *expected
            {
                return Err(Diagnostic::error(
                    "the fields that stand outside the list differ from those of the first row",
                )
                .advise("Put such a field in the file's name, as in order_${id}.xml, or nest the rows first."));
            }
            self.row.as_ref().unwrap_or(&self.root).write(row, out)
        }))
    }
}

/// Each value as an element. A list is one element that holds its items.
pub(super) fn documents(values: &dyn Array, name: &str, guide: &Guide) -> Result<StringArray, Diagnostic> {
    let name = guide.node().map(|node| &*node.name).filter(|name| !name.is_empty()).unwrap_or(name);
    let root = Planner::new(guide, Charset::Utf8, false).root(name, values, guide)?;
    spell::collect(values, |row, out| {
        let start = out.len();
        root.write(row, out)?;
        // In a file, the root starts on the line after the declaration.
        out.remove(start);
        Ok(())
    })
}
