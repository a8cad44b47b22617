//! Why the engine refused or failed.

use std::fmt::Display;

use nightdesk_connectors::Failure;
use nightdesk_rules::{Invalid, Problems};

use crate::home::HomeError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    BadRequest(#[from] Invalid),
    #[error("{0}")]
    Unauthorized(String),
    #[error(transparent)]
    RateLimited(Invalid),
    #[error(transparent)]
    Forbidden(Invalid),
    #[error("there is no {0}")]
    NotFound(String),
    #[error("the rule has problems:\n{0}")]
    InvalidRule(Problems),
    #[error("nothing was stored, since an event has problems:\n{0}")]
    InvalidEvent(Problems),
    #[error("the settings were left as they are, since these have problems:\n{0}")]
    InvalidSettings(Problems),
    #[error("the rule cannot be on:\n{0}")]
    NotRunnable(Problems),
    #[error("the rule is at version {current}, not {seen}: read it, then decide")]
    VersionChanged { seen: u32, current: u32 },
    #[error("{0}")]
    AlreadyAnswered(String),
    #[error(transparent)]
    Conflict(Invalid),
    /// A tracker or a push service refused, or could not be reached.
    #[error("{0}")]
    Service(String),
    #[error("nothing was stored ({0}): check that the disk has room, and try again")]
    Storage(String),
    #[error("nothing was stored, since {0} steps already wait for their turn: try again later")]
    Behind(usize),
    #[error("the daemon is stopping: try again once it is back")]
    Stopping,
    #[error("something stored cannot be read ({0}): please report this")]
    Corrupt(String),
}

impl Error {
    pub fn not_found(what: &str, id: impl Display) -> Self {
        Self::NotFound(format!("{what} `{id}`"))
    }

    pub fn forbidden(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Forbidden(Invalid::new(message, fix))
    }

    pub fn conflict(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::Conflict(Invalid::new(message, fix))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::SqliteFailure(..) => Self::Storage(error.to_string()),
            _ => Self::Corrupt(error.to_string()),
        }
    }
}

impl From<HomeError> for Error {
    fn from(error: HomeError) -> Self {
        Self::Storage(error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Service(failure.to_string())
    }
}

/// Refuses text that is blank, or longer than `limit` characters.
pub fn check_text(name: &str, text: &str, limit: usize) -> Result<(), Invalid> {
    if text.trim().is_empty() {
        return Err(Invalid::new(format!("`{name}` is empty"), "fill it in"));
    }
    check_length(name, Some(text), limit)
}

pub fn check_length(name: &str, text: Option<&str>, limit: usize) -> Result<(), Invalid> {
    match text.and_then(|text| text.chars().nth(limit)) {
        Some(_) => Err(Invalid::new(format!("`{name}` is over {limit} characters"), "shorten it")),
        None => Ok(()),
    }
}

/// What a person may add to an answer. A blank one is none.
pub(crate) fn checked_remark(
    name: &str,
    text: Option<String>,
    limit: usize,
) -> Result<Option<String>, Invalid> {
    check_length(name, text.as_deref(), limit)?;
    Ok(text.filter(|text| !text.trim().is_empty()))
}
