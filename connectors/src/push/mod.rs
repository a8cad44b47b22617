//! Notifications to a person's phone.

mod ntfy;

use futures_util::future::BoxFuture;
use nightdesk_rules::Duration;

pub use ntfy::Ntfy;

/// A sender cuts texts that are too long for its service.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Push {
    pub title: String,
    pub body: String,
    /// What a tap opens.
    pub url: Option<String>,
    /// Any text. A later push with the same key replaces this one, so a repeat does no harm.
    pub collapse_key: String,
    pub urgent: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sent {
    Done,
    /// It may work later, and may even have arrived. `after` is the least wait, if one is known.
    Retry {
        after: Option<Duration>,
        why: String,
    },
    /// It will not work until a person changes something.
    Refused {
        why: String,
    },
}

/// One channel to the phones. It tries once; the caller owns retries.
pub trait PushSender: Send + Sync {
    fn send<'a>(&'a self, push: &'a Push) -> BoxFuture<'a, Sent>;
}
