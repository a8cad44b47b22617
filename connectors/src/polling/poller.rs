//! The loop: one for each tracker, one request at a time.

use std::sync::Arc;

use nightdesk_rules::{Duration, Invalid, Poll, Time};
use tokio::sync::watch;

use super::endings::Endings;
use super::host::{Host, HostError, Plan};
use super::round::{Findings, Round};
use super::schedule::Schedule;
use crate::listing::whole_listing;
use crate::source::{Failure, TicketSource};
use crate::ticket::Identity;

/// How long `whoami` vouches for the token. It is well short of the time that a ticket takes to
/// leave, so answers given to a stranger cannot empty a ledger.
const VOUCHED_FOR: Duration = Duration::minutes(10);

/// Serves every poll of `plan` until its sender is dropped. It is safe to cancel at any point.
pub async fn run(source: Arc<dyn TicketSource>, mut plan: watch::Receiver<Plan>, host: impl Host) {
    let (schedule, endings) = (Schedule::resuming(host.past(), host.now()), Endings::default());
    let mut poller = Poller { source, host, schedule, endings, me: None, vouched: None };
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
                poller.follow(&latest).await;
            }
            () = poller.host.retry_wanted() => poller.schedule.hurry(),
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
    endings: Endings,
    me: Option<Identity>,
    /// When `whoami` last answered, unless something has gone wrong since.
    vouched: Option<Time>,
}

#[derive(Debug, thiserror::Error)]
enum PollError {
    #[error(transparent)]
    Tracker(#[from] Failure),
    #[error("its result was not stored: {0}")]
    Host(#[from] HostError),
}

impl<H: Host> Poller<H> {
    async fn follow(&mut self, plan: &Plan) {
        self.schedule.follow(plan);
        self.endings.follow(plan);
        // A rule switched off and on between two looks leaves the plan as it was, but not the ledger.
        for poll in &plan.polls {
            // A store that fails is reported when the poll itself loads from it.
            if let Ok(ledger) = self.host.load(poll).await {
                let covered = ledger.marks.cover(ledger.comments_wanted);
                self.schedule.set_baseline(poll, ledger.account.is_some() && covered);
            }
        }
    }

    async fn attempt(&mut self) {
        let poll = self.schedule.next().map(|(poll, _)| poll.clone());
        let has_baseline = poll.as_ref().is_some_and(|poll| self.schedule.has_baseline(poll));
        let recent = self.vouched.is_some_and(|at| self.host.now().since(at) < VOUCHED_FOR);
        let me = match self.me.clone().filter(|_| has_baseline && recent) {
            Some(me) => me,
            None => match self.identify().await {
                Ok(me) => me,
                Err(failure) => return self.hold(&failure),
            },
        };
        let Some(poll) = poll else { return };
        let result = self.poll(&poll, &me).await;
        let now = self.host.now();
        match result {
            Ok(()) => self.schedule.succeeded(&poll, now),
            Err(PollError::Tracker(failure)) if failure.holds_all() => self.hold(&failure),
            Err(error @ PollError::Host(HostError::Stale)) => {
                self.schedule.discarded(&poll, error.to_string(), now);
            }
            Err(error) => {
                tracing::warn!(%poll, %error, "a poll failed");
                // The next `whoami` tells an outage or a renamed account from a fault of this query.
                self.vouched = None;
                self.schedule.failed(&poll, error.to_string(), now);
            }
        }
    }

    fn hold(&mut self, failure: &Failure) {
        tracing::warn!(site = self.source.site(), %failure, "polling is held");
        self.vouched = None;
        self.schedule.hold(failure, self.host.now());
    }

    async fn identify(&mut self) -> Result<Identity, Failure> {
        let me = self.source.whoami().await?;
        if self.me.as_ref() != Some(&me) {
            self.host.identified(me.clone()).await.map_err(|error| {
                Failure::Unavailable(Invalid::new("the account was not stored", error.to_string()))
            })?;
            self.me = Some(me.clone());
        }
        self.vouched = Some(self.host.now());
        self.schedule.release();
        Ok(me)
    }

    async fn poll(&mut self, poll: &Poll, me: &Identity) -> Result<(), PollError> {
        let ledger = self.host.load(poll).await?;
        let account = format!("{} at {}", me.id, self.source.site());
        let covered = ledger.marks.cover(ledger.comments_wanted);
        self.schedule.set_baseline(poll, ledger.account.as_ref() == Some(&account) && covered);

        let (source, began) = (&*self.source, self.host.now());
        let listing = whole_listing(source, me, &poll.query).await?;
        let now = self.host.now();
        let round = Round { source, me, poll, ledger: &ledger, account: &account, began, now };
        let Findings { changes, refusal } = round.findings(&listing).await?;
        if let Some(changes) = changes {
            self.host.commit(poll, changes).await?;
        }
        self.schedule.set_baseline(poll, true);
        self.endings.listed(poll, &listing);
        self.look_for_endings(me).await?;
        refusal.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    async fn look_for_endings(&mut self, me: &Identity) -> Result<(), PollError> {
        for key in self.endings.due(self.host.awaited().await?, self.host.now()) {
            match self.source.ticket(me, &key).await {
                Ok(Some(ticket)) if ticket.done => self.host.ended(key, ticket.status).await?,
                // One that cannot be found may only be hidden from this token.
                Ok(_) => {}
                Err(failure) if failure.holds_all() => return Err(failure.into()),
                Err(failure) => tracing::warn!(key, %failure, "a ticket will be asked for again"),
            }
        }
        Ok(())
    }
}
