//! How one system spells SQL. The defaults are the standard's.

use weft_model::{
    catalogue::{Column, Table, TableId},
    field::ValueType,
};

use super::{Agreement, Comparison, Test, Value};

pub trait Dialect: Sync {
    /// The bound value with this number, from 1.
    fn placeholder(&self, number: usize) -> String;

    /// A new column's type. Its `kind`, `scale` and `is_identity` are set, and its `native` where it must be the same
    /// as its parent's, in which case this is not asked. `is_key` says that it is part of the primary key.
    fn column_type(&self, column: &Column, is_key: bool) -> String;

    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn table(&self, id: &TableId) -> String {
        match &*id.schema {
            "" => self.quote(&id.name),
            schema => format!("{}.{}", self.quote(schema), self.quote(&id.name)),
        }
    }

    /// Without schemas, a full stop is just a part of a table's name.
    fn has_schemas(&self) -> bool {
        true
    }

    /// Whether a table takes any fields, nested ones too. Its columns are then only those of a sample.
    fn is_schemaless(&self) -> bool {
        false
    }

    /// Whether the column keeps each value in the type that it comes with.
    fn takes_any_type(&self, _column: &Column) -> bool {
        false
    }

    /// The most bytes of a name, where the system would cut a longer one short without a word.
    fn longest_name(&self) -> usize {
        usize::MAX
    }

    /// What a SELECT lists to read the column.
    fn read_column(&self, column: &Column) -> String {
        self.quote(&column.name)
    }

    /// What is written to the column or compared with it, given the placeholder.
    fn bound(&self, _column: &Column, placeholder: String) -> String {
        placeholder
    }

    /// The left side of a comparison with a value of the column's Weft type.
    fn compared(&self, column: &Column, _value: Option<&Value>) -> String {
        self.quote(&column.name)
    }

    /// What gives a stable order to a table that has no primary key.
    fn natural_order(&self, _table: &Table, _is_filtered: bool) -> Option<String> {
        None
    }

    /// A whole SELECT, cut to its first rows.
    fn limited(&self, select: String, rows: u64) -> String {
        format!("{select} LIMIT {rows}")
    }

    /// An INSERT of one row that names no column.
    fn insert_defaults(&self, table: &Table) -> String {
        format!("INSERT INTO {} DEFAULT VALUES", self.table(&table.id))
    }

    fn drop_table(&self, id: &TableId) -> String {
        format!("DROP TABLE {}", self.table(id))
    }

    /// Whether a later Filter's test can be left to the database.
    fn agreement(&self, test: &Test) -> Agreement {
        usual_agreement(test)
    }

    /// Whether creating a table commits the open transaction. If so, it is done on another connection.
    fn creating_commits(&self) -> bool {
        false
    }

    /// Whether a script with bound values must be cut at its semicolons, and sent a statement at a time.
    fn splits_scripts(&self) -> bool {
        false
    }

    /// The statement for this, if the system needs one.
    fn transaction(&self, action: Transaction) -> Option<&'static str> {
        Some(action.in_standard_sql())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transaction {
    Begin,
    /// What follows must not be able to change anything. It always ends with `Rollback`.
    BeginReading,
    Commit,
    Rollback,
    /// Sets a savepoint. There is one at a time, and it ends with `Keep` or `Undo`.
    Mark,
    Keep,
    Undo,
}

impl Transaction {
    pub fn in_standard_sql(self) -> &'static str {
        match self {
            Self::Begin => "START TRANSACTION",
            Self::BeginReading => "START TRANSACTION READ ONLY",
            Self::Commit => "COMMIT",
            Self::Rollback => "ROLLBACK",
            Self::Mark => "SAVEPOINT weft",
            Self::Keep => "RELEASE SAVEPOINT weft",
            Self::Undo => "ROLLBACK TO SAVEPOINT weft; RELEASE SAVEPOINT weft",
        }
    }
}

/// Collations order text in their own ways and find more texts equal than Weft does. Floats may be narrower, and json
/// has a null of its own.
pub fn usual_agreement(test: &Test) -> Agreement {
    use ValueType::*;
    match (test.column.kind, test.comparison) {
        (Json, _) => Agreement::Differs,
        (_, Comparison::IsNull | Comparison::IsNotNull) => Agreement::Same,
        (Integer | Decimal | Date | Timestamp | ZonedTimestamp, _) => Agreement::Same,
        (Text, Comparison::Equal) => Agreement::Wider,
        _ => Agreement::Differs,
    }
}
