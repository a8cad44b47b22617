//! After each new socket, reading from history what no socket delivered.

use nightdesk_connectors::slack::{Channel, Failure, Missed};
use nightdesk_rules::{Duration, Time};

use super::backlog;
use super::session::Session;
use crate::error::Result;

const FURTHEST_BACK: Duration = Duration::hours(24);
/// Slack's last retry comes about six minutes after an event. Until then one may be missing.
pub(super) const LATEST_RETRY: Duration = Duration::minutes(10);
/// How long new events wait for older ones from history, so that a thread keeps its order.
const LONGEST_HOLD: Duration = Duration::seconds(30);
/// Enough for a workspace in which Slack allows one call a minute.
const RATE_LIMIT_PATIENCE: Duration = Duration::hours(6);
const RETRY: Duration = Duration::minutes(1);
/// Only a person can lift a refusal.
const REFUSED_RETRY: Duration = Duration::minutes(10);

/// The stretches in which events may have been missed, by their count.
#[derive(Clone, Copy, Default)]
pub(super) struct Gaps {
    opened: u64,
    filled: u64,
    hold_until: Time,
}

impl Gaps {
    pub fn open(&mut self, now: Time) {
        if self.are_filled() {
            self.hold_until = now + LONGEST_HOLD;
        }
        self.opened += 1;
    }

    pub fn has_listened(&self) -> bool {
        self.opened > 0
    }

    pub fn are_filled(&self) -> bool {
        self.filled == self.opened
    }

    pub fn holds_events_until(&self, now: Time) -> Option<Time> {
        Some(self.hold_until).filter(|until| now < *until && !self.are_filled())
    }
}

impl Session<'_> {
    pub(super) async fn fill_gaps(&self) -> Result<()> {
        let (clock, mut gaps) = (&self.engine.clock, self.gaps.subscribe());
        loop {
            gaps.wait_for(|gaps| !gaps.are_filled()).await.ok();
            let (opened, began) = (gaps.borrow_and_update().opened, clock.now());
            let behind = self.read_history(began).await?.err().map(|why| {
                let wait = if matches!(why, Failure::Refused(_)) { REFUSED_RETRY } else { RETRY };
                (why, clock.now() + wait)
            });
            self.engine.slack.send_modify(|standing| standing.behind = behind.clone());
            match behind {
                None => {
                    self.gaps.send_modify(|gaps| gaps.filled = opened);
                    if self.gaps.borrow().are_filled() {
                        let whole = began - LATEST_RETRY;
                        self.engine.persist(move |tx| backlog::advance(tx.db, whole)).await?;
                    }
                }
                Some((failure, next_attempt)) => {
                    tracing::warn!(%failure, "what Slack did not deliver could not be read");
                    self.gaps.send_modify(|gaps| gaps.hold_until = began);
                    tokio::select! {
                        () = clock.sleep_until(next_attempt) => {}
                        _ = gaps.wait_for(|gaps| gaps.opened > opened) => {}
                    }
                }
            }
        }
    }

    pub(super) async fn list_channels(&self) -> Result<Vec<Channel>, Failure> {
        let channels = self.client.channels(self.engine.clock.now() + RATE_LIMIT_PATIENCE).await?;
        self.engine.slack.send_modify(|standing| standing.channels = Some(channels.clone()));
        Ok(channels)
    }

    /// A channel that fails does not keep the others from being read.
    async fn read_history(&self, now: Time) -> Result<Result<(), Failure>> {
        let read =
            self.engine.read(|db| Ok((backlog::whole_until(db)?, backlog::open_threads(db)?)));
        let (whole_until, threads) = read.await?;
        let since = whole_until.unwrap_or(now).max(now - FURTHEST_BACK);
        let channels = match self.list_channels().await {
            Ok(channels) => channels,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut outcome = Ok(());
        for channel in &channels {
            let its_threads = threads.iter().filter(|(within, _)| *within == channel.id);
            let its_threads: Vec<_> = its_threads.map(|(_, thread)| thread.clone()).collect();
            match self.client.missed(channel, since, its_threads, now + RATE_LIMIT_PATIENCE).await {
                Ok(Missed { arrivals, refusal }) => {
                    if !arrivals.is_empty() {
                        self.engine.persist(move |tx| backlog::add(tx, &arrivals)).await?;
                        self.arrived.notify_one();
                    }
                    outcome = outcome.and(refusal.map(Failure::Refused).map_or(Ok(()), Err));
                }
                Err(failure @ Failure::NoAnswer(_)) => return Ok(Err(failure)),
                Err(failure) => outcome = Err(failure),
            }
        }
        Ok(outcome)
    }
}
