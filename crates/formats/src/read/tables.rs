//! Files that already hold typed batches, which is to say Parquet, as one table.

use std::{io, sync::Arc};

use arrow::{
    array::{RecordBatch, StructArray},
    datatypes::{DataType, Field, FieldRef, Schema, SchemaRef},
};
use weft_model::Diagnostic;

use super::{
    Chunk, Context, ReadError, Reader, SourceFile,
    piece::Piece,
    records::{self, Records},
};
use crate::{
    parquet::{
        Batches, Table,
        conform::{conform_rows, unite_fields},
    },
    spell, types,
};

#[derive(Debug, PartialEq)]
pub struct Tables {
    /// The fields of all the files.
    pub united: SchemaRef,
    pub records: Records,
    verbatim: bool,
}

fn open(file: &SourceFile, verbatim: bool) -> Result<Table, Diagnostic> {
    Table::open(file, verbatim).map_err(|problem| problem.in_file(&file.name))
}

impl Tables {
    pub fn infer(context: &Context, verbatim: bool) -> Result<Self, Diagnostic> {
        let mut united: Option<SchemaRef> = None;
        for file in &context.files {
            context.meter.check()?;
            let schema = open(file, verbatim)?.schema();
            united = Some(match united {
                None => schema,
                Some(known) if known.fields() == schema.fields() => known,
                // Files that differ are united in Weft's own types.
                Some(_) if verbatim => return Self::infer(context, false),
                Some(known) => {
                    Arc::new(Schema::new(unite_fields(known.fields(), schema.fields(), &|_, _| Ok(types::JSON))?))
                }
            });
        }
        let united = united.unwrap_or_else(|| Arc::new(Schema::empty()));
        let root = DataType::Struct(united.fields().clone());
        let path = records::resolve(&root, context.options.records.as_deref().unwrap_or_default(), None)?;
        Ok(Self { records: Records::new(&root, path, false, false), united, verbatim })
    }

    /// Reads only the wanted fields. The others are nulls.
    pub fn narrowed(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let narrow = |field: &FieldRef| match is_wanted(field.name()) {
            true => field.clone(),
            false => Arc::new(Field::new(field.name(), DataType::Null, true)),
        };
        let united = Arc::new(Schema::new(Vec::from_iter(self.united.fields().iter().map(narrow))));
        let records = self.records.retyped(&DataType::Struct(united.fields().clone()));
        (!self.verbatim && self.records.path.is_empty()).then_some(Self { united, records, verbatim: false })
    }

    pub fn read(self: Arc<Self>, context: Arc<Context>, schema: SchemaRef) -> Reader {
        let files = 0..context.files.len();
        let of_file = move |file: usize| {
            let (tables, context, schema) = (self.clone(), context.clone(), schema.clone());
            let batches = match open(&context.files[file], tables.verbatim) {
                Ok(table) if tables.verbatim => table.batches(&context.meter),
                Ok(table) => table.without(|name| tables.is_null(name)).batches(&context.meter),
                Err(problem) => Box::new(std::iter::once(Err(problem))),
            };
            let mut rows_before = 0;
            batches.flat_map(move |batch| {
                let chunks = batch.and_then(|batch| tables.chunks(&batch, file, &mut rows_before, &context, &schema));
                let failed =
                    |problem: Diagnostic| vec![Err(ReadError::Failed(problem.in_file(&context.files[file].name)))];
                chunks.map_or_else(failed, |chunks| chunks.into_iter().map(Ok).collect())
            })
        };
        super::until_error(files.flat_map(of_file))
    }

    fn is_null(&self, name: &str) -> bool {
        self.united.fields().iter().any(|field| *field.data_type() == DataType::Null && field.name() == name)
    }

    fn chunks(
        &self,
        batch: &RecordBatch,
        file: usize,
        rows_before: &mut u64,
        context: &Context,
        schema: &SchemaRef,
    ) -> Result<Vec<Chunk>, Diagnostic> {
        context.meter.check()?;
        let roots = Arc::new(StructArray::from(conform_rows(batch, &self.united)?));
        let rows = self.records.rows(roots, (1..=batch.num_rows() as u32).collect());
        let mut piece = Piece::new(rows, vec![file; batch.num_rows()], self.records.path.last().cloned());
        piece.items_before = if self.records.path.is_empty() { *rows_before } else { 0 };
        *rows_before += batch.num_rows() as u64;
        let mut chunks = Vec::new();
        while !piece.is_spent() {
            chunks.push(Chunk { rows: piece.next_batch(schema, context)?, rejects: Vec::new(), notes: Vec::new() });
        }
        Ok(chunks)
    }
}

/// A Parquet file as JSON Lines, for what only text can do: a structure, a name pattern, a mask of mixed formats.
pub struct AsJsonLines {
    batches: Batches,
    lines: io::Cursor<Vec<u8>>,
}

impl AsJsonLines {
    pub fn open(file: &SourceFile, meter: &super::Meter) -> Result<Self, Diagnostic> {
        Ok(Self { batches: open(file, false)?.batches(meter), lines: io::Cursor::default() })
    }
}

impl io::Read for AsJsonLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.lines.position() == self.lines.get_ref().len() as u64 {
            let Some(batch) = self.batches.next() else { return Ok(0) };
            let rows = batch.and_then(|batch| spell::to_json(&StructArray::from(batch))).map_err(io::Error::other)?;
            self.lines =
                io::Cursor::new(rows.iter().flatten().flat_map(|row| [row, "\n"]).collect::<String>().into_bytes());
        }
        self.lines.read(buffer)
    }
}
