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
mod explain;
mod expression;
mod faults;
mod files;
mod flow;
mod hub;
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
    exchange::{Body, Exchange, Head, Piece, Spelling},
    execution::runtime,
    expression::{check_parameter, functions},
    files::matching_files,
    job::{Control, Gate, Job},
    plan::Plans,
    preview::{Preview, Previewer, check, unpin},
    run::{run, run_here},
    stores::find_files,
    variables::with_variables,
    watermarks::Watermarks,
};
