use weft_model::{
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use crate::database::{
    Driver, Result, Statement, Value,
    driver::{listed_by, single},
    fetch,
    keys::add_keys,
};

const TABLES: &str = "SELECT owner, object_name, object_type FROM all_objects WHERE object_type IN ('TABLE', 'VIEW')";
const COLUMNS: &str = "
    SELECT column_name, data_type, nullable, identity_column, virtual_column, data_precision, data_scale, char_length
    FROM all_tab_cols WHERE owner = :1 AND table_name = :2 AND hidden_column = 'NO' ORDER BY column_id";
const KEYS: &str = "
    SELECT c.constraint_name, k.column_name, p.owner, p.table_name, p.column_name
    FROM all_constraints c
    JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
    LEFT JOIN all_cons_columns p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name AND p.position = k.position
    WHERE c.owner = :1 AND c.table_name = :2 AND (c.constraint_type = 'P' OR p.table_name IS NOT NULL)
    ORDER BY c.constraint_name, k.position";

pub async fn tables(driver: &mut dyn Driver) -> Result<Vec<Listed>> {
    listed_by(driver, &format!("{TABLES} AND oracle_maintained = 'N' AND object_name NOT LIKE 'BIN$%'")).await
}

pub async fn describe(driver: &mut dyn Driver, id: &TableId) -> Result<Option<Table>> {
    let own = Statement::plain("SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual");
    let schema = if id.schema.is_empty() { single(driver, &own).await? } else { id.schema.clone() };
    let about = |query: &str| Statement::with_texts(query, &[&schema, &id.name]);
    let found = fetch(driver, &about(&format!("{TABLES} AND owner = :1 AND object_name = :2"))).await?;
    let Some(found) = found.first() else { return Ok(None) };
    let columns = fetch(driver, &about(COLUMNS)).await?.iter().map(|row| column(row)).collect();
    let keys = fetch(driver, &about(KEYS)).await?;
    let id = TableId { schema, name: id.name.clone() };
    let mut table = Table { id, is_view: found[2].to_string() == "VIEW", columns, ..Table::default() };
    add_keys(&mut table, &keys);
    Ok(Some(table))
}

fn column(row: &[Value]) -> Column {
    let (base, [precision, scale, length]) = (row[1].to_string(), [5, 6, 7].map(|place| row[place].count()));
    let kind = match &*base {
        "NUMBER" if super::values::is_integer(precision, scale) => ValueType::Integer,
        "NUMBER" | "FLOAT" => ValueType::Decimal,
        "BINARY_DOUBLE" | "BINARY_FLOAT" => ValueType::Float,
        "BOOLEAN" => ValueType::Boolean,
        "RAW" | "BLOB" | "LONG RAW" => ValueType::Binary,
        "JSON" => ValueType::Json,
        _ if base.ends_with("TIME ZONE") => ValueType::ZonedTimestamp,
        _ if base == "DATE" || base.starts_with("TIMESTAMP") => ValueType::Timestamp,
        _ => ValueType::Text,
    };
    Column {
        name: row[0].to_string(),
        kind,
        scale: if base == "DATE" { Some(0) } else { scale.map(|scale| scale.max(0) as u8) },
        required: row[2].to_string() == "N",
        is_identity: row[3].to_string() == "YES",
        is_computed: row[4].to_string() == "YES",
        native: match (&*base, precision.zip(scale), length) {
            ("NUMBER", Some((precision, scale)), _) => format!("NUMBER({precision},{scale})"),
            ("VARCHAR2" | "CHAR", _, Some(length)) => format!("{base}({length} CHAR)"),
            ("NVARCHAR2" | "NCHAR", _, Some(length)) => format!("{base}({length})"),
            _ => base,
        },
    }
}
