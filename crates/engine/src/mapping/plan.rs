//! A compiled target.

use arrow::datatypes::{DataType, Fields, SchemaRef};
use weft_formats::types::list_of;
use weft_model::steps::sort::Order;

use super::scope::{LevelId, Scopes};
use crate::expression::Compiled;

pub struct Program {
    pub scopes: Scopes,
    pub entries: Vec<Entry>,
    /// In the order in which evaluation reaches them.
    pub links: Vec<LinkPlan>,
    pub schema: SchemaRef,
}

impl Program {
    /// Each source, once for each time that it is read.
    pub fn sources_read(&self) -> impl Iterator<Item = usize> {
        let chains = self.entries.iter().map(|entry| &entry.chain).chain(self.links.iter().map(|link| &link.chain));
        chains.filter_map(|chain| chain.source)
    }
}

/// One way in which a target gets rows.
pub struct Entry {
    pub chain: Chain,
    pub row: Node,
    /// Its links, by their place in the program.
    pub links: std::ops::Range<usize>,
}

/// The way from a source's rows to a frame.
pub struct Chain {
    /// With no source, the chain starts from one row with no fields.
    pub source: Option<usize>,
    pub start: LevelId,
    pub ops: Vec<Op>,
}

/// A source that is indexed by key.
pub struct LinkPlan {
    /// It ends with the keys.
    pub chain: Chain,
    pub end: LevelId,
    pub key_types: Vec<DataType>,
    /// As the user wrote it.
    pub path: String,
    pub setting: String,
    pub reports_orphans: bool,
}

/// One stretch of a loop, from frame to frame.
pub enum Op {
    /// One row for each item of the lists in a column.
    Items {
        list: usize,
        level: LevelId,
    },
    /// One row for each row of a linked source that has the keys. A lookup keeps the rows as they are.
    Link {
        link: usize,
        keys: Vec<Node>,
        level: LevelId,
        is_lookup: bool,
    },
    Filter(Node),
    /// Adds columns for the op that follows. No link from `links_end` on has been reached yet.
    Keys {
        keys: Vec<Node>,
        links_end: usize,
    },
    Sort(Vec<Order>),
    Group {
        keys: usize,
        level: LevelId,
    },
    /// Counts the items of each list.
    Number {
        level: LevelId,
        links_end: usize,
    },
}

/// How to work out one column from a frame.
pub struct Node {
    pub work: Work,
    pub data_type: DataType,
}

pub enum Work {
    Null,
    Slot(usize),
    Formula {
        compiled: Compiled,
        operands: Vec<Node>,
        schema: SchemaRef,
    },
    Object(Fields, Vec<Node>),
    /// An object, with its first member's fields in that member's place.
    Spread(Box<Node>),
    List(Vec<Op>, Box<Node>),
    /// The items of several lists, or single values, in one list.
    Together(Vec<(Node, IsList)>),
    When(Box<Node>, Box<Node>),
    Cast(Box<Node>),
    Required(Box<Node>),
    /// Says where a failure within happened.
    Named {
        node: Box<Node>,
        name: String,
        setting: String,
    },
}

pub type IsList = bool;

impl Node {
    pub fn new(work: Work, data_type: DataType) -> Self {
        Self { work, data_type }
    }

    pub fn null() -> Self {
        Self::new(Work::Null, DataType::Null)
    }

    pub fn list(ops: Vec<Op>, item: Self) -> Self {
        Self { data_type: list_of(item.data_type.clone()), work: Work::List(ops, Box::new(item)) }
    }

    pub fn object(members: Vec<(String, Self)>) -> Self {
        let fields: Fields =
            members.iter().map(|(name, node)| crate::values::field(name, node.data_type.clone())).collect();
        Self::new(
            Work::Object(fields.clone(), members.into_iter().map(|(_, node)| node).collect()),
            DataType::Struct(fields),
        )
    }

    /// A row: the fields of the first member if that is an object, or else that member itself, and then the others.
    pub fn spread(members: Vec<(String, Self)>) -> Self {
        let row = Self::object(members);
        let DataType::Struct(all) = &row.data_type else { return row };
        let first = match all[0].data_type() {
            DataType::Struct(first) => first.clone(),
            DataType::Null => Fields::empty(),
            _ => return row,
        };
        let fields = first.iter().chain(&all[1..]).cloned().collect();
        Self::new(Work::Spread(Box::new(row)), DataType::Struct(fields))
    }

    /// The same type, with more work around it.
    pub fn wrapped(self, work: impl FnOnce(Box<Self>) -> Work) -> Self {
        Self { data_type: self.data_type.clone(), work: work(Box::new(self)) }
    }
}
