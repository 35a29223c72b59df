//! What all text formats share: rows are spelled on all cores, and written in order inside a frame.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use arrow::{
    array::{Array, AsArray, RecordBatch, StructArray},
    datatypes::{DataType, Schema, SchemaRef},
};
use rayon::prelude::*;
use weft_model::Diagnostic;

use super::{
    Encoder, Existing, Refusal, Sink, Target,
    charset::Charset,
    existing::{cannot_append, unreadable},
    nesting::HOLE,
};

/// A schema with this one field holds the pieces of a document that is already spelled.
pub const VERBATIM: &str = "#verbatim";

/// Short enough for its text to stay in the processor's cache, and long enough to be worth a task.
const ROWS_PER_TASK: usize = 256;

/// Appends one row, in UTF-8.
pub(super) type SpellRow = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), Diagnostic> + Sync>;

/// Prepares a batch for spelling.
pub(super) type Compile = Box<dyn Fn(&Target, &StructArray) -> Result<SpellRow, Diagnostic> + Send + Sync>;

/// Lays out a file for these fields. If there is an existing file, it also copies what stays of it.
pub(super) type Begin = fn(&Target, &Schema, Option<(&Existing, &mut Sink)>) -> Result<Layout, Diagnostic>;

pub(super) struct Layout {
    pub charset: Charset,
    /// Characters that the charset lacks are written as XML references.
    pub references: bool,
    pub frame: Frame,
    pub compile: Compile,
    pub notes: Vec<Diagnostic>,
}

/// The text around and between the rows.
#[derive(Default)]
pub(super) struct Frame {
    pub before: String,
    pub between: String,
    pub after: String,
    /// What stands in place of all three when there are no rows, if it is not `before` and `after`.
    pub without_rows: Option<String>,
    /// The one row is the whole document.
    pub single: bool,
    /// Replaces `before` and `after`, with a hole between them, where they hold values of the first row.
    pub late: Option<Arc<OnceLock<String>>>,
    /// The fields that make a list's item, where the others stand around the list.
    pub item_fields: Option<Vec<usize>>,
}

impl Frame {
    /// Reading gives one such row for a document whose list is empty, to keep the values around the list.
    fn lacks_items(&self, rows: &RecordBatch) -> bool {
        let all_null = |fields: &Vec<usize>| fields.iter().all(|field| rows.column(*field).logical_null_count() == 1);
        rows.num_rows() == 1 && self.item_fields.as_ref().is_some_and(all_null)
    }
    fn ends(&self) -> [&str; 2] {
        match self.late.as_ref().and_then(|late| late.get()?.split_once(HOLE)) {
            Some((before, after)) => [before, after],
            None => [&self.before, &self.after],
        }
    }
}

impl Layout {
    pub fn new(charset: Charset, frame: Frame, compile: Compile) -> Self {
        Self { charset, references: false, frame, compile, notes: Vec::new() }
    }

    fn put(&self, text: &str, sink: &mut Sink) -> Result<(), Diagnostic> {
        let mut bytes = text.as_bytes().to_vec();
        self.charset.encode_from(0, &mut bytes, self.references)?;
        sink.put(&bytes)
    }

    /// Each row comes with the frame's `between` before it.
    fn spell(&self, spell_row: &SpellRow, rows: Range<usize>) -> (Vec<u8>, Vec<Refusal>) {
        let (mut text, mut refusals) = (Vec::new(), Vec::new());
        for row in rows.clone() {
            let start = text.len();
            text.extend_from_slice(self.frame.between.as_bytes());
            let spelled = spell_row(row, &mut text);
            if let Err(problem) = spelled.and_then(|()| self.charset.encode_from(start, &mut text, self.references)) {
                text.truncate(start);
                refusals.push(Refusal { row, problem });
            }
            if row == rows.start {
                text.reserve((text.len() * rows.len()).min(1 << 20));
            }
        }
        (text, refusals)
    }
}

pub(super) struct TextFile {
    target: Target,
    begin: Begin,
    sink: Sink,
    existing: Option<Existing>,
    layout: Option<Layout>,
    rows_written: usize,
    /// A first row that stands for an empty list, unless more rows follow.
    held: Option<RecordBatch>,
}

impl TextFile {
    pub fn new(target: Target, begin: Begin, sink: Sink, existing: Option<Existing>) -> Self {
        Self { target, begin, sink, existing, layout: None, rows_written: 0, held: None }
    }

    fn write_rows(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        let layout = self.layout.as_ref().expect("a writer starts its encoder first");
        let (count, rows) = (rows.num_rows(), StructArray::from(rows.clone()));
        let spell_row = (layout.compile)(&self.target, &rows)?;
        // A batch of few rows may be one of large documents, which are worth sharing out too.
        let step = count.div_ceil(4 * rayon::current_num_threads()).clamp(16, ROWS_PER_TASK);
        let tasks = (0..count).into_par_iter().step_by(step).map(|first| first..count.min(first + step));
        let spelled: Vec<_> = tasks.map(|rows| (rows.len(), layout.spell(&spell_row, rows))).collect();

        let mut all_refusals = Vec::new();
        for (tried, (text, refusals)) in spelled {
            let (mut text, written) = (&text[..], tried - refusals.len());
            if layout.frame.single && self.rows_written + written > 1 {
                return Err(Diagnostic::error("each row is to be a whole document, but two rows claim this file")
                    .advise("Put a field such as ${id} in the file's name, or nest the rows into one first."));
            }
            if self.rows_written == 0 && written > 0 {
                layout.put(layout.frame.ends()[0], &mut self.sink)?;
                text = &text[layout.charset.encode(&layout.frame.between)?.len()..];
            }
            self.sink.put(text)?;
            self.rows_written += written;
            all_refusals.extend(refusals);
        }
        Ok(all_refusals)
    }
}

impl Encoder for TextFile {
    fn start(&mut self, _sheet: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        if self.layout.is_some() {
            return Err(Diagnostic::error("only a workbook has several sheets").advise("End the name in .xlsx."));
        }
        let verbatim = matches!(&schema.fields()[..], [only] if only.name() == VERBATIM
            && *only.data_type() == DataType::Utf8);
        let existing = self.existing.take();
        if existing.is_some() && (verbatim || self.target.options.document) {
            return Err(cannot_append("it is to hold one whole document"));
        }
        let mut layout = match verbatim {
            true => Layout::new(Charset::Utf8, Frame::default(), Box::new(compile_pieces)),
            false => (self.begin)(&self.target, schema, existing.as_ref().map(|file| (file, &mut self.sink)))?,
        };
        let notes = std::mem::take(&mut layout.notes);
        self.layout = Some(layout);
        Ok(notes)
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        if rows.num_rows() == 0 {
            return Ok(Vec::new());
        }
        if let Some(held) = self.held.take() {
            self.write_rows(&held)?;
        } else if let Some(layout) =
            self.layout.as_ref().filter(|layout| self.rows_written == 0 && layout.frame.lacks_items(rows))
        {
            let refusals = layout.spell(&(layout.compile)(&self.target, &rows.clone().into())?, 0..1).1;
            self.held = refusals.is_empty().then(|| rows.clone());
            return Ok(refusals);
        }
        self.write_rows(rows)
    }

    fn finish(mut self: Box<Self>) -> Result<(), Diagnostic> {
        let layout = self.layout.as_ref().expect("a writer starts its encoder first");
        let [before, after] = layout.frame.ends();
        let ending = match self.rows_written {
            0 => layout.frame.without_rows.clone().unwrap_or_else(|| format!("{before}{after}")),
            _ => after.to_owned(),
        };
        layout.put(&ending, &mut self.sink)?;
        self.sink.finish()
    }
}

fn compile_pieces(_: &Target, rows: &StructArray) -> Result<SpellRow, Diagnostic> {
    let pieces = rows.column(0).as_string::<i32>().clone();
    Ok(Box::new(move |row, out| {
        out.extend_from_slice(pieces.value(row).as_bytes());
        Ok(())
    }))
}

/// What new lines must have in common with those of an existing file.
pub(super) struct Lines {
    pub charset: Charset,
    pub line_end: &'static str,
    /// The start of the existing file's text.
    pub head: Option<String>,
    /// What comes before the first new line: a byte-order mark, or the line end that the existing file lacks.
    pub lead: &'static str,
}

impl Lines {
    /// Copies the existing file whole.
    pub fn begin(target: &Target, existing: Option<(&Existing, &mut Sink)>) -> Result<Self, Diagnostic> {
        let charset = target.charset()?;
        let Some((existing, sink)) = existing else {
            let lead = charset.byte_order_mark(target.options.byte_order_mark);
            return Ok(Self { charset, line_end: "\n", head: None, lead });
        };
        let head = existing.head()?;
        let charset = encoding_rs::Encoding::for_bom(&head).map_or(charset, |(marked, _)| marked.into());
        if charset == Charset::Utf8 && !is_utf8(existing)? {
            return Err(cannot_append("it is not in UTF-8").advise("Choose its encoding in the format options."));
        }
        let head = charset.decode(&head);
        let line_end = match head.find('\n') {
            Some(end) if head[..end].ends_with('\r') => "\r\n",
            None if head.contains('\r') => "\r",
            _ => "\n",
        };
        let ended = existing.tail()?.ends_with(&charset.encode(&line_end[line_end.len() - 1..])?);
        existing.copy(existing.length, sink)?;
        Ok(Self { charset, line_end, head: Some(head), lead: if ended { "" } else { line_end } })
    }

    pub fn layout(&self, header: &[u8], compile: Compile) -> Layout {
        let before = format!("{}{}", self.lead, String::from_utf8_lossy(header));
        Layout::new(self.charset, Frame { before, ..Frame::default() }, compile)
    }
}

fn is_utf8(existing: &Existing) -> Result<bool, Diagnostic> {
    for line in std::io::BufRead::split(existing.read_from(0)?, b'\n') {
        if std::str::from_utf8(&line.map_err(unreadable)?).is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}
