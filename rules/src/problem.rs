//! Validation errors. Each says what is wrong, where it is, and how to fix it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a value is invalid, and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}: {fix}")]
pub struct InvalidValue {
    pub message: String,
    pub fix: String,
}

impl InvalidValue {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }

    pub fn at(self, location: impl fmt::Display) -> Problem {
        Problem { at: location.to_string(), message: self.message, fix: self.fix }
    }
}

/// One error in a rule, an event or the settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    /// The location, like `actions[0].prompt` or `line 3, column 9`. Empty for the whole document.
    pub at: String,
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub fn new(at: impl fmt::Display, message: impl Into<String>, fix: impl Into<String>) -> Self {
        InvalidValue::new(message, fix).at(at)
    }

    /// Prefixes the location with the key path `outer`, as in `outer.inner`.
    pub fn under_key(mut self, outer: impl fmt::Display) -> Self {
        self.at = match self.at.as_str() {
            "" => outer.to_string(),
            inner => format!("{outer}.{inner}"),
        };
        self
    }

    /// Prefixes the location with a file, line or rule, as in `outer: inner`.
    pub fn in_source(mut self, outer: impl fmt::Display) -> Self {
        self.at = match self.at.as_str() {
            "" => outer.to_string(),
            inner => format!("{outer}: {inner}"),
        };
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.at.is_empty() {
            write!(f, "{}: ", self.at)?;
        }
        write!(f, "{}: {}", self.message, self.fix)
    }
}

/// All the problems in one document. They are displayed one per line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

/// Returns "did you mean `x`?", if a name in `known` is close to `typed`.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const MAX_NAME_BYTES: usize = 120;
    if typed.len() > MAX_NAME_BYTES {
        return None;
    }
    let typed = typed.to_lowercase();
    let similarity = |name: &str| {
        let name = name.to_lowercase();
        // Users often omit a prefix, as in `title` for `issue_title`.
        let floor = if name.rsplit(['_', '/']).next() == Some(&typed) { 0.75 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&typed, &name).max(floor)
    };
    let (score, name) = known
        .into_iter()
        .map(|name| (similarity(name), name))
        .reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    if score >= 0.6 { Some(format!("did you mean `{name}`?")) } else { None }
}

/// The fix for an unknown name: the closest name in `known`, or else a list of all of them.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    nearest(typed, known.clone()).unwrap_or_else(|| format!("use one of {}", quote_list(known)))
}

pub(crate) fn quote_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// Truncates `text` to `limit` characters, ending with an ellipsis if it was cut.
pub fn truncate_chars(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}
