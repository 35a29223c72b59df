//! Decides when a schedule is due.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use rusqlite::params;
use tokio_util::sync::CancellationToken;
use weft_engine::Job;
use weft_model::{
    AssetId, Diagnostic,
    schedule::{Missed, Overlap, Schedule},
};
use weft_workbench::timetable::Timetable;

use super::ledger::{Ledger, when_free};

/// A time that is longer ago than this was missed.
const LATE: TimeDelta = TimeDelta::minutes(1);
/// A clock that goes back by more than this was wrong before, and what it reached then does not count.
const CORRECTED: TimeDelta = TimeDelta::hours(3);

/// A schedule's rules. It has no clock of its own.
pub struct Scheduler {
    schedule: Schedule,
    timetable: Timetable,
    ledger: Ledger,
    /// The times up to this moment have been run or skipped.
    reached: DateTime<Utc>,
    /// A time passed during the last run, and is to be made up for.
    owed: bool,
}

impl Scheduler {
    /// `None` while another follows this schedule. One that is new or changed counts from `now`.
    pub fn open(
        job: &Job,
        owner: &AssetId,
        schedule: &Schedule,
        now: DateTime<Utc>,
    ) -> Result<Option<Self>, Diagnostic> {
        let timetable = Timetable::of(schedule)?;
        let setting = serde_json::json!([schedule.repeat, schedule.time_zone]).to_string();
        let Some(ledger) = Ledger::open(job, owner, &setting)? else { return Ok(None) };
        let reached: Option<i64> = ledger.with(|connection, trigger| {
            connection.query_row("SELECT reached FROM triggers WHERE id = ?1", [trigger], |row| row.get(0))
        })?;
        let mut scheduler = Self { schedule: schedule.clone(), timetable, ledger, reached: now, owed: false };
        scheduler.reach(reached.and_then(|seconds| DateTime::from_timestamp(seconds, 0)).unwrap_or(now))?;
        Ok(Some(scheduler))
    }

    /// Whether to run now. A yes is on disk before it is given, so that no time runs twice.
    pub fn is_due(&mut self, now: DateTime<Utc>) -> Result<bool, Diagnostic> {
        if self.reached - now > CORRECTED {
            self.reach(now)?;
        }
        if !self.has_time_between(self.reached, now) {
            return Ok(false);
        }
        let is_on_time = self.has_time_between(self.reached.max(now - LATE), now);
        self.reach(now)?;
        Ok(std::mem::take(&mut self.owed) || is_on_time || self.schedule.missed == Missed::RunOnce)
    }

    /// Deals with the times that passed during the run.
    pub fn run_ended(&mut self, now: DateTime<Utc>) -> Result<(), Diagnostic> {
        if self.has_time_between(self.reached, now) {
            match self.schedule.overlap {
                Overlap::Skip => self.reach(now)?,
                Overlap::RunAfter => self.owed = true,
            }
        }
        Ok(())
    }

    fn has_time_between(&self, after: DateTime<Utc>, until: DateTime<Utc>) -> bool {
        self.timetable.after(after).is_some_and(|time| time <= until)
    }

    fn reach(&mut self, moment: DateTime<Utc>) -> Result<(), Diagnostic> {
        self.ledger.with(|connection, trigger| {
            connection.execute("UPDATE triggers SET reached = ?2 WHERE id = ?1", params![trigger, moment.timestamp()])
        })?;
        self.reached = moment;
        Ok(())
    }
}

/// Awaits `run` each time that the schedule is due, until `stop`. A run that has started is awaited to its end.
///
/// `job` gives the project and its state folder, and `owner` is the asset whose schedule this is.
pub async fn follow_schedule<Run: Future<Output = ()>>(
    job: &Job,
    owner: &AssetId,
    schedule: &Schedule,
    stop: &CancellationToken,
    mut run: impl FnMut() -> Run,
) -> Result<(), Diagnostic> {
    let Some(mut scheduler) = when_free(stop, || Scheduler::open(job, owner, schedule, Utc::now())).await? else {
        return Ok(());
    };
    while !stop.is_cancelled() {
        if scheduler.is_due(Utc::now())? {
            run().await;
            scheduler.run_ended(Utc::now())?;
        } else {
            // Looking every second notices a clock that was set, and a machine that slept.
            let to_next_second = 1000 - u64::from(Utc::now().timestamp_subsec_millis().min(999));
            stop.run_until_cancelled(tokio::time::sleep(Duration::from_millis(to_next_second))).await;
        }
    }
    Ok(())
}
