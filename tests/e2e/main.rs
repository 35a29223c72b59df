//! The end-to-end tests. They are one binary, because each binary would link DataFusion again.

mod bad_input;
mod bundles;
mod cases;
mod commands;
mod composition;
mod designer;
mod designer_analyst;
mod designer_composition;
mod designer_gestures;
mod designer_mappings;
mod designer_tests;
mod driver;
mod example;
mod generated;
mod history;
mod mappings;
mod sandbox;
mod scale;
#[cfg(target_os = "linux")]
pub mod servers;
mod store;
mod structures;
mod testing;
mod testing_children;
#[cfg(target_os = "linux")]
mod windows;
