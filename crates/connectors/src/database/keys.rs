//! A table's keys, from the rows of a catalogue.

use weft_model::catalogue::{ForeignKey, Table, TableId};

use super::Value;

/// Each row is a constraint's name and one of its columns, then the parent's schema, table and column, which are null
/// for the primary key. A constraint's rows come together and in order.
pub fn add_keys(table: &mut Table, rows: &[Vec<Value>]) {
    for key in rows.chunk_by(|a, b| a[0] == b[0]) {
        let names = |place: usize| key.iter().map(|row| row[place].to_string()).collect();
        match (&key[0][2], &key[0][3]) {
            (_, Value::Null) => table.key = names(1),
            (schema, name) => table.foreign_keys.push(ForeignKey {
                columns: names(1),
                parent: TableId { schema: schema.to_string(), name: name.to_string() },
                parent_columns: names(4),
            }),
        }
    }
}
