//! Parquet, in both directions.

pub(crate) mod conform;
mod file;
mod pieces;
mod read;
mod stored;
mod write;

pub(crate) use read::in_weft_types;
pub use read::{Batches, Table};
pub(crate) use write::ParquetFile;

/// Parquet cannot count rows that have no fields, so those get this one column of nulls.
const NO_FIELDS: &str = "#empty";
