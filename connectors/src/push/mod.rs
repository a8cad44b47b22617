//! Clients for the services that notify a phone. Each tries once; the caller owns retries.

pub mod apns;
pub mod ntfy;
pub mod web;

use nightdesk_rules::{Duration, Time};

/// How long a service keeps a push for a phone that is off.
const KEPT_FOR: Duration = Duration::days(2);

/// What a service needs to know of a payload that it does not read.
#[derive(Debug, Clone)]
pub struct Envelope {
    /// Any text. A later push with the same key replaces this one, so a repeat does no harm.
    pub collapse_key: String,
    pub now: Time,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sent {
    Done,
    /// It may work later, and may even have arrived. `after` is the least wait, if one is known.
    Retry {
        after: Option<Duration>,
        why: String,
    },
    /// It will not work until a person changes something.
    Refused {
        why: String,
    },
    /// The service has forgotten the device, which must subscribe again.
    Gone {
        why: String,
    },
}

/// What `payload` makes of as much of `text` as keeps it within `most_bytes`. Escapes make a
/// text longer, so it is the result that is measured.
pub fn fit(text: &str, most_bytes: usize, mut payload: impl FnMut(String) -> String) -> String {
    let mut room = text.len().min(most_bytes);
    loop {
        let made = payload(cut(text, room));
        if made.len() <= most_bytes || room == 0 {
            return made;
        }
        room -= room.div_ceil(8);
    }
}

/// At most `bytes` of `text`, with an ellipsis where it was cut.
fn cut(text: &str, bytes: usize) -> String {
    match bytes.checked_sub('…'.len_utf8()) {
        _ if text.len() <= bytes => text.to_owned(),
        Some(room) => format!("{}…", &text[..text.floor_char_boundary(room)]),
        None => String::new(),
    }
}

fn seconds(time: Time) -> i64 {
    time.millis() / 1000
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitting_ends_even_if_nothing_fits() {
        assert_eq!(fit("🌙🌙", 4, |text| format!("[[[{text}]]]")), "[[[]]]");
        assert_eq!(fit("🌙🌙", 10, |text| format!("[{text}]")), "[🌙🌙]");
        assert_eq!(fit("🌙🌙", 9, |text| format!("[{text}]")), "[🌙…]");
    }
}
