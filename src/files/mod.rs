//! Reading and writing the user's files: rules, events and plain text.

mod events;
mod rules;
mod text;

pub use self::events::read_event_file;
pub use self::rules::{LoadedRule, read_rule_files};
pub use self::text::{read_text_file, write_new};
