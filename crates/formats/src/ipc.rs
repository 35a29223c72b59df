//! Arrow's stream format, in which rows travel between programs with their types.

use std::{
    collections::{HashSet, VecDeque},
    fmt::Display,
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
};

use arrow::{
    array::RecordBatch,
    buffer::Buffer,
    datatypes::{Schema, SchemaRef},
    ipc::{
        CompressionType, Message,
        reader::StreamDecoder,
        root_as_message,
        writer::{IpcWriteOptions, StreamWriter},
    },
};
use weft_model::Diagnostic;

use crate::{parquet::in_weft_types, spell::failure};

/// A key in the schema's metadata. It says that large strings are json, where other programs mean text.
const OWN_TYPES: &str = "weft:types";
const CONTINUATION: u32 = u32::MAX;
/// How the problem with a stream that is too large starts.
pub const TOO_LARGE: &str = "the rows are larger than the limit";

/// Each call gives the next bytes of the stream.
pub struct Encoder(StreamWriter<Vec<u8>>);

impl Encoder {
    pub fn new(schema: &SchemaRef, compressed: bool) -> Result<Self, Diagnostic> {
        let marked = Schema::new(schema.fields().clone()).with_metadata([(OWN_TYPES, "1")]);
        let options = IpcWriteOptions::default().try_with_compression(compressed.then_some(CompressionType::ZSTD));
        let writer = options.and_then(|options| StreamWriter::try_new_with_options(Vec::new(), &marked, options));
        writer.map(Self).map_err(failure)
    }

    pub fn write(&mut self, rows: &RecordBatch) -> Result<Vec<u8>, Diagnostic> {
        self.0.write(rows).map_err(failure)?;
        Ok(std::mem::take(self.0.get_mut()))
    }

    pub fn finish(self) -> Result<Vec<u8>, Diagnostic> {
        self.0.into_inner().map_err(failure)
    }
}

/// Gives a stream's batches in Weft's types. It trusts no size that the stream states, and fails if it is cut off.
pub struct Decoder<R> {
    bytes: R,
    decoder: StreamDecoder,
    decoded: VecDeque<RecordBatch>,
    schema: SchemaRef,
    has_json: bool,
    limit: u64,
    used: u64,
    ended: bool,
}

impl<R: Read> Decoder<R> {
    /// `limit` is on the bytes once they are decompressed.
    pub fn new(bytes: R, limit: u64) -> Result<Self, Diagnostic> {
        let (decoder, decoded, schema) = (StreamDecoder::new(), VecDeque::new(), Schema::empty().into());
        let mut this = Self { bytes, decoder, decoded, schema, has_json: false, limit, used: 0, ended: false };
        while this.decoder.schema().is_none() && !this.ended {
            this.read_message()?;
        }
        let stated = this.decoder.schema().ok_or_else(|| malformed("it has no schema"))?;
        let mut names = HashSet::new();
        if let Some(twice) = stated.fields().iter().find(|field| !names.insert(field.name())) {
            return Err(malformed(format!("it has two fields named `{}`", twice.name())));
        }
        this.has_json = stated.metadata().contains_key(OWN_TYPES);
        this.schema = guarded(|| in_weft_types(&RecordBatch::new_empty(stated.clone()), this.has_json))?.schema();
        Ok(this)
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn read_message(&mut self) -> Result<(), Diagnostic> {
        let mut message = Vec::new();
        let mut length = CONTINUATION;
        while length == CONTINUATION && message.len() < 8 {
            self.read(4, &mut message)?;
            length = u32::from_le_bytes(*message.last_chunk().expect("four bytes were read"));
        }
        self.ended = length == 0;
        if !self.ended {
            let mut header = Vec::new();
            self.read(length.into(), &mut header)?;
            message.extend(&header);
            let (header, start) =
                (root_as_message(&header).map_err(|_| malformed("a header is damaged"))?, message.len());
            let stated = header.bodyLength() as u64;
            self.read(stated, &mut message)?;
            self.charge(unpacked_size(&header, &message[start..])?.saturating_sub(stated))?;
        }
        let mut message = Buffer::from_vec(message);
        while !message.is_empty() {
            let rows = guarded(|| self.decoder.decode(&mut message).map_err(malformed))?;
            self.decoded.extend(rows);
        }
        Ok(())
    }

    fn read(&mut self, count: u64, into: &mut Vec<u8>) -> Result<(), Diagnostic> {
        let allowed = count.min(self.limit.saturating_sub(self.used).saturating_add(1));
        let read = self.bytes.by_ref().take(allowed).read_to_end(into).map_err(malformed)? as u64;
        self.charge(read)?;
        if read == count { Ok(()) } else { Err(malformed("it is cut off")) }
    }

    fn charge(&mut self, bytes: u64) -> Result<(), Diagnostic> {
        self.used = self.used.saturating_add(bytes);
        match self.used > self.limit {
            true => Err(Diagnostic::error(format!("{TOO_LARGE} of {} MiB", self.limit >> 20))),
            false => Ok(()),
        }
    }

    fn advance(&mut self) -> Result<Option<RecordBatch>, Diagnostic> {
        while self.decoded.is_empty() && !self.ended {
            self.read_message()?;
        }
        self.decoded.pop_front().map(|rows| guarded(|| in_weft_types(&rows, self.has_json))).transpose()
    }
}

impl<R: Read> Iterator for Decoder<R> {
    type Item = Result<RecordBatch, Diagnostic>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.advance();
        if next.is_err() {
            (self.ended, self.decoded) = (true, VecDeque::new());
        }
        next.transpose()
    }
}

/// The memory that a message asks for. A value that takes no room, such as a null, counts as a byte.
fn unpacked_size(header: &Message, body: &[u8]) -> Result<u64, Diagnostic> {
    let batch = header.header_as_record_batch().or_else(|| header.header_as_dictionary_batch()?.data());
    let Some(batch) = batch else { return Ok(0) };
    let lengths = batch.nodes().into_iter().flatten().map(|node| node.length()).chain([batch.length()]);
    let values = lengths.map(|length| length as u64).max().unwrap_or(0);
    let Some(compression) = batch.compression() else { return Ok(values) };
    // Arrow's reader holds only zstd to the size that the stream states.
    if compression.codec() != CompressionType::ZSTD {
        return Err(Diagnostic::error("the Arrow stream is compressed with LZ4").advise("Use zstd, or none."));
    }
    let buffers = batch.buffers().into_iter().flatten().filter(|buffer| buffer.length() > 0);
    let stated = buffers.filter_map(|buffer| body.get(buffer.offset() as usize..)?.first_chunk());
    Ok(stated.map(|size| i64::from_le_bytes(*size).max(0) as u64).fold(0, u64::saturating_add).max(values))
}

/// Arrow's reader panics on some damaged streams.
fn guarded<T>(work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(malformed("it is damaged")))
}

fn malformed(cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("this is not a valid Arrow stream: {cause}"))
}
