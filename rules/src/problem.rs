//! What is wrong with something a person or an agent wrote, where, and how to mend it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why one value cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}: {fix}")]
pub struct Invalid {
    pub message: String,
    pub fix: String,
}

impl Invalid {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { message: message.into(), fix: fix.into() }
    }

    pub fn at(self, place: impl fmt::Display) -> Problem {
        Problem { at: place.to_string(), message: self.message, fix: self.fix }
    }
}

/// One thing that is wrong in a rule, an event or the settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Problem {
    /// The place, like `actions[0].prompt` or `line 3, column 9`. Empty for the whole document.
    pub at: String,
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub fn new(at: impl fmt::Display, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Invalid::new(message, fix).at(at)
    }

    /// The same problem, seen from the document that holds this one at `outer`.
    pub fn within(mut self, outer: impl fmt::Display) -> Self {
        self.at = match self.at.as_str() {
            "" => outer.to_string(),
            inner => format!("{outer}.{inner}"),
        };
        self
    }

    /// The same problem, with the file, line or rule that holds it in front of its place.
    pub fn inside(mut self, outer: impl fmt::Display) -> Self {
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

/// Everything that is wrong in one document, a line each.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

/// "did you mean `x`?", if one of `known` is close to `typed`.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const LONGEST_NAME: usize = 120;
    if typed.len() > LONGEST_NAME {
        return None;
    }
    let typed = typed.to_lowercase();
    let closeness = |name: &str| {
        let name = name.to_lowercase();
        // `title` for `issue_title`: the prefix is what people leave out.
        let floor = if name.rsplit(['_', '/']).next() == Some(&typed) { 0.75 } else { 0.0 };
        strsim::normalized_damerau_levenshtein(&typed, &name).max(floor)
    };
    let (score, name) = known
        .into_iter()
        .map(|name| (closeness(name), name))
        .reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    (score >= 0.6).then(|| format!("did you mean `{name}`?"))
}

/// The fix for a name that is not one of `known`: the nearest, or else all of them.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    nearest(typed, known.clone()).unwrap_or_else(|| format!("use one of {}", quoted(known)))
}

pub(crate) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// At most `limit` characters of `text`, with an ellipsis where it was cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}
