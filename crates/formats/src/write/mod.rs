//! Arrow to bytes.

use std::{io::Write, path::Path, sync::Arc};

use arrow::{
    array::{Array, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use weft_model::{
    Diagnostic, Structure,
    format::{Format, WriteOptions},
};

#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The file's name. Its extension tells the compression, and the format unless the options do.
    pub name: String,
    pub options: WriteOptions,
    pub structure: Option<Arc<Structure>>,
}

impl Target {
    /// The format that will be written, or why these options cannot be used.
    pub fn format(&self) -> Result<Format, Diagnostic> {
        todo!()
    }
}

/// A row that the format cannot hold exactly. It was left out, and the engine stops or rejects it.
#[derive(Debug)]
pub struct Refusal {
    /// Its place in the batch.
    pub row: usize,
    pub problem: Diagnostic,
}

/// Writes one file. It blocks, and encodes on all cores. The bytes depend on the rows alone.
pub struct Writer {}

impl Writer {
    /// With `existing`, the output starts with all that this file holds, and the new rows follow.
    pub fn create(_target: &Target, _out: Box<dyn Write + Send>, _existing: Option<&Path>) -> Result<Self, Diagnostic> {
        todo!()
    }

    /// Called before any rows: once, or once for each sheet of a workbook. A schema may have no fields.
    /// Returns what the user should know, such as fields that had to be renamed.
    pub fn start(&mut self, _sheet: Option<&str>, _schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        todo!()
    }

    pub fn write(&mut self, _rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        todo!()
    }

    /// Ends the file and flushes it.
    pub fn finish(self) -> Result<(), Diagnostic> {
        todo!()
    }
}

/// Each value as a JSON, XML or CSV document of its own. `name` is the root element's, unless the structure has one.
pub fn format_documents(
    _values: &dyn Array,
    _name: &str,
    _format: Format,
    _structure: Option<&Structure>,
) -> Result<StringArray, Diagnostic> {
    todo!()
}
