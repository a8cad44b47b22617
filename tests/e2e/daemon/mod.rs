//! The whole daemon, driven through its API and its command line.

mod api;
mod approval;
mod checks;
mod comments;
mod crashes;
mod dry_runs;
mod endings;
mod inbox;
mod limits;
mod mcp;
mod polling;
mod pushes;
mod roles;
mod rule_files;
mod rules;
mod settings;
mod slack;
mod steps;
pub mod story;
pub mod tasks;
mod time;
mod trackers;
