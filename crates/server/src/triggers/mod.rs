//! What starts a run without a request: schedules and watched folders.

mod arrivals;
mod folder;
mod ledger;
mod schedule;
mod writers;

pub(crate) use self::arrivals::digest_of;
pub use self::{
    arrivals::{Arrival, Outcome},
    folder::{Watcher, watch_folder},
    schedule::{Scheduler, follow_schedule},
};
