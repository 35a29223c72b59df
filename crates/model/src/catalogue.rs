//! What a database holds: tables and views, with their columns and keys.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Field, Structure, Type,
    field::{ValueType, position_of},
    structure::Node,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableId {
    /// Empty for the connection's own schema, and where the system has none.
    pub schema: String,
    pub name: String,
}

impl TableId {
    pub fn named(name: &str) -> Self {
        Self { schema: String::new(), name: name.into() }
    }

    /// Reads `table` or `schema.table`. A part that holds a full stop stands in double quotes.
    pub fn parse(text: &str) -> Self {
        let unquoted = |part: &str| {
            let inner = part.strip_prefix('"')?.strip_suffix('"')?;
            (!inner.replace("\"\"", "").contains('"')).then(|| inner.replace("\"\"", "\""))
        };
        let part = |part: &str| unquoted(part).unwrap_or_else(|| part.into());
        let mut stops = text.match_indices('.').map(|(at, _)| at);
        match stops.find(|at| !text[..*at].contains('"') || unquoted(&text[..*at]).is_some()) {
            Some(at) => Self { schema: part(&text[..at]), name: part(&text[at + 1..]) },
            None => Self::named(&part(text)),
        }
    }
}

/// The text that [`TableId::parse`] reads back. For a setting, pass it through [`crate::expression::literal`].
impl fmt::Display for TableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |part: &str| match part.contains(['.', '"']) {
            true => format!("\"{}\"", part.replace('"', "\"\"")),
            false => part.into(),
        };
        if !self.schema.is_empty() {
            write!(f, "{}.", part(&self.schema))?;
        }
        f.write_str(&part(&self.name))
    }
}

/// One line of a database's list of tables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub id: TableId,
    pub is_view: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub id: TableId,
    pub is_view: bool,
    pub columns: Vec<Column>,
    /// The columns of the primary key, in its order.
    pub key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ValueType,
    /// The type in the database's own words, such as `varchar(40)`.
    pub native: String,
    /// The places of a decimal, or of the seconds of a time or timestamp. `None` where any number of them fit.
    pub scale: Option<u8>,
    pub required: bool,
    /// The database numbers the rows in it.
    pub is_identity: bool,
    /// The database works it out from other columns, and it cannot be written.
    pub is_computed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub parent: TableId,
    pub parent_columns: Vec<String>,
}

impl Table {
    /// The column with the exact name, else the one whose name matches ignoring case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        position_of(name, self.columns.iter().map(|column| &*column.name)).map(|place| &self.columns[place])
    }

    pub fn fields(&self) -> Vec<Field> {
        let field = |column: &Column| Field { name: column.name.clone(), kind: column.kind.into(), children: vec![] };
        self.columns.iter().map(field).collect()
    }

    /// The table, reversed. Each node's description tells its type in the database and its part in the keys.
    pub fn structure(&self) -> Structure {
        let node = |column: &Column| {
            let key = self.key.contains(&column.name).then(|| "primary key".to_owned());
            let identity = column.is_identity.then(|| "identity".to_owned());
            let parents = self.foreign_keys.iter().filter(|key| key.columns.contains(&column.name));
            let facts = [column.native.clone()].into_iter().filter(|native| !native.is_empty()).chain(key);
            let facts = facts.chain(identity).chain(parents.map(|key| format!("refers to {}", key.parent)));
            Node {
                required: column.required && !column.is_identity,
                scale: column.scale.filter(|_| column.kind == ValueType::Decimal),
                description: facts.collect::<Vec<_>>().join(", "),
                ..Node::new(&column.name, column.kind.into())
            }
        };
        let children = self.columns.iter().map(node).collect();
        Structure::new(Node { list: true, children, ..Node::new(&self.id.name, Type::Object) })
    }
}
