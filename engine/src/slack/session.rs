//! Listening with one pair of tokens: store, acknowledge, and only then look up names and decide.

use std::collections::HashMap;

use nightdesk_connectors::slack::{Account, Client, Delivery, Described, Host, State, listen};
use nightdesk_rules::{Duration, Invalid, Rule, Time, Trust};
use tokio::sync::{Notify, watch};

use super::catch_up::{Gaps, LATEST_RETRY};
use super::{backlog, me};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::secrets::TOKEN_RETRY;

/// How long an event waits for rate limits on its look-ups, before ids stand in for the names.
const NAME_PATIENCE: Duration = Duration::minutes(1);
/// How long it is tried again if a look-up has failed that a rule's decision turns on.
const DECISIVE_PATIENCE: Duration = Duration::minutes(30);
const FIRST_RETRY: Duration = Duration::seconds(2);
const LONGEST_RETRY: Duration = Duration::minutes(1);

pub(super) struct Session<'a> {
    pub engine: &'a Engine,
    pub client: &'a Client,
    pub gaps: watch::Sender<Gaps>,
    pub arrived: Notify,
    pub channels_changed: Notify,
}

impl<'a> Session<'a> {
    pub fn new(engine: &'a Engine, client: &'a Client) -> Self {
        let gaps = watch::Sender::new(Gaps::default());
        Self { engine, client, gaps, arrived: Notify::new(), channels_changed: Notify::new() }
    }

    /// Returns only if the store fails.
    pub async fn run(&self) -> Result<()> {
        tokio::select! {
            () = listen(self.client, self) => Ok(()),
            () = self.follow_token() => Ok(()),
            () = self.follow_channels() => Ok(()),
            failed = self.fill_gaps() => failed,
            failed = self.decide() => failed,
        }
    }

    /// Turns arrivals into events, one after the other, so that each thread keeps its order. One that
    /// waits for a look-up holds up its own channel only.
    async fn decide(&self) -> Result<()> {
        let Self { engine, client, .. } = self;
        let mut gaps = self.gaps.subscribe();
        // A socket has been greeted by then, so the account is known.
        gaps.wait_for(Gaps::has_listened).await.ok();
        let account = client.account().await.map_err(super::service_failed)?;
        let (began, mut put_off) = (engine.clock.now(), HashMap::<String, Time>::new());
        loop {
            put_off.retain(|_, until| *until > engine.clock.now());
            let channels: Vec<String> = put_off.keys().cloned().collect();
            let batch = engine.read(move |db| backlog::oldest(db, &channels)).await?;
            let held = gaps.borrow_and_update().holds_events_until(engine.clock.now());
            if batch.is_empty() || held.is_some() {
                let next = put_off.values().copied().chain(held).min();
                tokio::select! {
                    () = self.arrived.notified(), if held.is_none() => {}
                    _ = gaps.changed() => {}
                    () = engine.clock.sleep_until_any(next) => {}
                }
                continue;
            }
            let (live, mut events) = (engine.live(), Vec::new());
            for (arrival, stored) in batch {
                if put_off.contains_key(&arrival.channel) {
                    continue;
                }
                let patience = stored + NAME_PATIENCE;
                let described = client.describe(&arrival, account, me(&live), patience).await;
                let now = engine.clock.now();
                let waited = now.since(stored.max(began));
                if waited < DECISIVE_PATIENCE && turns_on_doubt(&described, &live) {
                    put_off.insert(arrival.channel, now + waited.clamp(FIRST_RETRY, LONGEST_RETRY));
                } else {
                    events.push(described.event);
                }
            }
            engine.persist(move |tx| backlog::decide(tx, &events)).await?;
        }
    }

    /// A refused token is tried again, since with no events coming nothing else would try it.
    async fn follow_token(&self) {
        let (clock, mut signed_out) = (&self.engine.clock, self.client.signed_out());
        loop {
            let why = signed_out.borrow_and_update().clone();
            let retry = why.as_ref().map(|_| clock.now() + TOKEN_RETRY);
            self.engine.slack.send_modify(|standing| standing.signed_out = why);
            tokio::select! {
                _ = signed_out.changed() => {}
                () = clock.sleep_until_any(retry) => self.gaps.send_modify(|gaps| gaps.open(clock.now())),
            }
        }
    }

    async fn follow_channels(&self) {
        loop {
            self.channels_changed.notified().await;
            if let Err(failure) = self.list_channels().await {
                tracing::warn!(%failure, "the Slack bot's channels could not be listed");
            }
        }
    }
}

impl Host for Session<'_> {
    async fn greeted(&self, account: &Account) -> Result<(), Invalid> {
        let account = format!("{} {}", account.team_id, account.user_id);
        self.engine.write(move |tx| backlog::begin(tx, &account)).await.map_err(not_stored)?;
        self.gaps.send_modify(|gaps| gaps.open(self.engine.clock.now()));
        Ok(())
    }

    async fn keep(&self, delivery: Delivery) -> Result<(), Invalid> {
        let Delivery { arrivals, channels_changed, has_gap } = delivery;
        if channels_changed {
            self.channels_changed.notify_one();
        }
        if has_gap {
            self.gaps.send_modify(|gaps| gaps.open(self.engine.clock.now()));
        }
        let Some(newest) = arrivals.iter().map(|arrival| arrival.time()).max() else {
            return Ok(());
        };
        let is_whole = self.gaps.borrow().are_filled();
        let stored = self.engine.write(move |tx| {
            if is_whole {
                backlog::advance(tx.db, newest.min(tx.now) - LATEST_RETRY)?;
            }
            backlog::add(tx, &arrivals)
        });
        stored.await.map_err(not_stored)?;
        self.arrived.notify_one();
        Ok(())
    }

    fn heard(&self, time: Time) {
        // Nobody needs waking for this.
        self.engine.slack.send_if_modified(|standing| {
            standing.last_heard = Some(time);
            false
        });
    }

    fn report(&self, state: State) {
        self.engine.slack.send_modify(|standing| standing.link = state);
        if let Some(warning) = self.engine.slack.borrow().rivalry() {
            tracing::warn!("{warning}");
        }
    }
}

/// Whether a rule would miss the event, lack its text or take its author for an outsider, only
/// because a look-up has failed.
fn turns_on_doubt(Described { event, doubtful }: &Described, live: &Live) -> bool {
    if doubtful.is_empty() {
        return false;
    }
    let fields: Vec<String> = doubtful.iter().map(ToString::to_string).collect();
    let asks = |rule: &Rule| {
        rule.trigger.kind == event.kind
            && (rule.when.mentions(&fields)
                || rule.all_steps().any(|step| step.only_if.mentions(&fields)))
    };
    let suffers = |rule: &Rule| {
        doubtful.contains("text")
            || doubtful.contains("author_trusted")
                && rule.trust == Trust::Members
                && rule.actions.iter().any(|step| step.action.needs_project())
    };
    live.rules.values().any(|on| asks(&on.rule))
        || live.matcher().matching(event).any(|rule| suffers(rule))
}

fn not_stored(error: Error) -> Invalid {
    Invalid::new("what Slack sends cannot be stored", error.to_string())
}
