//! Intake: an event is stored and decided in one commit, so there is no backlog to lose.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use nightdesk_mobile_schema::{EventFilter, Page, Paging, Receipt};
use nightdesk_rules::gate::Occasion;
use nightdesk_rules::{Data, Event, Problem, Rule, Time, limits, read_events, shorten};
use serde_json::Value;

use crate::callers::Caller;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::runs::RunRecord;
use crate::store::{Db, Json, Listing, Row, Tx, stored_as_number};

/// An event's place in the order in which events were stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct EventSeq(pub i64);
stored_as_number!(EventSeq);

#[derive(Debug)]
pub struct StoredEvent {
    pub(crate) seq: EventSeq,
    pub event: Event,
    /// The event's data, parsed.
    pub data: Value,
}

/// Past this many steps in line, a sender whose event would add one is told to come back later.
const MOST_STEPS_WAITING: usize = 10_000;

/// The source of the events by which the daemon starts a run unasked.
pub(crate) const OWN_SOURCE: &str = "nightdesk";

pub(crate) const SELECT: &str =
    "SELECT seq, id, source, type, subject, time, received, revision, data FROM events";

/// Holds for the events that have reached one task, which are all that its agent may read.
pub(crate) const SEEN_BY: &str =
    "seq IN (SELECT event FROM prompts CROSS JOIN runs ON runs.id = prompts.run WHERE task = ?)";

impl Engine {
    /// Takes the JSON text of one event or a list, all or none, and returns once it is on disk.
    pub async fn post_events(&self, json: &str) -> Result<Receipt> {
        let events = read_events(json, Some(self.clock.now())).map_err(Error::InvalidEvent)?;
        if events.iter().any(Event::is_run_now) {
            let message = format!("`{}` is reserved for running a rule by hand", Event::RUN_NOW);
            return Err(Error::InvalidEvent(
                Problem::new("source", message, "choose another").into(),
            ));
        }
        self.take_from_sender(events).await
    }

    /// For a sender that can be refused, and will then try again.
    pub(crate) async fn take_from_sender(&self, mut events: Vec<Event>) -> Result<Receipt> {
        let is_behind = self.steps_waiting.load(Ordering::Relaxed) >= MOST_STEPS_WAITING;
        let job = move |tx: &mut Tx<'_>| match &mut events[..] {
            // The usual case is one statement, which is all or nothing by itself.
            [event] if tx.live.matcher().matching(event).next().is_none() => {
                let is_new = store(tx, event)?.is_some();
                Ok(Receipt { stored: is_new.into(), repeats: (!is_new).into() })
            }
            _ => tx.attempt(|tx| take_all_in(tx, events, is_behind)),
        };
        self.writer.write_without_undo(job).await
    }

    pub async fn events(
        &self,
        filter: EventFilter,
        paging: Paging,
        caller: &Caller,
    ) -> Result<Page<Event>> {
        let task = caller.task();
        self.read(move |db| {
            Listing::new(SELECT, "seq")
                .with_any("type = ?", &filter.kind)
                .with_any("source = ?", &filter.source)
                .with_any(SEEN_BY, &task)
                .page(db, &paging, from_row)
        })
        .await
    }
}

fn take_all_in(tx: &mut Tx<'_>, events: Vec<Event>, is_behind: bool) -> Result<Receipt> {
    let (mut receipt, steps_before) = (Receipt::default(), tx.tally.steps_queued);
    for event in events {
        *if take_in(tx, event)? { &mut receipt.stored } else { &mut receipt.repeats } += 1;
    }
    if is_behind && tx.tally.steps_queued > steps_before {
        return Err(Error::Behind(MOST_STEPS_WAITING));
    }
    Ok(receipt)
}

/// Stores `event` and runs the rules that it matches. Gives false for a repeat.
pub(crate) fn take_in(tx: &mut Tx<'_>, mut event: Event) -> Result<bool> {
    let Some(seq) = store(tx, &mut event)? else { return Ok(false) };
    let live = tx.live.clone();
    let mut matching = live.matcher().matching(&event).peekable();
    if matching.peek().is_some() {
        let stored = Arc::new(StoredEvent { seq, data: event.data.parse(), event });
        for on in matching.filter_map(|rule| live.rules.get(&rule.id)) {
            let mut run = RunRecord::create(tx, on.clone(), stored.clone(), None)?;
            crate::admission::judge(tx, &mut run, Occasion::Arrived)?;
        }
    }
    Ok(true)
}

/// Stores an event that is for `rule` alone, without deciding it.
pub(crate) fn store_by_hand(tx: &mut Tx<'_>, rule: &Rule, data: Data) -> Result<StoredEvent> {
    store_new(tx, made_for(rule, Event::RUN_NOW, data, tx.now))
}

pub(crate) fn made_for(rule: &Rule, source: &str, data: Data, time: Time) -> Event {
    Event {
        id: uuid::Uuid::new_v4().to_string(),
        source: source.into(),
        kind: rule.trigger.kind.clone(),
        subject: Some(rule.id.to_string()),
        time,
        received: None,
        data,
    }
}

pub(crate) fn store_new(tx: &mut Tx<'_>, mut event: Event) -> Result<StoredEvent> {
    let seq = store(tx, &mut event)?
        .ok_or_else(|| Error::Corrupt("a random id was used before".into()))?;
    Ok(StoredEvent { seq, data: event.data.parse(), event })
}

/// Stamps and stores `event` without deciding it, unless it is a repeat.
pub(crate) fn store(tx: &mut Tx<'_>, event: &mut Event) -> Result<Option<EventSeq>> {
    event.received = Some(tx.gate_clock());
    let Event { id, source, kind, subject, time, received, data } = &*event;
    let stored = tx.db.run(
        "INSERT INTO events (id, source, type, subject, time, received, revision, data)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (source, id) DO NOTHING",
        &[id, source, kind, subject, time, received, &tx.live.revision, &data.json()],
    )?;
    *if stored > 0 { &mut tx.tally.events } else { &mut tx.tally.repeats } += 1;
    tracing::debug!(source, id, r#type = kind, repeat = stored == 0, "an event arrived");
    (stored > 0).then(|| tx.db.last_id()).transpose()
}

pub(crate) fn from_row(row: &Row<'_>) -> Result<Event> {
    Ok(Event {
        id: row.get("id")?,
        source: row.get("source")?,
        kind: row.get("type")?,
        subject: row.get("subject")?,
        time: row.get("time")?,
        received: row.get("received")?,
        data: row.get::<Json<_>>("data")?.0,
    })
}

impl StoredEvent {
    pub(crate) fn load(db: Db<'_>, seq: EventSeq) -> Result<Self> {
        let event = db.row(&format!("{SELECT} WHERE seq = ?"), &[&seq], from_row)?;
        let event = event.ok_or_else(|| Error::Corrupt(format!("event {} is gone", seq.0)))?;
        Ok(Self { seq, data: event.data.parse(), event })
    }

    /// The key of the ticket that it is about.
    pub fn ticket(&self) -> Option<&str> {
        ticket(&self.event, &self.data)
    }

    /// Who wrote it and what it says, for a person who must decide whether to trust it.
    pub fn as_written(&self) -> String {
        let first = |keys: &[&str]| keys.iter().find_map(|key| self.data[key].as_str());
        let text = match first(&["comment_author", "issue_author", "user_name"]) {
            Some(author) => {
                let link = first(&["comment_url", "issue_url", "permalink"]);
                let said =
                    [link, first(&["issue_title"]), first(&["comment_body", "issue_body", "text"])];
                format!(
                    "{author} wrote: {}",
                    said.into_iter().flatten().collect::<Vec<_>>().join("\n")
                )
            }
            None => format!("{:#}", self.data),
        };
        shorten(&text, limits::TEXT_CHARS)
    }

    pub fn caption(&self) -> Option<String> {
        caption(&self.event, &self.data)
    }
}

/// What a person would call an event, if it has anything better than an id.
pub(crate) fn caption(event: &Event, data: &Value) -> Option<String> {
    let title = data["issue_title"].as_str().unwrap_or_default();
    let is_review = event.is_run_now() && event.kind == "custom.review";
    let topic = || data["title"].as_str().filter(|_| is_review).map(String::from);
    ticket(event, data).map(|key| format!("{key} {title}")).or_else(topic)
}

fn ticket<'a>(event: &Event, data: &'a Value) -> Option<&'a str> {
    data["issue_key"].as_str().filter(|_| event.kind.starts_with("issue."))
}
