//! The polling loop, which turns a tracker's search results into events.
//!
//! Each poll fetches the query's full listing and compares it with the stored state of that poll.
//! There is no "changed since" cursor, so a lagging search index can delay an event but cannot lose
//! it. The first listing is the baseline: it is stored and produces no events.

mod checks;
mod comments;
mod compare;
mod done_tickets;
mod evaluate;
mod events;
mod host;
mod poller;
mod schedule;
#[cfg(test)]
mod tests;

pub use host::{
    PollChanges, PollTimestamps, PollingHost, PollingHostError, PollingPlan, PollingState,
    SavedPollingStatus, StoredPoll, StoredPollId, TrackerHealth, WatchedTicket,
};
pub use poller::run;
