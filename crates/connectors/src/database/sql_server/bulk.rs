//! The bulk load. A value that the library refuses half-way ruins the connection, so rows that might hold one are left
//! to INSERT, where the server refuses them in good order.

use arrow::array::RecordBatch;
use tiberius::{ColumnData, SqlBulkCopyOption::*, TokenRow};
use weft_model::catalogue::Column;

use super::{Client, TransactSql, dialect::base_type, values::Bound};
use crate::database::{Dialect, Result, Target, Value};

const FEWEST_ROWS: usize = 100;

/// The rows in exactly the types of their columns.
pub fn cells<'a>(target: &Target, rows: &'a RecordBatch) -> Option<Vec<TokenRow<'a>>> {
    // The library puts names into its statement as they are.
    let names =
        target.columns.iter().map(|column| &column.name).chain([&target.table.id.schema, &target.table.id.name]);
    let are_plain = names.flat_map(|name| name.chars()).all(|letter| letter.is_alphanumeric() || " _".contains(letter));
    if !are_plain || rows.num_rows() < FEWEST_ROWS || target.columns.is_empty() || target.table.is_view {
        return None;
    }
    let row = |row| {
        let mut cells = TokenRow::with_capacity(target.columns.len());
        for (value, column) in Value::row(rows, row).zip(&target.columns) {
            cells.push(cell(value, column)?);
        }
        Some(cells)
    };
    (0..rows.num_rows()).map(row).collect()
}

fn cell<'a>(value: Value<'a>, column: &Column) -> Option<ColumnData<'a>> {
    let base = base_type(column);
    let size = column.native.split(['(', ',', ')']).nth(1).and_then(|size| size.parse().ok()).unwrap_or(usize::MAX);
    if value == Value::Null {
        return null_of(base).filter(|_| !column.required);
    }
    Some(match (base, &value) {
        ("tinyint", Value::Integer(number)) => ColumnData::U8(Some((*number).try_into().ok()?)),
        ("smallint", Value::Integer(number)) => ColumnData::I16(Some((*number).try_into().ok()?)),
        ("int", Value::Integer(number)) => ColumnData::I32(Some((*number).try_into().ok()?)),
        ("uniqueidentifier", Value::Text(text)) => ColumnData::Guid(Some(text.parse().ok()?)),
        ("decimal" | "numeric", Value::Decimal(digits, scale)) => {
            let digits = digits.checked_mul(10_i128.checked_pow(column.scale?.checked_sub(*scale)?.into())?)?;
            let fits = digits.unsigned_abs() < 10_u128.checked_pow(size.try_into().ok()?)? && column.scale? < 38;
            Bound::with_places(Value::Decimal(digits, column.scale?), 0).ok().filter(|_| fits)?.0
        }
        ("nvarchar" | "nchar", Value::Text(text)) if text.encode_utf16().count() > size => return None,
        ("varchar" | "char", Value::Text(text)) if text.len() > size || !text.is_ascii() => return None,
        ("varbinary", Value::Binary(bytes)) if bytes.len() > size => return None,
        _ => null_of(base).and(Bound::with_places(value, column.scale.unwrap_or(7).min(7)).ok())?.0,
    })
    .filter(|cell| null_of(base).is_some_and(|null| std::mem::discriminant(&null) == std::mem::discriminant(cell)))
}

/// `None` for the types that do not go by bulk load.
fn null_of(base: &str) -> Option<ColumnData<'static>> {
    Some(match base {
        "bit" => ColumnData::Bit(None),
        "tinyint" => ColumnData::U8(None),
        "smallint" => ColumnData::I16(None),
        "int" => ColumnData::I32(None),
        "bigint" => ColumnData::I64(None),
        "float" => ColumnData::F64(None),
        "decimal" | "numeric" => ColumnData::Numeric(None),
        "nvarchar" | "nchar" | "varchar" | "char" => ColumnData::String(None),
        "uniqueidentifier" => ColumnData::Guid(None),
        "varbinary" => ColumnData::Binary(None),
        "date" => ColumnData::Date(None),
        "time" => ColumnData::Time(None),
        "datetime2" => ColumnData::DateTime2(None),
        "datetimeoffset" => ColumnData::DateTimeOffset(None),
        _ => return None,
    })
}

/// By default a bulk load skips checks and triggers, and puts defaults in the place of nulls.
pub async fn insert(client: &mut Client, target: &Target, rows: Vec<TokenRow<'_>>) -> Result<()> {
    let names: Vec<String> = target.columns.iter().map(|column| TransactSql.quote(&column.name)).collect();
    let (table, names) = (TransactSql.table(&target.table.id), Vec::from_iter(names.iter().map(String::as_str)));
    let mut options = CheckConstraints | FireTriggers | KeepNulls;
    options.set(KeepIdentity, target.columns.iter().any(|column| column.is_identity));
    let mut load = client.bulk_insert_with_options(&table, &names, options, &[]).await?;
    for row in rows {
        load.send(row).await?;
    }
    Ok(load.finalize().await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_that_are_sure_to_fit_go_by_bulk_load() {
        let cell =
            |value, native: &str| cell(value, &Column { native: native.into(), scale: Some(2), ..Column::default() });
        assert_eq!(cell(Value::Integer(7), "int"), Some(ColumnData::I32(Some(7))));
        assert_eq!(cell(Value::Null, "date"), Some(ColumnData::Date(None)));
        assert!(
            matches!(cell(Value::Decimal(15, 1), "decimal(3,2)"), Some(ColumnData::Numeric(Some(it))) if it.value() == 150)
        );
        assert_eq!(cell(Value::Decimal(105, 1), "decimal(3,2)"), None);
        assert_eq!(cell(Value::Integer(256), "tinyint"), None);
        assert_eq!(cell(Value::Text("a😀".into()), "nvarchar(2) COLLATE x"), None);
        assert_eq!(cell(Value::Decimal(1, 0), "money"), None);
    }
}
