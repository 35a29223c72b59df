//! XML. A field `@name` is an attribute, `#text` is an element's text, and `#xml` is its markup.

mod append;
mod element;
mod escape;
mod names;
mod plan;

use std::sync::Arc;

use arrow::{
    array::{Array, StringArray, StructArray},
    datatypes::Schema,
};
use weft_model::{Diagnostic, Structure, Type, structure::Node};

use self::{append::Old, element::Element, plan::Planner};
use super::{
    Existing, Sink, Target,
    charset::Charset,
    nesting::{Nesting, blank_row},
    text::{Frame, Layout, SpellRow},
};
use crate::spell::{self, column::Guide};

pub(super) fn begin(
    target: &Target,
    schema: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let old = existing.as_ref().map(|(file, _)| append::survey(file)).transpose()?;
    let document = Document::new(target, schema, old.as_ref())?;
    let (root, _, notes) = document.plan(target, &blank_row(schema)?)?;
    let blank = spelled(document.charset, &root, 0)?;
    let frame = match old.zip(existing) {
        Some((old, (file, sink))) => old.reopen(&document, &root.start, file, sink)?,
        None if document.nesting.path.is_empty() => {
            let (before, after) = (declaration(document.charset), "\n".into());
            Frame { before, after, without_rows: Some(blank), single: true, ..Frame::default() }
        }
        None => document.nesting.frame(&blank),
    };
    let charset = document.charset;
    let compile = Box::new(move |target: &Target, rows: &StructArray| document.compile(target, rows));
    Ok(Layout { references: true, notes, ..Layout::new(charset, frame, compile) })
}

fn declaration(charset: Charset) -> String {
    format!("{}<?xml version=\"1.0\" encoding=\"{}\"?>", charset.byte_order_mark(false), charset.name())
}

/// A whole document.
fn spelled(charset: Charset, root: &Element, row: usize) -> Result<String, Diagnostic> {
    let mut text = declaration(charset).into_bytes();
    root.write(row, &mut text)?;
    text.push(b'\n');
    String::from_utf8(text).map_err(spell::failure)
}

/// What stays the same from batch to batch.
struct Document {
    charset: Charset,
    root: String,
    nesting: Nesting,
    structure: Option<Arc<Structure>>,
}

impl Document {
    fn new(target: &Target, schema: &Schema, old: Option<&Old>) -> Result<Self, Diagnostic> {
        let charset = old.map_or(target.charset(), |old| Ok(old.charset))?;
        let (options, mut structure) = (&target.options, target.structure.clone());
        let tree = target.structure.as_deref().filter(|structure| !structure.root.list);
        let own_name = tree.map(|structure| structure.root.name.clone()).filter(|name| !name.is_empty());
        let (root, row) = (options.root_element.clone().or(own_name), options.row_element.clone());
        if options.document {
            let root = root.or(row).unwrap_or_else(|| "row".into());
            return Ok(Self { charset, root, nesting: Nesting::at(Vec::new(), schema), structure });
        }
        let root = root.or(old.map(|old| old.root.clone())).unwrap_or_else(|| "rows".into());
        if let Some(tree) = tree {
            return Ok(Self { charset, root, nesting: Nesting::within(tree, row.as_deref(), schema), structure });
        }
        let row = row.or(old.and_then(|old| old.last_child.clone())).unwrap_or_else(|| "row".into());
        // A table's structure describes a row, and no element around it.
        if let Some(table) = structure.as_mut().map(Arc::make_mut) {
            let rows = Node { name: row.clone(), ..std::mem::take(&mut table.root) };
            table.root = Node { children: vec![rows], ..Node::new(&root, Type::Object) };
        }
        Ok(Self { charset, root, nesting: Nesting::at(vec![row], schema), structure })
    }

    /// The root with a hole in it, the row that was there, and notes. If the row is the root, there is no hole.
    fn plan(
        &self,
        target: &Target,
        rows: &StructArray,
    ) -> Result<(Element, Option<Element>, Vec<Diagnostic>), Diagnostic> {
        let place = self.structure.as_deref().map(|structure| (structure, &structure.root));
        let guide = Guide { place, ..target.guide()? };
        let documents = self.nesting.wrap(rows, Arc::new(self.nesting.own_fields(rows)?), |_| false)?;
        let mut planner = Planner::new(&guide, self.charset, target.options.indent);
        let mut root = planner.root(&self.root, &documents, &guide)?;
        let row = root.take_descendant(&self.nesting.path);
        Ok((root, row, planner.into_notes()))
    }

    fn compile(&self, target: &Target, rows: &StructArray) -> Result<SpellRow, Diagnostic> {
        let speller = |element: Element| -> SpellRow { Box::new(move |row, out| element.write(row, out)) };
        let charset = self.charset;
        Ok(match self.plan(target, rows)? {
            (root, Some(row), _) => self.nesting.guard(rows.len(), move |n| spelled(charset, &root, n), speller(row)),
            (root, None, _) => speller(root),
        })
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
