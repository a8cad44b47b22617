//! What Slack delivered, cut down to what is stored before it is acknowledged.

use nightdesk_rules::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::Account;
use super::post::{Post, micros, time_of};
use super::text_at;

/// An event to be, with ids where it will have names.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub channel: String,
    pub(super) channel_type: Option<String>,
    pub(super) what: What,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum What {
    Message(Post),
    Mention(Post),
    Dm(Post),
    Reaction(Reaction),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reaction {
    pub user: String,
    /// With its skin tone, if it has one.
    pub emoji: String,
    /// The message's.
    pub ts: String,
    pub event_ts: String,
}

/// What some envelopes held.
#[derive(Debug, Default)]
pub struct Delivery {
    pub arrivals: Vec<Arrival>,
    /// The bot has joined or left a channel, or one has a new name.
    pub channels_changed: bool,
    /// Slack says that it has dropped events.
    pub has_gap: bool,
}

impl Delivery {
    pub(super) fn add(&mut self, payload: &Value, account: &Account) {
        let event = &payload["event"];
        self.has_gap |= payload["type"] == "app_rate_limited";
        self.channels_changed |= match event["subtype"].as_str().or(event["type"].as_str()) {
            Some("channel_join" | "group_join" | "member_joined_channel") => {
                event["user"] == account.user_id
            }
            Some("channel_left" | "group_left" | "channel_name" | "group_name") => true,
            _ => false,
        };
        self.arrivals.extend(Arrival::of_event(event, account));
    }
}

impl Arrival {
    /// Its event's id. It holds the kind, since one post can be a message and a mention.
    pub fn id(&self) -> String {
        let (kind, channel) = (self.kind(), &self.channel);
        match &self.what {
            What::Reaction(Reaction { user, emoji, ts, event_ts }) => {
                format!("{kind}:{channel}:{ts}:{user}:{emoji}:{event_ts}")
            }
            _ => format!("{kind}:{channel}:{}", self.ts()),
        }
    }

    /// The ids of the events that make this one a repeat. An edit can add a mention to a post, so
    /// an edited one counts only if the post itself is new.
    pub fn known_as(&self) -> Vec<String> {
        let mut ids = vec![self.id()];
        if matches!(&self.what, What::Mention(post) if post.edited) {
            ids.extend(
                ["message", "dm"].map(|kind| format!("{kind}:{}:{}", self.channel, self.ts())),
            );
        }
        ids
    }

    pub fn time(&self) -> Time {
        time_of(self.ts())
    }

    /// Rises with the order in which things happened.
    pub fn order(&self) -> i64 {
        micros(self.ts()).unwrap_or_default()
    }

    pub(super) fn kind(&self) -> &'static str {
        match self.what {
            What::Message(_) => "message",
            What::Mention(_) => "mention",
            What::Dm(_) => "dm",
            What::Reaction(_) => "reaction",
        }
    }

    fn ts(&self) -> &str {
        match &self.what {
            What::Message(post) | What::Mention(post) | What::Dm(post) => &post.ts,
            What::Reaction(reaction) => &reaction.event_ts,
        }
    }

    fn of_event(event: &Value, account: &Account) -> Option<Self> {
        let post = || Post::read(event).filter(|post| !post.is_by(account));
        let (channel_type, item) = (text_at(event, "channel_type"), &event["item"]);
        let what = match event["type"].as_str()? {
            "message" => What::posted(post()?, channel_type.as_deref()),
            // Slack sends the mention again at each edit.
            "app_mention" => What::Mention(post().filter(|post| !post.edited)?),
            "reaction_added" if item["type"] == "message" => What::Reaction(Reaction {
                user: text_at(event, "user").filter(|user| *user != account.user_id)?,
                emoji: text_at(event, "reaction")?,
                ts: text_at(item, "ts")?,
                event_ts: text_at(event, "event_ts")?,
            }),
            _ => return None,
        };
        let channel = text_at(event, "channel").or(text_at(item, "channel"))?;
        Some(Self { channel, channel_type, what })
    }

    /// What Slack would have delivered for a message that was found in history.
    pub(super) fn of_history(
        message: &Value,
        channel: &str,
        channel_type: &str,
        account: &Account,
    ) -> Vec<Self> {
        let Some(post) = Post::read(message).filter(|post| !post.is_by(account)) else {
            return Vec::new();
        };
        let is_mention = channel_type != "im" && post.mentions(account);
        // The mention is first, so that it is stored while its post is still new.
        let mention = is_mention.then(|| What::Mention(post.clone()));
        let both = mention.into_iter().chain([What::posted(post, Some(channel_type))]);
        both.map(|what| Self {
            channel: channel.into(),
            channel_type: Some(channel_type.into()),
            what,
        })
        .collect()
    }
}

impl What {
    fn posted(post: Post, channel_type: Option<&str>) -> Self {
        match channel_type {
            Some("im" | "mpim" | "app_home") => Self::Dm(post),
            _ => Self::Message(post),
        }
    }
}
