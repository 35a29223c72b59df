//! Where a table starts, and what its columns are called. CSV, sheets and fixed width share these rules.

use std::collections::{HashMap, HashSet};

use weft_model::{
    Diagnostic, Structure,
    field::{free_name, position_of},
    format::{DecimalMark, ReadOptions},
};

use super::cells::{Key, Tie};
use crate::read::{
    infer::number::Number,
    position::{counted, excerpt},
};

/// How many of a table's first rows are looked at.
pub const SAMPLE_ROWS: usize = 200;

pub struct SampleRow {
    pub start: usize,
    pub end: usize,
    pub cells: Vec<String>,
}

impl SampleRow {
    /// The cells up to the last one that is filled.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Years and periods may name columns, but a header's first name is no number, and none has a fraction.
    fn starts_like_data(&self) -> bool {
        let mut filled = self.cells.iter().filter(|cell| !cell.is_empty());
        let is_year = |cell: &String| cell.parse().is_ok_and(|year: u16| (1900..2200).contains(&year));
        filled.clone().any(|cell| is_number(cell) && cell.contains(['.', ',']))
            || filled.next().is_some_and(|first| is_number(first) && !is_year(first))
    }

    fn is_numbers(&self) -> bool {
        self.extent() > 0 && self.cells.iter().all(|cell| cell.is_empty() || is_number(cell))
    }
}

pub fn is_number(cell: &str) -> bool {
    [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|mark| Number::parse(cell.trim(), Some(mark)).is_some())
}

pub struct Header {
    pub columns: Vec<Key>,
    /// The first sample row that belongs to the table.
    pub first_row: usize,
    /// Where the data begins.
    pub start: usize,
    pub notes: Vec<Diagnostic>,
}

/// `rows` begin after those that the options skip. The table gets at least `width` columns.
pub fn find(rows: &[SampleRow], width: usize, options: &ReadOptions, structure: Option<&Structure>) -> Option<Header> {
    let first_row = match (options.skip_rows, options.header) {
        (None, None | Some(true)) => after_titles(rows),
        _ => rows.iter().position(|row| row.extent() > 0),
    }?;
    let (first, below) = (&rows[first_row], &rows[first_row + 1..]);
    let has_header = options.header.unwrap_or_else(|| !first.is_numbers() || below.iter().any(|row| row.extent() > 0));
    let mut notes = Vec::from_iter(skipped(&rows[..first_row]));
    if options.header.is_none() && has_header && first.is_numbers() {
        let note = Diagnostic::note("the first row holds only numbers, and was taken for the header");
        notes.push(note.advise("If it is data, turn the header off (--no-header)."));
    }
    let declared = structure.map_or(&[][..], |structure| structure.children_of(&structure.root));
    let declared = declared.iter().map(|node| node.name.as_str());
    let mut names: Vec<&str> = if has_header {
        let as_declared = |name: &'_ str| position_of(name, declared.clone()).and_then(|at| declared.clone().nth(at));
        first.cells.iter().map(|name| as_declared(name).unwrap_or(name)).collect()
    } else {
        let widest = below.iter().map(SampleRow::extent).fold(first.cells.len(), usize::max);
        declared.clone().chain(std::iter::repeat("")).take(widest.max(declared.len())).collect()
    };
    names.resize(width.max(names.len()), "");
    let columns = keys_of(&names, has_header);
    Some(Header { columns, first_row, start: if has_header { first.end } else { first.start }, notes })
}

/// The first row that is neither empty nor a title.
fn after_titles(rows: &[SampleRow]) -> Option<usize> {
    let mut extents: Vec<usize> = rows.iter().map(SampleRow::extent).filter(|extent| *extent > 0).collect();
    extents.sort_unstable_by(|a, b| b.cmp(a));
    // One overlong row does not make the table wide.
    let width = *extents.get((extents.len() / 4).max(1)).or(extents.first())?;
    let first_filled = rows.iter().position(|row| row.extent() > 0)?;
    let first_full = rows.iter().position(|row| row.extent() >= width)?;
    let last_gap = rows[..first_full].iter().rposition(|row| row.extent() == 0);
    let below_gap = last_gap.map_or(0, |gap| gap + 1);
    let header = (below_gap..=first_full).find(|row| rows[*row].extent() * 2 > width)?;
    // Short rows are titles only above what can be a header. Else the first is the header, and the rest are too long.
    let has_number = |row: &SampleRow| row.cells.iter().any(|cell| is_number(cell));
    let is_barely_short = width == 2 && header == first_filled + 1 && rows[first_filled].cells.len() == 1;
    let can_be_header =
        !rows[header].starts_like_data() && (!is_barely_short || rows[header + 1..].iter().any(has_number));
    Some(if can_be_header { header } else { first_filled })
}

fn skipped(rows: &[SampleRow]) -> Option<Diagnostic> {
    let first = rows.iter().flat_map(|row| &row.cells).find(|cell| !cell.is_empty())?;
    let count = counted(rows.iter().filter(|row| row.extent() > 0).count() as u64, "title row");
    let note = Diagnostic::note(format!("skipped {count} above the table, starting with {}", excerpt(first)));
    Some(note.advise("If the table starts elsewhere, set the rows to skip."))
}

/// A warning if a table's last row calls itself a total. It may as well be data, so it is kept.
pub fn closing_total(first_value: &str) -> Option<Diagnostic> {
    const WORDS: [&str; 9] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "total général"];
    let word = first_value.trim().trim_end_matches([':', ' ']).to_lowercase();
    let warning =
        Diagnostic::warning(format!("the last row starts with {}, and is read as data", excerpt(first_value)));
    WORDS.contains(&&*word).then(|| warning.advise("If it is a total, filter it out, or it will be counted twice."))
}

/// Blank and repeated names get generated ones, which never take a name that the header has.
fn keys_of(names: &[&str], has_header: bool) -> Vec<Key> {
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_string()).collect();
    // The last number that each name was given, so that a thousand alike cost no more than a thousand steps.
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut keys = Vec::new();
    for (index, name) in names.iter().copied().enumerate() {
        let number = numbers.entry(name).or_default();
        *number += 1;
        let free = match *number {
            _ if name.is_empty() => free_name(&format!("column_{}", index + 1), |other| taken.contains(other)),
            1 => name.to_owned(),
            _ => {
                *number = (*number..).find(|next| !taken.contains(&format!("{name}_{next}"))).unwrap_or_default();
                format!("{name}_{number}")
            }
        };
        keys.push(Key::new(if name.is_empty() && has_header { Tie::Unnamed } else { Tie::Child }, &free));
        taken.insert(free);
    }
    keys
}
