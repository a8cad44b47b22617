//! A Slack thread.

use nightdesk_connectors::slack::ThreadMessage;
use nightdesk_rules::{Invalid, shorten};
use serde::Serialize;
use serde_json::Value;

use super::WITHHELD;
use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};

const MESSAGE_CHARS: usize = 3000;
const NEWEST_REPLIES: usize = 100;

#[derive(Debug, Serialize)]
pub struct ThreadText {
    channel: String,
    channel_name: Value,
    thread: String,
    /// The first message and the newest replies, oldest first.
    messages: Vec<ThreadMessage>,
    replies_left_out: usize,
}

impl Engine {
    /// The newest thread among the caller's events that fits `channel` and `thread`.
    pub async fn read_thread(
        &self,
        channel: Option<String>,
        thread: Option<String>,
        caller: &Caller,
    ) -> Result<ThreadText> {
        if caller.task().is_none() && thread.is_none() {
            return Err(Invalid::new("no thread started your work", "give a `thread`").into());
        }
        let reach = self.reach_of(caller).await?;
        let said = reach.events.iter().filter(|one| one.event.kind.starts_with("slack."));
        let said: Vec<&Value> = said.map(|one| &one.data).collect();
        let is_asked_for = |data: &Value| {
            let name = channel.as_deref().map(|name| name.trim_start_matches('#'));
            name.is_none_or(|name| data["channel"] == name || data["channel_name"] == name)
                && thread.as_deref().is_none_or(|thread| data["thread"] == thread)
        };
        let mut fitting = said.iter().filter(|data| is_asked_for(data));
        let found = fitting.find_map(|data| {
            Some((data["channel"].as_str()?, data["thread"].as_str()?, &data["channel_name"]))
        });
        let (channel, thread, channel_name) = found.ok_or_else(|| {
            Error::forbidden(
                "no such thread has reached you",
                "give the `channel` and `thread` of one of your events",
            )
        })?;

        let mut messages = self.slack_thread(channel, thread).await?;
        let replies_left_out = messages.len().saturating_sub(1 + NEWEST_REPLIES);
        if replies_left_out > 0 {
            messages.drain(1..=replies_left_out);
        }
        for message in &mut messages {
            // The person let in what an event said, not what it may have been edited to say.
            let let_in =
                said.iter().rfind(|data| data["channel"] == channel && data["ts"] == message.ts);
            let text = match message.author_trusted || reach.reads_outsiders {
                true => &message.text,
                false => let_in.and_then(|data| data["text"].as_str()).unwrap_or(WITHHELD),
            };
            message.text = shorten(text, MESSAGE_CHARS);
        }
        Ok(ThreadText {
            channel: channel.into(),
            channel_name: channel_name.clone(),
            thread: thread.into(),
            messages,
            replies_left_out,
        })
    }
}
