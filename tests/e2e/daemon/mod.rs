//! The whole daemon, driven through its API and its command line.

mod api;
mod crashes;
mod inbox;
mod limits;
mod polling;
mod pushes;
mod rules;
mod settings;
mod steps;
pub mod story;
mod tasks;
mod time;
