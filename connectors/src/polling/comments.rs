//! Which of a ticket's comments are new, and when to look for more. Pure.

use std::collections::BTreeMap;

use nightdesk_rules::{Duration, Time};
use serde::{Deserialize, Serialize};

use crate::ticket::{Comment, Ticket};

/// A comment that comes this soon after a change may leave the ticket as the listing showed it.
const SETTLES_IN: Duration = Duration::minutes(1);
/// How much later than a newer comment an older one may turn up.
const OVERLAP: Duration = Duration::hours(1);

/// Part of a ledger entry. This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Thread {
    /// Earlier comments are never new.
    pub from: Time,
    /// The later ones that are known, and when each was written.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    known: BTreeMap<String, Time>,
    /// The ticket's `updated` and its count of comments, as of the last look.
    read: Option<(Time, Option<u32>)>,
    /// When to look once more, even if the ticket stays as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    again: Option<Time>,
}

impl Thread {
    pub fn starting(from: Time) -> Self {
        Self { from, ..Self::default() }
    }

    /// For a baseline. Only a ticket that has just changed has to be read, since its comments
    /// cannot be told from new ones by their time.
    pub fn at_baseline(ticket: &Ticket, taken: Time) -> Self {
        let has_settled = ticket.updated + SETTLES_IN < taken;
        Self { read: has_settled.then(|| version(ticket)), ..Self::starting(taken) }
    }

    pub fn is_due(&self, ticket: &Ticket, now: Time) -> bool {
        self.read != Some(version(ticket)) || self.again.is_some_and(|again| again <= now)
    }

    /// Takes note of `comments`, and gives the new ones. One that another may yet join, being younger
    /// than `joins_within`, is left for the next look.
    pub fn read(
        &mut self,
        ticket: &Ticket,
        mut comments: Vec<Comment>,
        joins_within: Option<Duration>,
        now: Time,
    ) -> Vec<Comment> {
        // Far in the future is a wrong clock, which must not hold a comment back.
        let is_growing = |Comment { created, .. }: &mut Comment| {
            joins_within.is_some_and(|window| (now - window..now + SETTLES_IN).contains(created))
        };
        let growing = comments.extract_if(.., is_growing).count();
        comments.retain(|Comment { id, created, .. }| {
            *created >= self.from && self.known.insert(id.clone(), *created).is_none()
        });
        if let Some(newest) = self.known.values().max() {
            self.from = self.from.max(now.min(*newest) - OVERLAP);
        }
        self.known.retain(|_, created| *created >= self.from);
        let changed = self.read.replace(version(ticket)) != self.read;
        self.again = changed.then(|| now + SETTLES_IN);
        if growing > 0 {
            self.read = None;
        }
        comments
    }
}

fn version(ticket: &Ticket) -> (Time, Option<u32>) {
    (ticket.updated, ticket.comment_count)
}
