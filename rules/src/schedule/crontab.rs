//! Crontab's meaning on top of the `cron` crate, in wall times that know no zone.
//!
//! That crate wants seconds, counts Sunday as 1, and asks for the day of the month *and* the weekday.

use chrono::Utc;
use cron::TimeUnitSpec;
use jiff::Timestamp;
use jiff::civil::{DateTime, date};
use jiff::tz::Offset;

use crate::problem::Invalid;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Crontab {
    /// A wall time fits when it fits any of these.
    alternatives: Vec<cron::Schedule>,
    follows_the_clock: bool,
}

impl Crontab {
    /// Reads minute, hour, day of the month, month and weekday.
    pub(super) fn new(fields: [&str; 5]) -> Result<Self, Invalid> {
        let [minute, hour, day, month, weekday] = fields;
        let [day, weekday] = [day, weekday].map(|field| if field == "?" { "*" } else { field });
        for (place, field) in [minute, hour, day, month].into_iter().enumerate() {
            if let Some(item) = field.split(',').find(|item| read_alone(item, place).is_none()) {
                return Err(refuse(item, field, place));
            }
        }
        let mut weekdays = Vec::new();
        for item in weekday.split(',') {
            let days = weekday_range(item).ok_or_else(|| refuse(item, weekday, WEEKDAY))?;
            weekdays.extend(days.map(|day| (day % 7 + 1).to_string()));
        }
        let weekdays = weekdays.join(",");

        let days: &[(&str, &str)] = if day.starts_with('*') || weekday.starts_with('*') {
            &[(day, &weekdays)]
        } else {
            &[(day, "*"), ("*", &weekdays)]
        };
        let alternatives: Vec<cron::Schedule> = days
            .iter()
            .flat_map(|(day, weekdays)| {
                format!("0 {minute} {hour} {day} {month} {weekdays} *").parse::<cron::Schedule>()
            })
            .filter(|table| table.after(&chrono::DateTime::<Utc>::UNIX_EPOCH).next().is_some())
            .collect();
        if alternatives.is_empty() {
            return Err(Invalid::new(
                format!("this schedule never fires, as month `{month}` has no day `{day}`"),
                "choose a day that the month has",
            ));
        }
        let follows_the_clock = minute.starts_with('*') || hour.starts_with('*');
        Ok(Self { alternatives, follows_the_clock })
    }

    /// Whether it fires each time the clock shows a fitting time, and only then.
    pub(super) fn follows_the_clock(&self) -> bool {
        self.follows_the_clock
    }

    /// The first fitting wall time later than `after`.
    pub(super) fn next(&self, after: DateTime) -> Option<DateTime> {
        // `cron` starts with 1970, and finds nothing after a negative year.
        let after = after.max(date(1969, 12, 31).into());
        // UTC stands in for a clock that never changes.
        let second = Offset::UTC.to_timestamp(after.with().subsec_nanosecond(0).build().ok()?);
        let after = chrono::DateTime::from_timestamp(second.ok()?.as_second(), 0)?;
        let next = self.alternatives.iter().filter_map(|table| table.after(&after).next()).min()?;
        Some(Offset::UTC.to_datetime(Timestamp::from_second(next.timestamp()).ok()?))
    }
}

const WEEKDAY: usize = 4;

/// Each field's name, and what it takes.
const FIELDS: [(&str, &str); 5] = [
    ("minute", "0 to 59, `*`, `0,30`, `10-20` or `*/15`; for a step past 59, `every 90 minutes`"),
    ("hour", "0 to 23, `*`, `9,17`, `9-17` or `*/2`; for a step past 23, `every 36 hours`"),
    ("day of the month", "1 to 31, `*`, `1,15`, `1-7` or `*/2`"),
    ("month", "1 to 12, `*`, `jan,jul`, `jan-mar` or `*/3`"),
    ("weekday", "0 to 7 (both are Sunday), `*`, `mon,thu` or `mon-fri`"),
];

fn refuse(item: &str, field: &str, place: usize) -> Invalid {
    let (name, takes) = FIELDS[place];
    if item.is_empty() {
        return Invalid::new(format!("the {name} `{field}` has a stray comma"), "remove it");
    }
    let order = if item.contains('-') { "; a range goes from low to high" } else { "" };
    Invalid::new(format!("`{item}` is not a valid {name}"), format!("use {takes}{order}"))
}

/// A schedule of one list item at `place` and stars elsewhere.
///
/// `cron` does not need spaces between fields, so on a whole line it would read `5*` as two.
fn read_alone(item: &str, place: usize) -> Option<cron::Schedule> {
    if item.is_empty() || item.contains('?') {
        return None;
    }
    let mut fields = ["*"; 7];
    fields[place + 1] = item;
    fields.join(" ").parse().ok()
}

/// The days of one list item, counted from Sunday as 0.
fn weekday_range(item: &str) -> Option<impl Iterator<Item = u32>> {
    let (range, step) = match item.split_once('/') {
        Some((range, step)) => (range, Some(step.parse().ok().filter(|n| (1..=7).contains(n))?)),
        None => (item, None),
    };
    let (first, last) = match range.split_once('-') {
        Some((first, last)) => (weekday(first)?, weekday(last)?),
        None if range == "*" => (0, 6),
        None if step.is_some() => (weekday(range)?, 6),
        None => (weekday(range)?, weekday(range)?),
    };
    // `fri-sun` ends on the Sunday after.
    let last = if last == 0 && first > 0 { 7 } else { last };
    (first <= last).then(|| (first..=last).step_by(step.unwrap_or(1)))
}

fn weekday(word: &str) -> Option<u32> {
    if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return read_alone(word, WEEKDAY)?.days_of_week().iter().next().map(|day| day - 1);
    }
    word.parse().ok().filter(|day| *day <= 7)
}
