//! What the polling loop needs from the program around it: a clock, a store and a listener.

use std::collections::{BTreeMap, BTreeSet};

use nightdesk_rules::{Duration, Event, Poll, Time};
use serde::{Deserialize, Serialize};

use crate::ticket::Identity;

/// What to poll on one tracker, and how often.
///
/// Send it again, even unchanged, after deleting a ledger or changing its `comments_wanted`: the
/// loop then takes the new baseline at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub polls: BTreeSet<Poll>,
    pub interval: Duration,
}

pub trait Host: Send + Sync {
    fn now(&self) -> Time;

    /// The loop drops this future when the plan changes.
    fn sleep_until(&self, time: Time) -> impl Future<Output = ()> + Send;

    /// The poll's ledger, or an empty one. It is read anew before every listing.
    fn load(&self, poll: &Poll) -> impl Future<Output = Result<Ledger, HostError>> + Send;

    /// Stores all of `changes` or, on an error, none. A poll that changes nothing does not call it.
    fn commit(
        &self,
        poll: &Poll,
        changes: Changes,
    ) -> impl Future<Output = Result<(), HostError>> + Send;

    /// Says whose token it is: before any event, and again if the account is renamed.
    fn identified(&self, me: Identity) -> impl Future<Output = Result<(), HostError>> + Send;

    /// The tracker's tickets whose end would end something of the host's. Asked after every poll.
    fn awaited(&self) -> impl Future<Output = Result<Vec<Awaited>, HostError>> + Send {
        async { Ok(Vec::new()) }
    }

    /// Says that the awaited ticket `key` is done, and what the tracker calls that.
    fn ended(
        &self,
        _key: String,
        _status: String,
    ) -> impl Future<Output = Result<(), HostError>> + Send {
        async { Ok(()) }
    }

    /// What an earlier loop on this tracker knew. Asked once, at the start.
    fn past(&self) -> Past {
        Past::default()
    }

    /// Ends when what has failed is to be tried again at once. The loop may drop this future.
    fn retry_wanted(&self) -> impl Future<Output = ()> + Send {
        std::future::pending()
    }

    /// Called at the start, and after every attempt and change of plan.
    fn report(&self, health: Health);
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Past {
    pub last_success: Option<Time>,
    /// When the rate limit ends that it had met.
    pub limited_until: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Awaited {
    pub key: String,
    /// As the host last heard it. A ticket that was done then has not ended since.
    pub status: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    /// The poll was dropped, or its ledger deleted, after it was loaded.
    #[error("the query's rules were switched off during the poll")]
    Stale,
    #[error("{0}")]
    Failed(String),
}

/// The host's own mark on a loaded ledger, which comes back with the changes to it.
///
/// An empty ledger needs one too: a baseline taken for a rule that has just gone off must not
/// be stored, or all that arrives while it is off would fire later.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LedgerToken(pub i64);

/// What one poll has seen. The host stores its texts and need not read them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledger {
    pub token: LedgerToken,
    /// The account that took the baseline. `None`: there is no baseline yet.
    pub account: Option<String>,
    /// JSON text, by ticket id.
    pub seen: BTreeMap<String, String>,
    pub marks: Marks,
    /// While a rule listens for comments: a number that is new each time that listening begins.
    pub comments_wanted: Option<i64>,
    /// Whether a rule listens for `issue.created`.
    pub created_wanted: bool,
}

/// When a poll did what. This is a stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    pub(super) baseline: Time,
    /// A whole listing was taken then. There may have been later ones, for a few minutes.
    pub(super) listed: Time,
    /// The `comments_wanted` that a baseline of comments was taken for, and when.
    pub(super) comments: Option<(i64, Time)>,
}

impl Marks {
    /// Whether comments have the baseline that a ledger's `comments_wanted` calls for.
    pub fn cover(&self, comments_wanted: Option<i64>) -> bool {
        comments_wanted.is_none() || comments_wanted == self.comments.map(|(wanted, _)| wanted)
    }
}

/// What one whole listing changed.
#[derive(Debug, Clone)]
pub struct Changes {
    pub token: LedgerToken,
    /// The ledger's `account` from now on.
    pub account: String,
    /// Ticket by ticket.
    pub events: Vec<Event>,
    /// Entries to insert or replace: ticket id and JSON text.
    pub seen: Vec<(String, String)>,
    /// Ticket ids to delete. None of them is in `seen`.
    pub left: Vec<String>,
    /// The keys of the tickets that have stopped matching.
    pub departed: Vec<String>,
    pub marks: Marks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// The token or a query has yet to be tried.
    Connecting,
    Connected,
    RateLimited,
    /// The tracker, or at least one query.
    Failing,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Health {
    pub state: State,
    /// For a person. When something is wrong it names the cause and the fix.
    pub message: String,
    /// When a poll last ran to its end.
    pub last_success: Option<Time>,
    pub next_attempt: Option<Time>,
    /// The polls that have a baseline, so that a new ticket will fire.
    pub baselined: BTreeSet<Poll>,
    /// The polls whose own last attempt failed, and why.
    pub failing: BTreeMap<Poll, String>,
}
