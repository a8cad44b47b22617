//! Clients for trackers, Slack and push services, and the signatures of webhooks.
//!
//! This crate never knows the database and reads no clock: whoever runs it supplies both.

mod digest;
mod forge;
mod github;
mod gitlab;
mod http;
mod jira;
mod linear;
mod listing;
mod lock;
pub mod polling;
pub mod push;
mod secret;
pub mod slack;
mod source;
mod ticket;
mod trackers;
pub mod webhook;

pub use forge::{Ci, Forge, NewPull, Pull, PullChange, PullState};
pub use futures_util::future::BoxFuture;
pub use listing::{event_data, examples, list};
pub use secret::Secret;
pub use source::{Cursor, Failure, Page, Reset, TicketSource};
pub use ticket::{Branches, Checks, Comment, FailedCheck, Identity, Link, Ticket};
pub use trackers::{Connection, check_query, connect, default_api_url, repository_on};
