//! The tests of all formats, in one binary.

mod read;
mod schema;
mod write;
mod write_parquet;
mod write_tables;
mod write_xml;
