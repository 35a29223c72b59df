//! Fixed-width text. Widths count characters, and the spaces around a value are padding.

use std::ops::Range;

use weft_model::{Diagnostic, Structure, Type, format::ReadOptions};

use super::{
    Opening, Syntax,
    cells::{BadRow, Cell, Cells, Key, Kind, NONE},
    csv::{Table, after_line_end},
    header::{self, SAMPLE_ROWS, SampleRow},
};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub widths: Vec<u32>,
    /// The widths were guessed, so none may cut through a word.
    guessed: bool,
    /// The last column takes the rest of the line, unless the options give its width.
    open_ended: bool,
    columns: Vec<Key>,
}

pub fn open(text: &str, options: &ReadOptions, structure: Option<&Structure>) -> Result<Opening, Diagnostic> {
    let skip = options.skip_rows.unwrap_or(0) as usize;
    let sample: Vec<Range<usize>> = lines(text, 0..text.len()).skip(skip).take(SAMPLE_ROWS).collect();
    let nodes = structure.map_or(&[][..], |structure| structure.children_of(&structure.root));
    let declared: Option<Vec<u32>> = nodes.iter().map(|node| node.width).collect();
    let given = Some(options.widths.clone()).filter(|widths| !widths.is_empty()).or(declared).unwrap_or_default();
    if given.contains(&0) {
        return Err(Diagnostic::error("a column's width is 0").advise("Give each width in characters, from 1."));
    }
    let guessed = given.is_empty();
    let widths = if guessed { guess_widths(sample.iter().map(|line| &text[line.clone()])) } else { given };
    let mut layout = Layout {
        widths,
        guessed,
        open_ended: options.widths.is_empty() && (guessed || nodes.last().is_some_and(|last| last.kind == Type::Text)),
        columns: Vec::new(),
    };
    let mut row = Vec::new();
    let rows = sample.into_iter().map(|line| {
        layout.split(text, line.clone(), &mut row);
        let cells = row.iter().map(|cell| text[cell.from as usize..cell.to as usize].to_owned()).collect();
        SampleRow { start: line.start, end: after_line_end(text.as_bytes(), line.end), cells }
    });
    let Some(header) = header::find(&rows.collect::<Vec<_>>(), 0, options, structure) else {
        return Ok(Opening { syntax: Syntax::FixedWidth(layout), start: text.len(), notes: Vec::new() });
    };
    layout.columns = header.columns;
    Ok(Opening { syntax: Syntax::FixedWidth(layout), start: header.start, notes: header.notes })
}

fn lines(text: &str, mut range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let bytes = &text.as_bytes()[..range.end];
    std::iter::from_fn(move || {
        let start = Some(range.start).filter(|start| *start < range.end)?;
        let end = memchr::memchr2(b'\n', b'\r', &bytes[start..]).map_or(range.end, |length| start + length);
        range.start = after_line_end(bytes, end);
        Some(start..end)
    })
}

/// Columns are parted where every line has a space, and each has something in the first line.
fn guess_widths<'t>(lines: impl Iterator<Item = &'t str>) -> Vec<u32> {
    let filled_in = |line: &str| line.chars().map(|c| c != ' ').collect::<Vec<bool>>();
    let lines: Vec<Vec<bool>> = lines.filter(|line| !line.trim().is_empty()).map(filled_in).collect();
    let length = lines.iter().map(Vec::len).max().unwrap_or(0);
    let filled: Vec<bool> = (0..length).map(|at| lines.iter().any(|line| line.get(at) == Some(&true))).collect();
    let is_named = |start: &usize| {
        let mut run = (*start..length).take_while(|at| filled[*at]);
        run.any(|at| lines[0].get(at) == Some(&true))
    };
    let starts = (0..length).filter(|at| filled[*at] && (*at == 0 || !filled[at - 1])).filter(is_named);
    let edges: Vec<usize> = [0].into_iter().chain(starts.skip(1)).chain([length.max(1)]).collect();
    edges.windows(2).map(|pair| (pair[1] - pair[0]) as u32).collect()
}

impl Layout {
    /// Returns what is wrong with the line, if anything.
    fn split(&self, text: &str, line: Range<usize>, row: &mut Vec<Cell>) -> Option<&'static str> {
        let (mut at, mut fault) = (line.start, None);
        row.clear();
        for (index, width) in self.widths.iter().enumerate() {
            let rest = &text[at..line.end];
            let takes_rest = self.open_ended && index + 1 == self.widths.len();
            let end = rest.char_indices().nth(*width as usize).filter(|_| !takes_rest);
            let (padded, after) = rest.split_at(end.map_or(rest.len(), |(end, _)| end));
            if self.guessed && !padded.ends_with(' ') && after.starts_with(|c| c != ' ') {
                fault = Some("a value runs across the edge between two columns");
            }
            let from = at + padded.len() - padded.trim_start_matches(' ').len();
            let content = from..from + padded.trim_matches(' ').len();
            let kind = if content.is_empty() { Kind::Null } else { Kind::Plain };
            row.push(Cell::new(NONE, kind, at..at + padded.len()).holding(content));
            at += padded.len();
        }
        fault.or((!text[at..line.end].trim().is_empty()).then_some("the line is longer than its columns"))
    }
}

pub fn parse(cells: &mut Cells, range: Range<usize>, document: u32, layout: &Layout, last: bool) {
    let mut table = Table::new(cells, &layout.columns, range.clone(), document);
    let mut row = Vec::new();
    for line in lines(cells.text, range) {
        cells.last_start = line.start;
        match layout.split(cells.text, line.clone(), &mut row) {
            Some(cause) => {
                let problem = Diagnostic::error(cause).advise("Set the width of every column.");
                cells.bad_rows.push(BadRow { span: line, problem });
            }
            None if line.is_empty() => {}
            None => table.add(cells, &row, false),
        }
    }
    if last {
        table.finish(cells);
    }
}
