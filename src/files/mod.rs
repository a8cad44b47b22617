//! Reading the rules and events that people keep in files.

mod events;
mod rules;

pub use self::events::read_event_file;
pub use self::rules::{FiledRule, read_rule_files};
