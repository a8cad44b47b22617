//! The main loop. Each tracker has its own loop, which sends one request at a time.

use std::sync::Arc;

use nightdesk_rules::{Duration, InvalidValue, Poll, Time};
use tokio::sync::watch;
use tracing::Instrument;

use super::done_tickets::DoneTicketDetector;
use super::evaluate::{Evaluation, Outcome};
use super::host::{PollingHost, PollingHostError, PollingPlan};
use super::schedule::Schedule;
use crate::listing::full_listing;
use crate::source::{TicketSource, TrackerError};
use crate::ticket::Identity;

/// How often the token is verified with `whoami`. Some trackers treat an expired token as anonymous
/// and return empty listings. This interval is much shorter than the time after which a missing
/// ticket is forgotten, so those listings cannot erase a poll's state.
const TOKEN_CHECK_INTERVAL: Duration = Duration::minutes(10);

/// Runs every poll in `plan` until the plan's sender is dropped. It is safe to cancel at any point.
pub async fn run(
    source: Arc<dyn TicketSource>,
    mut plan: watch::Receiver<PollingPlan>,
    host: impl PollingHost,
) {
    let schedule = Schedule::restore(host.saved_polling_status(), host.now());
    let done_tickets = DoneTicketDetector::default();
    let mut poller =
        Poller { source, host, schedule, done_tickets, me: None, token_checked_at: None };
    plan.mark_changed();
    let mut next_attempt = None;
    loop {
        let due = async {
            match next_attempt {
                Some(time) => poller.host.sleep_until(time).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            changed = plan.changed() => {
                if changed.is_err() {
                    return;
                }
                let latest = plan.borrow_and_update().clone();
                poller.apply_plan(&latest).await;
            }
            () = poller.host.wait_for_retry_request() => poller.schedule.retry_failed_now(),
            () = due => poller.attempt().await,
        }
        let health = poller.schedule.health(poller.me.as_ref(), poller.host.now());
        next_attempt = health.next_attempt;
        poller.host.report(health);
    }
}

struct Poller<H> {
    source: Arc<dyn TicketSource>,
    host: H,
    schedule: Schedule,
    done_tickets: DoneTicketDetector,
    me: Option<Identity>,
    /// When `whoami` last succeeded. Cleared after an error.
    token_checked_at: Option<Time>,
}

#[derive(Debug, thiserror::Error)]
enum PollError {
    #[error(transparent)]
    Tracker(#[from] TrackerError),
    #[error("the result could not be stored: {0}")]
    Host(#[from] PollingHostError),
}

impl<H: PollingHost> Poller<H> {
    async fn apply_plan(&mut self, plan: &PollingPlan) {
        self.schedule.apply_plan(plan);
        self.done_tickets.apply_plan(plan);
        // If a rule was disabled and enabled again between two plan updates, the plan looks the
        // same but the poll's state was deleted.
        for poll in &plan.polls {
            // A storage error is ignored here, and reported when the poll itself loads its state.
            if let Ok(poll_state) = self.host.load(poll).await {
                let has_comment_baseline =
                    poll_state.timestamps.has_comment_baseline_for(poll_state.comments_wanted);
                self.schedule
                    .set_baseline(poll, poll_state.account.is_some() && has_comment_baseline);
            }
        }
    }

    async fn attempt(&mut self) {
        let poll = self.schedule.next().map(|(poll, _)| poll.clone());
        let has_baseline = poll.as_ref().is_some_and(|poll| self.schedule.has_baseline(poll));
        let token_is_fresh = self
            .token_checked_at
            .is_some_and(|at| self.host.now().since(at) < TOKEN_CHECK_INTERVAL);
        let me = match &self.me {
            Some(me) if has_baseline && token_is_fresh => me.clone(),
            _ => match self.identify().await {
                Ok(me) => me,
                Err(failure) => return self.pause(&failure),
            },
        };
        let Some(poll) = poll else { return };
        let span = tracing::info_span!("poll", tracker = %poll.tracker, subject = poll.to_string());
        self.poll_and_reschedule(&poll, &me).instrument(span).await;
    }

    async fn poll_and_reschedule(&mut self, poll: &Poll, me: &Identity) {
        let result = self.poll(poll, me).await;
        let now = self.host.now();
        match result {
            Ok(()) => self.schedule.succeeded(poll, now),
            Err(PollError::Tracker(failure)) if failure.pauses_polling() => self.pause(&failure),
            Err(error @ PollError::Host(PollingHostError::Stale)) => {
                self.schedule.discarded(poll, error.to_string(), now);
            }
            Err(error) => {
                tracing::warn!(%error, "a poll failed");
                // Call `whoami` next time, to tell an outage or a renamed account from an error in
                // this query.
                self.token_checked_at = None;
                self.schedule.failed(poll, error.to_string(), now);
            }
        }
    }

    fn pause(&mut self, failure: &TrackerError) {
        tracing::warn!(site = self.source.site(), %failure, "polling is paused");
        self.token_checked_at = None;
        self.schedule.pause(failure, self.host.now());
    }

    async fn identify(&mut self) -> Result<Identity, TrackerError> {
        let me = self.source.whoami().await?;
        if self.me.as_ref() != Some(&me) {
            self.host.store_identity(me.clone()).await.map_err(|error| {
                TrackerError::Unavailable(InvalidValue::new(
                    "the account could not be stored",
                    error.to_string(),
                ))
            })?;
            self.me = Some(me.clone());
        }
        self.token_checked_at = Some(self.host.now());
        self.schedule.resume();
        Ok(me)
    }

    async fn poll(&mut self, poll: &Poll, me: &Identity) -> Result<(), PollError> {
        let poll_state = self.host.load(poll).await?;
        let account = format!("{} at {}", me.id, self.source.site());
        let has_comment_baseline =
            poll_state.timestamps.has_comment_baseline_for(poll_state.comments_wanted);
        self.schedule.set_baseline(
            poll,
            poll_state.account.as_ref() == Some(&account) && has_comment_baseline,
        );

        let source = &*self.source;
        let started_at = self.host.now();
        let listing = full_listing(source, me, &poll.query).await?;
        let now = self.host.now();
        let evaluation = Evaluation {
            source,
            me,
            poll,
            poll_state: &poll_state,
            account: &account,
            started_at,
            now,
        };
        let Outcome { changes, ticket_error } = evaluation.run(&listing).await?;
        if let Some(changes) = changes {
            self.host.commit(poll, changes).await?;
        }
        self.schedule.set_baseline(poll, true);
        self.done_tickets.record_listing(poll, &listing);
        self.report_done_tickets(me).await?;
        match ticket_error {
            Some(failure) => Err(failure.into()),
            None => Ok(()),
        }
    }

    async fn report_done_tickets(&mut self, me: &Identity) -> Result<(), PollError> {
        for key in self.done_tickets.due(self.host.watched_tickets().await?, self.host.now()) {
            match self.source.ticket(me, &key).await {
                Ok(Some(ticket)) if ticket.done => {
                    self.host.on_ticket_done(key, ticket.status).await?
                }
                // A ticket that is not found does not count as done: it may only be hidden from
                // this token.
                Ok(_) => {}
                Err(failure) if failure.pauses_polling() => return Err(failure.into()),
                Err(failure) => {
                    tracing::warn!(key, %failure, "a ticket will be fetched again later");
                }
            }
        }
        Ok(())
    }
}
