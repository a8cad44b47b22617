//! After each new socket, reading from history what no socket delivered.

use nightdesk_rules::{Duration, Time};

use super::{Session, Store};
use crate::slack::{Channel, SlackError};

const MAX_CATCH_UP: Duration = Duration::hours(24);
/// Slack's last retry comes about six minutes after an event. Until then, the event may be missing.
pub(super) const MAX_REDELIVERY_DELAY: Duration = Duration::minutes(10);
/// How long new messages wait for older ones from history, so that a thread keeps its order.
const MAX_HOLD: Duration = Duration::seconds(30);
/// Enough for a workspace in which Slack allows one call a minute.
const RATE_LIMIT_TIMEOUT: Duration = Duration::hours(6);
const RETRY_DELAY: Duration = Duration::minutes(1);
/// Only a person can fix a refusal.
const REFUSED_RETRY_DELAY: Duration = Duration::minutes(10);

/// Counts the periods in which messages may have been missed.
#[derive(Clone, Copy, Default)]
pub(super) struct Gaps {
    opened: u64,
    filled: u64,
    hold_until: Time,
}

impl Gaps {
    pub fn open(&mut self, now: Time) {
        if self.are_filled() {
            self.hold_until = now + MAX_HOLD;
        }
        self.opened += 1;
    }

    pub fn are_filled(&self) -> bool {
        self.filled == self.opened
    }

    pub fn holds_messages_until(&self, now: Time) -> Option<Time> {
        if now < self.hold_until && !self.are_filled() { Some(self.hold_until) } else { None }
    }
}

impl<S: Store> Session<'_, S> {
    pub(super) async fn fill_gaps(&self) -> Result<(), S::Error> {
        let mut gaps = self.gaps.subscribe();
        loop {
            gaps.wait_for(|gaps| !gaps.are_filled()).await.ok();
            let opened = gaps.borrow_and_update().opened;
            let started = self.timer.now();
            let Err(error) = self.read_history(started).await? else {
                self.status.send_modify(|status| status.history_error = None);
                self.gaps.send_modify(|gaps| gaps.filled = opened);
                if self.gaps.borrow().are_filled() {
                    self.store.add_missed(Vec::new(), Some(started - MAX_REDELIVERY_DELAY)).await?;
                }
                continue;
            };

            tracing::warn!(%error, "the messages that Slack did not deliver could not be read");
            let delay = if matches!(error, SlackError::Refused(_)) {
                REFUSED_RETRY_DELAY
            } else {
                RETRY_DELAY
            };
            let next_attempt = self.timer.now() + delay;
            self.status.send_modify(|status| status.history_error = Some((error, next_attempt)));
            self.gaps.send_modify(|gaps| gaps.hold_until = started);
            tokio::select! {
                () = self.timer.sleep_until(next_attempt) => {}
                _ = gaps.wait_for(|gaps| gaps.opened > opened) => {}
            }
        }
    }

    pub(super) async fn list_channels(&self) -> Result<Vec<Channel>, SlackError> {
        let channels = self.client.channels(self.timer.now() + RATE_LIMIT_TIMEOUT).await?;
        self.status.send_modify(|status| status.set_channels(channels.clone()));
        Ok(channels)
    }

    /// A channel that fails does not keep the others from being read.
    async fn read_history(&self, now: Time) -> Result<Result<(), SlackError>, S::Error> {
        let since = self.store.checkpoint().await?.unwrap_or(now).max(now - MAX_CATCH_UP);
        let open_threads = self.store.open_threads().await?;
        let channels = match self.list_channels().await {
            Ok(channels) => channels,
            Err(error) => return Ok(Err(error)),
        };
        let mut result = Ok(());
        for channel in &channels {
            let threads = open_threads
                .iter()
                .filter(|(id, _)| *id == channel.id)
                .map(|(_, thread)| thread.clone());
            let threads: Vec<String> = threads.collect();
            let missed = match self
                .client
                .fetch_missed_messages(channel, since, threads, now + RATE_LIMIT_TIMEOUT)
                .await
            {
                Ok(missed) => missed,
                Err(error @ SlackError::NoResponse(_)) => return Ok(Err(error)),
                Err(error) => {
                    result = Err(error);
                    continue;
                }
            };
            if !missed.raw_events.is_empty() {
                self.store.add_missed(missed.raw_events, None).await?;
                self.messages_stored.notify_one();
            }
            if let Some(refusal) = missed.history_error
                && result.is_ok()
            {
                result = Err(SlackError::Refused(refusal));
            }
        }
        Ok(result)
    }
}
