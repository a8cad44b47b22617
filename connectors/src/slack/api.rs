//! The Web API. It says what kind of failure it met, and keeps to each method's rate limit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use nightdesk_rules::{Duration, Invalid, Time};
use reqwest::StatusCode;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;
use tokio::sync::{OnceCell, watch};
use url::{Url, form_urlencoded};

use super::directory::Directory;
use super::{Timer, list_at, text, text_at};
use crate::http::{Answer, Server};
use crate::lock::lock;
use crate::secret::Secret;

const OPEN_SOCKET: &str = "apps.connections.open";
const POST_MESSAGE: &str = "chat.postMessage";
const UNNAMED_LIMIT_WAIT: Duration = Duration::minutes(1);
/// A wait longer than this comes from a wrong unit.
const LONGEST_LIMIT: Duration = Duration::hours(1);
const MOST_PAGES: usize = 200;
const PAGE_SIZE: &str = "200";

#[derive(Debug, Clone)]
pub struct Tokens {
    /// `xapp-…`, which opens sockets.
    pub app: Secret,
    /// `xoxb-…`, for every other call.
    pub bot: Secret,
}

/// One app in one workspace.
pub struct Client {
    app: Server,
    bot: Server,
    pub(super) timer: Arc<dyn Timer>,
    pub(super) directory: Directory,
    account: OnceCell<Account>,
    /// The methods that are rate limited, and until when.
    limits: Mutex<HashMap<&'static str, Time>>,
    signed_out: watch::Sender<Option<Invalid>>,
}

/// Whose bot token it is.
#[derive(Debug, Clone)]
pub struct Account {
    pub team_id: String,
    pub team: String,
    /// The bot's member id, as in mentions.
    pub user_id: String,
    pub user: String,
    pub(super) bot_id: Option<String>,
    /// The workspace's address.
    pub(super) url: String,
    /// `None` if Slack did not say.
    pub(super) scopes: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Trying again is no use until a person has changed the token or the app.
    #[error(transparent)]
    SignedOut(Invalid),
    /// Slack will not do this for this channel, message or person.
    #[error(transparent)]
    Refused(Invalid),
    /// The channel, message or person is not there, or not for the bot.
    #[error(transparent)]
    Gone(Invalid),
    #[error("Slack's rate limit is used up: try again at {0}")]
    RateLimited(Time),
    /// Slack answered with an error of its own, and may have acted all the same.
    #[error(transparent)]
    Unavailable(Invalid),
    /// Slack may have acted.
    #[error(transparent)]
    NoAnswer(Invalid),
}

impl From<Failure> for Invalid {
    fn from(failure: Failure) -> Self {
        use Failure::{Gone, NoAnswer, RateLimited, Refused, SignedOut, Unavailable};
        match failure {
            SignedOut(why) | Refused(why) | Gone(why) | Unavailable(why) | NoAnswer(why) => why,
            RateLimited(until) => {
                Self::new("Slack's rate limit is used up", format!("try again at {until}"))
            }
        }
    }
}

impl Client {
    pub fn new(api_url: Url, tokens: Tokens, timer: Arc<dyn Timer>) -> Result<Self, Invalid> {
        crate::http::check_encrypted(&api_url)?;
        Ok(Self {
            app: Server::new(api_url.clone(), Some(tokens.app))?,
            bot: Server::new(api_url, Some(tokens.bot))?,
            timer,
            directory: Directory::default(),
            account: OnceCell::new(),
            limits: Mutex::default(),
            signed_out: watch::Sender::new(None),
        })
    }

    /// Asked for once.
    pub async fn account(&self) -> Result<&Account, Failure> {
        self.account.get_or_try_init(|| self.ask_account()).await
    }

    /// Why the bot token was refused, if it was at its last use. A socket stays open all the same.
    pub fn signed_out(&self) -> watch::Receiver<Option<Invalid>> {
        self.signed_out.subscribe()
    }

    /// Posts `text` as plain text, once. Gives whether all of it fitted.
    pub async fn reply(&self, channel: &str, thread: &str, text: &str) -> Result<bool, Failure> {
        let (text, is_whole) = text::for_posting(text);
        let arguments = [
            ("channel", channel),
            ("thread_ts", thread),
            ("text", &text),
            ("mrkdwn", "false"),
            ("parse", "none"),
            ("unfurl_links", "false"),
            ("unfurl_media", "false"),
        ];
        self.call(POST_MESSAGE, &arguments).await.map(|_| is_whole)
    }

    pub(super) async fn ask_account(&self) -> Result<Account, Failure> {
        let (body, answer) = self.exchange("auth.test", &[]).await?;
        let Some((team_id, user_id)) = text_at(&body, "team_id").zip(text_at(&body, "user_id"))
        else {
            return Err(self.unreadable("auth.test"));
        };
        let scopes = answer.header("x-oauth-scopes");
        Ok(Account {
            team: text_at(&body, "team").unwrap_or_else(|| team_id.clone()),
            user: text_at(&body, "user").unwrap_or_else(|| user_id.clone()),
            bot_id: text_at(&body, "bot_id"),
            url: text_at(&body, "url").unwrap_or_else(|| "https://slack.com".into()),
            scopes: scopes.map(|all| all.split(',').map(|one| one.trim().into()).collect()),
            team_id,
            user_id,
        })
    }

    /// Where to open one socket, as an HTTP address. It holds a ticket, so it is never shown.
    pub(super) async fn socket_address(&self) -> Result<Url, Failure> {
        let body = self.call(OPEN_SOCKET, &[]).await?;
        let address = match body["url"].as_str().and_then(|url| url.split_once("://")) {
            Some(("wss", rest)) => format!("https://{rest}"),
            Some(("ws", rest)) if self.app.address().starts_with("http:") => {
                format!("http://{rest}")
            }
            _ => return Err(self.unreadable(OPEN_SOCKET)),
        };
        address.parse().map_err(|_| self.unreadable(OPEN_SOCKET))
    }

    pub(super) async fn call(
        &self,
        method: &'static str,
        arguments: &[(&str, &str)],
    ) -> Result<Value, Failure> {
        self.exchange(method, arguments).await.map(|(body, _)| body)
    }

    /// Like [`Self::call`], but it waits for any rate limit that ends by `patience`.
    pub(super) async fn call_patiently(
        &self,
        method: &'static str,
        arguments: &[(&str, &str)],
        patience: Time,
    ) -> Result<Value, Failure> {
        loop {
            match self.call(method, arguments).await {
                Err(Failure::RateLimited(until)) if until <= patience => {
                    self.timer.sleep_until(until).await;
                }
                result => return result,
            }
        }
    }

    /// The list under `key`, from every page.
    pub(super) async fn list(
        &self,
        method: &'static str,
        arguments: &[(&str, &str)],
        key: &str,
        patience: Time,
    ) -> Result<Vec<Value>, Failure> {
        let (mut entries, mut cursor) = (Vec::new(), None::<String>);
        for _ in 0..MOST_PAGES {
            let mut arguments = [arguments, &[("limit", PAGE_SIZE)]].concat();
            arguments.extend(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let page = self.call_patiently(method, &arguments, patience).await?;
            entries.extend_from_slice(list_at(&page, key));
            match text_at(&page["response_metadata"], "next_cursor") {
                None => return Ok(entries),
                next if next == cursor => return Err(self.unreadable(method)),
                next => cursor = next,
            }
        }
        Err(Failure::Refused(Invalid::new(
            format!("Slack's answer to `{method}` fills more than {MOST_PAGES} pages"),
            "ask for less",
        )))
    }

    async fn exchange(
        &self,
        method: &'static str,
        arguments: &[(&str, &str)],
    ) -> Result<(Value, Answer), Failure> {
        let limit = lock(&self.limits).get(method).copied();
        if let Some(until) = limit.filter(|until| *until > self.timer.now()) {
            return Err(Failure::RateLimited(until));
        }
        let server = if method == OPEN_SOCKET { &self.app } else { &self.bot };
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(arguments).finish();
        let sent = server.send(|http| {
            let request = http.post(server.url(&[method]));
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        });
        let answer = sent.await.map_err(Failure::NoAnswer)?;
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();

        if answer.status == StatusCode::TOO_MANY_REQUESTS || body["error"] == "ratelimited" {
            let wait = answer.retry_after().unwrap_or(UNNAMED_LIMIT_WAIT);
            let until = self.timer.now() + wait.clamp(Duration::seconds(1), LONGEST_LIMIT);
            lock(&self.limits).insert(method, until);
            return Err(Failure::RateLimited(until));
        }
        let failure = match body["error"].as_str() {
            _ if body["ok"] == true => None,
            Some(code) => Some(classify(method, &server.quote(code), &body, server)),
            None if answer.status.is_server_error() => Some(outage(answer.status.as_str())),
            None => Some(self.unreadable(method)),
        };
        if method != OPEN_SOCKET && body["error"] != "missing_scope" {
            self.note_standing(failure.as_ref());
        }
        failure.map_or(Ok((body, answer)), Err)
    }

    fn note_standing(&self, failure: Option<&Failure>) {
        let refusal = match failure {
            Some(Failure::SignedOut(why)) => Some(why.clone()),
            Some(_) => return,
            None => None,
        };
        self.signed_out.send_if_modified(|known| std::mem::replace(known, refusal) != *known);
    }

    fn unreadable(&self, method: &str) -> Failure {
        Failure::Unavailable(Invalid::new(
            format!("{} does not answer `{method}` as Slack does", self.bot.address()),
            "check `api_url` under [slack], and any proxy",
        ))
    }
}

fn classify(method: &str, code: &str, body: &Value, server: &Server) -> Failure {
    let token = if method == OPEN_SOCKET { "app-level token" } else { "bot token" };
    let why = |fix| Invalid::new(format!("Slack refuses `{method}` ({code})"), fix);
    match code {
        "not_authed"
        | "invalid_auth"
        | "account_inactive"
        | "user_removed_from_team"
        | "team_disabled"
        | "token_revoked"
        | "token_expired"
        | "not_allowed_token_type" => Failure::SignedOut(Invalid::new(
            format!("Slack refuses the {token} ({code})"),
            "run `nightdesk connect slack` with a new one",
        )),
        "missing_scope" => {
            let needed = server.quote(body["needed"].as_str().unwrap_or(method));
            Failure::SignedOut(Invalid::new(
                format!("the {token} lacks the scope for `{needed}`"),
                "add it in the app's settings, and install the app again",
            ))
        }
        "internal_error" | "fatal_error" | "service_unavailable" | "request_timeout" => {
            outage(code)
        }
        "not_in_channel" | "channel_not_found" => {
            Failure::Gone(why("invite the bot to the channel"))
        }
        _ if code == "is_archived" || code.ends_with("_not_found") => {
            Failure::Gone(why("check that the channel and the message are still there"))
        }
        _ => Failure::Refused(why(
            "ask the workspace's admin to allow it, or take the bot out of the channel",
        )),
    }
}

fn outage(code: &str) -> Failure {
    let fix = "wait, and see https://slack-status.com";
    Failure::Unavailable(Invalid::new(format!("Slack is out of order ({code})"), fix))
}
