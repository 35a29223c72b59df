//! A document carried as its own text, once that has been checked.

use std::sync::Arc;

use arrow::{
    array::{RecordBatch, StringArray},
    datatypes::{Field, Schema, SchemaRef},
};
use weft_model::{Diagnostic, format::Format};

use super::{
    Chunk, Context, Meter, ReadError, Reader,
    block::Block,
    cut::BLOCK_BYTES,
    input::{Input, format_of},
    parse::{Syntax, cells::Cells, json, xml},
    pipeline::{Framing, Pipeline, Stop},
};
use crate::{spell::failure, types, write::VERBATIM};

pub fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new(VERBATIM, types::TEXT, true)]))
}

/// Whether the source is one document that a writer of its format can repeat as it stands.
pub fn is_possible(context: &Context) -> Result<bool, Diagnostic> {
    let [file] = &context.files[..] else { return Ok(false) };
    let format = format_of(file, &context.options)?;
    if !matches!(format, Format::Json | Format::Jsonl) {
        return Ok(format == Format::Xml);
    }
    let mut start = Vec::new();
    let input = Input::open(file, &context.options, BLOCK_BYTES, &Meter::default());
    input
        .and_then(|mut input| input.fill(&mut start, 2 * BLOCK_BYTES))
        .map_err(|problem| problem.in_file(&file.name))?;
    let promised = format == Format::Jsonl;
    Ok(json::has_lines(&String::from_utf8_lossy(&start), promised) == promised)
}

pub fn text_of(block: &Block) -> Result<RecordBatch, Diagnostic> {
    let document = &block.documents[0];
    let mut text = block.body_of(document);
    if block.is_first && matches!(*document.syntax, Syntax::Xml) {
        // Nothing may stand before the declaration, and the text is no longer in the encoding that it names.
        text.drain(..text.len() - text.trim_ascii_start().len());
        let declared = xml::declared_encoding(&text[..text.len().min(256)]);
        if let Some(label) = declared.filter(|label| !text[label.clone()].eq_ignore_ascii_case(b"utf-8")) {
            text.splice(label, *b"UTF-8");
        }
    }
    let text = StringArray::from(vec![simdutf8::basic::from_utf8(&text).map_err(failure)?]);
    RecordBatch::try_new(schema(), vec![Arc::new(text)]).map_err(failure)
}

/// Reads a document that only has to be well-formed.
pub fn read(context: Arc<Context>) -> Reader {
    let framing = Arc::new(Framing { lenient: true, ..Framing::default() });
    let pipeline = Pipeline::new(context, framing, false, Arc::new(|block: &Block, _: &Cells| Ok(text_of(block)?)));
    super::until_error(pipeline.map(|rows| match rows {
        Ok(rows) => Ok(Chunk { rows, rejects: Vec::new(), notes: Vec::new() }),
        Err(Stop::Failed(problem)) => Err(ReadError::Failed(problem)),
        Err(Stop::Declare(_) | Stop::Misfit) => unreachable!("a lenient read expects nothing"),
    }))
}
