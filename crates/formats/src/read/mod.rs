//! Bytes to Arrow.
//!
//! `input` makes each file a stream of UTF-8, which `cut` parts into blocks. On all cores (`pipeline`), `parse`
//! turns a block into columns of cells, `infer` sums those up and derives types, and `build` makes the arrays.
//! `records` then picks the rows. Only `parse` knows the formats.

mod block;
mod build;
mod cut;
mod declared;
mod documents;
pub(crate) mod file;
mod infer;
mod input;
pub mod limits;
mod parse;
mod piece;
mod pipeline;
mod plan;
mod position;
mod properties;
mod reader;
mod records;
pub mod reverse;
mod tables;
mod verbatim;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use arrow::{
    array::RecordBatch,
    datatypes::{DataType, Schema, SchemaRef},
};
use weft_model::{
    Diagnostic, Structure,
    format::{Format, Property, ReadOptions, extension_of},
};

pub use declared::Declared;
pub use documents::{Documents, infer_column, parse_column};
pub use file::{Content, Remote, SourceFile, Stamp};
pub use infer::names::VALUE_FIELD;
pub use input::unreadable;
pub use records::TOP;

use infer::values::Style;
use parse::patterns::Patterns;
use plan::Basis;
use reader::TextReader;
use tables::Tables;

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

impl Meter {
    fn check(&self) -> Result<(), Diagnostic> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Diagnostic::error("the read was cancelled")) } else { Ok(()) }
    }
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
    method: Method,
    /// What is built, if that is less than the basis plans.
    narrowed: Option<Arc<plan::Plan>>,
}

#[derive(Clone, Debug)]
enum Method {
    Rows(Arc<Basis>),
    /// The document's own text, checked against a structure if there is a basis.
    Verbatim(Option<Arc<Basis>>),
    Tables(Arc<Tables>),
}

impl Inference {
    /// Reads the fields that are not wanted as nulls, wherever that can change nothing else.
    pub fn narrowed(&self, source: &Source, is_wanted: impl Fn(&str) -> bool) -> Self {
        let with_properties = |fields| Arc::new(Schema::new(properties::with_fields(fields, &source.properties)));
        match &self.method {
            // With a structure, any value may reject its row.
            Method::Rows(basis) if source.structure.is_none() => {
                let plan = basis.plan.narrowed(is_wanted);
                Self { schema: with_properties(&plan.records.fields), narrowed: Some(Arc::new(plan)), ..self.clone() }
            }
            Method::Tables(tables) if let Some(tables) = tables.narrowed(is_wanted) => {
                let schema = with_properties(&tables.records.fields);
                Self { schema, method: Method::Tables(Arc::new(tables)), ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    /// Whether reading with either gives the same rows.
    pub fn reads_like(&self, other: &Self) -> bool {
        let alike = |a: &Basis, b: &Basis| a.plan == b.plan && a.framing == b.framing;
        self.schema == other.schema
            && match (&self.method, &other.method) {
                (Method::Rows(a), Method::Rows(b)) | (Method::Verbatim(Some(a)), Method::Verbatim(Some(b))) => {
                    alike(a, b)
                }
                (Method::Verbatim(None), Method::Verbatim(None)) => true,
                (Method::Tables(a), Method::Tables(b)) => a == b,
                _ => false,
            }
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
    /// Whether reading all of it takes less time than handing the work to another thread.
    pub fn is_tiny(&self) -> bool {
        const MOST_BYTES: u64 = 16 << 10;
        let [file] = &self.files[..] else { return false };
        let is_packed = extension_of(&file.name).1.is_some()
            || matches!(input::format_of(file, &self.all_options()), Ok(Format::Excel | Format::Parquet));
        file.is_at_hand() && !is_packed && file.stamp().is_some_and(|stamp| stamp.size <= MOST_BYTES)
    }

    pub fn infer(&self, extent: Extent, meter: &Meter) -> Result<Inference, Diagnostic> {
        let context = Arc::new(Context::new(self, meter)?);
        let is_whole =
            self.options.records.is_none() && self.options.name_pattern.is_none() && self.properties.is_empty();
        let verbatim = self.verbatim && is_whole;
        let with_properties = |fields| Schema::new(properties::with_fields(fields, &self.properties));
        if context.is_tables() {
            let tables = Tables::infer(&context, verbatim)?;
            let schema =
                if verbatim { tables.united.clone() } else { Arc::new(with_properties(&tables.records.fields)) };
            let notes = Vec::from_iter(tables.records.note());
            return Ok(Inference {
                schema,
                complete: true,
                notes,
                method: Method::Tables(Arc::new(tables)),
                narrowed: None,
            });
        }
        let verbatim = verbatim && verbatim::is_possible(&context)?;
        if verbatim && self.structure.is_none() {
            let method = Method::Verbatim(None);
            return Ok(Inference {
                schema: verbatim::schema(),
                complete: true,
                notes: Vec::new(),
                method,
                narrowed: None,
            });
        }
        let (basis, planned, complete) = Basis::infer(&context, extent)?;
        let (schema, method) = match verbatim {
            true => (verbatim::schema(), Method::Verbatim(Some(Arc::new(basis)))),
            false => (Arc::new(with_properties(&planned.plan.records.fields)), Method::Rows(Arc::new(basis))),
        };
        Ok(Inference { schema, complete, notes: planned.notes, method, narrowed: None })
    }

    /// If this ends with no misfit, the rows are those that a whole inference would have given.
    pub fn read(&self, inference: &Inference, meter: &Meter) -> Reader {
        let context = match Context::new(self, meter) {
            Ok(context) => Arc::new(context),
            Err(problem) => return Box::new(std::iter::once(Err(ReadError::Failed(problem)))),
        };
        match inference.method.clone() {
            Method::Rows(basis) => Box::new(TextReader::new(context, basis, inference, false)),
            Method::Verbatim(Some(basis)) => Box::new(TextReader::new(context, basis, inference, true)),
            Method::Verbatim(None) => verbatim::read(context),
            Method::Tables(tables) => tables.read(context, inference.schema.clone()),
        }
    }

    /// The sheets of the first file, if it is a workbook.
    pub fn sheets(&self) -> Result<Vec<String>, Diagnostic> {
        self.of_workbook(parse::sheet::sheet_names)
    }

    /// The named tables and ranges of the first file, if it is a workbook.
    pub fn ranges(&self) -> Result<Vec<String>, Diagnostic> {
        self.of_workbook(parse::sheet::range_names)
    }

    fn of_workbook(&self, names: fn(Vec<u8>) -> Result<Vec<String>, Diagnostic>) -> Result<Vec<String>, Diagnostic> {
        match self.files.first() {
            Some(file) if input::format_of(file, &self.all_options())? == Format::Excel => {
                input::unpacked(file).and_then(names).map_err(|problem| problem.in_file(&file.name))
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The lists in a sample, as `records` takes them. [`TOP`] is always possible too.
    pub fn record_paths(&self) -> Result<Vec<String>, Diagnostic> {
        let mut context = Context::new(self, &Meter::default())?;
        context.options.records = None;
        let root = if context.is_tables() {
            DataType::Struct(Tables::infer(&context, false)?.united.fields().clone())
        } else {
            let context = Arc::new(context);
            let (survey, _) = plan::Survey::of_source(&context, Extent::Sample, &mut Default::default())?;
            plan::Planned::new(&context, &survey)?.root_type
        };
        Ok(records::list_paths(&root))
    }

    fn all_options(&self) -> ReadOptions {
        let saved = self.structure.as_ref().map(|structure| structure.options.clone()).unwrap_or_default();
        // A structure describes a tree, which a file of any format may hold.
        let named = self.files.first().and_then(|file| Format::of_file(&file.name));
        let is_table = |format| matches!(format, Some(Format::Csv | Format::FixedWidth));
        let keeps_format = named.is_none() || self.files.iter().all(|file| file.name.to_lowercase().ends_with(".txt"));
        let format = saved.format.filter(|_| keeps_format || (is_table(named) && is_table(saved.format)));
        self.options.clone().or(ReadOptions { format, ..saved })
    }
}

/// What all the blocks of a source share.
struct Context {
    files: Vec<SourceFile>,
    options: ReadOptions,
    structure: Option<Arc<Structure>>,
    properties: Vec<Property>,
    /// Text that could be typed stays as it is spelled.
    as_spelled: bool,
    patterns: Patterns,
    style: Style,
    meter: Meter,
}

impl Context {
    fn new(source: &Source, meter: &Meter) -> Result<Self, Diagnostic> {
        let options = source.all_options();
        let declared = source.structure.is_some();
        let is_sheet = |file| input::format_of(file, &options).is_ok_and(|format| format == Format::Excel);
        Ok(Self {
            files: source.files.clone(),
            structure: source.structure.clone(),
            properties: source.properties.clone(),
            as_spelled: source.verbatim && !source.files.iter().any(is_sheet),
            patterns: Patterns::new(options.name_pattern.as_deref(), source.structure.as_ref())?,
            style: Style { declared, strings: declared, ..Style::new(&options)? },
            meter: meter.clone(),
            options,
        })
    }

    /// Whether the files' own batches can be the rows.
    fn is_tables(&self) -> bool {
        let is_parquet = |file| input::format_of(file, &self.options).is_ok_and(|format| format == Format::Parquet);
        let needs_text = self.structure.is_some() || self.options.name_pattern.is_some();
        !needs_text && !self.files.is_empty() && self.files.iter().all(is_parquet)
    }
}

fn until_error(chunks: impl Iterator<Item = Result<Chunk, ReadError>> + Send + 'static) -> Reader {
    let mut chunks = Some(chunks);
    Box::new(std::iter::from_fn(move || {
        let chunk = chunks.as_mut()?.next()?;
        chunks.take_if(|_| chunk.is_err());
        Some(chunk)
    }))
}
