use tokio_postgres::{Client, Row, Statement, types::ToSql};
use weft_model::{
    catalogue::{Column, ForeignKey, Listed, Table, TableId},
    field::ValueType,
};

use super::{PostgresDialect, values};
use crate::database::{Dialect, Result};

const TABLES: &str = "
    SELECT n.nspname, c.relname, c.relkind IN ('v', 'm')
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')";

/// A domain counts as the type beneath it.
const COLUMNS: &str = "
    SELECT a.attname, format_type(base.id, base.modifier), base.modifier, a.attnotnull, a.attgenerated <> '',
        a.attidentity <> '' OR coalesce(pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%', false)
    FROM pg_catalog.pg_attribute a
    LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
    CROSS JOIN LATERAL (
        WITH RECURSIVE layers(id, modifier, depth) AS (
            SELECT a.atttypid, a.atttypmod, 0
            UNION ALL
            SELECT t.typbasetype, t.typtypmod, depth + 1
            FROM layers JOIN pg_catalog.pg_type t ON t.oid = layers.id AND t.typtype = 'd')
        SELECT id, modifier FROM layers ORDER BY depth DESC LIMIT 1) base
    WHERE a.attrelid = (SELECT to_regclass($1)) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attnum";

const KEYS: &str = "
    SELECT n.nspname, c.relname,
        ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute
            WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey) ORDER BY array_position(k.conkey, attnum)),
        ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute
            WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey) ORDER BY array_position(k.confkey, attnum))
    FROM pg_catalog.pg_constraint k
    LEFT JOIN pg_catalog.pg_class c ON c.oid = k.confrelid
    LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE k.conrelid = (SELECT to_regclass($1)) AND k.contype IN ('p', 'f')
    ORDER BY k.conname";

pub async fn tables(client: &Client) -> Result<Vec<Listed>> {
    let own = "n.nspname <> 'information_schema' AND n.nspname !~ '^pg_' AND NOT c.relispartition";
    client.query_typed(&format!("{TABLES} AND {own}"), &[]).await?.iter().map(listed).collect()
}

fn listed(row: &Row) -> Result<Listed> {
    Ok(Listed { id: TableId { schema: row.try_get(0)?, name: row.try_get(1)? }, is_view: row.try_get(2)? })
}

/// Every run describes its tables, so a connection plans these queries once.
pub struct Describer([Statement; 3]);

impl Describer {
    pub async fn new(client: &Client) -> Result<Self> {
        let table = format!("{TABLES} AND c.oid = (SELECT to_regclass($1))");
        Ok(Self(tokio::try_join!(client.prepare(&table), client.prepare(COLUMNS), client.prepare(KEYS))?.into()))
    }

    pub async fn describe(&self, client: &Client, id: &TableId) -> Result<Option<Table>> {
        if id.name.is_empty() || id.name.len() > PostgresDialect.longest_name() {
            return Ok(None);
        }
        let name = PostgresDialect.table(id);
        let ([table, columns, keys], name) = (&self.0, [&name as &(dyn ToSql + Sync)]);
        let (table, columns, keys) =
            tokio::try_join!(client.query(table, &name), client.query(columns, &name), client.query(keys, &name))?;
        let Some(Listed { id, is_view }) = table.first().map(listed).transpose()? else { return Ok(None) };
        let columns = columns.iter().map(column).collect::<Result<_>>()?;
        let mut table = Table { id, is_view, columns, ..Table::default() };
        for key in keys {
            match key.try_get(0)? {
                None => table.key = key.try_get(2)?,
                Some(schema) => table.foreign_keys.push(ForeignKey {
                    parent: TableId { schema, name: key.try_get(1)? },
                    columns: key.try_get(2)?,
                    parent_columns: key.try_get(3)?,
                }),
            }
        }
        Ok(Some(table))
    }
}

fn column(row: &Row) -> Result<Column> {
    let (native, modifier): (String, i32) = (row.try_get(1)?, row.try_get(2)?);
    let (kind, scale) = match values::native_type(&native).map(|(.., kind)| *kind) {
        Some(ValueType::Decimal) => {
            (ValueType::Decimal, values::numeric_digits(modifier).map(|(_, scale)| scale as i32))
        }
        Some(kind @ (ValueType::Time | ValueType::Timestamp | ValueType::ZonedTimestamp)) => (kind, Some(modifier)),
        Some(kind) => (kind, None),
        None if native == "money" => (ValueType::Decimal, Some(2)),
        None if native.ends_with("[]") => (ValueType::Json, None),
        None => (ValueType::Text, None),
    };
    Ok(Column {
        name: row.try_get(0)?,
        kind,
        native,
        scale: scale.and_then(|scale| scale.try_into().ok()),
        required: row.try_get(3)?,
        is_computed: row.try_get(4)?,
        is_identity: row.try_get(5)?,
    })
}
