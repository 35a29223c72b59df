//! Bytes to Arrow.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64},
    },
};

use arrow::{
    array::{ArrayRef, RecordBatch, StringArray},
    datatypes::{DataType, SchemaRef},
};
use weft_model::{
    Diagnostic, Structure,
    format::{Format, Property, ReadOptions},
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub path: PathBuf,
    /// What messages call the file. Its extension tells the compression, and the format unless the options do.
    pub name: String,
}

/// Files that are read one after the other, as one table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub files: Vec<SourceFile>,
    /// These win over the structure's own.
    pub options: ReadOptions,
    pub structure: Option<Arc<Structure>>,
    pub properties: Vec<Property>,
    /// The rows go straight to a writer of the same format, which is to give the same shape, types and spelling.
    pub verbatim: bool,
}

/// Lets another thread follow and stop a read.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    pub cancelled: Arc<AtomicBool>,
    /// Bytes of the files as they lie on disk.
    pub bytes_read: Arc<AtomicU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The first megabyte or so.
    Sample,
    Whole,
}

/// The fields of a source, and all else that reading it depends on.
#[derive(Clone, Debug)]
pub struct Inference {
    /// It has no fields if the source has neither rows nor a header.
    pub schema: SchemaRef,
    /// It holds for the whole source, so that a read cannot meet a misfit.
    pub complete: bool,
    /// What the user should know: skipped rows, ambiguous dates.
    pub notes: Vec<Diagnostic>,
}

impl Inference {
    /// Whether reading with either gives the same rows.
    pub fn reads_like(&self, _other: &Self) -> bool {
        todo!()
    }
}

/// A record that could not become a row.
#[derive(Clone, Debug)]
pub struct Reject {
    /// Has the file and line.
    pub problem: Diagnostic,
    /// The record's text.
    pub record: String,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    pub rows: RecordBatch,
    pub rejects: Vec<Reject>,
    /// Such as paths that the structure lacks, with their counts, which come with the last chunk.
    pub notes: Vec<Diagnostic>,
}

#[derive(Debug)]
pub enum ReadError {
    /// The inference was made from a sample, and the whole source would give another.
    Misfit,
    Failed(Diagnostic),
}

/// Chunks in the order of the source. It blocks, parses on all cores, and reads only a little ahead.
pub type Reader = Box<dyn Iterator<Item = Result<Chunk, ReadError>> + Send>;

impl Source {
    pub fn infer(&self, _extent: Extent, _meter: &Meter) -> Result<Inference, Diagnostic> {
        todo!()
    }

    /// If this ends with no misfit, the rows are those that a whole inference would have given.
    pub fn read(&self, _inference: &Inference, _meter: &Meter) -> Reader {
        todo!()
    }
}

/// Texts as values of a type: exactly, or an error that quotes the first text that does not fit.
pub fn parse_column(_texts: &StringArray, _to: &DataType, _date_format: Option<&str>) -> Result<ArrayRef, Diagnostic> {
    todo!()
}

/// Texts in the type that a CSV column holding them would get.
pub fn infer_column(_texts: &StringArray) -> ArrayRef {
    todo!()
}

/// Reads texts that each hold a whole document. All texts are observed, then all are parsed.
pub struct Documents {}

impl Documents {
    pub fn new(_format: Format, _structure: Option<Arc<Structure>>) -> Self {
        todo!()
    }

    /// Malformed texts are passed over here.
    pub fn observe(&mut self, _texts: &StringArray) {
        todo!()
    }

    pub fn data_type(&self) -> DataType {
        todo!()
    }

    /// One tree for each text, or an error for the first that is malformed or does not fit.
    pub fn parse(&self, _texts: &StringArray) -> Result<ArrayRef, Diagnostic> {
        todo!()
    }
}
