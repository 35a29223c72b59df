//! Parses a source's blocks on all cores, and hands over what is made of them in order.
//!
//! Only the calling thread ever waits. The workers belong to rayon's shared pool.

use std::{
    collections::{BTreeMap, VecDeque},
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, mpsc},
};

use weft_model::{
    Diagnostic,
    format::{Format, extension_of},
};

use super::{
    Context,
    block::{Block, Path},
    cut::{self, BLOCK_BYTES, Cutter},
    input::{Input, format_of},
    parse::cells::Cells,
};

/// A file up to this size is one block.
const UNCUT_BYTES: usize = 2 * BLOCK_BYTES;
/// Opening a file costs about as much as parsing this many bytes.
const BYTES_TO_OPEN: usize = 2 << 10;

/// What earlier passes have learnt about cutting large documents.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Framing {
    /// Lists to stream from their first item on.
    pub declared: Vec<Path>,
    /// The rows need a long list whole, so a document is one block.
    pub uncut: bool,
    /// No rows are made, so an item may be in several blocks.
    pub lenient: bool,
    /// For each file with values after its records, the document without them.
    pub skeletons: BTreeMap<usize, String>,
}

pub enum Stop {
    Failed(Diagnostic),
    /// Start again with this list declared.
    Declare(Path),
    Misfit,
}

impl From<Diagnostic> for Stop {
    fn from(problem: Diagnostic) -> Self {
        Self::Failed(problem)
    }
}

pub type Work<T> = Arc<dyn Fn(&Block, &Cells) -> Result<T, Stop> + Send + Sync>;

enum Outcome<T> {
    /// With the skeleton, after a large document's last block.
    Done(T, Option<String>),
    Stopped(Stop),
    Miscut,
}

struct Job<T> {
    outcome: mpsc::Receiver<std::thread::Result<Outcome<T>>>,
    /// A part of a large file, and whether its end is a guess.
    part: Option<(Arc<Block>, bool)>,
}

pub struct Pipeline<T> {
    context: Arc<Context>,
    framing: Arc<Framing>,
    work: Work<T>,
    next_file: usize,
    cutter: Option<Cutter>,
    jobs: VecDeque<Job<T>>,
    /// Only the first block is wanted.
    sample: bool,
    failed: bool,
    /// The skeletons of the documents whose blocks had the wrong tail.
    pub late: BTreeMap<usize, String>,
}

impl<T: Send + 'static> Pipeline<T> {
    pub fn new(context: Arc<Context>, framing: Arc<Framing>, sample: bool, work: Work<T>) -> Self {
        let (jobs, late) = (VecDeque::new(), BTreeMap::new());
        Self { context, framing, work, next_file: 0, cutter: None, jobs, sample, failed: false, late }
    }

    pub fn is_finished(&self) -> bool {
        let is_cut = self.cutter.as_ref().is_none_or(|cutter| cutter.finished);
        self.jobs.is_empty() && is_cut && self.next_file == self.context.files.len()
    }

    /// Starts one more job, if any can start now.
    fn start(&mut self) -> Result<bool, Stop> {
        let Some(cutter) = &mut self.cutter else { return self.start_files() };
        if cutter.finished {
            // Until its blocks are verified, the file may have to be cut again.
            self.cutter.take_if(|_| self.jobs.is_empty());
            return Ok(self.cutter.is_none());
        }
        let name = &self.context.files[cutter.file].name;
        let is_unverified = |job: &Job<T>| job.part.as_ref().is_some_and(|(_, guessed)| *guessed);
        let (block, guessed) = match cutter.guess().map_err(|problem| problem.in_file(name))? {
            Some(block) => (block, !cutter.finished),
            None if self.jobs.iter().any(is_unverified) => return Ok(false),
            None => match cutter.search(&self.context, &self.framing) {
                Err(Stop::Failed(problem)) => return Err(problem.in_file(name).into()),
                other => (other?, false),
            },
        };
        let block = Arc::new(block);
        self.spawn(Some((block.clone(), guessed)), move |context, work| process(&block, guessed, context, work));
        Ok(true)
    }

    fn start_files(&mut self) -> Result<bool, Stop> {
        let (first, mut bytes) = (self.next_file, 0);
        while let Some(size) = self.small_size(self.next_file).filter(|_| bytes < BLOCK_BYTES) {
            bytes += size + BYTES_TO_OPEN;
            self.next_file += 1;
        }
        let small = first..self.next_file;
        if !small.is_empty() {
            self.spawn(None, move |context, work| {
                let mut block = Block { text: Vec::with_capacity(bytes), ..Block::default() };
                for (file, source) in small.clone().zip(&context.files[small]) {
                    let input = Input::open(source, &context.options, usize::MAX, &context.meter);
                    if let Err(problem) = input.and_then(|input| block.add_file(context, file, input, &[])) {
                        return Outcome::Stopped(problem.in_file(&source.name).into());
                    }
                }
                process(&block, false, context, work)
            });
        } else if first < self.context.files.len() {
            self.next_file += 1;
            self.start_file(first).map_err(|problem| problem.in_file(&self.context.files[first].name))?;
        }
        Ok(self.next_file > first)
    }

    /// The size of a file whose text is known to fit one block.
    fn small_size(&self, file: usize) -> Option<usize> {
        let file = self.context.files.get(file)?;
        let is_text = !matches!(format_of(file, &self.context.options).ok()?, Format::Excel | Format::Parquet);
        let size = file.stamp()?.size;
        (is_text && extension_of(&file.name).1.is_none() && size <= UNCUT_BYTES as u64).then_some(size as usize)
    }

    fn start_file(&mut self, file: usize) -> Result<(), Diagnostic> {
        let context = &self.context;
        let enough = if self.sample { UNCUT_BYTES + BLOCK_BYTES } else { usize::MAX };
        let mut input = Input::open(&context.files[file], &context.options, enough, &context.meter)?;
        let mut start = Vec::new();
        input.fill(&mut start, UNCUT_BYTES)?;
        if input.ended {
            let mut block = Block::default();
            block.add_file(context, file, input, &start)?;
            self.spawn(None, move |context, work| process(&block, false, context, work));
        } else {
            self.cutter = Some(Cutter::new(context, file, input, start, &self.framing)?);
        }
        Ok(())
    }

    fn spawn(
        &mut self,
        part: Option<(Arc<Block>, bool)>,
        job: impl FnOnce(&Context, &Work<T>) -> Outcome<T> + Send + 'static,
    ) {
        let (sender, outcome) = mpsc::channel();
        let (context, work) = (self.context.clone(), self.work.clone());
        // The outcome is not wanted if the read has been dropped.
        let run = move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&context, &work)))));
        let is_only_job = self.jobs.is_empty() && self.cutter.is_none() && self.next_file == self.context.files.len();
        if self.sample || is_only_job {
            run()
        } else {
            rayon::spawn(run)
        }
        self.jobs.push_back(Job { outcome, part });
    }

    fn advance(&mut self) -> Result<Option<T>, Stop> {
        let ahead = if self.sample { 1 } else { (rayon::current_num_threads() + 2).min(16) };
        loop {
            self.context.meter.check()?;
            while !self.failed && self.jobs.len() < ahead {
                match self.start() {
                    Ok(true) => {}
                    Ok(false) => break,
                    // Whatever is wrong earlier in the source is reported first.
                    Err(stop) => {
                        self.failed = true;
                        self.spawn(None, |_, _| Outcome::Stopped(stop));
                    }
                }
            }
            let Some(job) = self.jobs.pop_front() else { return Ok(None) };
            let outcome =
                job.outcome.recv().expect("every job sends its outcome").unwrap_or_else(|panic| resume_unwind(panic));
            match (outcome, &mut self.cutter) {
                (Outcome::Stopped(stop), _) => return Err(stop),
                (Outcome::Done(output, Some(skeleton)), Some(cutter)) if !cutter.assumed_rightly(&skeleton) => {
                    self.late.insert(cutter.file, skeleton);
                    return Ok(Some(output));
                }
                (Outcome::Done(output, _), _) => return Ok(Some(output)),
                (Outcome::Miscut, cutter) => {
                    let (parts, failures): (Vec<_>, Vec<_>) = self.jobs.drain(..).partition(|job| job.part.is_some());
                    let blocks = [&job].into_iter().chain(&parts).filter_map(|job| Some(&*job.part.as_ref()?.0));
                    cutter.iter_mut().zip([blocks]).for_each(|(cutter, blocks)| cutter.rewind(blocks));
                    self.jobs.extend(failures);
                }
            }
        }
    }
}

impl<T: Send + 'static> Iterator for Pipeline<T> {
    type Item = Result<T, Stop>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().transpose()
    }
}

fn process<T>(block: &Block, guessed: bool, context: &Context, work: &Work<T>) -> Outcome<T> {
    let cells = match block.parse(context) {
        Ok(cells) if !guessed || cut::is_well_cut(block, &cells) => cells,
        Err(problem) if !guessed => return Outcome::Stopped(problem.into()),
        _ => return Outcome::Miscut,
    };
    let ends_cut_document = !block.continues && !block.streamed.is_empty() && !block.documents[0].syntax.has_lines();
    let skeleton = ends_cut_document.then(|| cut::without_items(&cells, &block.streamed, block.body()));
    work(block, &cells).map_or_else(Outcome::Stopped, |output| Outcome::Done(output, skeleton))
}
