//! The end-to-end tests. They are one binary, because each binary would link DataFusion again.

mod bad_input;
mod bench;
mod browser;
mod bundles;
mod cases;
mod commands;
mod composition;
#[cfg(target_os = "linux")]
mod databases;
mod designer;
mod designer_analyst;
mod designer_composition;
mod designer_gestures;
mod designer_mappings;
mod designer_systems;
mod designer_tests;
mod driver;
mod example;
#[cfg(target_os = "linux")]
mod example_systems;
mod fakes;
#[cfg(target_os = "linux")]
mod file_stores;
mod generated;
mod history;
mod hub;
#[cfg(target_os = "linux")]
mod hub_kills;
mod insight;
mod jobs;
mod mappings;
mod mock;
mod pictures;
mod sandbox;
mod scale;
mod screens;
mod served;
#[cfg(target_os = "linux")]
mod servers;
mod store;
mod structures;
mod tasks;
mod testing;
mod testing_children;
#[cfg(target_os = "linux")]
mod triggers;
mod web;
#[cfg(target_os = "linux")]
mod windows;
