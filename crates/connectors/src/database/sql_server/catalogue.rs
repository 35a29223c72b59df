use weft_model::{
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use super::TransactSql;
use crate::database::{Dialect, Driver, Result, Statement, Value, driver::listed_by, fetch, keys::add_keys};

const TABLES: &str = "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE FROM INFORMATION_SCHEMA.TABLES";
const COLUMNS: &str = "
    SELECT COLUMN_NAME, DATA_TYPE, IS_NULLABLE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION, NUMERIC_SCALE,
        DATETIME_PRECISION, COLLATION_NAME
    FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = @P1 AND TABLE_NAME = @P2 ORDER BY ORDINAL_POSITION";
const FILLED: &str = "SELECT name, is_identity, is_computed FROM sys.columns WHERE object_id = OBJECT_ID(@P1)";
const KEYS: &str = "
    SELECT k.CONSTRAINT_NAME, k.COLUMN_NAME, p.TABLE_SCHEMA, p.TABLE_NAME, p.COLUMN_NAME
    FROM INFORMATION_SCHEMA.KEY_COLUMN_USAGE k
    JOIN INFORMATION_SCHEMA.TABLE_CONSTRAINTS c
        ON c.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND c.CONSTRAINT_NAME = k.CONSTRAINT_NAME
    LEFT JOIN INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS r
        ON r.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND r.CONSTRAINT_NAME = k.CONSTRAINT_NAME
    LEFT JOIN INFORMATION_SCHEMA.KEY_COLUMN_USAGE p ON p.CONSTRAINT_SCHEMA = r.UNIQUE_CONSTRAINT_SCHEMA
        AND p.CONSTRAINT_NAME = r.UNIQUE_CONSTRAINT_NAME AND p.ORDINAL_POSITION = k.ORDINAL_POSITION
    WHERE k.TABLE_SCHEMA = @P1 AND k.TABLE_NAME = @P2 AND (c.CONSTRAINT_TYPE = 'PRIMARY KEY' OR p.TABLE_NAME IS NOT NULL)
    ORDER BY k.CONSTRAINT_NAME, k.ORDINAL_POSITION";

pub async fn tables(driver: &mut dyn Driver) -> Result<Vec<Listed>> {
    listed_by(driver, TABLES).await
}

pub async fn describe(driver: &mut dyn Driver, id: &TableId) -> Result<Option<Table>> {
    let query = match &*id.schema {
        "" => Statement::with_texts(
            format!("{TABLES} WHERE TABLE_NAME = @P1 AND TABLE_SCHEMA IN (SCHEMA_NAME(), 'dbo')"),
            &[&id.name],
        ),
        schema => Statement::with_texts(
            format!("{TABLES} WHERE TABLE_NAME = @P1 AND TABLE_SCHEMA = @P2"),
            &[&id.name, schema],
        ),
    };
    // The user's own schema hides dbo.
    let found = fetch(driver, &query).await?.into_iter().min_by_key(|row| row[0].to_string() == "dbo");
    let Some(found) = found else { return Ok(None) };
    let id = TableId { schema: found[0].to_string(), name: found[1].to_string() };
    let about = |query: &str| Statement::with_texts(query, &[&id.schema, &id.name]);
    let filled = fetch(driver, &Statement::with_texts(FILLED, &[&TransactSql.table(&id)])).await?;
    let columns = fetch(driver, &about(COLUMNS)).await?.iter().map(|row| column(row, &filled)).collect();
    let keys = fetch(driver, &about(KEYS)).await?;
    let mut table = Table { id, is_view: found[2].to_string() == "VIEW", columns, ..Table::default() };
    add_keys(&mut table, &keys);
    Ok(Some(table))
}

fn column(row: &[Value], filled: &[Vec<Value>]) -> Column {
    let (base, [length, precision, scale, places]) = (row[1].to_string(), [3, 4, 5, 6].map(|place| row[place].count()));
    let kind = match &*base {
        "bit" => ValueType::Boolean,
        "tinyint" | "smallint" | "int" | "bigint" => ValueType::Integer,
        "decimal" | "numeric" | "money" | "smallmoney" => ValueType::Decimal,
        "float" | "real" => ValueType::Float,
        "date" => ValueType::Date,
        "time" => ValueType::Time,
        "datetime" | "datetime2" | "smalldatetime" => ValueType::Timestamp,
        "datetimeoffset" => ValueType::ZonedTimestamp,
        "binary" | "varbinary" | "image" | "timestamp" => ValueType::Binary,
        "json" => ValueType::Json,
        _ => ValueType::Text,
    };
    let size = match (&*base, length, precision.zip(scale), places) {
        ("varchar" | "nvarchar" | "varbinary", Some(-1), ..) => "(max)".into(),
        ("char" | "nchar" | "binary" | "varchar" | "nvarchar" | "varbinary", Some(length), ..) => format!("({length})"),
        ("decimal" | "numeric", _, Some((precision, scale)), _) => format!("({precision},{scale})"),
        ("time" | "datetime2" | "datetimeoffset", .., Some(places)) => format!("({places})"),
        _ => String::new(),
    };
    let collation = if row[7] == Value::Null { String::new() } else { format!(" COLLATE {}", row[7]) };
    let is = |place: usize| {
        filled
            .iter()
            .any(|facts| facts[0] == row[0] && matches!(facts[place], Value::Boolean(true) | Value::Integer(1)))
    };
    Column {
        name: row[0].to_string(),
        kind,
        scale: scale.or(places).and_then(|scale| scale.try_into().ok()),
        required: row[2].to_string() == "NO",
        is_identity: is(1),
        is_computed: is(2) || base == "timestamp",
        native: format!("{base}{size}{collation}"),
    }
}
