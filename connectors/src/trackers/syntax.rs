//! Helpers for parsing queries and ticket keys, shared by all trackers.

use nightdesk_rules::{InvalidValue, truncate_chars};

use crate::source::TrackerError;

const MAX_QUERY_CHARS: usize = 2000;

pub(crate) fn check_length(query: &str) -> Result<(), InvalidValue> {
    if query.chars().nth(MAX_QUERY_CHARS).is_some() {
        return reject(format!("the query is over {MAX_QUERY_CHARS} characters"), "shorten it");
    }
    Ok(())
}

pub(crate) fn invalid_key(key: &str, example: &str) -> TrackerError {
    let message = format!("`{}` is not a valid ticket key", truncate_chars(key, 100));
    TrackerError::BadQuery(InvalidValue::new(message, format!("write it like {example}")))
}

/// Whether `key` has the form `APP-14`, which Jira and Linear use.
pub(crate) fn is_dashed_key(key: &str) -> bool {
    key.rsplit_once('-').is_some_and(|(prefix, number)| {
        !prefix.is_empty()
            && prefix.chars().all(|c| c.is_alphanumeric() || c == '_')
            && is_number(number)
    })
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn reject<T>(
    message: impl Into<String>,
    fix: impl Into<String>,
) -> Result<T, InvalidValue> {
    Err(InvalidValue::new(message, fix))
}

/// Lists each query with its error, for a snapshot test. Panics if a query is valid.
#[cfg(test)]
pub(crate) fn error_report(
    queries: &[&str],
    validate: fn(&str) -> Result<(), InvalidValue>,
) -> String {
    let mut report = String::new();
    for query in queries {
        let error = validate(query).expect_err(query);
        report += &format!("[{}]\n    {error}\n", truncate_chars(query, 60));
    }
    report
}
