//! An open project: loads it, saves it and answers the designer. This crate knows no window and no HTTP server.

pub mod bundle;
pub mod disk;
pub mod examples;
pub mod store;
