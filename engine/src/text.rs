//! Cutting text to what a title or a message has room for.

use nightdesk_rules::shorten;

pub(crate) fn first_line(text: &str, limit: usize) -> String {
    shorten(text.trim().lines().next().unwrap_or_default(), limit)
}

/// Enough of what a command printed to tell why it failed.
pub(crate) fn last_lines(output: &str) -> String {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    lines[lines.len().saturating_sub(20)..].join("\n")
}
