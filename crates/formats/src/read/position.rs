//! Lines and columns, worked out from offsets only when a message needs them.

use weft_model::{Diagnostic, Place};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };

    /// Where this is once `text` has been passed.
    pub fn after(self, text: &[u8]) -> Self {
        let characters = |bytes: &[u8]| bytes.iter().filter(|byte| (**byte as i8) >= -0x40).count() as u64;
        let line_end = memchr::memrchr(b'\n', text).or_else(|| memchr::memrchr(b'\r', text));
        match line_end {
            Some(end) => Self {
                line: self.line + memchr::memchr_iter(text[end], text).count() as u64,
                column: 1 + characters(&text[end + 1..]),
            },
            None => Self { line: self.line, column: self.column + characters(text) },
        }
    }

    pub fn mark(self, problem: Diagnostic) -> Diagnostic {
        problem.at(Place { line: Some(self.line), column: Some(self.column), ..Place::default() })
    }
}

pub fn counted(count: u64, what: &str) -> String {
    format!("{count} {what}{}", if count == 1 { "" } else { "s" })
}

/// The start of a value, short enough for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
