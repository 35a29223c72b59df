//! Cells to Arrow arrays, a column at a time.

pub mod scalar;

use std::{borrow::Cow, ops::Range, sync::Arc};

use arrow::{
    array::{ArrayRef, LargeStringBuilder, ListArray, NullArray, StringArray, StructArray, new_null_array},
    buffer::{NullBuffer, OffsetBuffer},
    datatypes::Field,
};
use weft_model::{Diagnostic, format::DecimalMark};

use super::{
    infer::reading::{Member, Part, Reading},
    parse::{
        cells::{Cell, Cells, Column, Key, Kind, NONE, ROOTS, Tie},
        markup::inner_xml,
    },
};
use scalar::Scalar;

/// A cell that does not fit its reading. It was built as a null.
pub struct Misfit {
    pub column: u32,
    pub cell: u32,
    /// The child that is missing or repeated, if the fault is not in the cell's own value.
    pub child: Option<Key>,
    pub problem: Diagnostic,
}

pub struct Builder<'c> {
    cells: &'c Cells<'c>,
    pub misfits: Vec<Misfit>,
    /// For the columns that the caller asks for, the cell behind each value that was built.
    pub traced: Vec<(u32, Vec<u32>)>,
}

impl<'c> Builder<'c> {
    pub fn new(cells: &'c Cells<'c>, traced: impl IntoIterator<Item = u32>) -> Self {
        Self { cells, misfits: Vec::new(), traced: traced.into_iter().map(|column| (column, Vec::new())).collect() }
    }

    /// One value for each top-level item.
    pub fn roots(&mut self, reading: &Reading) -> ArrayRef {
        let all: Vec<u32> = (0..self.cells.column(ROOTS).cells.len() as u32).collect();
        self.values(ROOTS, &all, reading)
    }

    /// One value for each of `picks`: a cell of the column, or `NONE` for a null.
    fn values(&mut self, id: u32, picks: &[u32], reading: &Reading) -> ArrayRef {
        if let Some((_, trace)) = self.traced.iter_mut().find(|(traced, _)| *traced == id) {
            *trace = picks.to_vec();
        }
        self.content(id, picks, reading, false)
    }

    /// `beside_fields` says that the cells' children are read as well, by other members.
    fn content(&mut self, id: u32, picks: &[u32], reading: &Reading, beside_fields: bool) -> ArrayRef {
        let cells = self.cells;
        let column = cells.column(id);
        let present = |pick: &u32| column.cells.get(*pick as usize).filter(|cell| cell.kind != Kind::Null);
        match reading {
            Reading::Null => Arc::new(NullArray::new(picks.len())),
            Reading::Scalar(scalar) => self.scalars(id, picks, scalar, beside_fields),
            Reading::Json => json(cells, picks.iter().map(present)),
            Reading::Markup => {
                Arc::new(picks.iter().map(|pick| Some(inner_xml(cells, present(pick)?))).collect::<StringArray>())
            }
            Reading::Object(members) => self.objects(id, picks, members),
            Reading::List(item) => {
                let valid = self.check(id, picks, "a list", |cell| cell.kind == Kind::List);
                let items = cells.find(id, &Key::item());
                self.lists(items, column.cells.len(), picks, item, valid)
            }
        }
    }

    fn scalars(&mut self, id: u32, picks: &[u32], scalar: &Scalar, beside_fields: bool) -> ArrayRef {
        let cells = self.cells;
        let column = cells.column(id);
        if !column.children.is_empty() || column.single || !column.lists.is_empty() {
            let is_wrapper = |cell: &Cell| beside_fields && cell.kind == Kind::Element;
            self.check(id, picks, "a single value", |cell| cell.kind.is_scalar() || is_wrapper(cell));
        }
        let text_of = |pick: &u32| {
            let cell = column.cells.get(*pick as usize).filter(|cell| cell.kind.is_scalar())?;
            Some(cells.content(cell))
        };
        let is_number = |pick: &u32| column.cells.get(*pick as usize).is_some_and(|cell| cell.kind == Kind::Number);
        let mut misfits = Vec::new();
        let values = if scalar.mark() == Some(DecimalMark::Comma) && picks.iter().any(is_number) {
            // The numbers of JSON and of sheets have a point, whatever those in text have.
            let respell = |pick| text_of(pick).map(|text| text.replace('.', if is_number(pick) { "," } else { "." }));
            let texts: Vec<Option<String>> = picks.iter().map(respell).collect();
            scalar.build(texts.iter().map(Option::as_deref), &mut misfits)
        } else {
            scalar.build(picks.iter().map(text_of), &mut misfits)
        };
        for pick in misfits.into_iter().map(|index| picks[index]) {
            self.misfits.push(Misfit {
                column: id,
                cell: pick,
                child: None,
                problem: scalar.misfit(text_of(&pick).unwrap_or("")),
            });
        }
        values
    }

    /// Which picks are cells that `fit`. Others that are not null are misfits.
    fn check(&mut self, id: u32, picks: &[u32], wanted: &str, fits: impl Fn(&Cell) -> bool) -> Vec<bool> {
        let column = self.cells.column(id);
        let is_valid = |pick: &u32| {
            let Some(cell) = column.cells.get(*pick as usize) else { return false };
            let is_valid = fits(cell);
            if !is_valid && cell.kind != Kind::Null {
                let problem = Diagnostic::error(format!("expected {wanted}, but found {}", describe(cell.kind)));
                self.misfits.push(Misfit { column: id, cell: *pick, child: None, problem });
            }
            is_valid
        };
        picks.iter().map(is_valid).collect()
    }

    fn objects(&mut self, id: u32, picks: &[u32], members: &[Member]) -> ArrayRef {
        let cells = self.cells;
        let content = members.iter().find(|member| member.part == Part::Content);
        let has_name = cells.column(id).key.tie == Tie::Pattern;
        let mut valid = self.check(id, picks, "an object", |cell| match cell.kind {
            Kind::Object | Kind::Row | Kind::Element => true,
            Kind::Mixed => content.is_some_and(|content| content.reading == Reading::Markup),
            Kind::Plain => content.is_some() || cells.content(cell).trim_ascii().is_empty(),
            Kind::Null => has_name,
            _ => has_name && content.is_some(),
        });
        // A nil element may still have attributes.
        let attributes = cells.column(id).children.iter().map(|child| cells.column(*child));
        let attributes: Vec<&Column> = attributes.filter(|child| child.key.tie == Tie::Attribute).collect();
        for (pick, valid) in picks.iter().zip(&mut valid).filter(|(pick, valid)| !**valid && **pick != NONE) {
            *valid =
                attributes.iter().any(|column| column.cells.binary_search_by_key(pick, |cell| cell.parent).is_ok());
        }
        let columns: Vec<ArrayRef> = members.iter().map(|member| self.member(id, picks, member)).collect();
        let fields = members
            .iter()
            .zip(&columns)
            .map(|(member, values)| Field::new(&member.name, values.data_type().clone(), true));
        let objects = StructArray::try_new_with_length(fields.collect(), columns, nulls(valid), picks.len());
        Arc::new(objects.expect("each member has a value for each pick"))
    }

    pub fn member(&mut self, id: u32, picks: &[u32], member: &Member) -> ArrayRef {
        let Some(key) = member.part.key() else { return self.content(id, picks, &member.reading, true) };
        let cells = self.cells;
        let (parent, child) = (cells.column(id), cells.find(id, key));
        if member.required {
            self.require(id, picks, child, member);
        }
        match (&member.part, child) {
            (Part::Many(_), _) => {
                let valid = list_validity(parent, child.map(|child| cells.column(child)), key, picks);
                self.lists(child, parent.cells.len(), picks, &member.reading, valid)
            }
            (Part::Whole(_), Some(child)) => {
                let column = cells.column(child);
                let (lists, singles) =
                    (by_parent(&column.lists, parent, picks), self.only_cells(id, picks, child, true));
                let whole = lists.iter().zip(singles.iter()).map(|(list, single)| {
                    let single = column.cells.get(*single as usize).filter(|cell| cell.kind != Kind::Null);
                    column.lists.get(*list as usize).or(single)
                });
                json(cells, whole)
            }
            (_, Some(child)) => {
                let picks = self.only_cells(id, picks, child, false);
                self.values(child, &picks, &member.reading)
            }
            (_, None) => new_null_array(&member.reading.data_type(), picks.len()),
        }
    }

    /// The one cell that each pick has in `child`. More than one is a misfit.
    fn only_cells<'p>(&mut self, id: u32, picks: &'p [u32], child: u32, may_be_array: bool) -> Cow<'p, [u32]> {
        let (parent, column) = (self.cells.column(id), self.cells.column(child));
        let name = &column.key.name;
        let mut refuse = |cell: u32, cause: String| {
            self.misfits.push(Misfit {
                column: id,
                cell,
                child: Some(column.key.clone()),
                problem: Diagnostic::error(cause),
            });
        };
        for list in column.lists.iter().filter(|_| !may_be_array) {
            refuse(list.parent, format!("`{name}` is a list, but the structure has a single value"));
        }
        if column.repeated {
            for again in column.cells.chunk_by(|a, b| a.parent == b.parent).filter(|run| run.len() > 1) {
                refuse(
                    again[0].parent,
                    format!("`{name}` occurs {} times, but the structure has it once", again.len()),
                );
            }
        }
        let is_in_each = column.cells.len() == parent.cells.len() && !column.repeated && column.lists.is_empty();
        if is_in_each { Cow::Borrowed(picks) } else { Cow::Owned(by_parent(&column.cells, parent, picks)) }
    }

    fn require(&mut self, id: u32, picks: &[u32], child: Option<u32>, member: &Member) {
        let parent = self.cells.column(id);
        let mut has_it = vec![false; parent.cells.len()];
        for column in child.map(|child| self.cells.column(child)).iter() {
            let is_table = parent.cells.first().is_some_and(|cell| cell.kind == Kind::Row);
            let filled = column.cells.iter().filter(|cell| !is_table || cell.kind != Kind::Null);
            filled.chain(&column.lists).for_each(|cell| has_it[cell.parent as usize] = true);
        }
        let lacks_it = |pick: &&u32| {
            has_it.get(**pick as usize) == Some(&false) && parent.cells[**pick as usize].kind != Kind::Null
        };
        for pick in picks.iter().filter(lacks_it) {
            let problem = Diagnostic::error(format!("`{}` is required, but missing", member.name));
            self.misfits.push(Misfit { column: id, cell: *pick, child: member.part.key().cloned(), problem });
        }
    }

    /// For each pick among `parents` cells, the list of its cells in `items`.
    fn lists(
        &mut self,
        items: Option<u32>,
        parents: usize,
        picks: &[u32],
        item: &Reading,
        valid: Vec<bool>,
    ) -> ArrayRef {
        let ranges = items.map(|items| ranges_by_parent(&self.cells.column(items).cells, parents)).unwrap_or_default();
        let (mut offsets, mut item_picks) = (Vec::with_capacity(picks.len() + 1), Vec::new());
        offsets.push(0);
        for (index, pick) in picks.iter().enumerate() {
            if valid[index] {
                item_picks.extend(ranges.get(*pick as usize).cloned().unwrap_or_default());
            }
            offsets.push(item_picks.len() as i32);
        }
        let values = match items {
            Some(items) => self.values(items, &item_picks, item),
            None => new_null_array(&item.data_type(), 0),
        };
        let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
        Arc::new(ListArray::new(field, OffsetBuffer::new(offsets.into()), values, nulls(valid)))
    }
}

/// In JSON a list is null where its key is absent or null. An element that does not occur makes an empty list.
fn list_validity(parent: &Column, child: Option<&Column>, key: &Key, picks: &[u32]) -> Vec<bool> {
    let is_implied = |cell: &Cell| cell.kind != Kind::Null && (cell.kind != Kind::Object || key.tie == Tie::Pattern);
    let mut valid: Vec<bool> = parent.cells.iter().map(is_implied).collect();
    if let Some(child) = child {
        let singles = child.cells.iter().filter(|cell| cell.kind != Kind::Null).take_while(|_| child.single);
        child.lists.iter().chain(singles).for_each(|cell| valid[cell.parent as usize] = true);
    }
    picks.iter().map(|pick| valid.get(*pick as usize) == Some(&true)).collect()
}

/// For each pick in `parent`, the place of its first cell among `cells`, or `NONE`.
fn by_parent(cells: &[Cell], parent: &Column, picks: &[u32]) -> Vec<u32> {
    let mut places = vec![NONE; parent.cells.len()];
    for (place, cell) in cells.iter().enumerate().rev() {
        places[cell.parent as usize] = place as u32;
    }
    picks.iter().map(|pick| places.get(*pick as usize).copied().unwrap_or(NONE)).collect()
}

fn ranges_by_parent(cells: &[Cell], parents: usize) -> Vec<Range<u32>> {
    let (mut ranges, mut start) = (vec![0..0; parents], 0);
    for run in cells.chunk_by(|a, b| a.parent == b.parent) {
        ranges[run[0].parent as usize] = start..start + run.len() as u32;
        start += run.len() as u32;
    }
    ranges
}

fn nulls(valid: Vec<bool>) -> Option<NullBuffer> {
    valid.contains(&false).then(|| valid.into())
}

/// JSON exactly as it came. Values of other formats become strings.
fn json<'c>(cells: &Cells, picked: impl Iterator<Item = Option<&'c Cell>>) -> ArrayRef {
    let mut builder = LargeStringBuilder::new();
    for cell in picked {
        let as_string = |text: &str| serde_json::Value::from(text).to_string();
        match cell.map(|cell| (cell, cell.kind)) {
            None => builder.append_null(),
            Some((cell, Kind::Plain | Kind::Label | Kind::Row)) => builder.append_value(as_string(cells.content(cell))),
            Some((cell, Kind::Element | Kind::Mixed)) => builder.append_value(as_string(&inner_xml(cells, cell))),
            Some((cell, _)) => builder.append_value(&cells.text[cell.span()]),
        }
    }
    Arc::new(builder.finish())
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::Null => "null",
        Kind::Boolean => "a boolean",
        Kind::Number => "a number",
        Kind::String | Kind::Plain | Kind::Label => "text",
        Kind::Object | Kind::Row => "an object",
        Kind::List => "a list",
        Kind::Element => "child elements",
        Kind::Mixed => "text mixed with elements",
    }
}
