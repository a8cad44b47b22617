//! Parses the supported schedule formats.

use jiff::civil;

use super::Timing;
use super::crontab::Crontab;
use crate::problem::{InvalidValue, suggest};
use crate::time::Duration;

const MAX_CHARS: usize = 500;
const MAX_INTERVAL: Duration = Duration::days(366);

const FORMAT_HELP: &str = "write it like `daily 09:00`, `weekdays 18:30`, `mon,thu 08:00`, \
    `every 30 minutes`, `once 2027-03-01 09:00`, `@daily` or `30 6 * * 1-5`";

const NICKNAMES: [(&str, [&str; 5]); 7] = [
    ("@hourly", ["0", "*", "*", "*", "*"]),
    ("@daily", ["0", "0", "*", "*", "*"]),
    ("@midnight", ["0", "0", "*", "*", "*"]),
    ("@weekly", ["0", "0", "*", "*", "0"]),
    ("@monthly", ["0", "0", "1", "*", "*"]),
    ("@yearly", ["0", "0", "1", "1", "*"]),
    ("@annually", ["0", "0", "1", "1", "*"]),
];

pub(super) fn timing(text: &str) -> Result<Timing, InvalidValue> {
    if text.chars().nth(MAX_CHARS).is_some() {
        let message = format!("the schedule is longer than {MAX_CHARS} characters");
        return Err(InvalidValue::new(message, "use ranges like `9-17` and steps like `*/5`"));
    }
    let lowercase = text.to_lowercase();
    let words: Vec<&str> = lowercase.split_whitespace().collect();
    match words[..] {
        [] => Err(InvalidValue::new("the schedule is empty", FORMAT_HELP)),
        [name] if name.starts_with('@') => nickname(name),
        ["every", ref length @ ..] => every(length, text),
        ["once", ref moment @ ..] => once(moment, text),
        [first, ..] if !first.starts_with(char::is_alphabetic) && !text.contains(':') => {
            five_fields(&words, text)
        }
        [ref days @ .., time] if !days.is_empty() && time.starts_with(char::is_numeric) => {
            days_at(days, time_of_day(time)?)
        }
        _ => Err(InvalidValue::new(format!("`{text}` is not a schedule"), FORMAT_HELP)),
    }
}

fn nickname(name: &str) -> Result<Timing, InvalidValue> {
    let (_, fields) = NICKNAMES.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let fix = suggest(name, NICKNAMES.map(|(known, _)| known));
        InvalidValue::new(format!("`{name}` is not a schedule"), fix)
    })?;
    Crontab::new(*fields).map(Timing::Crontab)
}

fn five_fields(words: &[&str], text: &str) -> Result<Timing, InvalidValue> {
    let fields = words.try_into().map_err(|_| {
        let fix = match words.len() {
            ..5 => {
                "write the minute, hour, day of the month, month and weekday, like `30 6 * * 1-5`"
            }
            _ => "leave out seconds, years and spaces within a list, like `0,30 6 * * 1-5`",
        };
        InvalidValue::new(
            format!("a crontab line has 5 fields, but `{text}` has {}", words.len()),
            fix,
        )
    })?;
    Crontab::new(fields).map(Timing::Crontab)
}

fn every(length: &[&str], text: &str) -> Result<Timing, InvalidValue> {
    let invalid = |cause: &str| {
        let fix = "write it like `every 30 minutes` or `every 2 hours`; \
            for days, `daily 09:00` or `mon,thu 08:00`";
        InvalidValue::new(format!("`{text}` {cause}"), fix)
    };
    let (count, unit) = match *length {
        [unit] => (Some(1), unit),
        [count, unit] => (count.parse().ok(), unit),
        _ => (None, ""),
    };
    let length = match (count, unit) {
        (Some(0), _) => return Err(invalid("has an interval of zero")),
        (Some(count), "minute" | "minutes") => Duration::minutes(count),
        (Some(count), "hour" | "hours") => Duration::hours(count),
        _ => return Err(invalid("is not a whole number of minutes or hours")),
    };
    if length > MAX_INTERVAL {
        return Err(invalid("is longer than a year"));
    }
    Ok(Timing::Every(length))
}

fn once(moment: &[&str], text: &str) -> Result<Timing, InvalidValue> {
    let invalid =
        |message: String| InvalidValue::new(message, "write it like `once 2027-03-01 09:00`");
    let [date, time] = *moment else {
        return Err(invalid(format!("`{text}` needs one date and one time of day")));
    };
    // The range rejects two-digit years, and matches the years that the other formats support.
    let day = civil::Date::strptime("%Y-%m-%d", date)
        .ok()
        .filter(|day| (1970..=2100).contains(&day.year()))
        .ok_or_else(|| invalid(format!("`{date}` is not a date from 1970 to 2100")))?;
    Ok(Timing::Once(day.to_datetime(time_of_day(time)?)))
}

fn days_at(days: &[&str], time: civil::Time) -> Result<Timing, InvalidValue> {
    let days = days.join(" ");
    let weekdays = match days.as_str() {
        "daily" => "*".to_owned(),
        "weekdays" => "mon-fri".to_owned(),
        "weekends" => "sat,sun".to_owned(),
        list => list.split([',', ' ']).filter(|day| !day.is_empty()).collect::<Vec<_>>().join(","),
    };
    let (minute, hour) = (time.minute().to_string(), time.hour().to_string());
    Crontab::new([&minute, &hour, "*", "*", &weekdays]).map(Timing::Crontab).map_err(|_| {
        InvalidValue::new(
            format!("`{days}` is not a valid list of days"),
            "write `daily`, `weekdays`, `weekends`, or days like `mon,thu` or `mon-wed`",
        )
    })
}

fn time_of_day(word: &str) -> Result<civil::Time, InvalidValue> {
    // With one digit, `9:3` could mean 09:03 or 09:30.
    let two_digits = word.split_once(':').is_some_and(|(_, minute)| minute.len() == 2);
    match civil::Time::strptime("%H:%M", word) {
        Ok(time) if two_digits => Ok(time),
        _ => Err(InvalidValue::new(
            format!("`{word}` is not a time of day"),
            "write it from `00:00` to `23:59`",
        )),
    }
}
