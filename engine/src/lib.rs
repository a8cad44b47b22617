//! The store, and everything that happens to an event.
//!
//! One thread writes, and commits in groups. A decision commits with its steps and its pushes, and
//! whatever touches the world outside happens afterwards. This crate knows no HTTP route.

mod actions;
mod admission;
mod board;
mod clock;
mod config;
mod effects;
mod engine;
mod error;
mod events;
mod holds;
mod home;
mod host;
mod inbox;
mod live;
mod notices;
mod outbox;
mod retention;
mod rules;
mod runs;
mod scheduler;
mod secrets;
mod settings;
mod sources;
mod status;
mod store;
mod tasks;
mod timers;
mod worktrees;

pub use clock::Clock;
pub use config::{Config, ConfigError};
pub use engine::{Engine, Opened, StartError};
pub use error::Error;
pub use home::{Home, HomeError, write_private};
pub use store::OpenError;
