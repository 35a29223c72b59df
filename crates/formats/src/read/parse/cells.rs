//! What every parser produces: for each path, a column of the places where its values stand in the text.
//!
//! No value is copied or converted here. Inference and the Arrow builders then work a column at a time, in tight
//! loops, and neither knows the format.

use std::{collections::HashMap, ops::Range};

use weft_model::Diagnostic;

use super::{
    markup::Scopes,
    patterns::{Pattern, Patterns},
};

/// No column or cell. As a cell's `end`, it says that the text stopped within the cell.
pub const NONE: u32 = u32::MAX;
/// The column of the top-level items: a table's rows, an array's items, or the whole document.
pub const ROOTS: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    /// A JSON string.
    String,
    /// Text that may spell a number or a date.
    Plain,
    /// A spreadsheet's cell that is stored as text.
    Label,
    Object,
    /// A list within a list.
    List,
    Row,
    /// An XML element that holds only elements.
    Element,
    /// An XML element that holds both text and elements.
    Mixed,
}

impl Kind {
    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Boolean | Self::Number | Self::String | Self::Plain | Self::Label)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The cell of the parent column that holds this one. For a top-level item, its document.
    pub parent: u32,
    /// The node in the text, with its quotes or tags.
    pub start: u32,
    pub end: u32,
    /// Its content. Offsets past the text's end are in the decoded text.
    pub from: u32,
    pub to: u32,
    pub kind: Kind,
}

impl Cell {
    #[inline]
    pub fn new(parent: u32, kind: Kind, span: Range<usize>) -> Self {
        let (start, end) = (span.start as u32, span.end as u32);
        Self { parent, start, end, from: start, to: end, kind }
    }

    #[inline]
    pub fn open(parent: u32, kind: Kind, start: usize) -> Self {
        Self::new(parent, kind, start..NONE as usize)
    }

    #[inline]
    pub fn holding(self, content: Range<usize>) -> Self {
        Self { from: content.start as u32, to: content.end as u32, ..self }
    }

    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tie {
    /// A key, element or column.
    #[default]
    Child,
    /// A column that the header gives no name.
    Unnamed,
    Attribute,
    /// All children whose names match a pattern.
    Pattern,
    /// The name by which a node matched a pattern.
    Name,
    /// The items of a list within a list.
    Item,
}

/// How a column hangs from its parent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub tie: Tie,
    pub name: Box<str>,
    pub namespace: Option<Box<str>>,
}

impl Key {
    pub fn new(tie: Tie, name: &str) -> Self {
        Self { tie, name: name.into(), namespace: None }
    }

    pub fn item() -> Self {
        Self::new(Tie::Item, "item")
    }

    pub fn matched_name() -> Self {
        Self::new(Tie::Name, "name")
    }
}

#[derive(Debug, Default)]
pub struct Column {
    pub key: Key,
    pub parent: u32,
    /// In the order of the text. The items of a JSON array stand here one by one, like repeated elements.
    pub cells: Vec<Cell>,
    /// The JSON arrays that those items stand in.
    pub lists: Vec<Cell>,
    pub children: Vec<u32>,
    /// Some parent holds the name more than once.
    pub repeated: bool,
    /// Some value stands in no JSON array.
    pub single: bool,
    /// The child that came first last time, and the sibling that came next: the parsers' predictions.
    pub first: u32,
    pub next: u32,
    /// The element that came next when this one was first seen.
    pub follower: u32,
    /// An XML name as it was last spelled, and the namespace scope in which that led here.
    pub spelled: (Box<str>, u32),
    /// Where a JSON key last stood, from the `{` or `,` to its colon, and whether it was its object's first.
    pub lead: (Range<usize>, bool),
    last_parent: u32,
    wide_index: HashMap<Key, u32>,
    patterns: Vec<Pattern>,
}

impl Column {
    /// Notes that `parent` holds this name. Returns whether it did already.
    #[inline]
    pub fn occurs_in(&mut self, parent: u32) -> bool {
        let again = std::mem::replace(&mut self.last_parent, parent) == parent;
        self.repeated |= again;
        again
    }

    #[inline]
    pub fn push(&mut self, cell: Cell) -> u32 {
        self.cells.push(cell);
        self.cells.len() as u32 - 1
    }
}

/// A row that is left out.
#[derive(Debug)]
pub struct BadRow {
    pub span: Range<usize>,
    pub problem: Diagnostic,
}

pub struct Cells<'t> {
    pub text: &'t str,
    /// Values whose escapes have been resolved.
    pub decoded: String,
    pub columns: Vec<Column>,
    pub bad_rows: Vec<BadRow>,
    /// Each with its offset.
    pub notes: Vec<(usize, Diagnostic)>,
    pub empty_rows: u64,
    /// Where the last row or line began.
    pub last_start: usize,
    /// The first XML document's root element.
    pub root_element: Option<Key>,
    pub scopes: Scopes,
    patterns: &'t Patterns,
}

/// With more names than this, an object's are surely data. They are no longer told apart, and it is kept as it came.
pub const MOST_NAMES: usize = 10_000;
/// Up to this many children, a search is quicker than a hash.
pub const FEW_CHILDREN: usize = 24;

impl<'t> Cells<'t> {
    pub fn new(text: &'t str, patterns: &'t Patterns) -> Self {
        let mut cells = Self {
            text,
            decoded: String::new(),
            columns: Vec::new(),
            bad_rows: Vec::new(),
            notes: Vec::new(),
            empty_rows: 0,
            last_start: 0,
            root_element: None,
            scopes: Scopes::default(),
            patterns,
        };
        cells.add(NONE, Key::default());
        cells
    }

    #[inline]
    pub fn column(&self, id: u32) -> &Column {
        &self.columns[id as usize]
    }

    #[inline]
    pub fn column_mut(&mut self, id: u32) -> &mut Column {
        &mut self.columns[id as usize]
    }

    #[inline(always)]
    pub fn content(&self, cell: &Cell) -> &str {
        let (from, to) = (cell.from as usize, cell.to as usize);
        match to <= self.text.len() {
            true => &self.text[from..to],
            false => &self.decoded[from - self.text.len()..to - self.text.len()],
        }
    }

    /// The offset that the next decoded byte will have.
    #[inline]
    pub fn decoded_end(&self) -> usize {
        self.text.len() + self.decoded.len()
    }

    pub fn keep(&mut self, decoded: &str) -> Range<usize> {
        let from = self.decoded_end();
        self.decoded.push_str(decoded);
        from..self.decoded_end()
    }

    pub fn find(&self, parent: u32, key: &Key) -> Option<u32> {
        let parent = self.column(parent);
        match parent.children.len() <= FEW_CHILDREN {
            true => parent.children.iter().copied().find(|child| self.column(*child).key == *key),
            false => parent.wide_index.get(key).copied(),
        }
    }

    pub fn find_path(&self, path: &[Key]) -> Option<u32> {
        path.iter().try_fold(ROOTS, |column, key| self.find(column, key))
    }

    pub fn path_of(&self, column: u32) -> Vec<Key> {
        let upwards = std::iter::successors(Some(column), |id| Some(self.column(*id).parent));
        let mut path: Vec<Key> = upwards.take_while(|id| *id != ROOTS).map(|id| self.column(id).key.clone()).collect();
        path.reverse();
        path
    }

    /// Adds a column above the top-level items, with a cell for each document.
    pub fn add_documents(&mut self, count: usize) -> u32 {
        let cells = vec![Cell::new(NONE, Kind::Object, 0..0); count];
        self.columns.push(Column { parent: ROOTS, cells, children: vec![ROOTS], ..Column::default() });
        self.columns.len() as u32 - 1
    }

    pub fn find_or_add(&mut self, parent: u32, key: Key) -> u32 {
        self.find(parent, &key).unwrap_or_else(|| self.add(parent, key))
    }

    /// The column of a key or element: that of a name pattern, if one matches.
    pub fn find_or_add_named(&mut self, parent: u32, key: Key) -> u32 {
        let matching = self.column(parent).patterns.iter().find(|pattern| pattern.matches(&key.name));
        let key = matching.map_or(key, |pattern| Key::new(Tie::Pattern, &pattern.list));
        let is_crowded = self.column(parent).children.len() > MOST_NAMES && key.tie == Tie::Child;
        self.find_or_add(parent, if is_crowded { Key::default() } else { key })
    }

    /// Records the name by which the cell that is about to be pushed matched a pattern.
    pub fn name_next_cell(&mut self, column: u32, name: &str, at: usize) {
        let cell = Cell::new(self.column(column).cells.len() as u32, Kind::String, at..at).holding(self.keep(name));
        let names = self.find_or_add(column, Key::matched_name());
        self.column_mut(names).push(cell);
    }

    /// Where each of a column's cells stands. A JSON value that matched a pattern starts with its key.
    pub fn spans(&self, id: u32) -> impl DoubleEndedIterator<Item = Range<usize>> + Clone {
        let column = self.column(id);
        let names = (column.key.tie == Tie::Pattern).then(|| self.find(id, &Key::matched_name())).flatten();
        let starts = &self.column(names.unwrap_or(id)).cells;
        starts.iter().zip(&column.cells).map(|(first, cell)| first.span().start..cell.span().end)
    }

    /// The column that followed `previous` last time, or that came first in `parent`.
    #[inline]
    pub fn predicted(&self, parent: u32, previous: u32) -> u32 {
        if previous == NONE { self.column(parent).first } else { self.column(previous).next }
    }

    pub fn predict(&mut self, parent: u32, previous: u32, column: u32) {
        if previous == NONE {
            self.column_mut(parent).first = column;
        } else {
            self.column_mut(previous).next = column;
        }
    }

    fn add(&mut self, parent: u32, key: Key) -> u32 {
        let id = self.columns.len() as u32;
        let unknown = Column { first: NONE, next: NONE, follower: NONE, last_parent: NONE, ..Column::default() };
        self.columns.push(Column { key, parent, ..unknown });
        if !self.patterns.is_empty() {
            self.column_mut(id).patterns = self.patterns.below(&self.path_of(id));
        }
        if parent != NONE {
            self.column_mut(parent).children.push(id);
            let siblings = self.column(parent);
            if siblings.children.len() > FEW_CHILDREN {
                let unindexed = &siblings.children[siblings.wide_index.len()..];
                let entries: Vec<_> = unindexed.iter().map(|id| (self.column(*id).key.clone(), *id)).collect();
                self.column_mut(parent).wide_index.extend(entries);
            }
        }
        id
    }
}
