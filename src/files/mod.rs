//! Reading the rules and events that people keep in files.

mod events;
mod rules;

use std::fmt::Display;
use std::io::{self, ErrorKind, Read};

use nightdesk_rules::{Invalid, Problem};

pub use self::events::read_event_file;
pub use self::rules::{FiledRule, read_rule_files};

/// All of a file or of standard input, without a byte-order mark.
pub fn read_text(source: io::Result<impl Read>, most_mib: u64) -> Result<String, Invalid> {
    let most = most_mib << 20;
    let mut bytes = Vec::new();
    source.and_then(|source| source.take(most + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > most {
        return Err(Invalid::new(format!("it is over the limit of {most_mib} MiB"), "split it"));
    }
    let mut text = String::from_utf8(bytes)
        .map_err(|_| Invalid::new("it is not UTF-8 text", "save it as UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn unreadable(error: io::Error) -> Invalid {
    match error.kind() {
        ErrorKind::NotFound => Invalid::new("there is no such file", "check the path"),
        ErrorKind::IsADirectory => Invalid::new("it is a folder", "name a file"),
        _ => Invalid::new(format!("it cannot be read ({error})"), "check the path and its owner"),
    }
}

/// The same problem, with the file, line or rule that holds it in front of its place.
pub fn inside(outer: impl Display, problem: Problem) -> Problem {
    let at = match problem.at.as_str() {
        "" => outer.to_string(),
        inner => format!("{outer}: {inner}"),
    };
    Problem { at, ..problem }
}
