//! Cuts a large file into blocks that parse on their own.
//!
//! A block of a JSON or XML document is its *head* (all that came before, less the items of streamed lists), some
//! items, and a *tail* that closes it. So each block is a document, with the values that stand outside the list.
//!
//! Most cuts are guesses: the last place that looks like the start of a record. Parsing the block verifies the guess.
//! Where there is no guess, or it was wrong, a search parses the text and sees where the records are.

use std::{ops::Range, sync::Arc};

use weft_model::Diagnostic;

use super::{
    Context,
    block::{self, Block, Document, Path, as_utf8, whole_characters},
    input::Input,
    limits,
    parse::{
        Syntax,
        cells::{Cell, Cells, Kind, NONE, ROOTS, Tie},
        markup::pieces,
        xml::tag_name,
    },
    pipeline::{Framing, Stop},
    position::Position,
};

pub const BLOCK_BYTES: usize = 1 << 20;
/// A list is streamed once its items take this much of a block.
const STREAMED_BYTES: usize = 128 << 10;

pub struct Cutter {
    pub file: usize,
    input: Input,
    syntax: Arc<Syntax>,
    notes: Vec<Diagnostic>,
    /// What has been read and is in no block yet, and where that starts.
    pending: Vec<u8>,
    origin: Position,
    head: String,
    tail: String,
    streamed: Vec<Path>,
    /// The text around the start of a record, and how much of it stands before the record.
    signature: Option<(Vec<u8>, usize)>,
    /// The head and tail of the first block, which are right only if nothing but the list's end comes late.
    assumed: Option<(usize, String)>,
    /// How many cuts to search for before guessing again, and how many after the next wrong guess.
    searches: (u32, u32),
    begun: bool,
    pub finished: bool,
}

impl Cutter {
    pub fn new(
        context: &Context,
        file: usize,
        mut input: Input,
        mut start: Vec<u8>,
        framing: &Framing,
    ) -> Result<Self, Diagnostic> {
        let mut notes = Vec::new();
        let text = as_utf8(whole_characters(&start), Position::START)?;
        let (syntax, first, origin) = block::open(context, file, &mut input, text, &mut notes)?;
        start.drain(..first);
        Ok(Self {
            file,
            input,
            streamed: if syntax.has_lines() { vec![Path::new()] } else { framing.declared.clone() },
            syntax,
            notes,
            pending: start,
            origin,
            head: String::new(),
            tail: String::new(),
            signature: None,
            assumed: None,
            searches: (0, 0),
            begun: false,
            finished: false,
        })
    }

    fn block_bytes(&self) -> usize {
        BLOCK_BYTES.max(4 * (self.head.len() + self.tail.len()))
    }

    /// Returns whether the file ends within `bytes`.
    fn fill(&mut self, bytes: usize) -> Result<bool, Diagnostic> {
        if !self.input.ended && self.pending.len() <= bytes {
            let missing = bytes + 1 - self.pending.len();
            self.input.fill(&mut self.pending, missing)?;
        }
        Ok(self.pending.len() <= bytes)
    }

    /// The next block, if that needs no search.
    pub fn guess(&mut self) -> Result<Option<Block>, Diagnostic> {
        let bytes = self.block_bytes();
        if self.fill(bytes)? {
            return Ok(Some(self.take(self.pending.len())));
        }
        let text = &self.pending[..=bytes];
        let cut = match &self.signature {
            _ if self.searches.0 > 0 => None,
            _ if self.syntax.has_lines() => last_line_start(text, matches!(*self.syntax, Syntax::Csv(_))),
            Some((signature, lead)) => last_record_start(text, signature, *lead),
            None => None,
        };
        Ok(cut.filter(|cut| *cut > 0).map(|cut| self.take(cut)))
    }

    /// Takes back blocks, the first of which was cut in the wrong place.
    pub fn rewind<'b>(&mut self, blocks: impl Iterator<Item = &'b Block>) {
        let mut text = Vec::new();
        for (index, block) in blocks.enumerate() {
            if index == 0 {
                (self.origin, self.notes, self.begun) =
                    (block.documents[0].origin, block.notes.clone(), !block.is_first);
            }
            text.append(&mut block.body_of(&block.documents[0]));
        }
        text.append(&mut self.pending);
        self.pending = text;
        self.searches = (self.searches.1 + 1, self.searches.1 * 2 + 1);
        self.finished = false;
    }

    /// The next block, cut where a parse shows that a record starts. All earlier cuts must have been verified.
    pub fn search(&mut self, context: &Context, framing: &Framing) -> Result<Block, Stop> {
        self.searches.0 = self.searches.0.saturating_sub(1);
        let is_uncut = framing.uncut && !self.syntax.has_lines();
        let mut bytes = if is_uncut { limits::RECORD_BYTES } else { self.block_bytes() };
        loop {
            if self.fill(bytes)? {
                return Ok(self.take(self.pending.len()));
            }
            if let Some(block) = if is_uncut { None } else { self.search_within(bytes, context, framing)? } {
                return Ok(block);
            }
            if bytes >= limits::RECORD_BYTES {
                return Err(self.origin.mark(limits::record_too_large()).into());
            }
            bytes = limits::RECORD_BYTES.min(bytes * 2);
        }
    }

    fn search_within(&mut self, bytes: usize, context: &Context, framing: &Framing) -> Result<Option<Block>, Stop> {
        let text = [&self.head, as_utf8(whole_characters(&self.pending[..bytes]), self.origin)?].concat();
        let body_start = self.head.len();
        let mut cells = Cells::new(&text, &context.patterns);
        if let Some(error) =
            self.syntax.parse(&mut cells, 0..text.len(), 0, false).err().filter(|error| !error.truncated)
        {
            let before = &text.as_bytes()[body_start..error.offset.max(body_start)];
            return Err(self.syntax.advance(self.origin, before).mark(error.problem).into());
        }
        if self.syntax.has_lines() {
            return Ok((cells.last_start > 0).then(|| self.take(cells.last_start)));
        }
        let is_xml = matches!(*self.syntax, Syntax::Xml);
        let search = Search { cells: &cells, streamed: &self.streamed, body_start };
        let Some(found) = (if is_xml { search.in_xml() } else { search.in_json() }) else { return Ok(None) };
        for column in found.columns {
            let path = cells.path_of(column);
            if self.streamed.contains(&path) {
                continue;
            }
            if !framing.lenient && cells.spans(column).any(|item| item.start < body_start) {
                return Err(Stop::Declare(path));
            }
            self.streamed.push(path);
        }
        let head = without_items(&cells, &self.streamed, body_start..found.cut);
        let rest = framing.skeletons.get(&self.file).and_then(|skeleton| skeleton.get(head.len()..));
        let rest = rest.unwrap_or(&found.closers);
        self.assumed.get_or_insert_with(|| (head.len(), rest.to_owned()));
        let needs_comma = !is_xml && rest.trim_ascii_start().starts_with('"');
        self.tail = [if needs_comma { "," } else { "" }, rest].concat();
        self.signature = Some(signature_of(&text, found.cut, is_xml));
        let block = self.take(found.cut - body_start);
        self.head = head;
        Ok(Some(block))
    }

    fn take(&mut self, length: usize) -> Block {
        self.finished = length == self.pending.len() && self.input.ended;
        let tail = if self.finished { "" } else { &self.tail };
        let mut text = [self.head.as_bytes(), &self.pending[..length], tail.as_bytes()].concat();
        let body = self.head.len()..self.head.len() + length;
        let last = text[..body.end].trim_ascii_end().len().checked_sub(1).filter(|last| body.contains(last));
        let comma = last.filter(|last| text[*last] == b',' && !self.finished && matches!(*self.syntax, Syntax::Json));
        comma.inspect(|comma| text[*comma] = b' ');
        let document =
            Document { file: self.file, syntax: self.syntax.clone(), range: 0..text.len(), body, origin: self.origin };
        self.origin = self.syntax.advance(self.origin, &self.pending[..length]);
        self.pending.drain(..length);
        let (notes, is_first) = (std::mem::take(&mut self.notes), !std::mem::replace(&mut self.begun, true));
        Block {
            text,
            documents: vec![document],
            notes,
            streamed: self.streamed.clone(),
            is_first,
            continues: !self.finished,
            comma,
        }
    }

    /// Whether the blocks had the right tail, now that the document without its records is known.
    pub fn assumed_rightly(&self, skeleton: &str) -> bool {
        let solid = |text: &str| text.split_ascii_whitespace().collect::<String>();
        self.assumed.as_ref().is_none_or(|(head, tail)| skeleton.get(*head..).map(solid) == Some(solid(tail)))
    }
}

fn last_line_start(text: &[u8], has_quotes: bool) -> Option<usize> {
    // The last byte may be the first half of `\r\n`.
    let text = &text[..text.len() - 1];
    let last_end = memchr::memrchr(b'\n', text).or_else(|| memchr::memrchr(b'\r', &text[..text.len() - 1]))?;
    let quotes_in = |text: &[u8]| if has_quotes { memchr::memchr_iter(b'"', text).count() } else { 0 };
    let (mut end, mut quotes) = (last_end, quotes_in(&text[..last_end]));
    // A line end after an odd number of quotes is within a value, unless some quote is a stray one.
    for earlier in memchr::memrchr_iter(text[last_end], &text[..last_end]).take(200) {
        if quotes % 2 == 1 {
            (end, quotes) = (earlier, quotes - quotes_in(&text[earlier..end]));
        }
    }
    Some(if quotes % 2 == 0 { end } else { last_end } + 1)
}

fn signature_of(text: &str, start: usize, is_xml: bool) -> (Vec<u8>, usize) {
    let indent = &text[text[..start].trim_ascii_end().len()..start];
    let record = &text[start..];
    let (lead, opening) = match record.as_bytes()[0] {
        _ if is_xml => (&indent[indent.rfind('\n').unwrap_or(0)..], 1 + tag_name(record).len()),
        b'{' => (indent, record.bytes().take(200).position(|byte| byte == b':').unwrap_or(1)),
        b'[' | b'"' => (indent, 1),
        _ => (indent, 0),
    };
    let lead = [if is_xml { "" } else { "," }, lead].concat();
    ([&lead, &record[..opening]].concat().into_bytes(), lead.len())
}

fn last_record_start(text: &[u8], signature: &[u8], lead: usize) -> Option<usize> {
    let is_record = |at: &usize| match (signature.get(lead), text.get(at + signature.len())) {
        (_, None) => false,
        (Some(b'<'), Some(next)) => next.is_ascii_whitespace() || b"/>".contains(next),
        (None, Some(next)) => next.is_ascii_alphanumeric() || *next == b'-',
        _ => true,
    };
    memchr::memmem::rfind_iter(text, signature).find(is_record).map(|at| at + lead)
}

/// Looks for a place to cut, in the cells of a text that stops part way.
struct Search<'s> {
    cells: &'s Cells<'s>,
    streamed: &'s [Path],
    body_start: usize,
}

struct Found {
    /// The lists that are open there.
    columns: Vec<u32>,
    /// The start of their last item.
    cut: usize,
    closers: String,
}

impl Search<'_> {
    fn open_cell(&self, column: u32) -> Option<&Cell> {
        self.cells.column(column).cells.last().filter(|cell| cell.end == NONE)
    }

    /// Whether a column is streamed, or ought to be.
    fn is_list(&self, column: u32) -> bool {
        self.is_long(column) || self.streamed.contains(&self.cells.path_of(column))
    }

    fn is_long(&self, column: u32) -> bool {
        let items = self.cells.spans(column).filter(|item| item.start >= self.body_start);
        let lengths = items.map(|item| item.end.min(self.cells.text.len()) - item.start);
        lengths.clone().count() > 1 && lengths.sum::<usize>() >= STREAMED_BYTES
    }

    /// A cut before the last item of `columns`, if any item is left before it.
    fn before_last(&self, columns: Vec<u32>, closers: &str) -> Option<Found> {
        let cut = columns.iter().filter_map(|id| self.cells.spans(*id).next_back()).map(|item| item.start).max()?;
        let earlier = self.streamed.iter().filter_map(|path| self.cells.find_path(path)).chain(columns.clone());
        let mut items = earlier.flat_map(|id| self.cells.spans(id));
        let has_items = items.any(|item| (self.body_start..cut).contains(&item.start));
        has_items.then(|| Found { columns, cut, closers: closers.to_owned() })
    }

    /// In the outermost array that is open, or among the members of an object that match a name pattern.
    fn in_json(&self) -> Option<Found> {
        let has_open_list = |id: u32| self.cells.column(id).lists.last().is_some_and(|list| list.end == NONE);
        let (mut column, mut closers) = (ROOTS, String::new());
        while !has_open_list(column) {
            self.open_cell(column).filter(|cell| cell.kind == Kind::Object)?;
            closers.push('}');
            let mut children = self.cells.column(column).children.iter().copied();
            let is_pattern = |child: &u32| self.cells.column(*child).key.tie == Tie::Pattern;
            if let Some(entries) = children.clone().filter(is_pattern).find(|child| self.is_list(*child)) {
                return self.before_last(vec![entries], &closers);
            }
            column = children
                .find(|child| !is_pattern(child) && (has_open_list(*child) || self.open_cell(*child).is_some()))?;
        }
        self.is_list(column).then(|| self.before_last(vec![column], &format!("]{closers}")))?
    }

    /// In the outermost open element that has a long run of children.
    fn in_xml(&self) -> Option<Found> {
        let (mut column, mut closers) = (ROOTS, String::new());
        loop {
            closers = format!("</{}>{closers}", tag_name(&self.cells.text[self.open_cell(column)?.span().start..]));
            let children = self.cells.column(column).children.iter().copied();
            let elements = children.filter(|id| matches!(self.cells.column(*id).key.tie, Tie::Child | Tie::Pattern));
            let (lists, others): (Vec<u32>, Vec<u32>) = elements.partition(|id| self.is_list(*id));
            if let Some(found) = self.before_last(lists, &closers) {
                return Some(found);
            }
            column = others
                .into_iter()
                .find(|id| self.cells.column(*id).cells.len() == 1 && self.open_cell(*id).is_some())?;
        }
    }
}

/// The text of `body` around the streamed items that start in it.
fn gaps(cells: &Cells, streamed: &[Path], body: Range<usize>) -> Vec<Range<usize>> {
    let columns = streamed.iter().filter_map(|path| cells.find_path(path));
    let items = columns.flat_map(|column| cells.spans(column));
    let mut items: Vec<Range<usize>> = items.filter(|item| body.contains(&item.start)).collect();
    items.sort_by_key(|item| item.start);
    let (mut gaps, mut at) = (Vec::with_capacity(items.len() + 1), body.start);
    for item in items.into_iter().chain(std::iter::once(body.end..body.end)) {
        gaps.push(at.min(item.start)..item.start);
        at = at.max(item.end);
    }
    // An item that runs past the body's end makes this last gap run backwards.
    gaps.extend((at > body.end).then_some(at..body.end));
    gaps
}

/// What may stand between two items, and is no value.
fn is_filler(gap: &str, is_xml: bool) -> bool {
    let is_aside = |piece: &str| {
        (piece.starts_with("<!--") && piece.ends_with("-->")) || (piece.starts_with("<?") && piece.ends_with("?>"))
    };
    match gap.trim_ascii() {
        "" => true,
        solid if is_xml => pieces(solid).all(|piece| piece.trim_ascii().is_empty() || is_aside(piece)),
        solid => solid == ",",
    }
}

/// The text up to the end of `body`, less the streamed items in it.
pub fn without_items(cells: &Cells, streamed: &[Path], body: Range<usize>) -> String {
    let mut text = cells.text[..body.start].to_owned();
    let gaps = gaps(cells, streamed, body).into_iter().filter_map(|gap| cells.text.get(gap));
    let is_xml = cells.root_element.is_some();
    for gap in gaps.filter(|gap| !is_filler(gap, is_xml)) {
        // Other members may stand among a JSON object's entries, whose commas then have to go. A head must keep its
        // length, by which the tail is found.
        let end = text.trim_ascii_end().len();
        match (text[..end].chars().next_back().filter(|_| !is_xml), gap.trim_ascii_start().split_at_checked(1)) {
            (Some('{' | ','), Some((",", members))) => text.push_str(members),
            (Some(','), Some(("}", _))) => {
                text.replace_range(end - 1..end, " ");
                text.push_str(gap);
            }
            _ => text.push_str(gap),
        }
    }
    text
}

/// Whether a guessed block holds whole items and nothing else, so that the next one starts where it assumes.
pub fn is_well_cut(block: &Block, cells: &Cells) -> bool {
    let is_between_items = |gap| cells.text.get(gap).is_some_and(|gap| is_filler(gap, cells.root_element.is_some()));
    block.documents[0].syntax.has_lines()
        || gaps(cells, &block.streamed, block.body()).into_iter().all(is_between_items)
}
