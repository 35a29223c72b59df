//! Checks, previews and runs pipelines. This crate knows no UI and no HTTP server.
//!
//! A step is opened with the flows on its input wires, and answers with its fields and a stream of batches
//! (`flow`, `steps`). `run` joins those streams by queues; `preview` collects them one step at a time.

mod accounts;
mod call;
mod commit;
mod databases;
mod exchange;
mod execution;
mod hub;
mod explain;
mod expression;
mod faults;
mod files;
mod flow;
mod job;
mod keys;
mod mapping;
mod moves;
mod needs;
mod outputs;
mod partitions;
mod plan;
mod pool;
mod prepare;
mod preview;
mod query;
mod queue;
mod rejects;
mod retry;
mod run;
mod scatter;
mod sent;
mod sorting;
mod sources;
mod stash;
mod steps;
mod stores;
mod uploads;
mod values;
mod variables;
mod watermarks;

pub use self::{
    accounts::access,
    execution::runtime,
    expression::{check_parameter, functions},
    files::matching_files,
    exchange::{Body, Exchange, Head, Piece, Spelling},
    job::{Control, Gate, Job},
    plan::Plans,
    preview::{Preview, Previewer, check, unpin},
    variables::with_variables,
    stores::find_files,
    run::{run, run_here},
    watermarks::Watermarks,
};
