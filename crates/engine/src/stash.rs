//! Holds batches that must wait: in memory while the budget lasts, then in a temporary file that has no name.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use arrow::{
    array::RecordBatch,
    buffer::Buffer,
    datatypes::SchemaRef,
    ipc::{reader::StreamDecoder, writer::StreamWriter},
};
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use weft_model::Diagnostic;

use crate::{explain::Failure, flow::Batches, values::bytes_of};

pub struct Stash {
    limit: usize,
    used: AtomicUsize,
    file: Mutex<Option<File>>,
}

pub struct Held {
    stash: Arc<Stash>,
    place: Place,
    pub bytes: usize,
    pub rows: usize,
    pub schema: SchemaRef,
}

enum Place {
    Memory(RecordBatch),
    Disk { start: u64, length: usize },
}

impl Stash {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0), file: Mutex::default() })
    }

    pub fn put(self: &Arc<Self>, batch: RecordBatch) -> Result<Held, Failure> {
        let (bytes, rows, schema) = (bytes_of(&batch), batch.num_rows(), batch.schema());
        let fits = self.used.try_update(Relaxed, Relaxed, |used| Some(used + bytes).filter(|sum| *sum <= self.limit));
        let place = if fits.is_ok() { Place::Memory(batch) } else { self.spill(&batch)? };
        Ok(Held { stash: self.clone(), place, bytes, rows, schema })
    }

    /// Waits for all of the batches.
    pub async fn hold(self: &Arc<Self>, batches: Batches) -> Result<Spool, Failure> {
        Ok(Spool(Arc::new(batches.map(|batch| self.put(batch?)).try_collect().await?)))
    }

    fn spill(&self, batch: &RecordBatch) -> Result<Place, Failure> {
        let mut encoder = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        encoder.write(batch)?;
        let encoded = encoder.into_inner()?;
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&encoded).map(|()| Place::Disk { start, length: encoded.len() })
        })
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Failure> {
        let done = match &mut *self.file.lock() {
            Some(file) => work(file),
            none => tempfile::tempfile().and_then(|file| work(none.insert(file))),
        };
        done.map_err(|error| {
            let problem = Diagnostic::error(format!("rows could not be put aside on disk: {error}"));
            Failure::Failed(
                problem.in_file(std::env::temp_dir().display()).advise("Make room there, or raise `--memory`."),
            )
        })
    }
}

impl Held {
    pub fn get(&self) -> Result<RecordBatch, Failure> {
        let (start, length) = match &self.place {
            Place::Memory(batch) => return Ok(batch.clone()),
            Place::Disk { start, length } => (*start, *length),
        };
        let mut encoded = vec![0; length];
        self.stash.with_file(|file| file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut encoded)))?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from_vec(encoded))?;
        batch.ok_or_else(|| Failure::Failed(Diagnostic::error("rows that were put aside on disk are damaged")))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Place::Memory(_) = self.place {
            self.stash.used.fetch_sub(self.bytes, Relaxed);
        }
    }
}

/// Rows that can be read more than once.
#[derive(Clone, Default)]
pub struct Spool(pub Arc<Vec<Held>>);

impl Spool {
    pub fn rows(&self) -> u64 {
        self.0.iter().map(|held| held.rows as u64).sum()
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|held| held.bytes).sum()
    }

    pub fn is_in_memory(&self) -> bool {
        self.0.iter().all(|held| matches!(held.place, Place::Memory(_)))
    }

    pub fn replay(self) -> Batches {
        stream::iter((0..self.0.len()).map(move |index| self.0[index].get())).boxed()
    }

    pub fn load(&self) -> Result<Vec<RecordBatch>, Failure> {
        self.0.iter().map(Held::get).collect()
    }
}
