//! Events from a file or from standard input.

use std::fs::File;
use std::path::Path;

use nightdesk_config::files::read_text;
use nightdesk_mobile_schema::Code;
use nightdesk_rules::{Event, Problem, Time, read_events};
use serde::de::IgnoredAny;

use crate::failure::{Failure, Result};
use crate::terminal::pluralize;

const MAX_FILE_MIB: u64 = 1024;
/// Limits the output for a file in the wrong format, which has a problem on every line.
const MAX_PROBLEMS: usize = 20;

/// Reads JSON Lines, or one JSON event or list. The path `-` is standard input.
pub fn read_event_file(path: &Path, now: Option<Time>) -> Result<Vec<Event>> {
    let (name, text) = if path == Path::new("-") {
        ("standard input".into(), read_text(Ok(std::io::stdin()), MAX_FILE_MIB))
    } else {
        (path.display().to_string(), read_text(File::open(path), MAX_FILE_MIB))
    };
    let events = text.map_err(|invalid| vec![invalid.at("")]).and_then(|text| parse(&text, now));
    events.map_err(|problems| {
        let detail = match problems.len() {
            MAX_PROBLEMS.. => format!("stopped after {MAX_PROBLEMS} problems"),
            found => format!("found {}", pluralize(found, "problem")),
        };
        let problems = problems
            .into_iter()
            .take(MAX_PROBLEMS)
            .map(|problem| problem.in_source(&name))
            .collect();
        Failure::Validation { code: Code::InvalidEvent, detail, problems }
    })
}

fn parse(text: &str, now: Option<Time>) -> Result<Vec<Event>, Vec<Problem>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let starts_with_bare_bracket =
        lines.clone().next().is_some_and(|(_, line)| matches!(line.trim(), "{" | "["));
    let spans_lines = lines.clone().nth(1).is_some();
    if spans_lines && (starts_with_bare_bracket || serde_json::from_str::<IgnoredAny>(text).is_ok())
    {
        return read_events(text, now).map_err(|problems| problems.0);
    }
    let mut events = Vec::new();
    let mut problems = Vec::new();
    for (number, line) in lines {
        match read_events(line, now) {
            Ok(parsed) => events.extend(parsed),
            Err(found) => problems
                .extend(found.0.into_iter().map(|problem| with_line_number(number, problem))),
        }
        if problems.len() >= MAX_PROBLEMS {
            break;
        }
    }
    if problems.is_empty() { Ok(events) } else { Err(problems) }
}

fn with_line_number(number: usize, problem: Problem) -> Problem {
    match problem.at.strip_prefix("line 1, ") {
        Some(column) => Problem { at: format!("line {number}, {column}"), ..problem },
        None => problem.in_source(format!("line {number}")),
    }
}
