//! Where a file's bytes go, compressed if its name says so.

use std::io::{self, BufWriter, Write};

use flate2::write::GzEncoder;
use weft_model::{Diagnostic, format::Compression};

/// A compressor's output can depend on how its input is cut, so it is fed blocks of one size.
const BLOCK: usize = 128 << 10;

type Out = Box<dyn Write + Send>;

pub(crate) struct Sink {
    stream: Stream,
    block: Vec<u8>,
}

enum Stream {
    Plain(BufWriter<Out>),
    Gzip(GzEncoder<Out>),
    Zstd(zstd::Encoder<'static, Out>),
}

impl Sink {
    pub fn new(out: Out, compression: Option<Compression>) -> Result<Self, Diagnostic> {
        let stream = match compression {
            None => Stream::Plain(BufWriter::new(out)),
            Some(Compression::Gzip) => Stream::Gzip(GzEncoder::new(out, flate2::Compression::default())),
            Some(Compression::Zstd) => Stream::Zstd(zstd::Encoder::new(out, 0).map_err(unwritable)?),
        };
        Ok(Self { stream, block: Vec::new() })
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<(), Diagnostic> {
        self.write_all(bytes).map_err(unwritable)
    }

    pub fn finish(mut self) -> Result<(), Diagnostic> {
        self.pass_block().map_err(unwritable)?;
        match self.stream {
            Stream::Plain(mut out) => out.flush(),
            Stream::Gzip(encoder) => encoder.finish().and_then(|mut out| out.flush()),
            Stream::Zstd(encoder) => encoder.finish().and_then(|mut out| out.flush()),
        }
        .map_err(unwritable)
    }

    fn pass_block(&mut self) -> io::Result<()> {
        match &mut self.stream {
            Stream::Plain(_) => {}
            Stream::Gzip(encoder) => encoder.write_all(&self.block)?,
            Stream::Zstd(encoder) => encoder.write_all(&self.block)?,
        }
        self.block.clear();
        Ok(())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Stream::Plain(out) = &mut self.stream {
            return out.write(bytes);
        }
        let taken = bytes.len().min(BLOCK - self.block.len());
        self.block.extend_from_slice(&bytes[..taken]);
        if self.block.len() == BLOCK {
            self.pass_block()?;
        }
        Ok(taken)
    }

    /// Only [`Sink::finish`] flushes, since a flush would leave its mark in a compressed stream.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn unwritable(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the file cannot be written: {error}"))
}
