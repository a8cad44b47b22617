//! The loop that turns a tracker's listings into events.
//!
//! Each poll takes a whole listing and compares it with a ledger of what was seen. There is no
//! time cursor, so a search index that lags can delay an event but cannot lose it.

mod checks;
mod comments;
mod compare;
mod endings;
mod events;
mod host;
mod poller;
mod round;
mod schedule;
#[cfg(test)]
mod tests;

pub use host::{
    Awaited, Changes, Health, Host, HostError, Ledger, LedgerToken, Marks, Past, Plan, State,
};
pub use poller::run;
