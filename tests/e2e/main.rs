//! The end-to-end tests. They are one binary, because each binary would link DataFusion again.

mod cases;
mod bundles;
mod generated;
mod sandbox;
mod scale;
mod store;
