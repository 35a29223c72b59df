//! Text to [`cells::Cells`]. A new text format is one more parser here, and one more [`Syntax`].

pub mod cells;
pub mod csv;
mod entities;
pub mod fixed;
mod header;
pub mod json;
pub mod markup;
pub mod patterns;
pub mod sheet;
pub mod xml;

use std::ops::Range;

use weft_model::{
    Diagnostic, Structure,
    format::{Format, ReadOptions},
};

use super::position::Position;
use cells::Cells;

/// All that must be known of a file to parse any block of it.
#[derive(Debug)]
pub enum Syntax {
    Json,
    JsonLines,
    Xml,
    Csv(csv::Dialect),
    FixedWidth(fixed::Layout),
}

/// What the start of a file tells.
pub struct Opening {
    pub syntax: Syntax,
    /// Where the records begin, after any title and header.
    pub start: usize,
    pub notes: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub problem: Diagnostic,
    /// More text might mend it.
    pub truncated: bool,
}

impl SyntaxError {
    fn at(offset: usize, problem: Diagnostic) -> Self {
        Self { offset, problem, truncated: false }
    }

    fn cut_off(offset: usize, within: &str) -> Self {
        let problem = Diagnostic::error(format!("the text ends within {within}"))
            .advise("The file seems to be cut off: get a complete copy of it.");
        Self { offset, problem, truncated: true }
    }
}

impl Syntax {
    /// `start` is the whole file, or at least its first block.
    pub fn of(
        format: Format,
        start: &str,
        options: &ReadOptions,
        structure: Option<&Structure>,
    ) -> Result<Opening, Diagnostic> {
        let syntax = match format {
            Format::Csv | Format::Excel => return csv::open(start, format == Format::Excel, options, structure),
            Format::FixedWidth => return fixed::open(start, options, structure),
            Format::Json | Format::Jsonl if json::has_lines(start, format == Format::Jsonl) => Self::JsonLines,
            Format::Json | Format::Jsonl => Self::Json,
            Format::Xml => Self::Xml,
            Format::Parquet => Self::JsonLines,
        };
        Ok(Opening { syntax, start: 0, notes: Vec::new() })
    }

    /// Adds the text in `range` to `cells`. After an error, they hold all that came before it.
    /// `last` says that the file ends with this text.
    pub fn parse(&self, cells: &mut Cells, range: Range<usize>, document: u32, last: bool) -> Result<(), SyntaxError> {
        match self {
            Self::Json => json::parse(cells, range, document, false),
            Self::JsonLines => json::parse(cells, range, document, true),
            Self::Xml => xml::parse(cells, range, document),
            Self::Csv(dialect) => csv::parse(cells, range, document, dialect, last),
            Self::FixedWidth(layout) => {
                fixed::parse(cells, range, document, layout, last);
                Ok(())
            }
        }
    }

    pub fn is_sheet(&self) -> bool {
        matches!(self, Self::Csv(dialect) if dialect.is_sheet)
    }

    /// Where `position` is once `text` has been passed. In a sheet, it counts rows and cells.
    pub fn advance(&self, position: Position, text: &[u8]) -> Position {
        if !self.is_sheet() {
            return position.after(text);
        }
        let unquoted = text.split(|byte| *byte == b'"').step_by(2).flatten();
        unquoted.fold(position, |Position { line, column }, byte| match byte {
            b'\n' => Position { line: line + 1, column: 1 },
            _ => Position { line, column: column + u64::from(*byte == b',') },
        })
    }

    /// Records follow each other with nothing around them.
    pub fn has_lines(&self) -> bool {
        !matches!(self, Self::Json | Self::Xml)
    }
}
