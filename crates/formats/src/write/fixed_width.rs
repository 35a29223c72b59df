//! Fixed-width text. Numbers stand at the right of their column, and all else at the left.

use arrow::{array::StructArray, datatypes::Schema};
use weft_model::Diagnostic;

use super::{
    Existing, Sink, Target,
    existing::cannot_append,
    text::{Layout, Lines, SpellRow},
};
use crate::spell::{column::Column, in_field};

struct Slot {
    name: String,
    /// A column of the structure that no field fills is left blank, so that the others stay in their places.
    field: Option<usize>,
    width: usize,
}

pub(super) fn begin(
    target: &Target,
    schema: &Schema,
    existing: Option<(&Existing, &mut Sink)>,
) -> Result<Layout, Diagnostic> {
    let lines = Lines::begin(target, existing)?;
    let slots = slots(target, schema)?;
    let mut header = Vec::new();
    if target.options.header.unwrap_or(true) && !slots.is_empty() {
        for slot in &slots {
            let start = header.len();
            header.extend_from_slice(slot.name.as_bytes());
            pad_from(start, slot.width, false, &mut header).map_err(|problem| {
                in_field(problem, &slot.name).advise("Widen the column, rename the field, or write no header.")
            })?;
        }
        header.extend_from_slice(lines.line_end.as_bytes());
    }
    if let Some(head) = &lines.head {
        if !head.starts_with(String::from_utf8_lossy(&header).trim_end()) {
            return Err(cannot_append("its header has other columns or widths"));
        }
        header.clear();
    }
    let line_end = lines.line_end;
    Ok(lines.layout(&header, Box::new(move |target, rows| compile(target, rows, &slots, line_end))))
}

fn slots(target: &Target, schema: &Schema) -> Result<Vec<Slot>, Diagnostic> {
    let guide = target.guide()?;
    let (nodes, mut names) = (guide.children(), guide.field_names());
    let unlisted: Vec<_> = schema.fields().iter().map(|f| f.name().clone()).filter(|n| !names.contains(n)).collect();
    names.extend(unlisted);
    let widths = &target.options.widths;
    if !names.is_empty() && widths.len() > names.len() {
        return Err(Diagnostic::error(format!("there are {} widths for {} fields", widths.len(), names.len()))
            .advise("Give one width for each field.")
            .in_setting("/options/widths"));
    }
    let slot = |(position, name): (usize, String)| {
        let width = nodes.get(position).and_then(|node| node.width).or(widths.get(position).copied());
        let width = width.ok_or_else(|| {
            Diagnostic::error(format!("the field `{name}` has no width"))
                .advise("Give one width for each field in the format options, or choose a structure that has them.")
                .in_setting("/options/widths")
        })?;
        Ok(Slot { field: schema.index_of(&name).ok(), name, width: width as usize })
    };
    names.into_iter().enumerate().map(slot).collect()
}

fn compile(
    target: &Target,
    rows: &StructArray,
    slots: &[Slot],
    line_end: &'static str,
) -> Result<SpellRow, Diagnostic> {
    let guide = target.guide()?;
    let mut columns = Vec::new();
    for (position, slot) in slots.iter().enumerate() {
        let guide = guide.at(guide.children().get(position));
        let column = slot.field.map(|field| Column::new(rows.column(field), &guide)).transpose()?;
        columns.push((slot.name.clone(), slot.width, column));
    }
    Ok(Box::new(move |row, out| {
        for (name, width, column) in &columns {
            let (start, column) = (out.len(), column.as_ref().filter(|column| !column.is_null(row)));
            column
                .map_or(Ok(()), |column| column.write_text(row, out))
                .and_then(|()| pad_from(start, *width, column.is_some_and(Column::is_number), out))
                .map_err(|problem| in_field(problem, name))?;
        }
        out.extend_from_slice(line_end.as_bytes());
        Ok(())
    }))
}

fn pad_from(start: usize, width: usize, at_right: bool, out: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let text = String::from_utf8_lossy(&out[start..]);
    if text.contains(['\n', '\r']) {
        return Err(Diagnostic::error("a line break cannot stand in a fixed-width file").advise("Replace it first."));
    }
    let length = text.chars().count();
    let Some(spaces) = width.checked_sub(length) else {
        let beginning: String = text.chars().take(40).collect();
        return Err(Diagnostic::error(format!("`{beginning}` takes {length} characters and its column has {width}"))
            .advise("Widen the column, or shorten the value first."));
    };
    out.resize(out.len() + spaces, b' ');
    if at_right {
        out[start..].rotate_right(spaces);
    }
    Ok(())
}
