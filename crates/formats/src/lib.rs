//! Bytes to Arrow and back, with every value intact. This crate knows no accounts, steps or DataFusion.

pub mod ipc;
pub mod parquet;
pub mod read;
pub mod schema;
pub mod spell;
pub mod types;
pub mod write;

pub use read::reverse;
