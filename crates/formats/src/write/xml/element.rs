//! An element with its tags already spelled, and the columns that fill it.

use weft_model::Diagnostic;

use super::{
    escape::{Within, check_markup, escape_from, needs_care},
    names::legal,
};
use crate::{
    spell::{
        column::{Column, Spans, Values, bytes_of},
        in_field,
    },
    write::{charset::Charset, nesting::HOLE},
};

pub(super) struct Element {
    pub field: String,
    /// Up to the attributes, as in `<a`, with any line break and indentation before it.
    pub start: String,
    pub end: String,
    /// What stands before `end` if there are child elements.
    pub last_break: String,
    /// The attributes that say nil, if null is written so. Otherwise a null is left out.
    pub nil: Option<String>,
    /// Siblings with the same number take turns.
    pub repeat: Option<u32>,
    /// Tells where the element is null.
    pub column: Column,
    pub content: Content,
}

pub(super) enum Content {
    /// The element's own column. The flag says that none of its values needs escaping.
    Value(bool),
    Object(Box<Object>),
    /// No tags of its own, only its items'.
    List(Spans, Box<Element>),
    Hole,
}

#[derive(Default)]
pub(super) struct Object {
    pub attributes: Vec<Attribute>,
    pub text: Option<Value>,
    pub markup: Option<(Column, Charset)>,
    pub children: Vec<Element>,
    /// The attributes to add where the text is null.
    pub nil: Option<String>,
    /// The element's name is data, and follows the prefix in `start` and `end`.
    pub name: Option<(Column, Charset)>,
}

pub(super) struct Attribute {
    pub field: String,
    /// ` name="`
    pub start: String,
    pub value: Value,
    /// For `xsi:type`: the prefixes that the document declares, and what to put in place of any other.
    pub prefixes: Option<(Vec<String>, String)>,
}

pub(super) struct Value {
    column: Column,
    plain: bool,
}

impl From<Column> for Value {
    fn from(column: Column) -> Self {
        Self { plain: is_plain(&column), column }
    }
}

pub(super) fn is_plain(column: &Column) -> bool {
    match &column.values {
        Values::Text { texts, .. } => !needs_care(bytes_of(texts)),
        Values::Date(_) | Values::Time(_) | Values::Timestamp { .. } => column.style.date_format.is_none(),
        Values::Boolean(_) | Values::Binary(_) => true,
        _ => column.is_number(),
    }
}

#[inline]
fn write_value(column: &Column, plain: bool, row: usize, within: Within, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let start = out.len();
    match column.non_finite(row) {
        Some(f64::INFINITY) => out.extend_from_slice(b"INF"),
        Some(f64::NEG_INFINITY) => out.extend_from_slice(b"-INF"),
        _ => column.write_text(row, out)?,
    }
    if plain { Ok(()) } else { escape_from(start, within, out) }
}

fn text_of(column: &Column, row: usize) -> Result<String, Diagnostic> {
    let mut text = Vec::new();
    if !column.is_null(row) {
        column.write_text(row, &mut text)?;
    }
    Ok(String::from_utf8_lossy(&text).into_owned())
}

impl Element {
    pub fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        match &self.content {
            Content::Hole => out.extend_from_slice(self.start.as_bytes()),
            _ if self.column.is_null(row) => {
                if let Some(nil) = &self.nil {
                    out.extend([&self.start, nil, "/>"].into_iter().flat_map(str::bytes));
                }
            }
            Content::Value(plain) => {
                out.extend_from_slice(self.start.as_bytes());
                out.push(b'>');
                let inside = out.len();
                write_value(&self.column, *plain, row, Within::Element, out)?;
                self.close(inside, &self.end, out);
            }
            Content::List(spans, item) => spans.of(row).try_for_each(|row| item.write(row, out))?,
            Content::Object(object) => self.write_object(object, row, out)?,
        }
        Ok(())
    }

    #[inline]
    fn close(&self, inside: usize, end: &str, out: &mut Vec<u8>) {
        if out.len() == inside {
            out.pop();
            out.extend_from_slice(b"/>");
        } else {
            out.extend_from_slice(end.as_bytes());
        }
    }

    fn write_object(&self, object: &Object, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        out.extend_from_slice(self.start.as_bytes());
        let name = object.name.as_ref().map(|(names, charset)| name_from(names, row, *charset)).transpose()?;
        if let Some(name) = &name {
            out.extend_from_slice(name.as_bytes());
        }
        for attribute in object.attributes.iter().filter(|attribute| !attribute.value.column.is_null(row)) {
            attribute.write(row, out).map_err(|problem| in_field(problem, &attribute.field))?;
        }
        let text = object.text.as_ref().filter(|text| !text.column.is_null(row));
        if let (None, Some(nil)) = (text, &object.nil) {
            out.extend_from_slice(nil.as_bytes());
        }
        out.push(b'>');
        let inside = out.len();
        if let Some(text) = text {
            write_value(&text.column, text.plain, row, Within::Element, out)?;
        }
        if let Some((markup, charset)) = &object.markup {
            let markup = text_of(markup, row)?;
            check_markup(&markup, *charset)?;
            out.extend_from_slice(markup.as_bytes());
        }
        let before_children = out.len();
        for siblings in object.children.chunk_by(|a, b| a.repeat.is_some() && a.repeat == b.repeat) {
            match siblings {
                [child] => child.write(row, out).map_err(|problem| in_field(problem, &child.field))?,
                _ => write_in_turns(siblings, row, out)?,
            }
        }
        if out.len() > before_children && !self.last_break.is_empty() {
            out.extend_from_slice(self.last_break.as_bytes());
        }
        match name {
            Some(name) => self.close(inside, &self.end.replace('>', &format!("{name}>")), out),
            None => self.close(inside, &self.end, out),
        }
        Ok(())
    }

    /// Takes out the element that these fields lead to, and leaves a hole. It will start on a line of its own.
    pub fn take_descendant(&mut self, path: &[String]) -> Option<Self> {
        let (field, rest) = path.split_first()?;
        let Content::Object(object) = &mut self.content else { return None };
        let child = object.children.iter_mut().rfind(|child| child.field == *field)?;
        if !rest.is_empty() {
            return child.take_descendant(rest);
        }
        let line_break = if child.start.starts_with('\n') { "" } else { "\n" };
        let (start, column) = (format!("{HOLE}{line_break}"), Column::nothing());
        let (field, end, last_break) = Default::default();
        let hole = Self { field, start, end, last_break, nil: None, repeat: None, column, content: Content::Hole };
        let mut row = std::mem::replace(child, hole);
        row.start.insert_str(0, line_break);
        Some(row)
    }
}

/// The first item of each list, then the second of each, and so on.
fn write_in_turns(siblings: &[Element], row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let mut turns: Vec<_> = siblings
        .iter()
        .map(|sibling| match &sibling.content {
            Content::List(spans, item) if !sibling.column.is_null(row) => (&sibling.field, &**item, spans.of(row)),
            _ => (&sibling.field, sibling, row..row + 1),
        })
        .collect();
    while turns.iter().any(|(_, _, rows)| !rows.is_empty()) {
        for (field, element, rows) in &mut turns {
            rows.next().map_or(Ok(()), |row| element.write(row, out)).map_err(|problem| in_field(problem, field))?;
        }
    }
    Ok(())
}

fn name_from(names: &Column, row: usize, charset: Charset) -> Result<String, Diagnostic> {
    let name = text_of(names, row)?;
    match legal(&name, charset) {
        same if same == name => Ok(name),
        nearest => Err(Diagnostic::error(format!("`{name}` cannot be an element's name"))
            .advise(format!("Change it first, for example to `{nearest}`."))),
    }
}

impl Attribute {
    #[inline]
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        out.extend_from_slice(self.start.as_bytes());
        let Value { column, plain } = &self.value;
        if let Some((declared, usual)) = &self.prefixes {
            let (start, name) = (out.len(), text_of(column, row)?);
            let (prefix, local) = name.split_once(':').unwrap_or(("", &name));
            let is_declared = declared.iter().any(|declared| declared == prefix);
            out.extend(if is_declared { [&*name, ""] } else { [usual, local] }.into_iter().flat_map(str::bytes));
            escape_from(start, Within::Attribute, out)?;
        } else {
            write_value(column, *plain, row, Within::Attribute, out)?;
        }
        out.push(b'"');
        Ok(())
    }
}
