//! Implements crontab semantics on top of the `cron` crate, in wall-clock time without a time zone.
//!
//! That crate differs from crontab: it needs a seconds field, counts Sunday as 1, and requires both
//! the day of the month and the weekday to match.

use chrono::Utc;
use cron::TimeUnitSpec;
use jiff::Timestamp;
use jiff::civil::{DateTime, date};
use jiff::tz::Offset;

use crate::problem::InvalidValue;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Crontab {
    /// A wall-clock time matches if it matches any of these.
    alternatives: Vec<cron::Schedule>,
    is_wildcard: bool,
}

impl Crontab {
    /// Parses the minute, hour, day of the month, month and weekday.
    pub(super) fn new(fields: [&str; 5]) -> Result<Self, InvalidValue> {
        let [minute, hour, day, month, weekday] = fields;
        let [day, weekday] = [day, weekday].map(|field| if field == "?" { "*" } else { field });
        for (index, field) in [minute, hour, day, month].into_iter().enumerate() {
            if let Some(item) = field.split(',').find(|item| parse_item(item, index).is_none()) {
                return Err(invalid_item(item, field, index));
            }
        }
        let mut weekdays = Vec::new();
        for item in weekday.split(',') {
            let days = weekday_range(item).ok_or_else(|| invalid_item(item, weekday, WEEKDAY))?;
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
            .filter(|schedule| {
                schedule.after(&chrono::DateTime::<Utc>::UNIX_EPOCH).next().is_some()
            })
            .collect();
        if alternatives.is_empty() {
            return Err(InvalidValue::new(
                format!("this schedule never fires, because month `{month}` has no day `{day}`"),
                "choose a day that the month has",
            ));
        }
        let is_wildcard = minute.starts_with('*') || hour.starts_with('*');
        Ok(Self { alternatives, is_wildcard })
    }

    /// Whether the minute or the hour is a wildcard. Such a schedule fires whenever the clock shows
    /// a matching time, so a clock change can skip or repeat a fire.
    pub(super) fn is_wildcard(&self) -> bool {
        self.is_wildcard
    }

    /// The first matching wall-clock time after `after`.
    pub(super) fn next(&self, after: DateTime) -> Option<DateTime> {
        // `cron` starts with 1970, and finds nothing after a negative year.
        let after = after.max(date(1969, 12, 31).into());
        // UTC stands in for a clock that never changes.
        let second = Offset::UTC.to_timestamp(after.with().subsec_nanosecond(0).build().ok()?);
        let after = chrono::DateTime::from_timestamp(second.ok()?.as_second(), 0)?;
        let next =
            self.alternatives.iter().filter_map(|schedule| schedule.after(&after).next()).min()?;
        Some(Offset::UTC.to_datetime(Timestamp::from_second(next.timestamp()).ok()?))
    }
}

const WEEKDAY: usize = 4;

/// Each field's name, and the values that it accepts.
const FIELDS: [(&str, &str); 5] = [
    ("minute", "0 to 59, `*`, `0,30`, `10-20` or `*/15`; for a step past 59, `every 90 minutes`"),
    ("hour", "0 to 23, `*`, `9,17`, `9-17` or `*/2`; for a step past 23, `every 36 hours`"),
    ("day of the month", "1 to 31, `*`, `1,15`, `1-7` or `*/2`"),
    ("month", "1 to 12, `*`, `jan,jul`, `jan-mar` or `*/3`"),
    ("weekday", "0 to 7 (both are Sunday), `*`, `mon,thu` or `mon-fri`"),
];

fn invalid_item(item: &str, field: &str, index: usize) -> InvalidValue {
    let (name, accepted) = FIELDS[index];
    if item.is_empty() {
        return InvalidValue::new(format!("the {name} `{field}` has a stray comma"), "remove it");
    }
    let order = if item.contains('-') { "; a range goes from low to high" } else { "" };
    InvalidValue::new(format!("`{item}` is not a valid {name}"), format!("use {accepted}{order}"))
}

/// Parses one list item as the field at `index`, with `*` in every other field.
///
/// Items are validated separately because `cron` does not require spaces between fields, so in a
/// whole line it would read `5*` as two fields.
fn parse_item(item: &str, index: usize) -> Option<cron::Schedule> {
    if item.is_empty() || item.contains('?') {
        return None;
    }
    let mut fields = ["*"; 7];
    fields[index + 1] = item;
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
    // `fri-sun` ends on the following Sunday.
    let last = if last == 0 && first > 0 { 7 } else { last };
    if first > last {
        return None;
    }
    Some((first..=last).step_by(step.unwrap_or(1)))
}

fn weekday(word: &str) -> Option<u32> {
    if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return parse_item(word, WEEKDAY)?.days_of_week().iter().next().map(|day| day - 1);
    }
    word.parse().ok().filter(|day| *day <= 7)
}
