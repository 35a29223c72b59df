//! One Parquet file, read in its own types.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use arrow::{
    array::{ArrayRef, RecordBatch, RecordBatchOptions},
    datatypes::{DataType, Field, Metadata, Schema, SchemaRef, TimeUnit},
};
use bytes::Bytes;
use parquet::{
    arrow::{
        ARROW_SCHEMA_META_KEY, ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
    },
    basic::Type as PhysicalType,
    file::{
        metadata::ParquetMetaData,
        reader::{ChunkReader, Length},
    },
    schema::types::SchemaDescPtr,
};
use rayon::prelude::*;
use weft_model::Diagnostic;

use super::{
    NO_FIELDS,
    stored::{as_stored, map_leaves, without_intervals},
};
use crate::read::{self, file::carried};

/// Starts the keys of a schema's metadata that hold a file's own, such as GeoParquet's `geo`.
pub(super) const FILE_METADATA: &str = "parquet:";

const BATCH_ROWS: usize = 16 << 10;
const BATCH_BYTES: usize = 2 << 20;

#[derive(Clone)]
pub(super) struct OpenFile {
    content: Content,
    /// The file's own schema. That of `metadata` has no intervals.
    stored: SchemaDescPtr,
    metadata: ArrowReaderMetadata,
    schema: SchemaRef,
}

impl OpenFile {
    /// INT96 timestamps come in microseconds, which reach any date.
    pub fn new(mut file: Box<dyn read::Content>) -> Result<Self, Diagnostic> {
        let length = file.seek(SeekFrom::End(0)).map_err(damaged)?;
        let content = Content { length, file: Arc::new(Mutex::new(file)), failure: Arc::default() };
        let mut metadata = content.decoding(|| ArrowReaderMetadata::load(&content, ArrowReaderOptions::new()))?;
        let stored = metadata.metadata().file_metadata().schema_descr_ptr();
        if let Some(plain) = without_intervals(&stored).map_err(damaged)? {
            let options = ArrowReaderOptions::new().with_parquet_schema(Arc::new(plain));
            metadata = content.decoding(|| ArrowReaderMetadata::load(&content, options))?;
        }
        Self { content, stored, schema: metadata.schema().clone(), metadata }.with_int96_in(TimeUnit::Microsecond)
    }

    pub fn with_int96_in(&self, unit: TimeUnit) -> Result<Self, Diagnostic> {
        let mut columns = self.stored.columns().iter();
        let fields =
            map_leaves(self.metadata.schema().fields(), &mut |leaf| match (columns.next(), leaf.data_type()) {
                (Some(column), DataType::Timestamp(_, zone)) if column.physical_type() == PhysicalType::INT96 => {
                    leaf.clone().with_data_type(DataType::Timestamp(unit, zone.clone()))
                }
                (Some(column), _) => as_stored(leaf, column),
                (None, _) => leaf.clone(),
            });
        let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields.clone())));
        let metadata = guarded(|| ArrowReaderMetadata::try_new(self.metadata.metadata().clone(), options))?;

        let own = self.layout().file_metadata().key_value_metadata().into_iter().flatten();
        let carried = own
            .filter(|entry| entry.key != ARROW_SCHEMA_META_KEY)
            .map(|entry| (format!("{FILE_METADATA}{}", entry.key), entry.value.clone().unwrap_or_default()));
        let no_fields = matches!(&fields[..], [only] if **only == Field::new(NO_FIELDS, DataType::Null, true));
        let schema = Schema::new_with_metadata(
            if no_fields { Default::default() } else { fields },
            Metadata::from_iter(carried),
        );
        Ok(Self { metadata, schema: Arc::new(schema), ..self.clone() })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub fn layout(&self) -> &ParquetMetaData {
        self.metadata.metadata()
    }

    pub fn batches(&self) -> Batches {
        self.batches_of((0..self.schema.fields().len()).collect())
    }

    /// Only the fields at these places, which are in ascending order.
    pub fn batches_of(&self, fields: Vec<usize>) -> Batches {
        let schema = Arc::new(self.schema.project(&fields).expect("the fields are the file's own"));
        Batches { file: self.clone(), fields, schema, next_group: 0, rows_left: 0, step: 0, readers: Vec::new() }
    }
}

/// Each field has a reader of its own, so that even one row group is decoded on all cores, a little at a time.
pub(super) struct Batches {
    file: OpenFile,
    fields: Vec<usize>,
    schema: SchemaRef,
    next_group: usize,
    /// Of the row group that is being read.
    rows_left: usize,
    step: usize,
    readers: Vec<ParquetRecordBatchReader>,
}

impl Batches {
    fn open_group(&mut self) -> Result<(), Diagnostic> {
        let (group, file) = (self.next_group, &self.file);
        self.next_group += 1;
        let layout = file.layout().row_group(group);
        self.rows_left = usize::try_from(layout.num_rows()).map_err(damaged)?;
        let decoded = |column: &parquet::file::metadata::ColumnChunkMetaData| {
            let content = column.unencoded_byte_array_data_bytes().unwrap_or(0).max(column.uncompressed_size());
            content.saturating_add(column.num_values().saturating_mul(8)).max(0) as usize
        };
        let row_bytes = layout.columns().iter().map(decoded).fold(0, usize::saturating_add) / self.rows_left.max(1);
        self.step = (BATCH_BYTES / row_bytes.max(1)).clamp(1, BATCH_ROWS);

        // Making a reader takes time in proportion to the whole schema, so a wide file gets one for many fields.
        let share = self.fields.len().div_ceil(8 * rayon::current_num_threads()).max(1);
        let reader = |fields: &[usize]| {
            let mask = ProjectionMask::roots(file.metadata.parquet_schema(), fields.iter().copied());
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(file.content.clone(), file.metadata.clone());
            guarded(|| builder.with_row_groups(vec![group]).with_projection(mask).with_batch_size(self.step).build())
        };
        self.readers = self.fields.chunks(share).map(reader).collect::<Result<_, _>>()?;
        Ok(())
    }

    fn read(&mut self) -> Result<Option<RecordBatch>, Diagnostic> {
        while self.rows_left == 0 {
            if self.next_group == self.file.layout().num_row_groups() {
                return Ok(None);
            }
            self.open_group()?;
        }
        let rows = self.step.min(self.rows_left);
        self.rows_left -= rows;
        let content = &self.file.content;
        let part = |reader: &mut ParquetRecordBatchReader| {
            content
                .decoding(|| reader.next().transpose())?
                .ok_or_else(|| damaged("a column ends before its row group does"))
        };
        let parts: Vec<_> = self.readers.par_iter_mut().with_max_len(1).map(part).collect::<Result<_, _>>()?;
        let columns: Vec<ArrayRef> = parts.iter().flat_map(RecordBatch::columns).cloned().collect();
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.schema.clone(), columns, &options).map(Some).map_err(damaged)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// The decoders panic on some damaged files.
fn guarded<T, E: std::fmt::Display>(decode: impl FnOnce() -> Result<T, E>) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(decode)).map_err(|_| damaged("its content cannot be decoded"))?.map_err(damaged)
}

fn damaged(error: impl std::fmt::Display) -> Diagnostic {
    let why = error.to_string().replace("Parquet argument error: ", "").replace("Parquet error: ", "");
    Diagnostic::error(format!("it is not a whole Parquet file: {why}"))
        .advise("Check that it is Parquet, and that it was not cut off when it was copied.")
}

/// A file that several threads read at once. Clones of a `File` would share one position.
#[derive(Clone)]
struct Content {
    file: Arc<Mutex<Box<dyn read::Content>>>,
    length: u64,
    /// Why a remote file could not be read. The decoders keep only an error's text.
    failure: Arc<OnceLock<Diagnostic>>,
}

impl Content {
    fn decoding<T, E: std::fmt::Display>(&self, decode: impl FnOnce() -> Result<T, E>) -> Result<T, Diagnostic> {
        guarded(decode).map_err(|problem| self.failure.get().cloned().unwrap_or(problem))
    }
}

struct Cursor {
    content: Content,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.content.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer).inspect(|read| self.position += *read as u64);
        if let Some(problem) = read.as_ref().err().and_then(|error| carried(error)) {
            self.content.failure.get_or_init(|| problem);
        }
        read
    }
}

impl Length for Content {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Content {
    type T = BufReader<Cursor>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, Cursor { content: self.clone(), position }))
    }

    fn get_bytes(&self, position: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if position.saturating_add(length as u64) > self.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        Cursor { content: self.clone(), position }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
