//! A Slack bot's posts reach only the rules whose trigger names it.

use serde_json::Value;

use crate::catalog::Family;
use crate::event::Event;
use crate::outcome::{Reason, Why};
use crate::problem::shorten;
use crate::rule::Trigger;

/// The field that only a bot's events have.
pub(crate) const FIELD: &str = "bot_id";

/// A quick test, so that the data of most events need not be parsed for [`turn_away`].
pub(crate) fn may_be_from_one(event: &Event) -> bool {
    event.kind.starts_with("slack.") && event.data.json().contains(FIELD)
}

pub(crate) fn turn_away(trigger: &Trigger, data: &Value) -> Option<Why> {
    let id = data[FIELD].as_str().filter(|_| trigger.family() == Family::Slack)?;
    let name = data["user_name"].as_str();
    let is_called = |named: &String| {
        let named = named.trim_start_matches('@').to_lowercase();
        [Some(id), data["user"].as_str(), name]
            .iter()
            .flatten()
            .any(|it| it.to_lowercase() == named)
    };
    if trigger.bots.iter().any(is_called) {
        return None;
    }
    let (name, id) = (shorten(name.unwrap_or(id), 80), shorten(id, 80));
    let message =
        format!("it comes from the bot {name}: to admit that, add `{id}` to `trigger.bots`");
    Some(Why { reason: Reason::Condition, message, field: Some(FIELD.into()) })
}
