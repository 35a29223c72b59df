//! The text that a step would write, made by the same writer as in a run.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use weft_formats::write::Writer;
use weft_model::{
    Diagnostic, StepId,
    format::{Format, WriteOptions},
    preview::Document,
};

use super::Preview;
use crate::outputs::Unwritten;

#[derive(Clone, Default)]
struct Bytes(Arc<Mutex<Vec<u8>>>);

impl io::Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Preview {
    /// The start of one of the files that a step would write, or of its last one. `None` if it would write none.
    pub fn document(&self, step: &StepId, index: usize) -> Option<Result<Document, Diagnostic>> {
        let files: Vec<&Unwritten> = self.unwritten.iter().filter(|file| file.written.step == *step).collect();
        let index = index.min(files.len().checked_sub(1)?);
        let Unwritten { written, shown, .. } = files[index];
        let shown = shown.iter().map(|rows| rows.num_rows() as u64).sum();
        let document =
            |text| Document { path: written.path.clone(), index, count: files.len(), text, shown, rows: written.rows };
        Some(text_of(files[index]).map(document).map_err(|problem| problem.in_step(step)))
    }
}

/// Indented, in UTF-8 and not compressed, since it is for the screen.
fn text_of(file: &Unwritten) -> Result<Option<String>, Diagnostic> {
    let format = file.target.format()?;
    if matches!(format, Format::Excel | Format::Parquet) {
        return Ok(None);
    }
    let mut target = file.target.clone();
    target.name = target.name.trim_end_matches(".gz").trim_end_matches(".zst").into();
    target.options = WriteOptions {
        indent: matches!(format, Format::Json | Format::Xml),
        encoding: None,
        byte_order_mark: false,
        ..target.options
    };
    let bytes = Bytes::default();
    let mut writer = Writer::create(&target, Box::new(bytes.clone()), None)?;
    for (place, rows) in file.shown.iter().enumerate() {
        if place == 0 {
            writer.start(None, rows.schema_ref())?;
        }
        if let Some(refusal) = writer.write(rows)?.into_iter().next() {
            return Err(refusal.problem);
        }
    }
    writer.finish()?;
    Ok(Some(String::from_utf8_lossy(&bytes.0.lock()).into()))
}
