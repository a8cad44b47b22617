//! Small pieces of text for prompts and messages.

use jiff::tz::TimeZone;
use nightdesk_rules::{Time, truncate_chars};

/// Collapses whitespace, and cuts the result to `max_chars`.
pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    truncate_chars(
        &text.split_whitespace().take(max_chars).collect::<Vec<_>>().join(" "),
        max_chars,
    )
}

pub(crate) fn local_time(zone: &TimeZone, time: Time) -> String {
    zone.to_datetime(time.timestamp()).strftime("%A %Y-%m-%d %H:%M").to_string()
}

pub(crate) fn time_ago(now: Time, then: Time) -> String {
    match now.since(then).millis() / 60_000 {
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// Like "1 proposal" or "3 proposals".
pub(crate) fn with_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
