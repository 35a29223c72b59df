//! Writes Parquet, each column on whichever core is free.

use std::sync::Arc;

use arrow::{
    array::{Array, RecordBatch},
    compute::concat,
    datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef},
};
use parquet::{
    arrow::{
        ArrowWriter,
        arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves},
    },
    basic::Compression,
    errors::Result as ParquetResult,
    file::{
        metadata::KeyValue,
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
};
use rayon::prelude::*;
use weft_model::Diagnostic;

use super::{
    NO_FIELDS,
    conform::{conform_rows, unite_fields},
    file::{FILE_METADATA, OpenFile},
    pieces::{PIECE_ROWS, Pieces},
    stored::{describe, leaves_of, storable_fields},
};
use crate::{
    types::type_of,
    write::{Encoder, Existing, Refusal, Sink, existing::cannot_append, sink::unwritable},
};

/// A row group is held in memory until it ends, which it does at either limit.
const GROUP_BYTES: usize = 16 << 20;
const GROUP_ROWS: usize = 512 << 10;
/// A column with more distinct values than fit in this gains little from a dictionary, and hashing them is slow.
const DICTIONARY_BYTES: usize = 128 << 10;
/// Even an empty dictionary takes about 70 KiB, so a file with more columns than this has none.
const MAX_DICTIONARIES: usize = 500;

pub(crate) enum ParquetFile {
    Waiting(Option<Box<(Sink, Option<Existing>)>>),
    Started(Box<RowGroups>),
}

impl ParquetFile {
    pub fn new(sink: Sink, existing: Option<Existing>) -> Self {
        Self::Waiting(Some(Box::new((sink, existing))))
    }
}

impl Encoder for ParquetFile {
    fn start(&mut self, _sheet: Option<&str>, schema: &SchemaRef) -> Result<Vec<Diagnostic>, Diagnostic> {
        let Self::Waiting(Some(waiting)) = std::mem::replace(self, Self::Waiting(None)) else {
            return Err(Diagnostic::error("only a workbook has several sheets").advise("End the name in .xlsx."));
        };
        let (sink, existing) = *waiting;
        let schema = Schema::new_with_metadata(storable_fields(schema.fields()), schema.metadata().clone());
        let groups = match existing {
            Some(existing) => RowGroups::after(existing, sink, &schema)?,
            None => RowGroups::new(sink, &schema).map_err(unwritable)?,
        };
        *self = Self::Started(Box::new(groups));
        Ok(Vec::new())
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<Vec<Refusal>, Diagnostic> {
        let Self::Started(groups) = self else { return Err(unwritable("it could not be started")) };
        groups.write(rows).map(|()| Vec::new())
    }

    fn finish(self: Box<Self>) -> Result<(), Diagnostic> {
        let Self::Started(groups) = *self else { return Err(unwritable("it could not be started")) };
        groups.finish().map_err(unwritable)?.finish()
    }
}

pub(crate) struct RowGroups {
    schema: SchemaRef,
    file: SerializedFileWriter<Sink>,
    factory: ArrowRowGroupWriterFactory,
    pieces: Pieces,
    /// For each field, the writers of its columns in the open row group.
    writers: Vec<Vec<ArrowColumnWriter>>,
    rows: usize,
}

impl RowGroups {
    fn new(sink: Sink, schema: &Schema) -> ParquetResult<Self> {
        let fields = match schema.fields().is_empty() {
            true => Fields::from(vec![Field::new(NO_FIELDS, DataType::Null, true)]),
            false => schema.fields().clone(),
        };
        let carried = schema.metadata().iter().filter_map(|(key, v)| Some((key.strip_prefix(FILE_METADATA)?, v)));
        let mut carried: Vec<_> = carried.map(|(key, value)| KeyValue::new(key.into(), value.clone())).collect();
        carried.sort_by(|a, b| a.key.cmp(&b.key));
        let schema = Arc::new(Schema::new(fields));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_dictionary_enabled(leaves_of(schema.fields()).len() <= MAX_DICTIONARIES)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            // The encoder steps by one or the other, according to whether an array happens to have a null buffer.
            .set_write_batch_size(PIECE_ROWS)
            .set_data_page_row_count_limit(PIECE_ROWS)
            .set_key_value_metadata(Some(carried))
            .build();
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_parquet_schema(describe(&schema)?)
            .with_skip_arrow_metadata(!leaves_of(schema.fields()).into_iter().any(needs_arrow_schema));
        let (file, factory) =
            ArrowWriter::try_new_with_options(sink, schema.clone(), options)?.into_serialized_writer()?;
        Ok(Self { schema, file, factory, pieces: Pieces::default(), writers: Vec::new(), rows: 0 })
    }

    /// Starts with the rows of an existing file, in fields that hold both those and the new ones.
    fn after(existing: Existing, sink: Sink, schema: &Schema) -> Result<Self, Diagnostic> {
        let unreadable = |problem: Diagnostic| cannot_append(&problem.cause);
        let old = OpenFile::new(Box::new(existing.into_file())).map_err(unreadable)?;
        let clash = |old: &DataType, new: &DataType| {
            let [old, new] = [old, new].map(|data_type| type_of(data_type).word());
            Err(Diagnostic::error(format!("it has the type {old} and the new rows have {new}")))
        };
        let fields = unite_fields(&storable_fields(old.schema().fields()), schema.fields(), &clash)
            .map_err(|problem| unreadable(problem).advise("Cast the field first, or write to another file."))?;
        let united = Schema::new_with_metadata(fields, old.schema().metadata().clone());
        let mut groups = Self::new(sink, &united).map_err(unwritable)?;
        for rows in old.batches() {
            groups.write(&rows.map_err(unreadable)?)?;
        }
        Ok(groups)
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<(), Diagnostic> {
        let pieces = self.pieces.push(&conform_rows(rows, &self.schema)?);
        pieces.iter().try_for_each(|parts| self.encode(parts)).map_err(unwritable)
    }

    fn encode(&mut self, parts: &[RecordBatch]) -> ParquetResult<()> {
        if self.writers.is_empty() {
            let mut writers = self.factory.create_column_writers(self.file.flushed_row_groups().len())?.into_iter();
            let of_field =
                |field: &FieldRef| writers.by_ref().take(leaves_of(std::slice::from_ref(field)).len()).collect();
            self.writers = self.schema.fields().iter().map(of_field).collect();
        }
        let fields = self.schema.fields();
        self.writers.par_iter_mut().with_max_len(1).enumerate().try_for_each(|(position, writers)| {
            let column = concat(&parts.iter().map(|part| &**part.column(position)).collect::<Vec<&dyn Array>>())?;
            let leaves = compute_leaves(&fields[position], &column)?;
            writers.par_iter_mut().zip(leaves).try_for_each(|(writer, leaf)| writer.write(&leaf))
        })?;
        self.rows += parts.iter().map(RecordBatch::num_rows).sum::<usize>();
        let bytes: usize = self.writers.iter().flatten().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        if self.rows >= GROUP_ROWS || bytes >= GROUP_BYTES { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> ParquetResult<()> {
        let writers = std::mem::take(&mut self.writers).into_par_iter().flatten();
        let chunks: Vec<_> = writers.map(ArrowColumnWriter::close).collect::<ParquetResult<_>>()?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        self.rows = 0;
        group.close().map(drop)
    }

    fn finish(mut self) -> ParquetResult<Sink> {
        let parts = self.pieces.take();
        if !parts.is_empty() {
            self.encode(&parts)?;
        }
        if self.rows > 0 {
            self.end_group()?;
        }
        self.file.into_inner()
    }
}

/// Whether Parquet's own types cannot say all that the field's type does.
fn needs_arrow_schema(field: &Field) -> bool {
    match field.data_type() {
        DataType::Duration(_) => true,
        DataType::Timestamp(_, Some(zone)) => !matches!(&**zone, "UTC" | "+00:00"),
        _ => false,
    }
}
