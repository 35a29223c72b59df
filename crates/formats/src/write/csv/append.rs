//! Makes new rows look like those of an existing file.

use std::sync::LazyLock;

use arrow::datatypes::Schema;
use regex::Regex;
use weft_model::{Diagnostic, Type};

use super::{Dialect, separator_of};
use crate::{
    types::type_of,
    write::{
        Target,
        existing::{cannot_append, order_by_header},
    },
};

/// How many of an existing file's rows show how it spells values.
const SAMPLED_ROWS: usize = 200;
/// A number whose comma cannot be one between thousands.
static DECIMAL_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^-?[0-9.]+,([0-9]{1,2}|[0-9]{4,})$").expect("it is valid"));
static LOCAL_DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([0-9]{1,2}[./-]|[0-9]{4}[./])[0-9]{1,2}[./-][0-9]").expect("it is valid"));

/// Takes the separator, the order of the columns and the decimal mark from the start of an existing file.
pub(super) fn follow(
    head: &str,
    target: &Target,
    schema: &Schema,
    dialect: &mut Dialect,
    order: &mut Vec<Option<usize>>,
) -> Result<(), Diagnostic> {
    let names: Vec<&str> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    if separator_of(target)?.is_none() {
        let fit = |separator: &u8| {
            let cells = rows_of(head, *separator).next().unwrap_or_default();
            (cells.iter().filter(|cell| names.contains(&cell.trim())).count(), cells.len())
        };
        dialect.separator = [b',', b';', b'\t', b'|', dialect.separator].into_iter().max_by_key(fit).unwrap_or(b',');
    }
    let mut rows: Vec<_> = rows_of(head, dialect.separator).take(SAMPLED_ROWS).collect();
    let width = rows.first().map_or(0, Vec::len);
    if target.options.header != Some(false) && width > 0 {
        *order = order_by_header(&names, &rows.remove(0))?;
    } else if !names.is_empty() && width != names.len() {
        return Err(cannot_append(format!("it has {width} columns and the rows have {}", names.len())));
    }
    // A column that mixed two spellings would no longer read as numbers or dates.
    for (column, field) in
        order.iter().enumerate().filter_map(|(column, field)| Some((column, schema.field((*field)?))))
    {
        let mut cells = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.trim());
        match type_of(field.data_type()) {
            Type::Decimal | Type::Float if target.options.decimal_mark.is_none() => {
                dialect.decimal_comma |= cells.any(|cell| DECIMAL_COMMA.is_match(cell));
            }
            Type::Date | Type::Timestamp | Type::ZonedTimestamp
                if target.options.date_format.is_none() && target.structure.is_none() =>
            {
                if let Some(date) = cells.find(|cell| LOCAL_DATE.is_match(cell)) {
                    return Err(cannot_append(format!("its dates in `{}` are spelled like {date}", field.name()))
                        .advise("Give that date format in the format options."));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn rows_of(text: &str, separator: u8) -> impl Iterator<Item = Vec<String>> {
    let mut reader = csv_core::ReaderBuilder::new().delimiter(separator).build();
    let (mut input, mut cell) = (text.as_bytes(), vec![0; text.len()]);
    std::iter::from_fn(move || {
        let mut cells = Vec::new();
        while !input.is_empty() {
            let (result, read, written) = reader.read_field(input, &mut cell);
            input = &input[read..];
            cells.push(String::from_utf8_lossy(&cell[..written]).into_owned());
            if result != (csv_core::ReadFieldResult::Field { record_end: false }) {
                break;
            }
        }
        Some(cells).filter(|cells| !cells.is_empty())
    })
}
