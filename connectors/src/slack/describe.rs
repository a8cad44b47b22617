//! Giving messages their names, readable text and links. Where a look-up fails, the id stands in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use nightdesk_rules::{Duration, Event, Time, shorten};
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use super::api::{Account, Client, Failure};
use super::arrival::{Arrival, What};
use super::directory::{Miss, Person};
use super::post::{Post, time_of};
use super::text::{Named, names_in, readable};
use super::{list_at, text_at};
use crate::lock::lock;

/// Leaves room in a prompt for the rule's own words.
const LONGEST_TEXT: usize = 50_000;
const MOST_NAMES: usize = 50;
/// How long a reader of a thread waits for rate limits.
const READER_PATIENCE: Duration = Duration::seconds(10);

/// One message of a thread.
#[derive(Debug, Clone, Serialize)]
pub struct ThreadMessage {
    pub ts: String,
    pub time: Time,
    pub user: String,
    pub user_name: String,
    pub bot_id: Option<String>,
    pub author_trusted: bool,
    pub text: String,
}

pub struct Described {
    pub event: Event,
    /// The fields that a failed look-up has left wrong or empty, and a later one may get right.
    pub doubtful: BTreeSet<&'static str>,
}

struct Author {
    id: String,
    name: String,
    bot_id: Option<String>,
    is_trusted: bool,
}

/// The look-ups for what was said in one channel.
struct Reader<'a> {
    client: &'a Client,
    account: &'a Account,
    channel: &'a str,
    me: Option<&'a str>,
    patience: Time,
    doubtful: Mutex<BTreeSet<&'static str>>,
}

impl Client {
    /// The event that `arrival` stands for. It waits for rate limits that end by `patience`.
    pub async fn describe(
        &self,
        arrival: &Arrival,
        account: &Account,
        me: Option<&str>,
        patience: Time,
    ) -> Described {
        let (channel, doubtful) = (&arrival.channel, Mutex::default());
        let reader = Reader { client: self, account, channel, me, patience, doubtful };
        let mut data = reader.data(arrival).await;
        data.as_object_mut().into_iter().for_each(|data| data.retain(|_, value| !value.is_null()));
        let event = Event {
            id: arrival.id(),
            source: "slack".into(),
            kind: format!("slack.{}", arrival.kind()),
            subject: None,
            time: arrival.time(),
            received: None,
            data: (&data).into(),
        };
        let doubtful = lock(&reader.doubtful).clone();
        Described { event, doubtful }
    }

    /// The messages of a thread, oldest first.
    pub async fn thread(
        &self,
        channel: &str,
        ts: &str,
        me: Option<&str>,
    ) -> Result<Vec<ThreadMessage>, Failure> {
        let (account, patience) = (self.account().await?, self.timer.now() + READER_PATIENCE);
        let arguments = [("channel", channel), ("ts", ts)];
        let listed = self.list("conversations.replies", &arguments, "messages", patience).await?;
        let mut posts: Vec<Post> = listed.iter().filter_map(Post::read).collect();
        // Each page begins with the thread's first message.
        posts.sort_by(|left, right| left.ts.cmp(&right.ts));
        posts.dedup_by(|left, right| left.ts == right.ts);

        let reader =
            Reader { client: self, account, channel, me, patience, doubtful: Mutex::default() };
        let mut messages = Vec::new();
        for post in posts {
            let author = reader.author(&post).await;
            messages.push(ThreadMessage {
                time: time_of(&post.ts),
                user: author.id,
                user_name: author.name,
                bot_id: author.bot_id,
                author_trusted: author.is_trusted,
                text: reader.text(&post.whole_markup()).await,
                ts: post.ts,
            });
        }
        Ok(messages)
    }
}

impl Reader<'_> {
    async fn data(&self, arrival: &Arrival) -> Value {
        let (ts, post, actor, emoji) = match &arrival.what {
            What::Message(post) | What::Mention(post) | What::Dm(post) => {
                (&post.ts, Some(post.clone()), self.author(post).await, None)
            }
            What::Reaction(reaction) => {
                let (post, mut actor) =
                    (self.post(&reaction.ts).await, self.person(&reaction.user).await);
                actor.is_trusted &= match &post {
                    Some(post) => self.author(post).await.is_trusted,
                    None => false,
                };
                (&reaction.ts, post, actor, reaction.emoji.split("::").next())
            }
        };
        let given_link = self.permalink(ts).await;
        let (text, thread_ts) = match post {
            Some(post) => (Some(self.text(&post.whole_markup()).await), post.thread_ts),
            None => (None, given_link.as_deref().and_then(thread_in).filter(|root| root != ts)),
        };
        let channel = self.client.channel(self.channel, self.patience).await;
        let channel = self.found(channel, &["channel_name", "channel_type"]);
        let channel_type = match arrival.channel_type.as_deref() {
            Some("app_home") => Some("im"),
            given => given.or(channel.as_ref().map(|channel| channel.kind)),
        };
        let channel_name = match channel_type {
            Some("im") => {
                let mut doubtful = lock(&self.doubtful);
                if doubtful.contains("user_name") {
                    doubtful.insert("channel_name");
                }
                Some(actor.name.clone())
            }
            _ => channel.and_then(|channel| channel.name),
        };
        json!({
            "channel": self.channel,
            "channel_name": channel_name.as_deref().unwrap_or(self.channel),
            "channel_type": channel_type,
            "user": actor.id,
            "user_name": actor.name,
            "bot_id": actor.bot_id,
            "text": text,
            "ts": ts,
            "thread_ts": thread_ts,
            "thread": thread_ts.as_ref().unwrap_or(ts),
            "thread_reply": thread_ts.is_some(),
            "permalink": given_link.unwrap_or_else(|| self.likely_link(ts, thread_ts.as_deref())),
            "reaction": emoji,
            "author_trusted": actor.is_trusted,
        })
    }

    /// What a look-up gave. If it gave nothing for now, `fields` are in doubt.
    fn found<T>(&self, result: Result<T, Miss>, fields: &[&'static str]) -> Option<T> {
        if result.as_ref().is_err_and(|miss| *miss == Miss::ForNow) {
            lock(&self.doubtful).extend(fields);
        }
        result.ok()
    }

    async fn profile(&self, id: &str) -> Option<Person> {
        let decides = ["user_name", "author_trusted"];
        let decides = if self.me == Some(id) { &decides[..1] } else { &decides[..] };
        self.found(self.client.person(id, self.account, self.patience).await, decides)
    }

    async fn person(&self, id: &str) -> Author {
        let person = self.profile(id).await;
        let is_trusted = self.me == Some(id) || person.as_ref().is_some_and(|one| one.is_member);
        let (name, bot_id) = person.map_or((id.into(), None), |one| (one.name, one.bot_id));
        Author { id: id.into(), name, bot_id, is_trusted }
    }

    /// Whoever posted it. They are trusted only if all whose words they forward are too.
    async fn author(&self, post: &Post) -> Author {
        let mut author = self.poster(post).await;
        for quoted in post.forwarded.iter().flat_map(|one| &one.author) {
            author.is_trusted &= self.person(quoted).await.is_trusted;
        }
        author
    }

    async fn poster(&self, post: &Post) -> Author {
        let Some(bot) = &post.bot else {
            return self.person(post.user.as_deref().unwrap_or_default()).await;
        };
        let name = match &bot.name {
            Some(name) => Some(name.clone()),
            None => self.found(self.client.bot_name(&bot.id, self.patience).await, &["user_name"]),
        };
        let is_ours = match &bot.team {
            Some(team) => *team == self.account.team_id,
            None => {
                let channel = self.client.channel(self.channel, self.patience).await;
                self.found(channel, &["author_trusted"]).is_some_and(|channel| !channel.is_shared)
            }
        };
        // An app can post in a person's name, and a guest can be that person.
        let for_outsider = match &post.user {
            Some(user) => {
                let person = self.client.person(user, self.account, self.patience).await;
                let is_unknown_for_now = matches!(person, Err(Miss::ForNow));
                let person = self.found(person, &["author_trusted"]);
                person.map_or(is_unknown_for_now, |person| !person.is_member)
            }
            None => false,
        };
        Author {
            id: post.user.clone().unwrap_or_else(|| bot.id.clone()),
            is_trusted: is_ours && !for_outsider && (name.is_some() || bot.alias.is_none()),
            name: name.or(bot.alias.clone()).unwrap_or_else(|| bot.id.clone()),
            bot_id: Some(bot.id.clone()),
        }
    }

    async fn text(&self, markup: &str) -> String {
        let mut names = HashMap::new();
        for named in names_in(markup).into_iter().take(MOST_NAMES) {
            let name = match named {
                Named::Person(id) => self
                    .client
                    .person(id, self.account, self.patience)
                    .await
                    .ok()
                    .map(|one| one.name),
                Named::Channel(id) => {
                    self.client.channel(id, self.patience).await.ok().and_then(|one| one.name)
                }
            };
            names.extend(name.map(|name| (named, name)));
        }
        shorten(&readable(markup, &names), LONGEST_TEXT)
    }

    async fn post(&self, ts: &str) -> Option<Post> {
        let arguments = [("channel", self.channel), ("ts", ts), ("limit", "1")];
        let answer = self.client.look_up("conversations.replies", &arguments, self.patience).await;
        let answer = self.found(answer, &["text", "author_trusted"])?;
        Post::read(list_at(&answer, "messages").iter().find(|message| message["ts"] == ts)?)
    }

    /// It is not worth a wait, since [`Self::likely_link`] is nearly as good.
    async fn permalink(&self, ts: &str) -> Option<String> {
        let arguments = [("channel", self.channel), ("message_ts", ts)];
        let answer =
            self.client.look_up("chat.getPermalink", &arguments, Time::default()).await.ok()?;
        text_at(&answer, "permalink")
    }

    fn likely_link(&self, ts: &str, thread_ts: Option<&str>) -> String {
        let (site, channel) = (self.account.url.trim_end_matches('/'), self.channel);
        let thread = thread_ts.map(|root| format!("?thread_ts={root}&cid={channel}"));
        format!("{site}/archives/{channel}/p{}{}", ts.replace('.', ""), thread.unwrap_or_default())
    }
}

fn thread_in(permalink: &str) -> Option<String> {
    let url = Url::parse(permalink).ok()?;
    url.query_pairs().find(|(key, _)| key == "thread_ts").map(|(_, root)| root.into())
}
