use rusqlite::{Connection, OptionalExtension, Result};
use weft_model::{
    catalogue::{Column, ForeignKey, Listed, Table, TableId},
    field::ValueType,
};

use super::values::kind_of;

const LISTED: &str = "SELECT name, type = 'view' FROM sqlite_schema WHERE type IN ('table', 'view')";

pub fn tables(connection: &Connection) -> Result<Vec<Listed>> {
    let mut statement = connection.prepare_cached(&format!("{LISTED} AND name NOT GLOB 'sqlite_*'"))?;
    statement.query_map([], listed)?.collect()
}

fn listed(row: &rusqlite::Row) -> Result<Listed> {
    Ok(Listed { id: TableId::named(&row.get::<_, String>(0)?), is_view: row.get(1)? })
}

fn find(connection: &Connection, name: &str) -> Result<Option<Listed>> {
    connection.prepare_cached(&format!("{LISTED} AND name = ?1 COLLATE NOCASE"))?.query_row([name], listed).optional()
}

pub fn describe(connection: &Connection, name: &str) -> Result<Option<Table>> {
    let Some(Listed { id, is_view }) = find(connection, name)? else { return Ok(None) };
    let key = key_of(connection, &id.name)?;
    let mut statement = connection
        .prepare_cached(r#"SELECT name, type, "notnull", hidden FROM pragma_table_xinfo(?1) WHERE hidden <> 1"#)?;
    let columns = statement.query_map([&id.name], |row| {
        let (name, native): (String, String) = (row.get(0)?, row.get(1)?);
        Ok(Column {
            kind: kind_of(&native).unwrap_or(ValueType::Text),
            scale: None,
            required: row.get(2)?,
            is_identity: key == [&*name] && native.eq_ignore_ascii_case("integer"),
            is_computed: row.get::<_, i64>(3)? > 1,
            name,
            native,
        })
    });
    let columns = columns?.collect::<Result<_>>()?;
    Ok(Some(Table { foreign_keys: foreign_keys(connection, &id.name)?, id, is_view, columns, key }))
}

fn key_of(connection: &Connection, table: &str) -> Result<Vec<String>> {
    let mut statement = connection.prepare_cached("SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk")?;
    statement.query_map([table], |row| row.get(0))?.collect()
}

fn foreign_keys(connection: &Connection, table: &str) -> Result<Vec<ForeignKey>> {
    let mut statement = connection
        .prepare_cached(r#"SELECT seq, "table", "from", "to" FROM pragma_foreign_key_list(?1) ORDER BY id, seq"#)?;
    let (mut rows, mut keys) = (statement.query([table])?, Vec::<ForeignKey>::new());
    while let Some(row) = rows.next()? {
        let mut key = match row.get::<_, i64>(0)? {
            0 => {
                let written: String = row.get(1)?;
                let parent = find(connection, &written)?.map_or_else(|| TableId::named(&written), |found| found.id);
                ForeignKey { parent, ..ForeignKey::default() }
            }
            _ => keys.pop().unwrap_or_default(),
        };
        key.columns.push(row.get(2)?);
        match row.get(3)? {
            Some(column) => key.parent_columns.push(column),
            None => key.parent_columns = key_of(connection, &key.parent.name)?,
        }
        keys.push(key);
    }
    Ok(keys)
}
