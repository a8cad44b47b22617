//! One poll: from a whole listing to its events and the changes to the ledger.

use nightdesk_rules::{Duration, Event, Poll, Time};

use super::comments::Thread;
use super::compare::{Change, Comparison, GONE_AFTER, Seen, compare};
use super::events::Events;
use super::host::{Changes, Ledger, Marks};
use crate::source::{Failure, TicketSource};
use crate::ticket::{Comment, Identity, Ticket};

/// A poll that finds nothing writes nothing, but for `Marks::listed` this often where it matters.
const MARKED_EVERY: Duration = Duration::minutes(10);

pub(super) struct Round<'a> {
    pub source: &'a dyn TicketSource,
    pub me: &'a Identity,
    pub poll: &'a Poll,
    pub ledger: &'a Ledger,
    pub account: &'a str,
    /// When the listing was asked for.
    pub began: Time,
    pub now: Time,
}

pub(super) struct Findings {
    pub changes: Option<Changes>,
    /// Why one ticket's comments or checks may not be read. The other tickets do not wait for it.
    pub refusal: Option<Failure>,
}

impl Round<'_> {
    pub async fn findings(&self, listing: &[Ticket]) -> Result<Findings, Failure> {
        let (ledger, marks) = (self.ledger, self.marks());
        let Comparison { listed, missed: mut seen, left, departed } =
            compare(ledger, self.is_baseline(), listing, self.now);
        let (mut events, mut refusal) = (Vec::new(), None);
        for (ticket, mut entry, change) in listed {
            events.extend(self.events_of(ticket, &mut entry, change, &mut refusal).await?);
            let text = entry.text();
            if ledger.seen.get(&ticket.id) != Some(&text) {
                seen.push((ticket.id.clone(), text));
            }
        }
        let goes_by_time = marks.comments.is_some() || self.watches_checks();
        let is_news = self.is_baseline()
            || !(seen.is_empty() && left.is_empty())
            || marks.comments != ledger.marks.comments
            || goes_by_time && self.now.since(ledger.marks.listed) >= MARKED_EVERY;
        let (token, account) = (ledger.token, self.account.to_owned());
        let changes = Changes { token, account, events, seen, left, departed, marks };
        Ok(Findings { changes: is_news.then_some(changes), refusal })
    }

    async fn events_of(
        &self,
        ticket: &Ticket,
        entry: &mut Seen,
        mut change: Option<Change>,
        refusal: &mut Option<Failure>,
    ) -> Result<Vec<Event>, Failure> {
        let mut fired = Vec::new();
        let mut comments = unless_refused(self.new_comments(ticket, entry).await, refusal)?;
        if self.watches_checks() {
            change = None;
            fired = unless_refused(self.new_failures(ticket, entry).await, refusal)?;
            // Only a red pull request matches such a query.
            comments.retain(|_| entry.reds.as_ref().is_some_and(|reds| reds.is_red));
        }
        if change.is_some() || !comments.is_empty() {
            let (events, branches) =
                (Events { poll: self.poll, ticket }, self.source.branches(ticket).await?);
            fired.extend(change.map(|change| events.changed(&change, branches.as_ref(), self.now)));
            fired.extend(comments.iter().map(|one| events.commented(one, branches.as_ref())));
        }
        Ok(fired)
    }

    async fn new_comments(
        &self,
        ticket: &Ticket,
        entry: &mut Seen,
    ) -> Result<Vec<Comment>, Failure> {
        let Some((_, baseline)) = self.marks().comments else { return Ok(Vec::new()) };
        if self.is_baseline_of_comments() {
            entry.thread = Some(Thread::at_baseline(ticket, baseline));
        }
        let thread = entry.thread.get_or_insert_with(|| Thread::starting(self.horizon()));
        thread.from = thread.from.max(baseline);
        if !thread.is_due(ticket, self.now) {
            return Ok(Vec::new());
        }
        let comments = self.source.comments(self.me, ticket, Some(thread.from)).await?;
        let joins_within =
            self.source.comments_join_within(ticket).filter(|_| !self.is_baseline_of_comments());
        let new = thread.read(ticket, comments, joins_within, self.now);
        Ok(if self.is_baseline_of_comments() { Vec::new() } else { new })
    }

    /// A check's result does not change its pull request, so each is read at every poll.
    async fn new_failures(&self, ticket: &Ticket, entry: &mut Seen) -> Result<Vec<Event>, Failure> {
        let Some(checks) = self.source.checks(ticket).await? else { return Ok(Vec::new()) };
        let reds = entry.reds.get_or_insert_default();
        let newly_matches = !reds.is_red && self.ledger.created_wanted;
        let new = reds.read(&checks, self.horizon().max(self.marks().baseline));
        if self.is_baseline() {
            return Ok(Vec::new());
        }
        let events = Events { poll: self.poll, ticket };
        let created = new.first().filter(|_| newly_matches).map(|check| ("created", check));
        let all = created.into_iter().chain(new.iter().map(|check| ("updated", check)));
        Ok(all.map(|(verb, check)| events.check_failed(verb, check, &checks.branches)).collect())
    }

    /// How far back things count on a ticket that is read for the first time. It may have matched
    /// since before the last listing, which search had yet to show it to.
    fn horizon(&self) -> Time {
        self.ledger.marks.listed - GONE_AFTER
    }

    /// The ledger's marks from now on.
    fn marks(&self) -> Marks {
        // Trackers count in whole seconds.
        let began = Time::from_millis(self.began.millis() / 1000 * 1000);
        let Ledger { marks: old, comments_wanted, .. } = self.ledger;
        let kept = old.comments.filter(|_| !self.is_baseline_of_comments());
        Marks {
            baseline: if self.is_baseline() { began } else { old.baseline },
            listed: began,
            comments: comments_wanted.map(|wanted| kept.unwrap_or((wanted, began))),
        }
    }

    fn is_baseline(&self) -> bool {
        self.ledger.account.as_deref() != Some(self.account)
    }

    fn is_baseline_of_comments(&self) -> bool {
        self.is_baseline() || !self.ledger.marks.cover(self.ledger.comments_wanted)
    }

    fn watches_checks(&self) -> bool {
        self.source.watches_checks(&self.poll.query)
    }
}

/// Sets aside a failure that is one ticket's own, and that asking again would not mend.
fn unless_refused<T>(
    read: Result<Vec<T>, Failure>,
    refusal: &mut Option<Failure>,
) -> Result<Vec<T>, Failure> {
    match read {
        Err(failure @ (Failure::BadQuery(_) | Failure::TooMany(_))) => {
            refusal.get_or_insert(failure);
            Ok(Vec::new())
        }
        other => other,
    }
}
