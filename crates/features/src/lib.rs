//! Holds no code. Its manifest turns on the features that the Tauri app and the tests ask of shared dependencies, so
//! that `cargo run`, `cargo test` and `cargo xtask test` all reuse one build of DataFusion.
