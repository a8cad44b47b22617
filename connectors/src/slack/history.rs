//! Fetches the messages that were posted while no socket was connected.

use std::collections::BTreeSet;

use nightdesk_rules::{InvalidValue, Time};
use serde_json::Value;

use super::api::{Client, SlackError};
use super::arrival::RawEvent;
use super::directory::Channel;
use super::post::{micros, ts_of};
use super::text_at;

pub struct MissedMessages {
    pub raw_events: Vec<RawEvent>,
    /// Set if Slack refused to return part of the history. The rest was still fetched.
    pub history_error: Option<InvalidValue>,
}

impl Client {
    /// Fetches what was posted in `channel` after `since`: top-level messages, replies to those,
    /// and replies in `old_threads`. It waits out rate limits that end by `deadline`.
    pub async fn fetch_missed_messages(
        &self,
        channel: &Channel,
        since: Time,
        old_threads: impl IntoIterator<Item = String>,
        deadline: Time,
    ) -> Result<MissedMessages, SlackError> {
        let account = self.account().await?;
        let oldest = ts_of(since);
        let range = [("channel", channel.id.as_str()), ("oldest", &oldest), ("inclusive", "true")];
        let listed = self.list("conversations.history", &range, "messages", deadline).await;
        let mut history_error = None;
        let mut messages = messages_or_empty(listed, &mut history_error)?;

        let roots = messages.iter().filter(|message| message["reply_count"].as_u64() > Some(0));
        let threads: BTreeSet<String> =
            roots.filter_map(|root| text_at(root, "ts")).chain(old_threads).collect();
        for thread in &threads {
            let arguments = [&range[..], &[("ts", thread)]].concat();
            let listed = self.list("conversations.replies", &arguments, "messages", deadline).await;
            messages.extend(messages_or_empty(listed, &mut history_error)?);
        }

        // Skip messages from before the bot joined, which were not meant for it. Also skip those
        // from before `since`: Slack always returns a thread's first message, however old it is.
        let order = |message: &Value| message["ts"].as_str().and_then(micros);
        let joins = messages.iter().filter(|message| {
            message["user"] == account.user_id
                && matches!(message["subtype"].as_str(), Some("channel_join" | "group_join"))
        });
        let earliest = joins.map(order).chain([micros(&oldest)]).max().flatten();
        let new = messages.iter().filter(|message| order(message) >= earliest);
        let arrivals = new.flat_map(|message| {
            RawEvent::from_history(message, &channel.id, channel.kind, account)
        });
        let channel_label =
            channel.name.as_ref().map_or(channel.id.clone(), |name| format!("#{name}"));
        let history_error = history_error.map(|error| {
            InvalidValue::new(format!("{} in {channel_label}", error.message), error.fix)
        });
        Ok(MissedMessages { raw_events: arrivals.collect(), history_error })
    }
}

/// Treats a deleted channel or thread as empty. A rejected request also returns no messages, and
/// its error is saved in `refusal`.
fn messages_or_empty(
    listed: Result<Vec<Value>, SlackError>,
    history_error: &mut Option<InvalidValue>,
) -> Result<Vec<Value>, SlackError> {
    match listed {
        Err(SlackError::Gone(_)) => Ok(Vec::new()),
        Err(SlackError::Refused(error)) => {
            *history_error = Some(error);
            Ok(Vec::new())
        }
        listed => listed,
    }
}
