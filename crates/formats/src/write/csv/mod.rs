//! CSV. Null is an empty cell, and empty text is `""`.

mod append;

use arrow::{
    array::{Array, StringArray, StructArray},
    datatypes::Schema,
};
use weft_model::{
    Diagnostic,
    format::{DecimalMark, extension_of},
};

use super::{
    Existing, Sink, Target,
    text::{Layout, Lines, SpellRow},
};
use crate::spell::{
    self,
    column::{Column, Guide, Values, bytes_of},
    in_field,
};

/// The separator that the options or the extension ask for.
pub(super) fn separator_of(target: &Target) -> Result<Option<u8>, Diagnostic> {
    match target.options.separator.as_deref().map(str::as_bytes) {
        Some(b"tab" | br"\t") => Ok(Some(b'\t')),
        Some(&[single]) if !matches!(single, b'"' | b'\r' | b'\n') => Ok(Some(single)),
        Some(other) => Err(Diagnostic::error(format!("`{}` cannot separate values", String::from_utf8_lossy(other)))
            .advise("Use one character, such as a comma or a semicolon, or the word `tab`.")
            .in_setting("/options/separator")),
        None => Ok(match &*extension_of(&target.name).0 {
            "tsv" | "tab" => Some(b'\t'),
            "psv" => Some(b'|'),
            _ => None,
        }),
    }
}

pub(super) fn begin(
    target: &Target,
    schema: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let lines = Lines::begin(target, existing)?;
    let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let decimal_comma = target.options.decimal_mark == Some(DecimalMark::Comma);
    let separator = separator_of(target)?.unwrap_or(if decimal_comma { b';' } else { b',' });
    let mut dialect = Dialect { separator, decimal_comma, line_end: lines.line_end };
    let mut order: Vec<_> = target.guide()?.arrange(names.clone()).into_iter().map(|(field, _)| Some(field)).collect();
    let mut header = Vec::new();
    match &lines.head {
        Some(head) => append::follow(head, target, schema, &mut dialect, &mut order)?,
        None if target.options.header == Some(false) => {}
        None => dialect.write_header(order.iter().flatten().map(|&field| names[field]), &mut header),
    }
    Ok(lines.layout(&header, Box::new(move |target, rows| compile(target, rows, &order, dialect))))
}

fn compile(
    target: &Target,
    rows: &StructArray,
    order: &[Option<usize>],
    dialect: Dialect,
) -> Result<SpellRow, Diagnostic> {
    let mut guide = target.guide()?;
    guide.defaults.decimal_comma = dialect.decimal_comma;
    let mut nodes = guide.arrange(rows.column_names());
    nodes.sort_by_key(|(field, _)| *field);
    let column = |field: usize| Column::new(rows.column(field), &guide.at(nodes[field].1));
    let named = |field: usize| Ok((rows.fields()[field].name().clone(), column(field)?));
    let columns: Vec<_> = order.iter().map(|field| field.map(named).transpose()).collect::<Result<_, Diagnostic>>()?;
    let quoting: Vec<_> = columns.iter().map(|c| c.as_ref().is_some_and(|(_, c)| dialect.may_quote(c))).collect();
    Ok(Box::new(move |row, out| {
        let cell = |(column, &may_quote): (&'_ Option<(String, Column)>, &bool), out: &mut Vec<u8>| match column {
            Some((name, column)) => dialect.write_cell(column, may_quote, row, out).map_err(|p| in_field(p, name)),
            None => Ok(()),
        };
        dialect.write_line(columns.iter().zip(&quoting), out, cell)
    }))
}

/// Each object, or list of objects, as a table with a header. Any other value is a table of one column, `name`.
pub(super) fn documents(values: &dyn Array, name: &str, guide: &Guide) -> Result<StringArray, Diagnostic> {
    let dialect = Dialect { separator: b',', decimal_comma: false, line_end: "\n" };
    let column = Column::new(values, guide)?;
    let (spans, records) = match &column.values {
        Values::List(spans, items) => (Some(spans), &**items),
        _ => (None, &column),
    };
    let columns: Vec<(&str, &Column)> = match &records.values {
        Values::Object(members) => members.iter().map(|member| (&*member.name, &member.column)).collect(),
        _ => vec![(name, records)],
    };
    spell::collect(values, |document, out| {
        dialect.write_header(columns.iter().map(|(name, _)| *name), out);
        for row in spans.map_or(document..document + 1, |spans| spans.of(document)) {
            dialect.write_line(&columns, out, |(_, column), out| match records.is_null(row) {
                true => Ok(()),
                false => dialect.write_cell(column, true, row, out),
            })?;
        }
        Ok(())
    })
}

#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    decimal_comma: bool,
    line_end: &'static str,
}

impl Dialect {
    fn write_header<'a>(self, names: impl Iterator<Item = &'a str>, out: &mut Vec<u8>) {
        let written = self.write_line(names, out, |name, out| {
            let start = out.len();
            out.extend_from_slice(name.as_bytes());
            self.quote_from(start, true, out);
            Ok(())
        });
        written.expect("any name can be quoted");
    }

    #[inline]
    fn write_line<T>(
        self,
        cells: impl IntoIterator<Item = T>,
        out: &mut Vec<u8>,
        write: impl Fn(T, &mut Vec<u8>) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let start = out.len();
        for cell in cells {
            write(cell, out)?;
            out.push(self.separator);
        }
        if out.len() > start {
            out.pop();

            out.extend_from_slice(self.line_end.as_bytes());
        }
        Ok(())
    }

    #[inline]
    fn write_cell(self, column: &Column, may_quote: bool, row: usize, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        if !column.is_null(row) {
            let start = out.len();
            column.write_text(row, out)?;
            self.quote_from(start, may_quote, out);
        }
        Ok(())
    }

    /// Whether any value of the column may hold a separator, a quote or a line end.
    fn may_quote(self, column: &Column) -> bool {
        match &column.values {
            Values::Text { texts, .. } => self.holds_markup(bytes_of(texts)),
            _ if column.is_number() => column.style.decimal_comma || !b",;\t|".contains(&self.separator),
            _ => true,
        }
    }

    fn holds_markup(self, text: &[u8]) -> bool {
        let is_markup = |byte: u8| (byte == self.separator) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
        text.iter().fold(false, |found, &byte| found | is_markup(byte))
    }

    /// Quotes keep an empty text from being read as null, and its outer spaces from being trimmed.
    #[inline]
    fn quote_from(self, start: usize, may_hold_markup: bool, out: &mut Vec<u8>) {
        let text = &out[start..];
        if matches!(text, [] | [b' ' | b'\t', ..] | [.., b' ' | b'\t']) || (may_hold_markup && self.holds_markup(text))
        {
            let text = out.split_off(start);
            out.push(b'"');
            for piece in text.split_inclusive(|byte| *byte == b'"') {
                out.extend_from_slice(piece);
                out.extend(piece.last().filter(|last| **last == b'"'));
            }
            out.push(b'"');
        }
    }
}
