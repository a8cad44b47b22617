//! The whole daemon, driven through its API and its command line.

mod api;
mod approval;
mod checks;
mod comments;
mod crashes;
mod doctor;
mod dry_runs;
mod endings;
mod hooks;
mod inbox;
mod limits;
mod mcp;
mod placement;
mod polling;
mod presence;
mod pushes;
mod roles;
mod rule_files;
mod rules;
mod settings;
mod slack;
mod starters;
mod steps;
pub mod story;
pub mod tasks;
mod time;
mod trackers;
