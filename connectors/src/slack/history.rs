//! Reading what was posted while no socket listened.

use std::collections::BTreeSet;

use nightdesk_rules::{Invalid, Time};
use serde_json::Value;

use super::api::{Client, Failure};
use super::arrival::Arrival;
use super::directory::Channel;
use super::post::{micros, ts_of};
use super::text_at;

pub struct Missed {
    pub arrivals: Vec<Arrival>,
    /// Why a part could not be read, which did not keep the rest from it.
    pub refusal: Option<Invalid>,
}

impl Client {
    /// What was posted in `channel` after `since`: at the top, in the threads that began there, and
    /// in `old_threads`. It waits for rate limits that end by `patience`.
    pub async fn missed(
        &self,
        channel: &Channel,
        since: Time,
        old_threads: impl IntoIterator<Item = String>,
        patience: Time,
    ) -> Result<Missed, Failure> {
        let (account, oldest) = (self.account().await?, ts_of(since));
        let range = [("channel", channel.id.as_str()), ("oldest", &oldest), ("inclusive", "true")];
        let listed = self.list("conversations.history", &range, "messages", patience).await;
        let mut refusal = None;
        let mut messages = readable(listed, &mut refusal)?;

        let roots = messages.iter().filter(|message| message["reply_count"].as_u64() > Some(0));
        let threads: BTreeSet<String> =
            roots.filter_map(|root| text_at(root, "ts")).chain(old_threads).collect();
        for thread in &threads {
            let arguments = [&range[..], &[("ts", thread)]].concat();
            let listed = self.list("conversations.replies", &arguments, "messages", patience).await;
            messages.extend(readable(listed, &mut refusal)?);
        }

        // What was said before the bot was invited was not meant for it. And a thread's first
        // message comes along however old it is.
        let order = |message: &Value| message["ts"].as_str().and_then(micros);
        let joins = messages.iter().filter(|message| {
            message["user"] == account.user_id
                && matches!(message["subtype"].as_str(), Some("channel_join" | "group_join"))
        });
        let first = joins.map(order).chain([micros(&oldest)]).max().flatten();
        let new = messages.iter().filter(|message| order(message) >= first);
        let arrivals =
            new.flat_map(|one| Arrival::of_history(one, &channel.id, channel.kind, account));
        let place = channel.name.as_ref().map_or(channel.id.clone(), |name| format!("#{name}"));
        let refusal =
            refusal.map(|why| Invalid::new(format!("{} in {place}", why.message), why.fix));
        Ok(Missed { arrivals: arrivals.collect(), refusal })
    }
}

/// What is gone has nothing to miss. What is refused has, and is noted in `refusal`.
fn readable(
    listed: Result<Vec<Value>, Failure>,
    refusal: &mut Option<Invalid>,
) -> Result<Vec<Value>, Failure> {
    match listed {
        Err(Failure::Gone(_)) => Ok(Vec::new()),
        Err(Failure::Refused(why)) => {
            *refusal = Some(why);
            Ok(Vec::new())
        }
        listed => listed,
    }
}
