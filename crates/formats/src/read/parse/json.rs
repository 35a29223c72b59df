//! JSON and JSON Lines.

use std::ops::Range;

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};
use weft_model::Diagnostic;

use super::{
    SyntaxError,
    cells::{Cell, Cells, FEW_CHILDREN, Key, Kind, NONE, ROOTS, Tie},
};
use crate::read::{limits, position::excerpt};

/// Whether values follow each other line by line. Exports often have the other one's extension.
pub fn has_lines(start: &str, promised: bool) -> bool {
    let start = start.trim_ascii_start();
    let Some(line_end) = memchr::memchr2(b'\n', b'\r', start.as_bytes()) else {
        return promised && !is_array_of_objects(start);
    };
    let (first_line, rest) = (&start[..line_end], start[line_end..].trim_ascii_start());
    let several = || {
        let mut json = Jiter::new(first_line.as_bytes());
        !rest.is_empty() && json.next_skip().and_then(|()| json.finish()).is_ok()
    };
    match promised {
        true => !is_array_of_objects(start) || several(),
        false => start.starts_with('{') && rest.starts_with('{') && several(),
    }
}

fn is_array_of_objects(text: &str) -> bool {
    text.strip_prefix('[').is_some_and(|items| items.trim_ascii_start().starts_with('{'))
}

pub fn parse(cells: &mut Cells, range: Range<usize>, document: u32, lines: bool) -> Result<(), SyntaxError> {
    let text = &cells.text[range.clone()];
    if !lines && text.trim_ascii().is_empty() {
        let problem = Diagnostic::error("the text is empty").advise("JSON with no records is `[]`.");
        return Err(SyntaxError { offset: range.start, problem, truncated: true });
    }
    let mut parser = Parser { json: Jiter::new(text.as_bytes()), base: range.start, end: range.end, cells };
    let parsed = if lines { parser.lines(document, range.clone()) } else { parser.document(document) };
    parsed.map_err(|mut error| {
        error.index += parser.base - range.start;
        let explained = explain(&error, text);
        SyntaxError { offset: range.start + explained.offset, ..explained }
    })
}

struct Parser<'c, 't> {
    json: Jiter<'t>,
    /// Where the text that `json` was given starts and ends.
    base: usize,
    end: usize,
    cells: &'c mut Cells<'t>,
}

impl Parser<'_, '_> {
    #[inline]
    fn at(&self) -> usize {
        self.base + self.json.current_index()
    }

    fn document(&mut self, document: u32) -> Result<(), JiterError> {
        self.member(ROOTS, document, 0)?;
        self.json.finish()
    }

    fn lines(&mut self, document: u32, range: Range<usize>) -> Result<(), JiterError> {
        self.cells.column_mut(ROOTS).lists.push(Cell::new(document, Kind::List, range));
        // Peeking fails only at the end of the text.
        while let Ok(peek) = self.json.peek() {
            self.cells.last_start = self.at();
            self.value(peek, ROOTS, document, 0)?;
        }
        Ok(())
    }

    /// A key's value. An array's items go straight into the key's column.
    #[inline]
    fn member(&mut self, column: u32, parent: u32, depth: usize) -> Result<(), JiterError> {
        let peek = self.json.peek()?;
        let start = self.at();
        let target = self.cells.column_mut(column);
        target.occurs_in(parent);
        if peek != Peek::Array {
            target.single |= peek != Peek::Null;
            return self.value(peek, column, parent, depth);
        }
        let list = target.lists.len();
        target.lists.push(Cell::open(parent, Kind::List, start));
        self.items(column, parent, depth)?;
        self.cells.column_mut(column).lists[list] = Cell::new(parent, Kind::List, start..self.at());
        Ok(())
    }

    fn items(&mut self, column: u32, parent: u32, depth: usize) -> Result<(), JiterError> {
        let mut next = self.json.known_array()?;
        while let Some(peek) = next {
            self.value(peek, column, parent, depth + 1)?;
            next = self.json.array_step()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, peek: Peek, column: u32, parent: u32, depth: usize) -> Result<(), JiterError> {
        let start = self.at();
        let kind = match peek {
            Peek::String => {
                let text = self.cells.text;
                let string = self.json.known_str()?;
                // With no escapes, the string is a slice of the text itself.
                let in_place = std::ptr::eq(string.as_ptr(), text.as_ptr().wrapping_add(start + 1));
                let content = if in_place { start + 1..start + 1 + string.len() } else { self.cells.keep(string) };
                let cell = Cell::new(parent, Kind::String, start..self.at()).holding(content);
                self.cells.column_mut(column).push(cell);
                return Ok(());
            }
            Peek::Object | Peek::Array => return self.container(peek, column, parent, depth),
            Peek::Null => self.json.known_null().map(|()| Kind::Null)?,
            Peek::True | Peek::False => self.json.known_bool(peek).map(|_| Kind::Boolean)?,
            _ => self.json.known_number_bytes(peek).map(|_| Kind::Number)?,
        };
        let cell = Cell::new(parent, kind, start..self.at());
        self.cells.column_mut(column).push(cell);
        Ok(())
    }

    fn container(&mut self, peek: Peek, column: u32, parent: u32, depth: usize) -> Result<(), JiterError> {
        if depth >= limits::DEPTH {
            let error_type = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);
            return Err(JiterError { error_type, index: self.json.current_index() });
        }
        let (start, kind) = (self.at(), if peek == Peek::Object { Kind::Object } else { Kind::List });
        let cell = self.cells.column_mut(column).push(Cell::open(parent, kind, start));
        if kind == Kind::Object {
            self.members(column, cell, depth + 1)?;
        } else {
            let items = self.cells.find_or_add(column, Key::item());
            self.items(items, cell, depth)?;
        }
        self.cells.column_mut(column).cells[cell as usize] = Cell::new(parent, kind, start..self.at());
        Ok(())
    }

    fn members(&mut self, column: u32, cell: u32, depth: usize) -> Result<(), JiterError> {
        let mut previous = NONE;
        loop {
            let (before_key, is_first) = (self.at(), previous == NONE);
            let predicted = self.cells.predicted(column, previous);
            if predicted != NONE && self.skip_lead(predicted, before_key, is_first) {
                self.member(predicted, cell, depth)?;
                previous = predicted;
                continue;
            }
            let next = if is_first { self.json.known_object()? } else { self.json.next_key()? };
            let Some(name) = next else { return Ok(()) };
            let child = column_of(self.cells, column, previous, name);
            if self.cells.column(child).key.tie == Tie::Pattern {
                let start = before_key + self.cells.text[before_key..].find('"').unwrap_or(0);
                self.cells.name_next_cell(child, name, start);
                let peek = self.json.peek()?;
                self.value(peek, child, cell, depth)?;
            } else {
                self.cells.column_mut(child).lead = (before_key..self.at(), is_first);
                self.member(child, cell, depth)?;
            }
            previous = child;
        }
    }

    /// Steps over the bytes up to a key's colon, if they are those that led to this column last time.
    #[inline(always)]
    fn skip_lead(&mut self, column: u32, at: usize, is_first: bool) -> bool {
        let (text, (lead, was_first)) = (&self.cells.text.as_bytes()[..self.end], &self.cells.column(column).lead);
        let is_same = *was_first == is_first && !lead.is_empty() && repeats(text, lead, at);
        if is_same {
            self.base = at + lead.len();
            self.json = Jiter::new(&text[self.base..]);
        }
        is_same
    }
}

/// Whether the `earlier` bytes stand at `at` too. Most are too few to repay a call to `memcmp`.
#[inline(always)]
fn repeats(text: &[u8], earlier: &Range<usize>, at: usize) -> bool {
    match (text[earlier.start..].first_chunk(), text[at..].first_chunk()) {
        (Some(a), Some(b)) if earlier.len() <= 16 => {
            (u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b)).trailing_zeros() as usize >= 8 * earlier.len()
        }
        _ => text[at..].starts_with(&text[earlier.clone()]),
    }
}

#[inline]
fn column_of(cells: &mut Cells, parent: u32, previous: u32, name: &str) -> u32 {
    let is_named = |id: &u32| {
        let key = &cells.column(*id).key;
        *key.name == *name && key.tie == Tie::Child
    };
    let predicted = cells.predicted(parent, previous);
    if predicted != NONE && is_named(&predicted) {
        return predicted;
    }
    let known = cells.column(parent).children.iter().copied().take(FEW_CHILDREN).find(is_named);
    let column = known.unwrap_or_else(|| cells.find_or_add_named(parent, Key::new(Tie::Child, name)));
    cells.predict(parent, previous, column);
    column
}

fn explain(error: &JiterError, text: &str) -> SyntaxError {
    use JsonErrorType::*;
    let offset = text.floor_char_boundary(error.index);
    let rest = &text[offset..];
    let word = rest.split(|c: char| c.is_whitespace() || ",:]}".contains(c)).next().filter(|word| !word.is_empty());
    let found = excerpt(word.unwrap_or(&rest[..rest.ceil_char_boundary(1)]));
    let JiterErrorType::JsonError(kind) = &error.error_type else {
        return SyntaxError::at(offset, Diagnostic::error(format!("expected a value, but found {found}")));
    };
    let (cause, advice) = match kind {
        EofWhileParsingList => return SyntaxError::cut_off(text.len(), "a list"),
        EofWhileParsingObject => return SyntaxError::cut_off(text.len(), "an object"),
        EofWhileParsingString => return SyntaxError::cut_off(text.len(), "a string"),
        EofWhileParsingValue => return SyntaxError::cut_off(text.len(), "a value"),
        RecursionLimitExceeded => return SyntaxError::at(offset, limits::too_deep()),
        _ if rest.starts_with("//") || rest.starts_with("/*") => ("JSON has no comments".into(), "Remove the comment."),
        _ if rest.starts_with("```") => ("a Markdown code fence is not JSON".into(), "Remove the lines with ```."),
        TrailingComma => ("a comma follows the last item".into(), "Remove the trailing comma."),
        TrailingCharacters => {
            (format!("{found} follows the end of the document"), "For one value on each line, use JSON Lines.")
        }
        ExpectedSomeValue if rest.starts_with(',') => ("expected a value, but found a comma".into(), "Remove it."),
        ExpectedSomeValue => (
            format!("expected a value, but found {found}"),
            "A value is a number, true, false, null, a list, an object, or text in double quotes.",
        ),
        LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape => {
            ("a `\\u` escape is only half of a character".into(), "Remove it, or add its other half.")
        }
        ExpectedSomeIdent => ("expected true, false or null".into(), "Put text in double quotes."),
        KeyMustBeAString => (format!("expected a key, but found {found}"), "Put each key in double quotes."),
        ControlCharacterWhileParsingString => (
            "a string holds a line break or another control character".into(),
            "Close the string, or write the character as an escape such as \\n.",
        ),
        ExpectedColon | ExpectedListCommaOrEnd | ExpectedObjectCommaOrEnd => {
            (format!("{kind}, but found {found}"), "Look for a missing comma, colon or quote.")
        }
        _ => (kind.to_string(), "Correct the value."),
    };
    SyntaxError::at(offset, Diagnostic::error(cause).advise(advice))
}
