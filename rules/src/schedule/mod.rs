//! Computes when a scheduled rule fires.

mod crontab;
mod parse;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use self::crontab::Crontab;
use crate::problem::InvalidValue;
use crate::time::{Duration, Time};

/// Five crontab fields, or a form like `@daily`, `weekdays 18:30` or `every 2 hours`.
#[derive(Debug, Clone, PartialEq)]
pub struct Schedule {
    text: String,
    timing: Timing,
}

#[derive(Debug, Clone, PartialEq)]
enum Timing {
    Crontab(Crontab),
    Once(DateTime),
    /// Fires at every multiple of this interval since the Unix epoch.
    Every(Duration),
}

/// One moment at which a schedule fires.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Fire {
    pub time: Time,
    /// A clock change skipped the scheduled time, so this is the first valid minute after it.
    pub shifted: bool,
}

impl Schedule {
    /// The fire times after `after`, in order. Calendar schedules end with the year 2100.
    pub fn fires_after(&self, after: Time, zone: &TimeZone) -> impl Iterator<Item = Fire> {
        std::iter::successors(self.next(after, zone), |fire| self.next(fire.time, zone))
    }

    /// The latest fire time after `after`, up to and including `until`.
    pub fn last_between(&self, after: Time, until: Time, zone: &TimeZone) -> Option<Fire> {
        let mut last = self.next(after, zone).filter(|fire| fire.time <= until)?;
        // Binary search. Invariant: nothing fires between `end` and `until`.
        let mut end = Time::from(until.timestamp());
        while last.time < end {
            let middle = Time::from_millis(last.time.millis() + end.since(last.time).millis() / 2);
            match self.next(middle, zone) {
                Some(fire) if fire.time <= end => last = fire,
                _ => end = middle,
            }
        }
        Some(last)
    }

    fn next(&self, after: Time, zone: &TimeZone) -> Option<Fire> {
        let from = after.timestamp();
        match &self.timing {
            Timing::Crontab(crontab) if crontab.is_wildcard() => {
                next_wildcard_fire(crontab, from, zone)
            }
            Timing::Crontab(crontab) => {
                let first = crontab.next(zone.to_datetime(from));
                std::iter::successors(first, |wall| crontab.next(*wall))
                    .filter_map(|wall| fixed_time(wall, zone))
                    .find(|fire| fire.time > after)
            }
            Timing::Once(wall) => fixed_time(*wall, zone).filter(|fire| fire.time > after),
            Timing::Every(length) => {
                let count = Time::from(from).millis().div_euclid(length.millis()) + 1;
                let time = Timestamp::from_millisecond(count * length.millis()).ok()?;
                Some(Fire { time: time.into(), shifted: false })
            }
        }
    }
}

/// Resolves a fixed wall-clock time. If a clock change repeats the time, it fires at the first
/// occurrence. If a clock change skips the time, it fires at the change.
fn fixed_time(wall: DateTime, zone: &TimeZone) -> Option<Fire> {
    let ambiguous = zone.to_ambiguous_timestamp(wall);
    let shifted = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().ok()?;
    let time = if shifted { zone.following(earlier).next()?.timestamp() } else { earlier };
    Some(Fire { time: time.into(), shifted })
}

/// The next time that the clock shows a time matching `crontab`. It searches each period between
/// clock changes in turn.
fn next_wildcard_fire(crontab: &Crontab, mut after: Timestamp, zone: &TimeZone) -> Option<Fire> {
    let mut offset = zone.to_offset(after);
    let mut changes = zone.following(after);
    loop {
        let time = offset.to_timestamp(crontab.next(offset.to_datetime(after))?).ok()?;
        let Some(change) = changes.next().filter(|change| change.timestamp() <= time) else {
            return Some(Fire { time: time.into(), shifted: false });
        };
        offset = change.offset();
        // The instant of the change may itself be a fire.
        after = Timestamp::from_second(change.timestamp().as_second() - 1).ok()?;
    }
}

impl FromStr for Schedule {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Ok(Self { timing: parse::timing(text)?, text: text.to_owned() })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonSchema for Schedule {
    fn schema_name() -> Cow<'static, str> {
        "Schedule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "format": "nightdesk-schedule",
            "examples": ["weekdays 18:30", "30 6 * * 1-5", "every 2 hours"],
        })
    }
}

crate::serde_as_text!(Schedule);
