//! Arrow to bytes.

mod charset;
mod csv;
mod excel;
pub(crate) mod existing;
mod fixed_width;
mod json;
mod nesting;
pub(crate) mod sink;
mod text;
mod xml;

use std::{io::Write, path::Path, sync::Arc};

use arrow::{
    array::{Array, RecordBatch, StringArray},
    datatypes::SchemaRef,
};
use weft_model::{
    Diagnostic, Structure,
    format::{DecimalMark, Format, WriteOptions, extension_of},
    naming::row_node,
};

pub use self::text::VERBATIM;
use self::{charset::Charset, excel::ExcelFile, text::TextFile};
pub(crate) use self::{existing::Existing, sink::Sink};
use crate::{
    parquet::ParquetFile,
    spell::{
        self, Style,
        column::{Column, Guide},
        date_format::DateFormat,
    },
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
        let extension = extension_of(&self.name).0;
        let of_structure = self.structure.as_ref().and_then(|structure| structure.options.format);
        let format = self.options.format.or(Format::of_extension(&extension)).or(of_structure).ok_or_else(|| {
            Diagnostic::error(format!("the name `{}` does not tell which format to write", self.name))
                .advise("End it in .csv, .json, .jsonl, .xml, .xlsx or .parquet, or choose a format.")
        })?;
        if format == Format::Excel && matches!(&*extension, "xls" | "xlsb" | "xlsm" | "ods") {
            return Err(Diagnostic::error(format!("Weft reads .{extension} workbooks but does not write them"))
                .advise("End the name in .xlsx."));
        }
        let settled = self.settled(format);
        settled.charset()?;
        settled.guide()?;
        if format == Format::Csv {
            csv::separator_of(&settled)?;
        }
        Ok(format)
    }

    /// With the options that apply to the format, and those left open taken from a structure of the same format.
    fn settled(&self, format: Format) -> Self {
        let mut options = WriteOptions { format: Some(format), ..self.options.clone() };
        if let Some(saved) = self.structure.as_ref().map(|s| &s.options).filter(|saved| saved.format == Some(format)) {
            options.header = options.header.or(saved.header);
            options.separator = options.separator.or_else(|| saved.separator.clone());
            options.decimal_mark = options.decimal_mark.or(saved.decimal_mark);
            options.date_format = options.date_format.or_else(|| saved.date_format.clone());
            options.encoding = options.encoding.or_else(|| saved.encoding.clone());
            if options.widths.is_empty() {
                options.widths.clone_from(&saved.widths);
            }
        }
        if !matches!(format, Format::Csv | Format::FixedWidth) {
            options.decimal_mark = None;
        }
        if matches!(format, Format::Json | Format::Jsonl | Format::Parquet) {
            (options.date_format, options.encoding) = (None, None);
        }
        options.byte_order_mark &= format == Format::Csv;
        options.document &= matches!(format, Format::Json | Format::Xml);
        Self { options, ..self.clone() }
    }

    fn charset(&self) -> Result<Charset, Diagnostic> {
        let charset = self.options.encoding.as_deref().map_or(Ok(Charset::Utf8), Charset::named);
        charset.map_err(|problem| problem.in_setting("/options/encoding"))
    }

    /// What the structure and the options say about one row.
    fn guide(&self) -> Result<Guide<'_>, Diagnostic> {
        let date_format = self.options.date_format.as_deref().map(DateFormat::new).transpose();
        let defaults = Style {
            date_format: date_format.map_err(|problem| problem.in_setting("/options/date_format"))?.map(Arc::new),
            decimal_comma: self.options.decimal_mark == Some(DecimalMark::Comma),
            ..Style::default()
        };
        let place = self.structure.as_deref().map(|structure| (structure, row_node(structure, self.options.document)));
        Ok(Guide { place, defaults })
    }
}

/// A row that the format cannot hold exactly. It was left out, and the engine stops or rejects it.
#[derive(Debug)]
pub struct Refusal {
    /// Its place in the batch.
    pub row: usize,
    pub problem: Diagnostic,
}

/// One kind of file. The methods are those of [`Writer`].
pub(crate) trait Encoder: Send {
    fn start(&mut self, sheet: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic>;
    fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic>;
    fn finish(self: Box<Self>) -> Result<(), Diagnostic>;
}

/// Writes one file. It blocks, and encodes on all cores. The bytes depend on the rows alone.
pub struct Writer {
    name: String,
    encoder: Box<dyn Encoder>,
    started: bool,
}

impl Writer {
    /// With `existing`, the output starts with all that this file holds, and the new rows follow.
    pub fn create(target: &Target, out: Box<dyn Write + Send>, existing: Option<&Path>) -> Result<Self, Diagnostic> {
        let encoder = encoder_for(target, out, existing).map_err(|problem| problem.in_file(&target.name))?;
        Ok(Self { name: target.name.clone(), encoder, started: false })
    }

    /// Called before any rows: once, or once for each sheet of a workbook. A schema may have no fields.
    /// Returns what the user should know, such as fields that had to be renamed.
    pub fn start(&mut self, sheet: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        self.started = true;
        let notes = self.encoder.start(sheet, schema).map_err(|problem| problem.in_file(&self.name))?;
        Ok(notes.into_iter().map(|note| note.in_file(&self.name)).collect())
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        if !self.started {
            self.start(None, rows.schema_ref())?;
        }
        self.encoder.write(rows).map_err(|problem| problem.in_file(&self.name))
    }

    /// Ends the file and flushes it.
    pub fn finish(mut self) -> Result<(), Diagnostic> {
        if !self.started {
            self.start(None, &Arc::new(arrow::datatypes::Schema::empty()))?;
        }
        self.encoder.finish().map_err(|problem| problem.in_file(&self.name))
    }
}

fn encoder_for(
    target: &Target,
    out: Box<dyn Write + Send>,
    existing: Option<&Path>,
) -> Result<Box<dyn Encoder>, Diagnostic> {
    let format = target.format()?;
    let target = target.settled(format);
    let compression = extension_of(&target.name).1;
    let existing = existing.map(|path| Existing::open(path, compression)).transpose()?.flatten();
    let sink = Sink::new(out, compression)?;
    let begin: text::Begin = match format {
        Format::Parquet => return Ok(Box::new(ParquetFile::new(sink, existing))),
        Format::Csv => csv::begin,
        Format::Json => json::begin_document,
        Format::Jsonl => json::begin_lines,
        Format::FixedWidth => fixed_width::begin,
        Format::Xml => xml::begin,
        Format::Excel => return Ok(Box::new(ExcelFile::new(target, sink, existing)?)),
    };
    Ok(Box::new(TextFile::new(target, begin, sink, existing)))
}

/// Each value as a JSON, XML or CSV document of its own. `name` is the root element's, unless the structure has one.
pub fn format_documents(
    values: &dyn Array,
    name: &str,
    format: Format,
    structure: Option<&Structure>,
) -> Result<StringArray, Diagnostic> {
    let guide = Guide { place: structure.map(|structure| (structure, &structure.root)), ..Guide::default() };
    match format {
        Format::Json | Format::Jsonl => {
            let column = Column::new(values, &guide)?;
            spell::collect(values, |row, out| column.write_json(row, out))
        }
        Format::Csv => csv::documents(values, name, &guide),
        Format::Xml => xml::documents(values, name, &guide),
        _ => Err(Diagnostic::error("only JSON, XML and CSV can be written into a field")),
    }
}
