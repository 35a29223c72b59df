//! The end-to-end tests. They are one binary, because each binary would link DataFusion again.

mod bad_input;
mod bundles;
mod cases;
mod commands;
mod designer;
mod designer_analyst;
mod designer_gestures;
mod driver;
mod example;
mod generated;
mod mappings;
mod sandbox;
mod scale;
mod store;
mod structures;
#[cfg(target_os = "linux")]
mod windows;
