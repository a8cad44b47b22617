//! From the text of a JSON or TOML file to one tree of values.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::limits;
use crate::problem::{Invalid, Problem};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Toml,
}

impl Syntax {
    /// Reads `text`, which may have a byte-order mark and Windows line ends.
    pub fn parse(self, text: &str) -> Result<Value, Problem> {
        let text = without_mark(text);
        match self {
            Self::Json => {
                serde_json::from_str::<Sound<true>>(text).map_err(|e| json_problem(&e))?;
                serde_json::from_str(text).map_err(|error| json_problem(&error))
            }
            Self::Toml => parse_toml(&text.replace("\r\n", "\n")),
        }
    }
}

pub(crate) fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

fn parse_toml(text: &str) -> Result<Value, Problem> {
    toml::from_str(text).map_err(|error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Problem::new(
            format!("line {line}, column {column}"),
            format!("this is not TOML ({})", error.message().trim().replace('\n', "; ")),
            if text.lines().nth(line - 1).is_some_and(|line| line.contains('\u{a0}')) {
                "that line has a no-break space: type an ordinary one"
            } else {
                "mend the syntax there; text goes in straight double quotes"
            },
        )
    })
}

pub(crate) fn json_problem(error: &serde_json::Error) -> Problem {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    Problem::new(
        format!("line {}, column {}", error.line(), error.column()),
        format!("this is not JSON that can be read ({cause})"),
        "mend it there; JSON has straight double quotes, and no comments or trailing commas",
    )
}

/// Refuses JSON that would take too much memory to parse. Anything that is not JSON passes.
pub fn check_value_count(json: &[u8]) -> Result<(), Invalid> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let count = || Sound::<false>::deserialize(&mut serde_json::Deserializer::from_slice(json));
    if json.len() > 2 * limits::JSON_VALUES && count().is_ok_and(|all| all.0 > limits::JSON_VALUES)
    {
        let message = format!("the body has over {} JSON values", limits::JSON_VALUES);
        return Err(Invalid::new(message, "send less at once"));
    }
    Ok(())
}

/// Deserialises from exactly the JSON that would become a `Value`, and only counts its values.
///
/// With `UNIQUE_KEYS` it also refuses a key given twice, which would silently drop a condition.
pub(crate) struct Sound<const UNIQUE_KEYS: bool>(usize);

impl<'de, const UNIQUE_KEYS: bool> Deserialize<'de> for Sound<UNIQUE_KEYS> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(1))
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?)),+) => {$(
        fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de, const UNIQUE_KEYS: bool> Visitor<'de> for Sound<UNIQUE_KEYS> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_str(&str));
    accept!(visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(count)) = items.next_element()? {
            self.0 += count;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        if !UNIQUE_KEYS {
            while let Some((Self(_), Self(count))) = entries.next_entry()? {
                self.0 += count;
            }
            return Ok(self);
        }
        let mut seen = std::collections::BTreeSet::new();
        while let Some(key) = entries.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("`{key}` is given twice; keep one")));
            }
            self.0 += entries.next_value::<Self>()?.0;
        }
        Ok(self)
    }
}
