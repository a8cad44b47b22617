//! Making any text safe to print, and fitting it to a width.

use std::borrow::Cow;

use nightdesk_mobile_schema::Cost;

pub use textwrap::core::display_width as width;

/// Whether a terminal would obey this character, or hide or reorder text because of it.
fn is_unsafe(c: char) -> bool {
    let directional = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2066}'..='\u{2069}');
    let separator_or_override = matches!(c, '\u{2028}'..='\u{202e}');
    let invisible_tag = matches!(c, '\u{e0000}'..='\u{e007f}');
    c.is_control() || directional || separator_or_override || invisible_tag
}

/// Keeps the lines. Unsafe characters are spelled out rather than dropped, since whoever approves a
/// command must see all of it.
pub fn safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\n' => safe.push(c),
            '\t' => safe.push_str("    "),
            _ if is_unsafe(c) => safe.extend(c.escape_default()),
            _ => safe.push(c),
        }
    }
    safe
}

pub fn one_line(text: &str) -> String {
    safe(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// In quotes, for a command that the person is to paste.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The same JSON value, on one line and with unsafe characters as `\u` escapes.
pub fn json_line(json: &str) -> String {
    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // In JSON these stand bare only between values, where an event's sender put them.
            '\n' | '\r' | '\t' => {}
            _ if is_unsafe(c) => {
                line.extend(
                    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                );
            }
            _ => line.push(c),
        }
    }
    line
}

/// At most `most` columns of one line, with an ellipsis where it was cut.
pub fn cut(line: &str, most: usize) -> Cow<'_, str> {
    if width(line) <= most {
        return line.into();
    }
    let mut used = 0;
    let kept = line.chars().take_while(|c| {
        used += width(c.encode_utf8(&mut [0; 4]));
        used < most
    });
    kept.chain(['…']).collect()
}

/// Breaks only at spaces, so that a path or a URL can still be copied.
pub fn wrap(text: &str, most: usize) -> Vec<Cow<'_, str>> {
    let options = textwrap::Options::new(most).break_words(false);
    textwrap::wrap(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// `1 rule`, `2 rules`.
pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// An estimated cost, unless there is none.
pub fn dollars(Cost { cost_usd, unpriced_turns }: Cost) -> Option<String> {
    let known = cost_usd
        .filter(|cost| *cost > 0.0)
        .map(|cost| if cost < 0.005 { "<$0.01".into() } else { format!("${cost:.2}") });
    match (known, unpriced_turns) {
        (known, 0) => known,
        (None, _) => Some("not reported".into()),
        (Some(known), turns) => Some(format!("{known} and {} not reported", count(turns, "turn"))),
    }
}

/// Like `3 turns, estimated cost $0.02`. `None` before the first turn.
pub fn usage(turns: u32, cost: Cost) -> Option<String> {
    let cost = dollars(cost).map(|cost| format!(", estimated cost {cost}"));
    (turns > 0).then(|| count(turns, "turn") + &cost.unwrap_or_default())
}

/// Like `items 3, 4`. `None` if there are none.
pub fn listed(noun: &str, ids: &[impl ToString]) -> Option<String> {
    let ending = if ids.len() == 1 { "" } else { "s" };
    let ids: Vec<String> = ids.iter().map(ToString::to_string).collect();
    (!ids.is_empty()).then(|| format!("{noun}{ending} {}", ids.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const HOSTILE: &str = "a\u{1b}]0;rm\u{7}\u{9b}2J\rb\u{202e}c\u{2066}\u{7f}\u{e0041}";

    #[test]
    fn what_would_drive_a_terminal_is_spelled_out() {
        assert_eq!(safe(HOSTILE), r"a\u{1b}]0;rm\u{7}\u{9b}2J\rb\u{202e}c\u{2066}\u{7f}\u{e0041}");
        assert_eq!(safe("Zürich\r\n\t東京 👩‍💻"), "Zürich\n    東京 👩‍💻");
        assert_eq!(one_line(" a\r\n\n b "), "a b");
    }

    #[test]
    fn json_keeps_its_value_on_one_safe_line() {
        let value = json!({"text": HOSTILE, "lines": ["a\nb\tc"]});
        let line = json_line(&format!("{value:#}"));
        assert!(!line.contains(is_unsafe), "{line:?}");
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), value);
    }

    #[test]
    fn cutting_counts_columns() {
        assert_eq!(cut("abcde", 5), "abcde");
        assert_eq!(cut("abcdef", 5), "abcd…");
        assert_eq!(cut("東京東京", 6), "東京…");
    }
}
