//! What a tracker must offer to be polled, and how it can fail.

use futures_util::future::BoxFuture;
use nightdesk_rules::{Duration, Invalid, Query, Time};

use crate::ticket::{Branches, Checks, Comment, Identity, Link, Ticket};

pub(crate) type Asking<'a, T> = BoxFuture<'a, Result<T, Failure>>;

/// One account on one tracker. It classifies its failures and never retries; the caller does.
pub trait TicketSource: Send + Sync {
    /// The server's address. Ids from different sites have nothing to do with each other.
    fn site(&self) -> &str;

    /// Whose token this is. It must fail, rather than answer for a stranger, on a bad token.
    fn whoami(&self) -> Asking<'_, Identity>;

    /// The page of `query` at `cursor`, or the first.
    fn page<'a>(
        &'a self,
        me: &'a Identity,
        query: &'a Query,
        cursor: Option<&'a Cursor>,
    ) -> Asking<'a, Page>;

    /// The branches of a pull request, which may cost a request. `None` for any other ticket.
    fn branches<'a>(&'a self, _ticket: &'a Ticket) -> Asking<'a, Option<Branches>> {
        Box::pin(async { Ok(None) })
    }

    /// The ticket that people call `key`, as it is now. `None` if it is deleted or hidden.
    fn ticket<'a>(&'a self, me: &'a Identity, key: &'a str) -> Asking<'a, Option<Ticket>>;

    /// Comments and reviews, oldest first: at least all from `since` on, or without it the newest
    /// 20 or more. Lines that the tracker writes by itself are left out.
    fn comments<'a>(
        &'a self,
        me: &'a Identity,
        ticket: &'a Ticket,
        since: Option<Time>,
    ) -> Asking<'a, Vec<Comment>>;

    fn links<'a>(&'a self, ticket: &'a Ticket) -> Asking<'a, Vec<Link>>;

    /// `None` on a tracker that hosts no repositories.
    fn forge(&self) -> Option<&dyn crate::Forge> {
        None
    }

    /// Whether `query` asks for failed checks. Its pages then list the pull requests to watch,
    /// red or not.
    fn watches_checks(&self, _query: &Query) -> bool {
        false
    }

    /// How long after a comment on `ticket` another may still turn out to belong to it.
    fn comments_join_within(&self, _ticket: &Ticket) -> Option<Duration> {
        None
    }

    /// `None` if the pull request is gone.
    fn checks<'a>(&'a self, _ticket: &'a Ticket) -> Asking<'a, Option<Checks>> {
        Box::pin(async { Ok(None) })
    }

    /// The end of what the check at `url`, an event's `issue_check_url`, printed. `None` on a
    /// tracker that has no checks.
    fn check_log<'a>(&'a self, _ticket: &'a Ticket, _url: &'a str) -> Asking<'a, Option<String>> {
        Box::pin(async { Ok(None) })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Page {
    pub tickets: Vec<Ticket>,
    /// `None` on the last page.
    pub next: Option<Cursor>,
}

/// A place in a listing. Only the source that made it can read it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Cursor(pub String);

/// Why a tracker gave no usable answer. The text names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The token is refused, so every query would fail.
    #[error(transparent)]
    SignedOut(Invalid),
    #[error("the tracker's rate limit is used up: try again {0}")]
    RateLimited(Reset),
    /// An outage, or an answer that cannot be read.
    #[error(transparent)]
    Unavailable(Invalid),
    /// An outage, in which the tracker says how long to leave it alone.
    #[error("{0}")]
    Down(Invalid, Duration),
    #[error(transparent)]
    BadQuery(Invalid),
    /// More results than the tracker will list.
    #[error(transparent)]
    TooMany(Invalid),
    /// The answer may lack tickets that match.
    #[error(transparent)]
    Partial(Invalid),
}

/// When a rate limit ends, as the tracker put it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    At(Time),
    After(Duration),
    Unknown,
}

impl Failure {
    /// Whether every request must wait, and not only the one that met it.
    pub(crate) fn holds_all(&self) -> bool {
        matches!(self, Self::SignedOut(_) | Self::RateLimited(_) | Self::Down(..))
    }
}

impl std::fmt::Display for Reset {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::At(time) => write!(f, "at {time}"),
            Self::After(wait) => write!(f, "in {wait}"),
            Self::Unknown => f.write_str("in a few minutes"),
        }
    }
}
