//! The end-to-end tests. They are one binary, because each binary would link DataFusion again.

mod generated;
mod sandbox;
mod store;
