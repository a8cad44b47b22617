//! The store, and everything that happens to an event.
//!
//! One thread writes, and commits in groups. A decision commits with its steps and its pushes, and
//! whatever touches the world outside happens afterwards. This crate knows no HTTP route.

mod actions;
mod admission;
mod awake;
mod backends;
mod backup;
mod board;
mod callers;
mod changes;
mod clock;
mod config;
mod desk;
mod devices;
mod doctor;
mod dry_runs;
mod effects;
mod engine;
mod error;
mod events;
pub mod extension;
pub mod files;
mod forges;
mod guardrails;
mod holds;
mod home;
mod hooks;
mod host;
mod inbox;
mod live;
mod metrics;
mod notices;
mod outbox;
mod reading;
mod retention;
mod rules;
mod runners;
mod runs;
mod sandbox;
mod scheduler;
mod secrets;
mod settings;
mod slack;
mod sources;
mod spend;
mod status;
mod store;
mod tasks;
mod text;
mod timers;
mod watch;
mod worktrees;

pub use backup::{BackupError, back_up, restore};
pub use callers::{Caller, Door, random_token};
pub use changes::Following;
pub use clock::Clock;
pub use config::{Config, ConfigError};
pub use engine::{Engine, Opened, StartError};
pub use error::Error;
pub use home::{Home, HomeError, write_private};
pub use metrics::Metric;
pub use reading::{CheckLog, ThreadText, TicketText};
pub use rules::Written;
pub use store::OpenError;
