//! What is known of the files that steps read.
//!
//! A run reads optimistically, with the fields of a sample. Before its output lands, each source that was not read to
//! its end is scanned; if any would have had other fields, the run starts again, once.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};
use tokio::task::spawn_blocking;
use weft_formats::read::{Chunk, Extent, Inference, Meter, ReadError, Source, SourceFile, Stamp};
use weft_model::{Diagnostic, StepId};

use crate::{
    Control,
    execution::{Context, Mode},
    explain::Failure,
    files::{STANDARD_STREAM, plain},
    flow::{Items, from_blocking},
    needs::is_among,
    sent::Sent,
    steps::PreviewedReplies,
};

/// A preview takes this many rows from each source.
pub const PREVIEW_ROWS: usize = 10_000;
/// How many sources' samples are kept from one preview to the next.
const KEPT_SAMPLES: usize = 32;

#[derive(Default)]
pub struct Sources {
    opened: Mutex<HashMap<StepId, Reading>>,
    /// Set once every inference must be made from the whole source.
    exact: AtomicBool,
    samples: Arc<Mutex<Vec<Sample>>>,
    /// The sources of which a preview showed only a part.
    pub sampled: Mutex<HashSet<StepId>>,
    /// The files that a List files step has named, which rows may therefore name.
    pub listed: Arc<Mutex<HashSet<PathBuf>>>,
    pub sent: Arc<Sent>,
    pub replies: Arc<PreviewedReplies>,
    spooled: Mutex<HashMap<PathBuf, TempPath>>,
}

#[derive(Clone)]
struct Reading {
    source: Arc<Source>,
    inference: Arc<Inference>,
    proven: Arc<AtomicBool>,
}

#[derive(Clone)]
struct Sample {
    source: Arc<Source>,
    stamps: Vec<Option<Stamp>>,
    inference: Arc<Inference>,
    chunks: Vec<Chunk>,
    is_partial: bool,
}

fn stamps_of(source: &Source) -> Vec<Option<Stamp>> {
    source.files.iter().map(SourceFile::stamp).collect()
}

impl Sources {
    /// A child has steps of its own, but the same files.
    pub fn for_child(&self) -> Self {
        let (sent, replies) = (self.sent.clone(), self.replies.clone());
        Self { sent, replies, samples: self.samples.clone(), listed: self.listed.clone(), ..Self::default() }
    }

    /// Scans each source before it is read, for a run that cannot be taken back.
    pub fn scan_first(&self) {
        self.exact.store(true, Relaxed);
    }

    pub fn is_listed(&self, folder: &Path, path: &str) -> bool {
        self.listed.lock().contains(&plain(folder, path))
    }

    /// A source's fields, and as many of its rows as the mode calls for. `narrows` says that these are the step's own
    /// rows, so that it may leave out what the steps after it do not use.
    pub async fn open(
        &self,
        source: Source,
        narrows: bool,
        context: &Context,
    ) -> Result<(Arc<Inference>, Items<Chunk>), Failure> {
        let source = Arc::new(source);
        if context.mode == Mode::Preview {
            let sample = self.sample(source, &context.control.meter).await?;
            self.sampled.lock().extend(sample.is_partial.then(|| context.step.clone()));
            return Ok((sample.inference, stream::iter(sample.chunks.into_iter().map(Ok)).boxed()));
        }
        let known = self.opened.lock().get(&context.step).filter(|reading| reading.source == source).cloned();
        let reading = match known {
            Some(reading) => reading,
            None => {
                let extent = if self.exact.load(Relaxed) { Extent::Whole } else { Extent::Sample };
                Reading::infer(source, extent, &context.control).await?
            }
        };
        self.opened.lock().insert(context.step.clone(), reading.clone());
        let inference = match context.needed().filter(|_| narrows) {
            Some(names) => Arc::new(reading.inference.narrowed(&reading.source, |name| is_among(name, &names))),
            None => reading.inference.clone(),
        };
        if context.mode == Mode::Check {
            return Ok((inference, stream::empty().boxed()));
        }
        context.control.expect_bytes(stamps_of(&reading.source).into_iter().flatten().map(|stamp| stamp.size).sum());
        Ok((inference.clone(), Reading { inference, ..reading }.read(&context.control.meter)))
    }

    /// Whether every source was read with the fields that its whole input has. If not, those are known from now on.
    pub async fn verify(&self, control: &Control) -> Result<bool, Failure> {
        if self.exact.swap(true, Relaxed) {
            return Ok(true);
        }
        let mut all_fit = true;
        let opened = self.opened.lock().clone();
        for (step, reading) in opened.into_iter().filter(|(_, reading)| !reading.proven.load(Relaxed)) {
            let whole = Reading::infer(reading.source, Extent::Whole, control).await;
            let whole = whole.map_err(|failure| failure.map(|problem| problem.in_step(&step)))?;
            all_fit &= whole.inference.reads_like(&reading.inference);
            self.opened.lock().insert(step, whole);
        }
        Ok(all_fit)
    }

    async fn sample(&self, source: Arc<Source>, meter: &Meter) -> Result<Sample, Failure> {
        let stamps = stamps_of(&source);
        let is_current = |sample: &&Sample| sample.stamps == stamps && sample.source == source;
        if let Some(sample) = self.samples.lock().iter().find(is_current) {
            return Ok(sample.clone());
        }
        let meter = meter.clone();
        let sample = spawn_blocking(move || Sample::take(source, stamps, &meter)).await??;
        let mut samples = self.samples.lock();
        samples.retain(|kept| kept.source != sample.source);
        samples.insert(0, sample.clone());
        samples.truncate(KEPT_SAMPLES);
        Ok(sample)
    }

    /// The files that a step has opened in this run.
    pub fn files_of(&self, step: &StepId) -> Option<Vec<SourceFile>> {
        self.opened.lock().get(step).map(|reading| reading.source.files.clone())
    }

    /// Standard input, a pipe or a device as a file, so that it can be read again.
    pub fn spool(&self, stream: SourceFile) -> Result<SourceFile, Diagnostic> {
        let is_standard = stream.name == STANDARD_STREAM;
        let name = if is_standard { "standard input".into() } else { stream.name };
        let mut spooled = self.spooled.lock();
        if !spooled.contains_key(&stream.path) {
            let copy = || {
                let mut from: Box<dyn Read> =
                    if is_standard { Box::new(io::stdin()) } else { Box::new(fs::File::open(&stream.path)?) };
                let mut file = NamedTempFile::new()?;
                io::copy(&mut from, &mut file).map(|_| file.into_temp_path())
            };
            let file =
                copy().map_err(|error| Diagnostic::error(format!("it could not be read: {error}")).in_file(&name))?;
            spooled.insert(stream.path.clone(), file);
        }
        Ok(SourceFile::local(spooled[&stream.path].to_path_buf(), name))
    }
}

impl Reading {
    async fn infer(source: Arc<Source>, extent: Extent, control: &Control) -> Result<Self, Failure> {
        // Scanning is not reading, so it does not move the progress bar.
        let meter = Meter { cancelled: control.meter.cancelled.clone(), ..Meter::default() };
        let is_tiny = source.is_tiny();
        let infer = move || {
            let inference = Arc::new(source.infer(extent, &meter).map_err(Failure::Failed)?);
            Ok(Self { proven: Arc::new(inference.complete.into()), source, inference })
        };
        if is_tiny { infer() } else { spawn_blocking(infer).await? }
    }

    fn read(self, meter: &Meter) -> Items<Chunk> {
        let (meter, is_tiny) = (meter.clone(), self.source.is_tiny());
        let chunks = std::iter::once_with(move || self.source.read(&self.inference, &meter)).flatten();
        let mut failed = false;
        let ends = chunks.map(Some).chain([None]).filter_map(move |chunk| {
            failed |= matches!(chunk, Some(Err(_)));
            if chunk.is_none() && !failed {
                self.proven.store(true, Relaxed);
            }
            chunk.map(|chunk| chunk.map_err(failure_of))
        });
        if is_tiny { stream::iter(ends).boxed() } else { from_blocking(ends) }
    }
}

impl Sample {
    fn take(source: Arc<Source>, stamps: Vec<Option<Stamp>>, meter: &Meter) -> Result<Self, Failure> {
        /// Up to this size, scanning the whole source is quick enough for a preview.
        const SMALL: u64 = 16 << 20;
        /// Asking a store for a file takes about as long as scanning this much.
        const REQUEST: u64 = 64 << 10;
        let requests = source.files.iter().filter(|file| file.is_remote()).count() as u64;
        let is_small = stamps.iter().flatten().map(|stamp| stamp.size).sum::<u64>() + requests * REQUEST <= SMALL;
        let mut extent = if is_small { Extent::Whole } else { Extent::Sample };
        'attempt: loop {
            let inference = Arc::new(source.infer(extent, meter).map_err(Failure::Failed)?);
            let (mut chunks, mut rows, mut is_partial) = (Vec::<Chunk>::new(), 0, false);
            for chunk in source.read(&inference, meter) {
                let mut chunk = match chunk {
                    Err(ReadError::Misfit) if chunks.is_empty() && extent == Extent::Sample => {
                        extent = Extent::Whole;
                        continue 'attempt;
                    }
                    Err(ReadError::Misfit) => {
                        is_partial = true;
                        break;
                    }
                    other => other.map_err(failure_of)?,
                };
                is_partial = rows + chunk.rows.num_rows() + chunk.rejects.len() > PREVIEW_ROWS;
                chunk.rows = chunk.rows.slice(0, chunk.rows.num_rows().min(PREVIEW_ROWS - rows));
                rows += chunk.rows.num_rows() + chunk.rejects.len();
                chunks.push(chunk);
                if is_partial {
                    break;
                }
            }
            return Ok(Self { source, stamps, inference, chunks, is_partial });
        }
    }
}

fn failure_of(error: ReadError) -> Failure {
    match error {
        ReadError::Misfit => Failure::Misfit,
        ReadError::Failed(problem) => Failure::Failed(problem),
    }
}
