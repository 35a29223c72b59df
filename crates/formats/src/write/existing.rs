//! The file that new rows are added to.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    path::Path,
};

use weft_model::{Diagnostic, format::Compression};

use super::sink::{Sink, unwritable};

/// How much of either end is looked at.
const END: u64 = 1 << 20;

pub(crate) struct Existing {
    /// Not compressed.
    file: File,
    pub length: u64,
}

impl Existing {
    /// `None` if the file holds nothing but white space.
    pub fn open(path: &Path, compression: Option<Compression>) -> Result<Option<Self>, Diagnostic> {
        let file = File::open(path).and_then(|file| unpacked(file, compression)).map_err(unreadable)?;
        let existing = Self { length: file.metadata().map_err(unreadable)?.len(), file };
        let blank = existing.length <= END && existing.head()?.trim_ascii().is_empty();
        Ok((!blank).then_some(existing))
    }

    pub fn into_file(self) -> File {
        self.file
    }

    pub fn read_from(&self, offset: u64) -> Result<BufReader<&File>, Diagnostic> {
        (&self.file).seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        Ok(BufReader::new(&self.file))
    }

    pub fn head(&self) -> Result<Vec<u8>, Diagnostic> {
        self.part_from(0)
    }

    pub fn tail(&self) -> Result<Vec<u8>, Diagnostic> {
        self.part_from(self.length.saturating_sub(END))
    }

    fn part_from(&self, offset: u64) -> Result<Vec<u8>, Diagnostic> {
        let mut part = Vec::new();
        self.read_from(offset)?.take(END).read_to_end(&mut part).map_err(unreadable)?;
        Ok(part)
    }

    /// Copies the file's first `length` bytes.
    pub fn copy(&self, length: u64, sink: &mut Sink) -> Result<(), Diagnostic> {
        io::copy(&mut self.read_from(0)?.take(length), sink).map(drop).map_err(unwritable)
    }
}

/// A file that holds what `file` does, without compression.
fn unpacked(file: File, compression: Option<Compression>) -> io::Result<File> {
    match compression {
        Some(compression) if file.metadata()?.len() > 0 => unpack(file, compression),
        _ => Ok(file),
    }
}

pub(crate) fn unpack(packed: impl Read, compression: Compression) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    match compression {
        Compression::Gzip => io::copy(&mut flate2::read::MultiGzDecoder::new(packed), &mut copy)?,
        Compression::Zstd => io::copy(&mut zstd::Decoder::new(packed)?, &mut copy)?,
    };
    Ok(copy)
}

pub(crate) fn unreadable(error: impl std::fmt::Display) -> Diagnostic {
    cannot_append(format!("it cannot be read: {error}"))
}

pub(crate) fn cannot_append(why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("rows cannot be added to this file, because {why}"))
        .advise("Replace the file, or write to another.")
}

/// For each column of the header, the field that fills it.
pub(super) fn order_by_header(names: &[&str], header: &[String]) -> Result<Vec<Option<usize>>, Diagnostic> {
    let mut order = vec![None; header.len()];
    let mut placed = HashSet::new();
    let exactly: fn(&str, &str) -> bool = |name, cell| name == cell;
    for alike in [exactly, |name, cell| name.trim() == cell.trim()] {
        for (column, cell) in order.iter_mut().zip(header).filter(|(column, _)| column.is_none()) {
            *column = (0..names.len()).find(|field| alike(names[*field], cell) && placed.insert(*field));
        }
    }
    match (0..names.len()).find(|field| !placed.contains(field)) {
        Some(field) => Err(cannot_append(format!("its header has no column `{}`", names[field]))
            .advise("Drop or rename that field, or write to another file.")),
        None => Ok(order),
    }
}
