//! A stretch of text that parses on its own: several small files, or a part of a large one.

use std::{borrow::Cow, ops::Range, sync::Arc};

use weft_model::{
    Diagnostic,
    format::{Format, extension_of},
};

use super::{
    Context,
    input::{Input, wrong_encoding},
    limits,
    parse::{
        Syntax,
        cells::{Cells, Key},
    },
    position::Position,
};

/// The keys that lead from a top-level item to a column.
pub type Path = Vec<Key>;

#[derive(Clone)]
pub struct Document {
    pub file: usize,
    pub syntax: Arc<Syntax>,
    /// What is parsed.
    pub range: Range<usize>,
    /// The part of it that no other block has. Around it stands the rest of a large document, with no records.
    pub body: Range<usize>,
    /// Where the body starts in the file.
    pub origin: Position,
}

#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    pub documents: Vec<Document>,
    pub notes: Vec<Diagnostic>,
    /// The lists whose items are spread over the file's blocks.
    pub streamed: Vec<Path>,
    /// The file starts with this block.
    pub is_first: bool,
    /// The file goes on in another block.
    pub continues: bool,
    /// The comma after the body's last item, which is blanked so that the list can close there.
    pub comma: Option<usize>,
}

impl Block {
    /// Adds a whole file, of which `start` may have been read already.
    pub fn add_file(
        &mut self,
        context: &Context,
        file: usize,
        mut input: Input,
        start: &[u8],
    ) -> Result<(), Diagnostic> {
        let offset = self.text.len();
        self.is_first = true;
        self.text.extend(start);
        if !input.ended {
            input.fill(&mut self.text, limits::RECORD_BYTES)?;
        }
        if !input.ended {
            return Err(limits::record_too_large());
        }
        let text = as_utf8(&self.text[offset..], Position::START)?;
        let (syntax, start, origin) = open(context, file, &mut input, text, &mut self.notes)?;
        let range = offset + start..self.text.len();
        self.documents.push(Document { file, syntax, range: range.clone(), body: range, origin });
        Ok(())
    }

    pub fn parse<'b>(&'b self, context: &'b Context) -> Result<Cells<'b>, Diagnostic> {
        let text = simdutf8::compat::from_utf8(&self.text)
            .map_err(|error| self.locate(context, error.valid_up_to(), wrong_encoding("UTF-8")))?;
        let mut cells = Cells::new(text, &context.patterns);
        for (number, document) in self.documents.iter().enumerate() {
            let parsed = document.syntax.parse(&mut cells, document.range.clone(), number as u32, !self.continues);
            parsed.map_err(|error| Locator::new(self, context).mark_in(number, error.offset, error.problem))?;
        }
        Ok(cells)
    }

    pub fn locate(&self, context: &Context, offset: usize, problem: Diagnostic) -> Diagnostic {
        Locator::new(self, context).mark(offset, problem)
    }

    /// From the first document's body to the last one's.
    pub fn body(&self) -> Range<usize> {
        let ends = self.documents.first().zip(self.documents.last());
        ends.map_or(0..0, |(first, last)| first.body.start..last.body.end)
    }

    /// The bytes of a document's body, as the file has them.
    pub fn body_of(&self, document: &Document) -> Vec<u8> {
        let mut body = self.text[document.body.clone()].to_vec();
        if let Some(comma) = self.comma {
            body[comma - document.body.start] = b',';
        }
        body
    }
}

/// Leaves off a last character that may be cut in two.
pub fn whole_characters(bytes: &[u8]) -> &[u8] {
    let last_start = bytes.iter().rposition(|byte| (*byte as i8) >= -0x40);
    &bytes[..last_start.filter(|start| !bytes[*start].is_ascii()).unwrap_or(bytes.len())]
}

pub fn as_utf8(bytes: &[u8], origin: Position) -> Result<&str, Diagnostic> {
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| origin.after(&bytes[..error.valid_up_to()]).mark(wrong_encoding("UTF-8")))
}

/// A file's syntax, and the offset and position at which its records start.
pub fn open(
    context: &Context,
    file: usize,
    input: &mut Input,
    start: &str,
    notes: &mut Vec<Diagnostic>,
) -> Result<(Arc<Syntax>, usize, Position), Diagnostic> {
    let (name, mut options) = (&context.files[file].name, Cow::Borrowed(&context.options));
    // In a .tsv of one column, commas are part of the values.
    let is_tsv = input.format == Format::Csv && ["tsv", "tab"].contains(&&*extension_of(name).0);
    if is_tsv && !start.lines().next().unwrap_or_default().contains([',', ';', '|']) {
        options.to_mut().separator.get_or_insert("tab".into());
    }
    let opening = Syntax::of(input.format, start, &options, context.structure.as_deref())?;
    notes.extend(input.note.take().into_iter().chain(opening.notes).map(|note| note.in_file(name)));
    // A sheet's first line tells its width, and is no row.
    let first = Position { line: u64::from(!opening.syntax.is_sheet()), column: 1 };
    let origin = opening.syntax.advance(first, &start.as_bytes()[..opening.start]);
    Ok((Arc::new(opening.syntax), opening.start, origin))
}

/// Gives problems their file, line and column. Offsets in rising order cost one pass over the text in all.
pub struct Locator<'b> {
    block: &'b Block,
    context: &'b Context,
    /// The document, offset and position that were last asked for.
    reached: Option<(usize, usize, Position)>,
}

impl<'b> Locator<'b> {
    pub fn new(block: &'b Block, context: &'b Context) -> Self {
        Self { block, context, reached: None }
    }

    pub fn mark(&mut self, offset: usize, problem: Diagnostic) -> Diagnostic {
        let begun = self.block.documents.partition_point(|document| document.range.start <= offset);
        self.mark_in(begun.saturating_sub(1), offset, problem)
    }

    fn mark_in(&mut self, number: usize, offset: usize, problem: Diagnostic) -> Diagnostic {
        let document = &self.block.documents[number];
        let offset = offset.clamp(document.body.start, document.body.end);
        let reached = self.reached.filter(|(known, at, _)| *known == number && *at <= offset);
        let (_, from, position) = reached.unwrap_or((number, document.body.start, document.origin));
        let position = document.syntax.advance(position, &self.block.text[from..offset]);
        self.reached = Some((number, offset, position));
        position.mark(problem).in_file(&self.context.files[document.file].name)
    }
}
