//! Kinds of argument that several commands take.

use std::num::NonZeroUsize;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use nightdesk_mobile_schema::Paging;
use nightdesk_rules::{Duration, Invalid, Syntax, Time};
use serde_json::{Map, Value};

use crate::daemon::ALL;
use crate::terminal::{Output, now};

pub const TRACKERS: &[&str] = &["github", "gitlab", "jira", "linear"];
const SCREENFUL: usize = 20;

// How much of a history to list. A doc comment would become the help of the commands that use it.
#[derive(clap::Args, Default)]
pub struct Amount {
    /// List the newest N [default: 20, and 50 with --json]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// List all of them
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl Amount {
    pub fn count(&self, out: Output) -> usize {
        self.or(if out.is_json() { Paging::DEFAULT_LIMIT as usize } else { SCREENFUL })
    }

    pub fn or(&self, default: usize) -> usize {
        if self.all { ALL } else { self.limit.map_or(default, usize::from) }
    }
}

/// A time as people type it.
#[derive(Clone, Copy)]
pub enum Moment {
    At(Time),
    OnTheClock(DateTime),
    FromNow(Duration),
}

impl Moment {
    pub fn in_zone(self, zone: &TimeZone) -> Result<Time, Invalid> {
        match self {
            Self::At(time) => Ok(time),
            Self::FromNow(duration) => Ok(now() + duration),
            Self::OnTheClock(wall) => zone
                .to_timestamp(wall)
                .map(Time::from)
                .map_err(|_| Invalid::new(format!("`{wall}` is out of range"), "check its year")),
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text.parse().map(Self::At).ok())
            .or_else(|| text.parse().map(Self::OnTheClock).ok())
            .or_else(|| text.parse().map(Self::FromNow).ok())
            .ok_or("write it like `2027-01-04T09:00:00Z`, `2027-01-04 09:00`, or `2h` from now")
    }
}

/// One of `words`, which the help then lists.
pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

pub fn json_object(text: &str) -> Result<Map<String, Value>, String> {
    match Syntax::Json.parse(text).map_err(|problem| problem.to_string())? {
        Value::Object(object) => Ok(object),
        _ => Err(r#"it is not a JSON object: write it like '{"state":"red"}'"#.into()),
    }
}

/// `NAME=VALUE`.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = (text.split_once('=').filter(|(name, _)| !name.is_empty()))
        .ok_or("write a name, `=` and a value, in quotes if it has spaces")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use nightdesk_rules::Zone;

    use super::*;

    #[test]
    fn a_time_without_an_offset_is_on_the_zones_clock() {
        let berlin = "Europe/Berlin".parse::<Zone>().unwrap().0;
        let read = |text: &str| text.parse::<Moment>().unwrap().in_zone(&berlin).unwrap();
        assert_eq!(read("2027-01-04 09:00").to_string(), "2027-01-04T08:00:00Z");
        assert_eq!(read("2027-01-04").to_string(), "2027-01-03T23:00:00Z");
        assert_eq!(read("2027-01-04T09:00:00-05:00").to_string(), "2027-01-04T14:00:00Z");
    }
}
