//! Reading tickets, threads and logs for agents, which hold no credentials.

mod reach;
mod surveys;
mod threads;
mod tickets;

pub use self::surveys::{BranchEvidence, ListedTicket, PullStanding, RunTally};
pub use self::threads::ThreadText;
pub use self::tickets::{CheckLog, TicketText};

/// Stands in for text that has not passed the trust gate.
pub const WITHHELD: &str = "(withheld: an outsider wrote this, and nobody has let it in)";
