//! Reads one version of a remote file as if it were local.
//!
//! Spans of it are fetched into the spool when they are wanted. The further a reader goes in one stretch, the longer
//! the spans and the more of them are fetched ahead, so a glance costs little and a long read keeps the line full.

use std::{
    collections::BTreeMap,
    fmt,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock, Weak},
};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use weft_formats::read::{Content, Remote, SourceFile, Stamp};
use weft_model::Diagnostic;

use super::{Place, site_of, spool, threads};

const FIRST_SPAN: u64 = 1 << 20;
/// Spans double this many times, and this many are fetched ahead.
const MOST_STEPS: u32 = 3;
/// Enough for the footer of most Parquet files.
const EDGE: u64 = 128 << 10;
const FILES_AHEAD: usize = 32;
const BYTES_AHEAD: u64 = 16 << 20;
const MOST_KEPT_FILES: usize = 50_000;

pub struct RemoteFile {
    pub place: Place,
    version: Stamp,
    /// By where they start. They do not overlap.
    spans: Mutex<BTreeMap<u64, Arc<Span>>>,
    lanes: Arc<Semaphore>,
    /// The file that will be read after this one.
    next: Mutex<Weak<Self>>,
}

struct Span {
    range: Range<u64>,
    /// How many spans lead up to this one, up to [`MOST_STEPS`].
    step: u32,
    /// Its address in the spool.
    fetched: Arc<OnceLock<Result<u64, Diagnostic>>>,
    _task: AbortOnDropHandle<()>,
}

impl RemoteFile {
    pub fn new(place: Place, version: Stamp) -> Arc<Self> {
        let lanes = Arc::new(Semaphore::new(site_of(&place.access.connection).map_or(1, |site| site.lanes())));
        Arc::new(Self { place, version, spans: Mutex::default(), lanes, next: Mutex::default() })
    }

    /// Shares what has been fetched with all who have asked for this version in this way. It is for previews: where
    /// a version is only a size and a time to the second, a run must not rely on an earlier copy.
    pub fn kept(place: Place, version: Stamp) -> Arc<Self> {
        static KEPT: Mutex<BTreeMap<String, Arc<RemoteFile>>> = Mutex::new(BTreeMap::new());
        let (mut kept, url) = (KEPT.lock(), place.url.to_string());
        if let Some(file) = kept.get(&url).filter(|file| file.place == place && file.version == version) {
            return file.clone();
        }
        if kept.len() >= MOST_KEPT_FILES {
            kept.clear();
        }
        let file = Self::new(place, version);
        kept.insert(url, file.clone());
        file
    }

    pub fn source(self: &Arc<Self>) -> SourceFile {
        SourceFile::remote(self.place.url.to_string(), self.clone())
    }

    /// Says in which order files will be read, so that several can be fetched at once.
    pub fn line_up(files: &[&Arc<Self>]) {
        let nexts = files.iter().skip(1).map(|file| Arc::downgrade(file)).chain([Weak::new()]);
        files.iter().zip(nexts).for_each(|(file, next)| *file.next.lock() = next);
    }

    /// The span that a reader has come to. It starts fetching what the reader is likely to want next.
    fn enter(&self, position: u64) -> Arc<Span> {
        let span = self.span_at(position);
        let mut end = span.range.end;
        for _ in 0..span.step {
            if end < self.version.size {
                end = self.span_at(end).range.end;
            }
        }
        if position < EDGE || self.is_in_footer(position) {
            self.fetch_next_files(position >= EDGE);
        }
        span
    }

    fn is_in_footer(&self, position: u64) -> bool {
        self.version.size > 2 * EDGE && position >= self.version.size - EDGE
    }

    fn fetch_next_files(&self, at_the_end: bool) {
        let first = self.next.lock().upgrade();
        let mut bytes = 0;
        for file in std::iter::successors(first, |file| file.next.lock().upgrade()).take(FILES_AHEAD) {
            if bytes < BYTES_AHEAD && file.version.size > 0 {
                let span = file.span_at(if at_the_end { file.version.size - 1 } else { 0 });
                bytes += span.range.end - span.range.start;
            }
        }
    }

    fn span_at(&self, position: u64) -> Arc<Span> {
        let mut spans = self.spans.lock();
        let before =
            |spans: &BTreeMap<u64, Arc<Span>>| spans.range(..=position).next_back().map(|(_, span)| span.clone());
        if let Some(span) = before(&spans).filter(|span| span.range.contains(&position) && span.is_usable()) {
            return span;
        }
        spans.retain(|_, span| span.is_usable());
        let (size, before) = (self.version.size, before(&spans));
        let free_from = before.as_ref().map_or(0, |span| span.range.end);
        let step = before.filter(|_| free_from == position).map_or(0, |span| (span.step + 1).min(MOST_STEPS));
        let start = match position {
            _ if self.is_in_footer(position) => size - EDGE,
            _ if position < 2 * EDGE => 0,
            _ => position,
        };
        let start = start.max(free_from);
        let end = if size - start <= 2 * FIRST_SPAN { size } else { size.min(start + (FIRST_SPAN << step)) };
        let free_until = spans.range(position..).next().map_or(size, |(start, _)| *start);
        let span = Arc::new(self.fetch(start..end.min(free_until), step));
        spans.insert(start, span.clone());
        span
    }

    fn fetch(&self, range: Range<u64>, step: u32) -> Span {
        let (place, version, lanes, wanted) =
            (self.place.clone(), self.version.clone(), self.lanes.clone(), range.clone());
        let work = async move {
            let _lane = lanes.acquire().await;
            spool::put(&place.read(version, wanted).await?).map_err(|error| {
                Diagnostic::error(format!("a temporary file could not be written: {error}"))
                    .advise("Make room in the temporary folder.")
            })
        };
        let fetched = Arc::new(OnceLock::new());
        let outcome = fetched.clone();
        let task = threads::start(async move {
            let done = AssertUnwindSafe(work).catch_unwind().await;
            _ = outcome
                .set(done.unwrap_or_else(|_| Err(Diagnostic::error("a fault in Weft").advise("Please report it."))));
        });
        Span { range, step, fetched, _task: task }
    }
}

impl Span {
    fn is_usable(&self) -> bool {
        self.fetched.get().is_none_or(|fetched| fetched.as_ref().is_ok_and(|address| spool::holds(*address)))
    }
}

impl fmt::Debug for RemoteFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place.url)
    }
}

impl Remote for RemoteFile {
    fn stamp(&self) -> Stamp {
        self.version.clone()
    }

    fn open(self: Arc<Self>) -> Box<dyn Content> {
        Box::new(Cursor { file: self, position: 0, span: None })
    }
}

struct Cursor {
    file: Arc<RemoteFile>,
    position: u64,
    span: Option<Arc<Span>>,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position;
        if position >= self.file.version.size {
            return Ok(0);
        }
        loop {
            let current = self.span.take().filter(|span| span.range.contains(&position));
            let span = current.unwrap_or_else(|| self.file.enter(position));
            let address = span.fetched.wait().clone().map_err(io::Error::other)?;
            let length = buffer.len().min((span.range.end - position) as usize);
            if spool::get(address, position - span.range.start, &mut buffer[..length])? {
                self.position += length as u64;
                self.span = Some(span);
                return Ok(length);
            }
        }
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.file.version.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
