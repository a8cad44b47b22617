//! The ways to write a schedule.

use jiff::civil;

use super::Timing;
use super::crontab::Crontab;
use crate::problem::{Invalid, suggest};
use crate::time::Duration;

const LONGEST_TEXT: usize = 500;
const LONGEST_INTERVAL: Duration = Duration::days(366);

const FORMS: &str = "write it like `daily 09:00`, `weekdays 18:30`, `mon,thu 08:00`, \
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

pub(super) fn timing(text: &str) -> Result<Timing, Invalid> {
    if text.chars().nth(LONGEST_TEXT).is_some() {
        let message = format!("the schedule is longer than {LONGEST_TEXT} characters");
        return Err(Invalid::new(message, "use ranges like `9-17` and steps like `*/5`"));
    }
    let lowercase = text.to_lowercase();
    let words: Vec<&str> = lowercase.split_whitespace().collect();
    match words[..] {
        [] => Err(Invalid::new("the schedule is empty", FORMS)),
        [name] if name.starts_with('@') => nickname(name),
        ["every", ref length @ ..] => every(length, text),
        ["once", ref moment @ ..] => once(moment, text),
        [first, ..] if !first.starts_with(char::is_alphabetic) && !text.contains(':') => {
            five_fields(&words, text)
        }
        [ref days @ .., time] if !days.is_empty() && time.starts_with(char::is_numeric) => {
            days_at(days, time_of_day(time)?)
        }
        _ => Err(Invalid::new(format!("`{text}` is not a schedule"), FORMS)),
    }
}

fn nickname(name: &str) -> Result<Timing, Invalid> {
    let (_, fields) = NICKNAMES.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let fix = suggest(name, NICKNAMES.map(|(known, _)| known));
        Invalid::new(format!("`{name}` is not a schedule"), fix)
    })?;
    Crontab::new(*fields).map(Timing::Crontab)
}

fn five_fields(words: &[&str], text: &str) -> Result<Timing, Invalid> {
    let fields = words.try_into().map_err(|_| {
        let fix = match words.len() {
            ..5 => "give minute, hour, day of the month, month and weekday, like `30 6 * * 1-5`",
            _ => "leave out seconds, years and spaces within a list, like `0,30 6 * * 1-5`",
        };
        Invalid::new(format!("a crontab line has 5 fields, and `{text}` has {}", words.len()), fix)
    })?;
    Crontab::new(fields).map(Timing::Crontab)
}

fn every(length: &[&str], text: &str) -> Result<Timing, Invalid> {
    let refuse = |why: &str| {
        let fix = "write it like `every 30 minutes` or `every 2 hours`; \
            for days, `daily 09:00` or `mon,thu 08:00`";
        Invalid::new(format!("`{text}` {why}"), fix)
    };
    let (count, unit) = match *length {
        [unit] => (Some(1), unit),
        [count, unit] => (count.parse().ok(), unit),
        _ => (None, ""),
    };
    let length = match (count, unit) {
        (Some(0), _) => return Err(refuse("leaves no time between fires")),
        (Some(count), "minute" | "minutes") => Duration::minutes(count),
        (Some(count), "hour" | "hours") => Duration::hours(count),
        _ => return Err(refuse("is not a whole number of minutes or hours")),
    };
    if length > LONGEST_INTERVAL {
        return Err(refuse("is longer than a year"));
    }
    Ok(Timing::Every(length))
}

fn once(moment: &[&str], text: &str) -> Result<Timing, Invalid> {
    let refuse = |message: String| Invalid::new(message, "write it like `once 2027-03-01 09:00`");
    let [date, time] = *moment else {
        return Err(refuse(format!("`{text}` needs one date and one time of day")));
    };
    // The bounds catch a year of two digits, and keep to the years that the other forms reach.
    let day = civil::Date::strptime("%Y-%m-%d", date)
        .ok()
        .filter(|day| (1970..=2100).contains(&day.year()))
        .ok_or_else(|| refuse(format!("`{date}` is not a date from 1970 to 2100")))?;
    Ok(Timing::Once(day.to_datetime(time_of_day(time)?)))
}

fn days_at(days: &[&str], time: civil::Time) -> Result<Timing, Invalid> {
    let days = days.join(" ");
    let weekdays = match days.as_str() {
        "daily" => "*".to_owned(),
        "weekdays" => "mon-fri".to_owned(),
        "weekends" => "sat,sun".to_owned(),
        list => list.split([',', ' ']).filter(|day| !day.is_empty()).collect::<Vec<_>>().join(","),
    };
    let (minute, hour) = (time.minute().to_string(), time.hour().to_string());
    Crontab::new([&minute, &hour, "*", "*", &weekdays]).map(Timing::Crontab).map_err(|_| {
        Invalid::new(
            format!("`{days}` does not name days"),
            "write `daily`, `weekdays`, `weekends`, or days like `mon,thu` or `mon-wed`",
        )
    })
}

fn time_of_day(word: &str) -> Result<civil::Time, Invalid> {
    // With one digit, `9:3` could mean 09:03 or 09:30.
    let two_digits = word.split_once(':').is_some_and(|(_, minute)| minute.len() == 2);
    civil::Time::strptime("%H:%M", word).ok().filter(|_| two_digits).ok_or_else(|| {
        Invalid::new(format!("`{word}` is not a time of day"), "write it from `00:00` to `23:59`")
    })
}
