//! The times at which a schedule is due.

use chrono::{DateTime, NaiveTime, TimeZone, Timelike, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};
use weft_model::{
    Diagnostic,
    diagnostic::unknown,
    schedule::{Repeat, Schedule},
};

#[derive(Clone, Debug)]
pub struct Timetable {
    pub zone: Tz,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Apart {
        seconds: i64,
    },
    /// The earliest of these.
    ByClock(Vec<Cron>),
}

impl Timetable {
    /// A problem's setting is a pointer within the schedule.
    pub fn of(schedule: &Schedule) -> Result<Self, Diagnostic> {
        let zone = zone(&schedule.time_zone).map_err(|problem| problem.in_setting("/time_zone"))?;
        Ok(Self { zone, rule: rule(&schedule.repeat)? })
    }

    /// The first time that is later than `moment`.
    pub fn after(&self, moment: DateTime<Utc>) -> Option<DateTime<Utc>> {
        match &self.rule {
            Rule::Apart { seconds } => {
                // Counting from a local midnight gives round times, and the same ones after every restart.
                let origin = self.zone.with_ymd_and_hms(2024, 1, 1, 0, 0, 0).earliest()?.timestamp();
                let passed = (moment.timestamp() - origin).div_euclid(*seconds);
                DateTime::from_timestamp(origin + (passed + 1) * seconds, 0)
            }
            Rule::ByClock(patterns) => {
                let local = moment.with_nanosecond(0)?.with_timezone(&self.zone);
                let times = patterns.iter().filter_map(|pattern| pattern.find_next_occurrence(&local, false).ok());
                times.min().map(|time| time.to_utc())
            }
        }
    }

    /// The next five times, as people read them.
    pub fn next_spelled(&self) -> Vec<String> {
        self.times_after(Utc::now())
            .take(5)
            .map(|time| time.format("%a %-d %b %Y, %H:%M:%S %Z").to_string().replace(":00 ", " "))
            .collect()
    }

    pub fn times_after(&self, moment: DateTime<Utc>) -> impl Iterator<Item = DateTime<Tz>> {
        std::iter::successors(self.after(moment), |last| self.after(*last)).map(|time| time.with_timezone(&self.zone))
    }
}

fn zone(name: &str) -> Result<Tz, Diagnostic> {
    if name.is_empty() {
        let named = [std::env::var("TZ").ok(), iana_time_zone::get_timezone().ok()];
        return Ok(named.iter().flatten().find_map(|name| name.parse().ok()).unwrap_or(Tz::UTC));
    }
    name.parse().map_err(|_| unknown("time zone", name, TZ_VARIANTS.iter().map(|zone| zone.name())))
}

fn rule(repeat: &Repeat) -> Result<Rule, Diagnostic> {
    let refuse = |cause: &str, key: &str| Err(Diagnostic::error(cause).in_setting(format!("/repeat/{key}")));
    match repeat {
        Repeat::Minutes { minutes: 0 } => refuse("runs must be at least 1 minute apart", "minutes"),
        Repeat::Minutes { minutes } => Ok(Rule::Apart { seconds: i64::from(*minutes) * 60 }),
        Repeat::Day { at } => on_days(at, &["* * *".into()]),
        Repeat::Week { days, .. } if days.is_empty() => refuse("no day of the week is chosen", "days"),
        Repeat::Week { days, at } => {
            on_days(at, &Vec::from_iter(days.iter().map(|day| format!("* * {}", day.short()))))
        }
        Repeat::Month { day: day @ 1..=28, at } => on_days(at, &[format!("{day} * *")]),
        Repeat::Month { day: day @ (29 | 30), at } => on_days(at, &[format!("{day} * *"), "L FEB *".into()]),
        Repeat::Month { day: 31, at } => on_days(at, &["L * *".into()]),
        Repeat::Month { .. } => refuse("a day of the month is from 1 to 31", "day"),
        Repeat::Cron { expression } => Ok(Rule::ByClock(vec![cron(expression)?])),
    }
}

fn on_days(at: &str, days: &[String]) -> Result<Rule, Diagnostic> {
    let time = NaiveTime::parse_from_str(at.trim(), "%H:%M").map_err(|_| {
        let problem = Diagnostic::error(format!("`{at}` is not a time of day"));
        problem.advise("Write it like 09:00 or 17:30.").in_setting("/repeat/at")
    })?;
    let patterns = days.iter().map(|days| cron(&format!("{} {} {days}", time.minute(), time.hour())));
    patterns.collect::<Result<_, _>>().map(Rule::ByClock)
}

fn cron(expression: &str) -> Result<Cron, Diagnostic> {
    let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
    parser.parse(expression).map_err(|error| {
        let cause = format!("this is not a cron expression ({})", error.to_string().trim_end_matches('.'));
        let advice = "Give the minute, hour, day, month and weekday, such as `30 6 * * MON-FRI`.";
        Diagnostic::error(cause).advise(advice).in_setting("/repeat/expression")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_three(repeat: Repeat, from: &str) -> Vec<String> {
        let schedule = Schedule { repeat, time_zone: "Europe/Paris".into(), ..Schedule::default() };
        let timetable = Timetable::of(&schedule).unwrap();
        timetable
            .times_after(from.parse().unwrap())
            .take(3)
            .map(|time| time.format("%d %H:%M%:::z").to_string())
            .collect()
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_runs_once() {
        let daily = || Repeat::Day { at: "02:30".into() };
        assert_eq!(next_three(daily(), "2026-03-28T00:00:00Z"), ["28 02:30+01", "29 03:00+02", "30 02:30+02"]);
        assert_eq!(next_three(daily(), "2026-10-24T00:00:00Z"), ["24 02:30+02", "25 02:30+02", "26 02:30+01"]);
        let hourly = Repeat::Minutes { minutes: 60 };
        assert_eq!(next_three(hourly, "2026-10-24T23:30:00Z"), ["25 02:00+02", "25 02:00+01", "25 03:00+01"]);
    }

    #[test]
    fn a_month_that_is_too_short_uses_its_last_day() {
        let monthly = Repeat::Month { day: 30, at: "09:00".into() };
        assert_eq!(next_three(monthly, "2026-01-01T00:00:00Z"), ["30 09:00+01", "28 09:00+01", "30 09:00+02"]);
    }
}
