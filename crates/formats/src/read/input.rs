//! A file as a stream of UTF-8, whatever its compression and encoding.

use std::{
    io::{self, Cursor, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use weft_model::{
    Diagnostic,
    format::{Compression, Format, ReadOptions, extension_of},
};

use super::{Content, Meter, SourceFile, file::carried, limits, parse, tables::AsJsonLines};

type Bytes = Box<dyn Read + Send>;

pub struct Input {
    text: Bytes,
    pub format: Format,
    /// The encoding that is being decoded, which turns a byte it does not know into U+FFFD.
    transcoded: Option<&'static Encoding>,
    packed: Arc<AtomicU64>,
    unpacked: u64,
    pub ended: bool,
    pub note: Option<Diagnostic>,
}

impl Input {
    /// Parquet comes as JSON Lines, and a sheet as CSV. `enough` lets a sheet stop after about that many bytes.
    pub fn open(file: &SourceFile, options: &ReadOptions, enough: usize, meter: &Meter) -> Result<Self, Diagnostic> {
        let format = format_of(file, options)?;
        let packed = Arc::new(AtomicU64::new(0));
        if format == Format::Parquet {
            let (text, packed) = (Box::new(AsJsonLines::open(file, meter)?), Arc::new(AtomicU64::new(u64::MAX)));
            return Ok(Self { text, format, transcoded: None, packed, unpacked: 0, ended: false, note: None });
        }
        let mut bytes = unpack(file, [packed.clone(), meter.bytes_read.clone()]).map_err(unreadable)?;
        let (mut transcoded, mut note) = (None, None);
        let text: Bytes = if format == Format::Excel {
            let text;
            (text, note) = parse::sheet::as_csv(read_whole(bytes, &packed)?, options, enough, meter)?;
            packed.store(u64::MAX, Ordering::Relaxed);
            Box::new(text)
        } else {
            let mut start = Vec::with_capacity(256);
            bytes.by_ref().take(256).read_to_end(&mut start).map_err(unreadable)?;
            let encoding = encoding_of(&start, format, options)?;
            transcoded = encoding.filter(|_| Encoding::for_bom(&start).is_none());
            let mut decoder = DecodeReaderBytesBuilder::new();
            decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
            Box::new(decoder.build(Cursor::new(start).chain(bytes)))
        };
        Ok(Self { text, format, transcoded, packed, unpacked: 0, ended: false, note })
    }

    /// Appends `count` bytes, or all that are left.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, count: usize) -> Result<(), Diagnostic> {
        let start = buffer.len();
        let read = self.text.by_ref().take(count as u64).read_to_end(buffer).map_err(unreadable)?;
        self.ended = read < count;
        self.unpacked += read as u64;
        if let Some(encoding) = self.transcoded
            && memchr::memmem::find(&buffer[start..], "\u{FFFD}".as_bytes()).is_some()
        {
            return Err(wrong_encoding(encoding.name()));
        }
        limits::check_unpacked(self.unpacked, self.packed.load(Ordering::Relaxed))
    }
}

pub fn format_of(file: &SourceFile, options: &ReadOptions) -> Result<Format, Diagnostic> {
    options.format.or_else(|| Format::of_file(&file.name)).ok_or_else(|| {
        Diagnostic::error("the file's extension names no format")
            .advise("Set the format, or use an extension such as .csv, .json, .jsonl, .xml, .xlsx or .parquet.")
            .in_file(&file.name)
    })
}

pub fn wrong_encoding(expected: &str) -> Diagnostic {
    Diagnostic::error(format!("the text is not in the encoding {expected}"))
        .advise("Set the file's encoding (Excel on Windows often saves windows-1252), or save it as UTF-8.")
}

pub fn unreadable(error: io::Error) -> Diagnostic {
    if let Some(problem) = carried(&error) {
        return problem;
    }
    match error.kind() {
        io::ErrorKind::NotFound => Diagnostic::error("there is no such file").advise("Check the path."),
        io::ErrorKind::UnexpectedEof => {
            Diagnostic::error("the compressed file is cut off").advise("Get a complete copy of it.")
        }
        _ => Diagnostic::error(format!("the file cannot be read: {error}")),
    }
}

/// All of a file's bytes, for formats that cannot be read from start to end.
pub fn unpacked(file: &SourceFile) -> Result<Vec<u8>, Diagnostic> {
    let packed = Arc::new(AtomicU64::new(0));
    read_whole(unpack(file, [packed.clone(), Arc::default()]).map_err(unreadable)?, &packed)
}

fn read_whole(mut bytes: Bytes, packed: &AtomicU64) -> Result<Vec<u8>, Diagnostic> {
    let mut whole = Vec::new();
    while bytes.by_ref().take(1 << 24).read_to_end(&mut whole).map_err(unreadable)? > 0 {
        limits::check_unpacked(whole.len() as u64, packed.load(Ordering::Relaxed))?;
    }
    Ok(whole)
}

fn unpack(file: &SourceFile, counters: [Arc<AtomicU64>; 2]) -> io::Result<Bytes> {
    let counted = Counted { file: file.open()?, counters };
    Ok(match extension_of(&file.name).1 {
        Some(Compression::Gzip) => Box::new(flate2::read::MultiGzDecoder::new(counted)),
        Some(Compression::Zstd) => Box::new(zstd::Decoder::new(counted)?),
        None => Box::new(counted),
    })
}

/// `None` for UTF-8.
fn encoding_of(start: &[u8], format: Format, options: &ReadOptions) -> Result<Option<&'static Encoding>, Diagnostic> {
    let named = |label: &[u8]| {
        Encoding::for_label_no_replacement(label).ok_or_else(|| {
            Diagnostic::error(format!("there is no encoding `{}`", String::from_utf8_lossy(label)))
                .advise("Use a name such as utf-8, utf-16, windows-1252 or shift_jis.")
        })
    };
    let encoding = match (&options.encoding, parse::xml::declared_encoding(start)) {
        (Some(label), _) => named(label.as_bytes())?,
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        (None, Some(label)) if format == Format::Xml => named(&start[label])?.output_encoding(),
        _ => encoding_rs::UTF_8,
    };
    Ok(Some(encoding).filter(|encoding| *encoding != encoding_rs::UTF_8))
}

struct Counted {
    file: Box<dyn Content>,
    counters: [Arc<AtomicU64>; 2],
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        for counter in &self.counters {
            counter.fetch_add(count as u64, Ordering::Relaxed);
        }
        Ok(count)
    }
}
