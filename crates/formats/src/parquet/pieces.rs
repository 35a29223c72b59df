//! Cuts a stream of rows into pieces at places that depend on the rows alone.
//!
//! Parquet's encoder ends a page where a batch ends, so without this a file's bytes would depend on timing.

use std::ops::Range;

use arrow::{
    array::{Array, ArrayRef, AsArray, OffsetSizeTrait, RecordBatch},
    datatypes::DataType,
};

pub(super) const PIECE_ROWS: usize = 16 << 10;
const PIECE_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Pieces {
    parts: Vec<RecordBatch>,
    rows: usize,
    bytes: usize,
}

impl Pieces {
    /// Returns the pieces that are now full, each in the parts that it came in.
    pub fn push(&mut self, batch: &RecordBatch) -> Vec<Vec<RecordBatch>> {
        let (mut full, mut start) = (Vec::new(), 0);
        while start < batch.num_rows() {
            let weigh = |end: usize| batch.columns().iter().map(|column| weight(column, start..end)).sum::<usize>();
            let (mut earliest, mut end) = (start + 1, batch.num_rows().min(start + PIECE_ROWS - self.rows));
            if self.bytes + weigh(end) >= PIECE_BYTES {
                while earliest < end {
                    let middle = earliest.midpoint(end);
                    if self.bytes + weigh(middle) >= PIECE_BYTES { end = middle } else { earliest = middle + 1 }
                }
            }
            self.bytes += weigh(end);
            self.rows += end - start;
            self.parts.push(batch.slice(start, end - start));
            if self.rows == PIECE_ROWS || self.bytes >= PIECE_BYTES {
                full.push(self.take());
            }
            start = end;
        }
        full
    }

    /// The parts of the piece that is not yet full.
    pub fn take(&mut self) -> Vec<RecordBatch> {
        std::mem::take(self).parts
    }
}

/// About how many bytes these rows take.
fn weight(array: &ArrayRef, rows: Range<usize>) -> usize {
    fn span<O: OffsetSizeTrait>(offsets: &[O], rows: &Range<usize>) -> Range<usize> {
        offsets[rows.start].as_usize()..offsets[rows.end].as_usize()
    }
    let all = |columns: &[ArrayRef], rows: Range<usize>| columns.iter().map(|c| weight(c, rows.clone())).sum();
    let content = match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().value_offsets(), &rows).len(),
        DataType::LargeUtf8 => span(array.as_string::<i64>().value_offsets(), &rows).len(),
        DataType::Binary => span(array.as_binary::<i32>().value_offsets(), &rows).len(),
        DataType::FixedSizeBinary(size) => *size as usize * rows.len(),
        DataType::Struct(_) => all(array.as_struct().columns(), rows.clone()),
        DataType::List(_) => weight(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), &rows)),
        DataType::Map(..) => all(array.as_map().entries().columns(), span(array.as_map().offsets(), &rows)),
        _ => 0,
    };
    content + 8 * rows.len()
}
