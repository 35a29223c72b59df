use weft_model::{
    catalogue::{Column, Listed, Table, TableId},
    field::ValueType,
};

use crate::database::{
    Driver, Fault, Result, Statement, Value,
    driver::{listed_by, single},
    fetch,
    keys::add_keys,
};

const TABLES: &str = "SELECT table_schema, table_name, table_type FROM information_schema.tables";
const THIS_TABLE: &str = "table_schema = ? AND table_name = ?";

pub async fn tables(driver: &mut dyn Driver) -> Result<Vec<Listed>> {
    let own = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')";
    listed_by(driver, &format!("{TABLES} WHERE {own}")).await
}

pub async fn describe(driver: &mut dyn Driver, id: &TableId) -> Result<Option<Table>> {
    let schema = if id.schema.is_empty() {
        single(driver, &Statement::plain("SELECT DATABASE()")).await?
    } else {
        id.schema.clone()
    };
    let about = |query: String| Statement::with_texts(query, &[&schema, &id.name]);
    let found = fetch(driver, &about(format!("{TABLES} WHERE {THIS_TABLE}"))).await?;
    let Some(found) = found.iter().find(|row| row[1].to_string() == id.name) else { return Ok(None) };
    let id = TableId { schema: found[0].to_string(), name: id.name.clone() };
    let mut table = Table { id, is_view: found[2].to_string().contains("VIEW"), ..Table::default() };

    let facts = "column_name, data_type, column_type, coalesce(numeric_scale, datetime_precision), is_nullable, extra, column_comment, collation_name";
    let columns =
        format!("SELECT {facts} FROM information_schema.columns WHERE {THIS_TABLE} ORDER BY ordinal_position");
    table.columns = fetch(driver, &about(columns)).await?.iter().map(|row| column(row)).collect();
    if driver.version().await?.starts_with("MariaDB") {
        // Its json is text with a check.
        let checks = "SELECT check_clause FROM information_schema.check_constraints WHERE constraint_schema = ? AND table_name = ?";
        let checks = fetch(driver, &about(checks.into())).await?;
        for column in &mut table.columns {
            if checks.iter().any(|check| check[0].to_string() == format!("json_valid(`{}`)", column.name)) {
                column.kind = ValueType::Json;
            }
        }
    }
    let keys = format!(
        "SELECT constraint_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
         FROM information_schema.key_column_usage
         WHERE {THIS_TABLE} AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
         ORDER BY constraint_name, ordinal_position"
    );
    add_keys(&mut table, &fetch(driver, &about(keys)).await?);
    Ok(Some(table))
}

fn column(row: &[Value]) -> Column {
    let [name, base, native, _, nullable, extra, comment] = std::array::from_fn(|place| row[place].to_string());
    let kind = match &*base {
        "tinyint" if native == "tinyint(1)" => ValueType::Boolean,
        "bigint" if native.contains("unsigned") => ValueType::Decimal,
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" | "bit" => ValueType::Integer,
        "decimal" => ValueType::Decimal,
        "float" | "double" => ValueType::Float,
        "date" => ValueType::Date,
        "time" => ValueType::Time,
        "datetime" if comment != "UTC" => ValueType::Timestamp,
        "datetime" | "timestamp" => ValueType::ZonedTimestamp,
        "json" => ValueType::Json,
        "longtext" if comment == "JSON" => ValueType::Json,
        other
            if ["blob", "binary", "geometry", "point", "linestring", "polygon"]
                .iter()
                .any(|end| other.ends_with(end)) =>
        {
            ValueType::Binary
        }
        _ => ValueType::Text,
    };
    Column {
        name,
        kind,
        // A foreign key needs the collation of its parent.
        native: if row[7] == Value::Null { native } else { format!("{native} COLLATE {}", row[7]) },
        scale: row[3].count().and_then(|scale| scale.try_into().ok()),
        required: nullable == "NO",
        is_identity: extra.contains("auto_increment"),
        is_computed: extra.contains("VIRTUAL") || extra.contains("STORED"),
    }
}

pub async fn require_transactions(driver: &mut dyn Driver, table: &Table) -> Result<()> {
    let query = format!(
        "SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
         WHERE {THIS_TABLE} AND transactions = 'NO'"
    );
    match &*single(driver, &Statement::with_texts(query, &[&table.id.schema, &table.id.name])).await? {
        "" => Ok(()),
        engine => {
            Err(Fault::Statement(format!("its engine, {engine}, cannot take back a failed load. Change it to InnoDB")))
        }
    }
}
