//! A ticket with its comments and links, and the log of its failed check.

use std::sync::Arc;

use nightdesk_connectors::{Comment, Failure, Identity, Ticket, TicketSource};
use nightdesk_rules::{Invalid, Time, Tracker, Trigger, shorten};
use serde::Serialize;
use serde_json::Value;

use super::WITHHELD;
use super::reach::{Reach, Reached};
use crate::callers::Caller;
use crate::config::TRACKERS;
use crate::engine::Engine;
use crate::error::{Error, Result, check_text};

const KEY_CHARS: usize = 300;
const BODY_CHARS: usize = 20_000;
const COMMENT_CHARS: usize = 3000;
const NEWEST_COMMENTS: usize = 20;
const MOST_LINKS: usize = 50;
const LOG_CHARS: usize = 20_000;

#[derive(Debug, Serialize)]
pub struct TicketText {
    key: String,
    title: String,
    url: String,
    status: String,
    #[serde(rename = "type")]
    kind: String,
    priority: Option<String>,
    labels: Vec<String>,
    author: Option<String>,
    author_trusted: bool,
    description: String,
    /// The newest, oldest first.
    comments: Vec<CommentText>,
    links: Vec<String>,
}

#[derive(Debug, Serialize)]
struct CommentText {
    author: Option<String>,
    author_trusted: bool,
    created: Time,
    review_state: Option<String>,
    body: String,
}

#[derive(Debug, Serialize)]
pub struct CheckLog {
    key: String,
    check: Value,
    conclusion: Value,
    url: String,
    /// Its end.
    log: String,
}

struct Found {
    source: Arc<dyn TicketSource>,
    me: Identity,
    ticket: Ticket,
}

impl TicketText {
    /// Whether it has parts by outsiders. Anybody can link a ticket with a title of their own.
    pub fn has_outsiders_parts(&self) -> bool {
        !self.author_trusted
            || self.comments.iter().any(|comment| !comment.author_trusted)
            || !self.links.is_empty()
    }
}

impl Found {
    async fn log_at(&self, url: &str) -> Result<String> {
        let log = self.source.check_log(&self.ticket, url).await?;
        let log = log.ok_or_else(|| Error::NotFound("log for that check".into()))?;
        let start = log.char_indices().nth_back(LOG_CHARS).map_or(0, |(at, _)| at);
        Ok(log[start..].into())
    }
}

impl Engine {
    /// Without a `key`, the ticket that last reached the caller's task.
    pub async fn read_ticket(&self, key: Option<String>, caller: &Caller) -> Result<TicketText> {
        let reach = self.reach_of(caller).await?;
        let key = named_or_own(key, &reach, caller)?;
        self.ticket_within(&reach, key).await
    }

    /// For an adviser: any ticket that a connected tracker has.
    pub async fn read_any_ticket(&self, key: &str, with_outsiders: bool) -> Result<TicketText> {
        self.ticket_within(&Reach::everywhere(with_outsiders), key.trim().into()).await
    }

    /// For an adviser: the end of a check's log, and whether an outsider wrote the pull request.
    pub async fn read_any_check_log(&self, key: &str, url: &str) -> Result<(String, bool)> {
        let found = self.find_ticket(&Reach::everywhere(true), key.trim()).await?;
        Ok((found.log_at(url).await?, !found.ticket.author_trusted))
    }

    async fn ticket_within(&self, reach: &Reach, key: String) -> Result<TicketText> {
        let Found { source, me, mut ticket } = self.find_ticket(reach, &key).await?;
        let (comments, links) =
            tokio::try_join!(source.comments(&me, &ticket, None), source.links(&ticket))?;

        let is_open = |trusted| trusted || reach.reads_outsiders;
        if !is_open(ticket.author_trusted) {
            // The person let in what the event said, not what the ticket may have been edited to say.
            let let_in = reach.about(&key).filter(|one| one.event.kind != "issue.commented").last();
            let said = |field| {
                let_in
                    .map_or(WITHHELD, |one| one.data[field].as_str().unwrap_or_default())
                    .to_owned()
            };
            (ticket.title, ticket.body) = (said("issue_title"), said("issue_body"));
        }
        let older = comments.len().saturating_sub(NEWEST_COMMENTS);
        let comments = comments.into_iter().skip(older).map(|comment| {
            let Comment { body, author, author_trusted, created, review_state, .. } = comment;
            let body = if is_open(author_trusted) {
                shorten(&body, COMMENT_CHARS)
            } else {
                WITHHELD.into()
            };
            CommentText {
                author: author.map(|author| author.login),
                author_trusted,
                created,
                review_state,
                body,
            }
        });
        let links = links.into_iter().take(MOST_LINKS).map(|link| {
            // Anybody can link a ticket of their own, with any title.
            let title = link
                .title
                .filter(|_| reach.reads_outsiders)
                .map(|title| format!(" ({})", shorten(&title, 200)));
            format!("{}: {}{}", link.relation, link.target, title.unwrap_or_default())
        });
        Ok(TicketText {
            description: shorten(&ticket.body, BODY_CHARS),
            comments: comments.collect(),
            links: links.collect(),
            key: ticket.key,
            title: ticket.title,
            url: ticket.url,
            status: ticket.status,
            kind: ticket.kind,
            priority: ticket.priority,
            labels: ticket.labels,
            author: ticket.author.map(|author| author.login),
            author_trusted: ticket.author_trusted,
        })
    }

    /// The log of the newest failed check among the caller's events, or of the one at `url`.
    pub async fn read_check_log(&self, url: Option<String>, caller: &Caller) -> Result<CheckLog> {
        let reach = self.reach_of(caller).await?;
        let failed = reach.events.iter().find_map(|Reached { data, .. }| {
            let its = data["issue_check_url"]
                .as_str()
                .filter(|its| url.as_deref().is_none_or(|url| url == *its))?;
            Some((data["issue_key"].as_str()?, its, data))
        });
        let (key, url, data) = failed.ok_or_else(|| {
            Error::forbidden(
                "no such failed check has reached you",
                "give the `issue_check_url` of one of your events",
            )
        })?;
        let found = self.find_ticket(&reach, key).await?;
        Ok(CheckLog {
            log: found.log_at(url).await?,
            key: found.ticket.key,
            check: data["issue_check"].clone(),
            conclusion: data["issue_check_conclusion"].clone(),
            url: url.into(),
        })
    }

    /// A ticket that is out of reach is refused like one that does not exist.
    async fn find_ticket(&self, reach: &Reach, key: &str) -> Result<Found> {
        let own = reach.about(key).find_map(|one| one.tracker);
        let asked = TRACKERS.into_iter().filter(|tracker| {
            own.map_or(self.sources.is_connected(*tracker), |own| own == *tracker)
        });
        let mut outage = None;
        for tracker in asked {
            match self.ask_for(tracker, key).await {
                Ok(Some(found)) => {
                    let (trigger, data) =
                        (Trigger::on_tickets(tracker), found.ticket.data(&[], None).parse());
                    if own.is_some() || reach.is_in_project(&self.live(), &trigger, &data) {
                        return Ok(found);
                    }
                }
                Ok(None) => {}
                Err(error) => outage = Some(error),
            }
        }
        Err(outage.unwrap_or_else(|| {
            let message =
                format!("there is no ticket `{key}` among your events or in your project");
            Error::forbidden(
                message,
                "write its key like `acme/app#12` or `APP-12`, or ask the person for its text",
            )
        }))
    }

    async fn ask_for(&self, tracker: Tracker, key: &str) -> Result<Option<Found>> {
        let source = self.sources.usable(tracker)?;
        let me = source.whoami().await?;
        let ticket = match source.ticket(&me, key).await {
            // The key is another tracker's.
            Err(Failure::BadQuery(_)) => None,
            ticket => ticket?,
        };
        Ok(ticket.map(|ticket| Found { source, me, ticket }))
    }
}

impl Reach {
    fn about<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Reached> {
        let is_it = move |one: &&Reached| {
            one.data["issue_key"].as_str().is_some_and(|its| its.eq_ignore_ascii_case(key))
        };
        self.events.iter().filter(|one| one.tracker.is_some()).filter(is_it)
    }
}

fn named_or_own(key: Option<String>, reach: &Reach, caller: &Caller) -> Result<String, Invalid> {
    let mut own =
        reach.events.iter().filter(|one| caller.task().is_some() && one.tracker.is_some());
    let key = key.or_else(|| own.find_map(|one| one.data["issue_key"].as_str().map(String::from)));
    let key = key.ok_or_else(|| Invalid::new("no ticket started your work", "give a `key`"))?;
    check_text("key", &key, KEY_CHARS)?;
    Ok(key.trim().to_owned())
}
