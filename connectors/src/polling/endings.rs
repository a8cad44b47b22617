//! Which awaited tickets may have ended, and so are worth a request. Pure.
//!
//! A listing lags, and seldom shows a ticket that is done, so only the ticket itself can tell.

use std::collections::BTreeMap;

use nightdesk_rules::{Duration, Poll, Time};

use super::host::{Awaited, Plan};
use crate::ticket::Ticket;

const ASKED_EVERY: Duration = Duration::minutes(5);
const MOST_PER_POLL: usize = 20;

#[derive(Default)]
pub(super) struct Endings {
    /// Each poll's last listing: by key, the status of a ticket that is done.
    listings: BTreeMap<Poll, BTreeMap<String, Option<String>>>,
    /// When each ticket in doubt was last asked for.
    asked: BTreeMap<String, Option<Time>>,
}

impl Endings {
    pub fn follow(&mut self, plan: &Plan) {
        self.listings.retain(|poll, _| plan.polls.contains(poll));
    }

    pub fn listed(&mut self, poll: &Poll, listing: &[Ticket]) {
        let end =
            |ticket: &Ticket| (ticket.key.clone(), ticket.done.then(|| ticket.status.clone()));
        self.listings.insert(poll.clone(), listing.iter().map(end).collect());
    }

    /// The keys to ask for now, those that have waited longest first.
    pub fn due(&mut self, awaited: Vec<Awaited>, now: Time) -> Vec<String> {
        let in_doubt = awaited.into_iter().filter(|awaited| !self.goes_on(awaited));
        let with_time = |Awaited { key, .. }| {
            let asked = self.asked.get(&key).copied().flatten();
            (key, asked)
        };
        self.asked = in_doubt.map(with_time).collect();
        let mut due: Vec<_> = self.asked.iter_mut().collect();
        due.retain(|(_, asked)| asked.is_none_or(|asked| now.since(asked) >= ASKED_EVERY));
        due.sort_by_key(|(_, asked)| **asked);
        let note = |(key, asked): (&String, &mut Option<Time>)| {
            *asked = Some(now);
            key.clone()
        };
        due.into_iter().take(MOST_PER_POLL).map(note).collect()
    }

    /// Whether it is listed, and no listing shows it newly done.
    fn goes_on(&self, Awaited { key, status }: &Awaited) -> bool {
        let mut copies = self.listings.values().filter_map(|listing| listing.get(key)).peekable();
        copies.peek().is_some() && copies.flatten().all(|done_as| done_as == status)
    }
}
