//! Which poll is next, when, and how the tracker is doing. Pure.

use std::collections::BTreeMap;

use nightdesk_rules::{Duration, Poll, Time, shorten};

use super::host::{Health, Past, Plan, State};
use crate::source::{Failure, Reset};
use crate::ticket::Identity;

const LONGEST_BACK_OFF: Duration = Duration::minutes(10);
/// Trackers lock out an account that keeps sending a bad token.
const SIGNED_OUT_WAIT: Duration = Duration::hours(1);
const UNNAMED_LIMIT_WAIT: Duration = Duration::minutes(1);
/// A reset further off than this comes from a wrong clock or unit.
const LONGEST_LIMIT: Duration = Duration::days(1);

#[derive(Default)]
pub(super) struct Schedule {
    interval: Duration,
    polls: BTreeMap<Poll, Standing>,
    hold: Option<Hold>,
    /// Holds since the tracker last answered a query.
    holds_in_a_row: u32,
    last_success: Option<Time>,
}

#[derive(Default)]
struct Standing {
    has_baseline: bool,
    was_discarded: bool,
    /// It is not to wait out its interval or its back-off.
    is_hurried: bool,
    tried: Option<Time>,
    failures_in_a_row: u32,
    failure: Option<String>,
}

/// Something that stops every query.
struct Hold {
    cause: Cause,
    until: Time,
    message: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Outage,
    /// An outage whose end the tracker has named.
    Downtime,
    SignedOut,
    RateLimit,
}

impl Schedule {
    pub fn resuming(Past { last_success, limited_until }: Past, now: Time) -> Self {
        let mut schedule = Self { last_success, ..Self::default() };
        if let Some(until) = limited_until.filter(|until| *until > now) {
            schedule.hold(&Failure::RateLimited(Reset::At(until)), now);
        }
        schedule
    }

    /// Makes all that has failed due now. Only a rate limit still holds.
    pub fn hurry(&mut self) {
        if let Some(hold) = self.hold.as_mut().filter(|hold| hold.cause != Cause::RateLimit) {
            hold.until = Time::default();
        }
        let is_held = self.hold.is_some();
        for standing in self.polls.values_mut() {
            standing.is_hurried = is_held || standing.failure.is_some();
        }
    }

    /// Takes on a plan. A poll that is new in it is due at once.
    pub fn follow(&mut self, plan: &Plan) {
        self.interval = plan.interval;
        self.polls.retain(|poll, _| plan.polls.contains(poll));
        for poll in &plan.polls {
            if !self.polls.contains_key(poll) {
                self.start_over(poll);
            }
        }
    }

    /// Notes what the ledger holds. A poll that has lost its baseline starts over.
    pub fn set_baseline(&mut self, poll: &Poll, has_baseline: bool) {
        let Some(standing) = self.polls.get_mut(poll) else { return };
        if std::mem::replace(&mut standing.has_baseline, has_baseline) && !has_baseline {
            self.start_over(poll);
        }
    }

    fn start_over(&mut self, poll: &Poll) {
        self.polls.insert(poll.clone(), Standing::default());
        if let Some(hold) = self.hold.as_mut().filter(|hold| hold.cause == Cause::Outage) {
            hold.until = Time::default();
        }
    }

    pub fn has_baseline(&self, poll: &Poll) -> bool {
        self.polls.get(poll).is_some_and(|standing| standing.has_baseline)
    }

    /// The poll that is due first, and when. So one that a rate limit cut short keeps its turn.
    pub fn next(&self) -> Option<(&Poll, Time)> {
        let due = |standing: &Standing| match standing.tried.filter(|_| !standing.is_hurried) {
            Some(tried) => tried + back_off(self.interval, standing.failures_in_a_row),
            None => Time::default(),
        };
        self.polls.iter().map(|(poll, standing)| (poll, due(standing))).min_by_key(|(_, due)| *due)
    }

    /// With nothing to poll, the only work is to learn whose token it is.
    pub fn next_attempt(&self, identified: bool, now: Time) -> Option<Time> {
        let held = self.hold.as_ref().map(|hold| hold.until);
        let due = self.next().map(|(_, due)| due).or(held).or((!identified).then_some(now))?;
        Some(due.max(held.unwrap_or(now)).max(now))
    }

    pub fn release(&mut self) {
        self.hold = None;
    }

    pub fn succeeded(&mut self, poll: &Poll, now: Time) {
        self.last_success = Some(now);
        *self.attempted(poll, now) =
            Standing { has_baseline: true, tried: Some(now), ..Standing::default() };
    }

    pub fn failed(&mut self, poll: &Poll, why: String, now: Time) {
        let standing = self.attempted(poll, now);
        standing.failures_in_a_row = standing.failures_in_a_row.saturating_add(1);
        standing.failure = Some(why);
    }

    /// The host refused the result as out of date, so the poll needs a new baseline. If that
    /// keeps happening it is a failure like any other.
    pub fn discarded(&mut self, poll: &Poll, why: String, now: Time) {
        if self.polls.get(poll).is_some_and(|standing| standing.was_discarded) {
            return self.failed(poll, why, now);
        }
        *self.attempted(poll, now) = Standing { was_discarded: true, ..Standing::default() };
    }

    /// The tracker answered the query, well or badly, so nothing holds the others.
    fn attempted(&mut self, poll: &Poll, now: Time) -> &mut Standing {
        self.hold = None;
        self.holds_in_a_row = 0;
        let standing = self.polls.entry(poll.clone()).or_default();
        (standing.tried, standing.is_hurried) = (Some(now), false);
        standing
    }

    /// Stops every query for as long as `failure` calls for.
    pub fn hold(&mut self, failure: &Failure, now: Time) {
        self.holds_in_a_row = self.holds_in_a_row.saturating_add(1);
        let growing = |first| now + back_off(first, self.holds_in_a_row);
        let (cause, until) = match *failure {
            Failure::SignedOut(_) => (Cause::SignedOut, now + SIGNED_OUT_WAIT),
            Failure::RateLimited(reset) => {
                let named = match reset {
                    Reset::At(time) => time,
                    Reset::After(wait) => now + wait,
                    Reset::Unknown => growing(UNNAMED_LIMIT_WAIT),
                };
                // A reset in the past means that the two clocks differ.
                let until = if named > now { named } else { growing(self.interval) };
                (Cause::RateLimit, until.min(now + LONGEST_LIMIT))
            }
            Failure::Down(_, wait) => {
                (Cause::Downtime, growing(self.interval).max(now + wait.min(LONGEST_LIMIT)))
            }
            _ => (Cause::Outage, growing(self.interval)),
        };
        let message = match cause {
            Cause::RateLimit => format!(
                "the rate limit is used up, and polling goes on at {until}: \
                 if this happens often, raise `poll_interval` or use fewer queries"
            ),
            Cause::Outage | Cause::Downtime | Cause::SignedOut => failure.to_string(),
        };
        self.hold = Some(Hold { cause, until, message });
    }

    pub fn health(&self, me: Option<&Identity>, now: Time) -> Health {
        let failing: BTreeMap<Poll, String> = self
            .polls
            .iter()
            .filter_map(|(poll, standing)| Some((poll.clone(), standing.failure.clone()?)))
            .collect();
        let untried = self.polls.values().any(|standing| standing.tried.is_none());
        let (state, message) = match (&self.hold, failing.first_key_value(), me) {
            (Some(Hold { cause: Cause::RateLimit, message, .. }), ..) => {
                (State::RateLimited, message.clone())
            }
            (Some(hold), ..) => (State::Failing, hold.message.clone()),
            (None, Some((poll, why)), _) => {
                let query = shorten(&poll.to_string(), 200);
                let message = match failing.len() {
                    1 => format!("the query `{query}` fails: {why}"),
                    count => format!("{count} queries fail, among them `{query}`: {why}"),
                };
                (State::Failing, message)
            }
            (None, None, None) => (State::Connecting, "checking the token".into()),
            (None, None, Some(_)) if untried => (State::Connecting, "listing tickets".into()),
            (None, None, Some(me)) => (State::Connected, format!("signed in as {}", me.login)),
        };
        Health {
            state,
            message,
            last_success: self.last_success,
            next_attempt: self.next_attempt(me.is_some(), now),
            baselined: self.polls.keys().filter(|poll| self.has_baseline(poll)).cloned().collect(),
            failing,
        }
    }
}

/// `first`, doubled for each failure after the first, up to a cap.
fn back_off(first: Duration, failures: u32) -> Duration {
    first.times(2_u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST_BACK_OFF).max(first)
}
