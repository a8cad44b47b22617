//! People, bots and channels by id. A look-up that fails gives what was known before, if anything.

use std::collections::HashMap;
use std::sync::Mutex;

use nightdesk_rules::{Duration, Time};
use serde_json::Value;

use super::api::{Account, Client, Failure};
use super::post::SLACKBOT;
use super::{list_at, text_at};
use crate::lock::lock;

/// How long a name, and with it a person's standing, is taken on trust.
const FRESH_FOR: Duration = Duration::minutes(10);
const LOOK_UP_TIMEOUT: Duration = Duration::seconds(5);
/// A method that hangs is left alone for this long, so that a backlog does not wait for each event.
const REST: Duration = Duration::seconds(30);
const MOST_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub(super) struct Directory {
    /// Slack's objects by id, with when each was fetched.
    known: Mutex<HashMap<String, (Time, Value)>>,
    resting: Mutex<HashMap<&'static str, Time>>,
}

/// Why a look-up gave nothing.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Miss {
    /// A later one may work.
    ForNow,
    ForGood,
}

#[derive(Debug, Clone)]
pub struct Person {
    pub id: String,
    pub name: String,
    /// A full member of this workspace.
    pub(super) is_member: bool,
    pub(super) bot_id: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Channel {
    pub id: String,
    /// A direct message has none.
    pub name: Option<String>,
    /// `channel`, `group`, `im` or `mpim`.
    pub kind: &'static str,
    /// People of other workspaces are in it.
    pub(super) is_shared: bool,
}

impl Person {
    pub(super) fn read(user: &Value, account: &Account) -> Option<Self> {
        let (id, profile) = (text_at(user, "id")?, &user["profile"]);
        let name = text_at(profile, "display_name").or(text_at(profile, "real_name"));
        let name = name.or(text_at(user, "real_name")).or(text_at(user, "name"));
        let is_here = text_at(user, "team_id").is_none_or(|team| team == account.team_id)
            || list_at(&user["enterprise_user"], "teams")
                .iter()
                .any(|team| *team == account.team_id);
        let marks = ["is_restricted", "is_ultra_restricted", "is_stranger", "deleted"];
        let is_bot = user["is_bot"] == true || id == SLACKBOT;
        Some(Self {
            name: name.unwrap_or_else(|| id.clone()),
            is_member: is_here && !marks.iter().any(|mark| user[mark] == true),
            bot_id: is_bot.then(|| text_at(profile, "bot_id").unwrap_or_else(|| id.clone())),
            id,
        })
    }
}

impl Channel {
    fn read(channel: &Value) -> Option<Self> {
        let kinds = [("is_im", "im"), ("is_mpim", "mpim"), ("is_private", "group")];
        let kind = kinds.iter().find(|(mark, _)| channel[mark] == true);
        Some(Self {
            id: text_at(channel, "id")?,
            name: text_at(channel, "name"),
            kind: kind.map_or("channel", |(_, kind)| kind),
            is_shared: channel["is_ext_shared"] == true,
        })
    }

    pub fn is_direct(&self) -> bool {
        matches!(self.kind, "im" | "mpim")
    }
}

impl Client {
    /// Every conversation that the bot is in. It waits for a rate limit that ends by `patience`.
    pub async fn channels(&self, patience: Time) -> Result<Vec<Channel>, Failure> {
        let arguments =
            [("types", "public_channel,private_channel,mpim,im"), ("exclude_archived", "true")];
        let listed = self.list("users.conversations", &arguments, "channels", patience).await?;
        let channels = listed.iter().filter_map(|object| {
            Channel::read(object).inspect(|channel| self.remember(&channel.id, object))
        });
        Ok(channels.collect())
    }

    pub(super) async fn person(
        &self,
        id: &str,
        account: &Account,
        patience: Time,
    ) -> Result<Person, Miss> {
        Person::read(&self.object("users.info", "user", id, patience).await?, account)
            .ok_or(Miss::ForGood)
    }

    pub(super) async fn channel(&self, id: &str, patience: Time) -> Result<Channel, Miss> {
        Channel::read(&self.object("conversations.info", "channel", id, patience).await?)
            .ok_or(Miss::ForGood)
    }

    pub(super) async fn bot_name(&self, id: &str, patience: Time) -> Result<String, Miss> {
        text_at(&self.object("bots.info", "bot", id, patience).await?, "name").ok_or(Miss::ForGood)
    }

    /// `key` names the id in the request, and the object in the answer.
    async fn object(
        &self,
        method: &'static str,
        key: &str,
        id: &str,
        patience: Time,
    ) -> Result<Value, Miss> {
        let known = lock(&self.directory.known).get(id).cloned();
        if let Some((fetched, object)) = &known
            && self.timer.now() < *fetched + FRESH_FOR
        {
            return Ok(object.clone());
        }
        match self.look_up(method, &[(key, id)], patience).await {
            Ok(answer) => Ok(answer[key].clone()).inspect(|object| self.remember(id, object)),
            Err(miss) => known.map(|(_, object)| object).ok_or(miss),
        }
    }

    /// A call that an event can do without. It waits for a rate limit that ends by `patience`.
    pub(super) async fn look_up(
        &self,
        method: &'static str,
        arguments: &[(&str, &str)],
        patience: Time,
    ) -> Result<Value, Miss> {
        let rests = lock(&self.directory.resting).get(method).copied();
        if rests.is_some_and(|until| until > self.timer.now()) {
            return Err(Miss::ForNow);
        }
        let mut is_second_try = false;
        loop {
            let deadline = self.timer.now() + LOOK_UP_TIMEOUT;
            match self.timer.before(deadline, self.call(method, arguments)).await {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(Failure::RateLimited(until))) if until <= patience => {
                    self.timer.sleep_until(until).await;
                }
                Some(Err(Failure::RateLimited(_))) => return Err(Miss::ForNow),
                None | Some(Err(Failure::Unavailable(_) | Failure::NoAnswer(_)))
                    if !is_second_try =>
                {
                    is_second_try = true;
                }
                Some(Err(failure)) => {
                    tracing::warn!(method, %failure, "a look-up on Slack failed");
                    let may_pass =
                        matches!(failure, Failure::Unavailable(_) | Failure::NoAnswer(_));
                    return Err(if may_pass { Miss::ForNow } else { Miss::ForGood });
                }
                None => {
                    tracing::warn!(method, "a look-up on Slack got no answer in time");
                    lock(&self.directory.resting).insert(method, self.timer.now() + REST);
                    return Err(Miss::ForNow);
                }
            }
        }
    }

    fn remember(&self, id: &str, object: &Value) {
        let mut known = lock(&self.directory.known);
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(id.into(), (self.timer.now(), object.clone()));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures_util::FutureExt;
    use futures_util::future::BoxFuture;
    use serde_json::json;

    use super::*;
    use crate::Secret;
    use crate::slack::{Arrival, Timer, Tokens};

    struct Stopped;

    impl Timer for Stopped {
        fn now(&self) -> Time {
            Time::default()
        }

        fn sleep_until(&self, _: Time) -> BoxFuture<'_, ()> {
            Box::pin(std::future::pending())
        }
    }

    #[test]
    fn a_post_through_an_app_is_in_doubt_while_its_person_cannot_be_looked_up() {
        let tokens = Tokens { app: Secret::new("xapp"), bot: Secret::new("xoxb") };
        let address = "https://slack.example".parse().unwrap();
        let client = Client::new(address, tokens, Arc::new(Stopped)).unwrap();
        // With every method at rest, nothing is sent.
        let methods = ["users.info", "conversations.info", "chat.getPermalink"];
        lock(&client.directory.resting).extend(methods.map(|one| (one, Stopped.now() + REST)));

        let account = Account {
            team_id: "T1".into(),
            team: "Acme".into(),
            user_id: "UBOT".into(),
            user: "nightdesk".into(),
            bot_id: None,
            url: "https://slack.example".into(),
            scopes: None,
        };
        let app = json!({"name": "Forms", "team_id": "T1"});
        let post = json!({"ts": "1.000001", "user": "UGUEST", "bot_id": "B1", "bot_profile": app});
        let arrivals = Arrival::of_history(&post, "C1", "channel", &account);
        let described =
            client.describe(&arrivals[0], &account, None, Stopped.now()).now_or_never().unwrap();
        assert_eq!(described.event.data.parse()["author_trusted"], false);
        assert!(described.doubtful.contains("author_trusted"));
    }
}
