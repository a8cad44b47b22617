//! The whole daemon, driven through its API and its command line.

mod api;
mod approval;
mod crashes;
mod dry_runs;
mod inbox;
mod limits;
mod mcp;
mod polling;
mod pushes;
mod roles;
mod rule_files;
mod rules;
mod settings;
mod steps;
pub mod story;
pub mod tasks;
mod time;
