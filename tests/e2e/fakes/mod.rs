//! Stand-ins for the programs and services that Nightdesk talks to, all on loopback.

pub mod agent;
pub mod github;
pub mod gitlab;
pub mod jira;
pub mod linear;
pub mod loopback;
pub mod model;
pub mod ntfy;
pub mod slack;
pub mod tracker;
