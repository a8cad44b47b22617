//! Trackers: keeping a polling loop running for each, and knowing how it is doing.

mod alarm;
mod endings;
mod ledger;
mod setback;
mod signals;
mod supervisor;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nightdesk_connectors::TicketSource;
use nightdesk_connectors::polling::{Health, Marks, State};
use nightdesk_mobile_schema::{Source, SourceState};
use nightdesk_rules::{Data, Poll, Time, Tracker};

pub(crate) use self::alarm::Alarm;
pub(crate) use self::endings::overtaken;
pub(crate) use self::ledger::sync_polls;
use self::signals::Signals;
pub(crate) use self::supervisor::supervise;
use crate::error::{Error, Result};
use crate::live::Live;
use crate::store::{Db, Json};

const COMMENTED: &str = "issue.commented";

#[derive(Default)]
pub(crate) struct Sources {
    standings: Mutex<BTreeMap<Tracker, Standing>>,
    pub signals: Signals,
}

#[derive(Clone)]
enum Standing {
    /// There is no token, and none is expected.
    Absent,
    /// Why the token or the address cannot be used.
    Unusable(String),
    Polled(Arc<dyn TicketSource>, Option<Health>),
}

impl Sources {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<Tracker, Standing>> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn standing(&self, tracker: Tracker) -> Option<Standing> {
        self.lock().get(&tracker).cloned()
    }

    pub fn state_of(&self, tracker: Tracker) -> Source {
        describe(tracker, self.standing(tracker))
    }

    /// For a tracker that has just answered: has its loop try again now, if that is failing.
    pub async fn refresh(&self, tracker: Tracker) {
        if matches!(self.standing(tracker), Some(Standing::Polled(_, Some(health))) if health.state == State::Failing)
        {
            self.signals.retry(tracker).await;
        }
    }

    /// Every tracker that is set up, or that a rule listens to.
    pub fn list(&self, db: Db<'_>, live: &Live) -> Result<Vec<Source>> {
        let (polls, standings) = (live.polls(), self.lock().clone());
        let ledgers = db.rows("SELECT * FROM polls", &[], |row| {
            let Json::<Marks>(marks) = row.get("marks")?;
            let has_baseline = row.get::<Option<String>>("account")?.is_some()
                && marks.cover(row.get("comments_wanted")?);
            (!has_baseline).then(|| row.get::<String>("subject")).transpose()
        })?;
        let without_baseline: Vec<String> = ledgers.into_iter().flatten().collect();
        let mut sources = Vec::new();
        for (tracker, standing) in standings {
            let mut its_polls = polls.iter().filter(|poll| poll.tracker == tracker);
            if matches!(standing, Standing::Absent) && its_polls.clone().next().is_none() {
                continue;
            }
            let mut source = describe(tracker, Some(standing));
            // A rule was switched on a moment ago, and the loop has yet to hear of it.
            if source.state == SourceState::Connected
                && its_polls.any(|poll| without_baseline.contains(&poll.to_string()))
            {
                source.state = SourceState::Connecting;
            }
            sources.push(source);
        }
        Ok(sources)
    }

    /// How the tracker is doing as far as this one query goes.
    pub fn health_of(&self, poll: &Poll) -> Source {
        let standing = self.standing(poll.tracker);
        let mut source = describe(poll.tracker, standing.clone());
        if let Some(Standing::Polled(_, Some(health))) = standing {
            if let Some(failure) = health.failing.get(poll) {
                (source.state, source.message) = (SourceState::Failing, failure.clone());
            } else if health.state == State::Failing
                && health.failing.values().any(|other| source.message.contains(other))
            {
                source.state = SourceState::Connected;
            }
        }
        source
    }

    pub fn is_connected(&self, tracker: Tracker) -> bool {
        matches!(self.standing(tracker), Some(Standing::Polled(..)))
    }

    /// The tracker, for a request beside its polls, unless it must be left alone.
    pub fn usable(&self, tracker: Tracker) -> Result<Arc<dyn TicketSource>> {
        match self.standing(tracker) {
            Some(Standing::Polled(source, health))
                if health.as_ref().is_none_or(|h| h.state != State::RateLimited) =>
            {
                Ok(source)
            }
            other => Err(Error::Service(describe(tracker, other).message)),
        }
    }

    /// Data for events of this `kind` from the tickets that match `poll` now, the most recently
    /// changed first.
    pub async fn tickets(&self, poll: &Poll, kind: &str, most: usize) -> Result<Vec<Data>> {
        let source = self.usable(poll.tracker)?;
        let examples = nightdesk_connectors::examples(&*source, poll, kind == COMMENTED, most);
        Ok(examples.await?)
    }
}

fn describe(tracker: Tracker, standing: Option<Standing>) -> Source {
    let source =
        |state, message: String, last_success: Option<Time>, next_attempt: Option<Time>| Source {
            name: tracker.to_string(),
            state,
            message,
            last_success,
            next_attempt,
        };
    match standing {
        None | Some(Standing::Polled(_, None)) => {
            source(SourceState::Connecting, "trying the token".into(), None, None)
        }
        Some(Standing::Absent) => {
            let message = format!("{tracker} is not connected: run `nightdesk connect {tracker}`");
            source(SourceState::Failing, message, None, None)
        }
        Some(Standing::Unusable(message)) => source(SourceState::Failing, message, None, None),
        Some(Standing::Polled(_, Some(health))) => {
            let state = match health.state {
                State::Connecting => SourceState::Connecting,
                State::Connected => SourceState::Connected,
                State::RateLimited => SourceState::RateLimited,
                State::Failing => SourceState::Failing,
            };
            source(state, health.message, health.last_success, health.next_attempt)
        }
    }
}
