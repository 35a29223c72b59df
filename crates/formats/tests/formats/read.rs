//! Reading, as the engine does it: from a sample first, and from a whole scan after a misfit.

mod bad_input;
mod cases;
mod large;
mod round_trips;
mod structures;
mod tables;
mod trees;

use std::sync::Arc;

use arrow::{
    array::{RecordBatch, StructArray},
    datatypes::{DataType, SchemaRef},
};
use tempfile::TempDir;
use weft_formats::{
    read::{Extent, Meter, ReadError, Reject, Source, SourceFile},
    spell, types,
};
use weft_model::{Diagnostic, Structure, format::ReadOptions};

struct Files {
    source: Source,
    _folder: TempDir,
}

fn file(name: &str, content: impl AsRef<[u8]>) -> Files {
    files(&[(name, content.as_ref())])
}

fn files(contents: &[(&str, impl AsRef<[u8]>)]) -> Files {
    let folder = TempDir::new().unwrap();
    let files = contents.iter().map(|(name, content)| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        SourceFile::local(path, *name)
    });
    Files { source: Source { files: files.collect(), ..Source::default() }, _folder: folder }
}

impl Files {
    fn with(mut self, options: serde_json::Value) -> Self {
        self.source.options = serde_json::from_value::<ReadOptions>(options).unwrap();
        self
    }

    fn by(mut self, structure: &Structure) -> Self {
        self.source.structure = Some(Arc::new(structure.clone()));
        self
    }

    fn read(&self) -> Table {
        self.try_read().unwrap_or_else(|problem| panic!("{problem}"))
    }

    fn error(&self) -> String {
        self.try_read().err().expect("the read should fail").to_string()
    }

    fn try_read(&self) -> Result<Table, Diagnostic> {
        for extent in [Extent::Sample, Extent::Whole] {
            let inference = self.source.infer(extent, &Meter::default())?;
            let chunks = match self.source.read(&inference, &Meter::default()).collect::<Result<Vec<_>, _>>() {
                Ok(chunks) => chunks,
                Err(ReadError::Failed(problem)) => return Err(problem),
                Err(ReadError::Misfit) => continue,
            };
            assert!(inference.reads_like(&self.source.infer(Extent::Whole, &Meter::default())?));
            let notes = inference.notes.iter().chain(chunks.iter().flat_map(|chunk| &chunk.notes));
            return Ok(Table {
                notes: notes.map(|note| format!("{note}\n")).collect(),
                schema: inference.schema,
                rejects: chunks.iter().flat_map(|chunk| chunk.rejects.clone()).collect(),
                batches: chunks.into_iter().map(|chunk| chunk.rows).collect(),
                rescanned: extent == Extent::Whole,
            });
        }
        panic!("a whole inference met a misfit")
    }
}

struct Table {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    rejects: Vec<Reject>,
    notes: String,
    rescanned: bool,
}

impl Table {
    /// Each row as JSON, with single quotes for legibility.
    fn rows(&self) -> Vec<String> {
        let texts = self.batches.iter().map(|batch| spell::to_json(&StructArray::from(batch.clone())).unwrap());
        texts.flat_map(|rows| rows.iter().flatten().map(|row| row.replace('"', "'")).collect::<Vec<_>>()).collect()
    }

    fn types(&self) -> String {
        describe(&DataType::Struct(self.schema.fields().clone()))
    }
}

fn describe(data_type: &DataType) -> String {
    match data_type {
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| format!("{}: {}", field.name(), describe(field.data_type())));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        DataType::List(item) => format!("[{}]", describe(item.data_type())),
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        other => types::type_of(other).word().into(),
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
