//! A Slack thread.

use nightdesk_connectors::slack::ThreadMessage;
use nightdesk_core::{Caller, Error, Result};
use nightdesk_rules::{InvalidValue, truncate_chars};
use serde::Serialize;
use serde_json::Value;

use super::WITHHELD;
use super::access::Access;
use crate::{Engine, slack};

const MESSAGE_CHARS: usize = 3000;
const MAX_REPLIES: usize = 100;

#[derive(Debug, Serialize)]
pub struct ThreadText {
    channel: String,
    channel_name: Value,
    thread: String,
    /// The first message and the newest replies, oldest first.
    messages: Vec<ThreadMessage>,
    replies_left_out: usize,
}

/// Reads the newest thread among the caller's events that matches `channel` and `thread`.
pub(crate) async fn read_thread(
    engine: &Engine,
    channel: Option<String>,
    thread: Option<String>,
    caller: &Caller,
) -> Result<ThreadText> {
    if caller.task().is_none() && thread.is_none() {
        return Err(InvalidValue::new("no thread started your work", "give a `thread`").into());
    }
    let access = Access::of(engine, caller).await?;
    let posts = access.events.iter().filter(|known| known.event.kind.starts_with("slack."));
    let posts: Vec<&Value> = posts.map(|known| &known.data).collect();
    let channel = channel.as_deref().map(|name| name.trim_start_matches('#'));
    let matching = posts.iter().filter(|post| {
        channel.is_none_or(|name| post["channel"] == name || post["channel_name"] == name)
            && thread.as_deref().is_none_or(|thread| post["thread"] == thread)
    });
    let mut threads = matching.filter_map(|post| {
        Some((post["channel"].as_str()?, post["thread"].as_str()?, &post["channel_name"]))
    });
    let (channel, thread, channel_name) = threads.next().ok_or_else(|| {
        Error::forbidden(
            "no such thread has reached you",
            "give the `channel` and `thread` of one of your events",
        )
    })?;

    let mut messages = slack::thread(engine, channel, thread).await?;
    let replies_left_out = messages.len().saturating_sub(1 + MAX_REPLIES);
    if replies_left_out > 0 {
        messages.drain(1..=replies_left_out);
    }
    for message in &mut messages {
        let text = if message.author_trusted || access.reads_outsiders {
            &message.text
        } else {
            // The user approved what the event said, and the message may have been edited since.
            let approved =
                posts.iter().rfind(|post| post["channel"] == channel && post["ts"] == message.ts);
            approved.and_then(|post| post["text"].as_str()).unwrap_or(WITHHELD)
        };
        message.text = truncate_chars(text, MESSAGE_CHARS);
    }
    Ok(ThreadText {
        channel: channel.into(),
        channel_name: channel_name.clone(),
        thread: thread.into(),
        messages,
        replies_left_out,
    })
}
