//! Filters out Slack bots' messages, unless the rule's trigger lists the bot.

use serde_json::Value;

use crate::catalog::EventFamily;
use crate::event::Event;
use crate::outcome::{Reason, ReasonDetail};
use crate::problem::truncate_chars;
use crate::rule::Trigger;

/// The field that is set only on a bot's events.
pub(crate) const FIELD: &str = "bot_id";

/// A cheap pre-check, so that most events' data need not be parsed for [`skip_reason`].
pub(crate) fn may_be_from_bot(event: &Event) -> bool {
    event.kind.starts_with("slack.") && event.data.json().contains(FIELD)
}

/// Returns why the event is skipped, if it comes from a bot that `trigger` does not list.
pub(crate) fn skip_reason(trigger: &Trigger, data: &Value) -> Option<ReasonDetail> {
    let id = data[FIELD].as_str()?;
    if trigger.family() != EventFamily::Slack {
        return None;
    }
    let name = data["user_name"].as_str();
    let is_sender = |listed: &String| {
        let listed = listed.trim_start_matches('@').to_lowercase();
        let aliases = [Some(id), data["user"].as_str(), name];
        aliases.iter().flatten().any(|alias| alias.to_lowercase() == listed)
    };
    if trigger.bots.iter().any(is_sender) {
        return None;
    }
    let (name, id) = (truncate_chars(name.unwrap_or(id), 80), truncate_chars(id, 80));
    let message = format!(
        "the event comes from the bot {name}: to allow this bot, add `{id}` to `trigger.bots`"
    );
    Some(ReasonDetail { reason: Reason::Condition, message, field: Some(FIELD.into()) })
}
