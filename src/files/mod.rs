//! The rules, events and prose that people keep in files.

mod events;
mod rules;
mod text;

pub use self::events::read_event_file;
pub use self::rules::{FiledRule, read_rule_files};
pub use self::text::{read_prose, write_new};
