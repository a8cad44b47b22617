//! What the readers of every tracker's queries and keys share. Pure.

use nightdesk_rules::{Invalid, shorten};

use crate::source::Failure;

const LONGEST_QUERY: usize = 2000;

pub(crate) fn check_length(query: &str) -> Result<(), Invalid> {
    if query.chars().nth(LONGEST_QUERY).is_some() {
        return refuse(format!("the query is over {LONGEST_QUERY} characters"), "shorten it");
    }
    Ok(())
}

pub(crate) fn not_a_key(key: &str, example: &str) -> Failure {
    let message = format!("`{}` is not a ticket's key", shorten(key, 100));
    Failure::BadQuery(Invalid::new(message, format!("write it like {example}")))
}

/// Whether it is like `APP-14`, as keys are on Jira and Linear.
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

pub(crate) fn refuse<T>(message: impl Into<String>, fix: impl Into<String>) -> Result<T, Invalid> {
    Err(Invalid::new(message, fix))
}
