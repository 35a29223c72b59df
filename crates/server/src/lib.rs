//! Tasks, schedules, the hub's API and the designer, over HTTP.

pub mod triggers;
