//! Turns one full listing into events and changes to the poll's state.

use nightdesk_rules::{Duration, Event, Poll, Time};

use super::comments::KnownComments;
use super::compare::{Change, Comparison, FORGET_AFTER, SeenTicket, compare};
use super::events::EventBuilder;
use super::host::{PollChanges, PollTimestamps, StoredPoll};
use crate::source::{TicketSource, TrackerError};
use crate::ticket::{Comment, Identity, Ticket};

/// A poll that finds no changes writes nothing. The exception is a poll that watches comments or
/// checks, which saves `PollTimestamps::listed` at this interval.
const TIMESTAMP_SAVE_INTERVAL: Duration = Duration::minutes(10);

pub(super) struct Evaluation<'a> {
    pub source: &'a dyn TicketSource,
    pub me: &'a Identity,
    pub poll: &'a Poll,
    pub poll_state: &'a StoredPoll,
    pub account: &'a str,
    /// When the listing was requested.
    pub started_at: Time,
    pub now: Time,
}

pub(super) struct Outcome {
    pub changes: Option<PollChanges>,
    /// The first permanent error from fetching a ticket's comments or checks. Such an error does
    /// not block the other tickets.
    pub ticket_error: Option<TrackerError>,
}

impl Evaluation<'_> {
    pub async fn run(&self, listing: &[Ticket]) -> Result<Outcome, TrackerError> {
        let poll_state = self.poll_state;
        let timestamps = self.timestamps();
        let Comparison { listed, newly_missing: mut seen, deleted_ticket_ids, unmatched_keys } =
            compare(poll_state, self.is_baseline(), listing, self.now);
        let mut events = Vec::new();
        let mut ticket_error = None;
        for (ticket, mut entry, change) in listed {
            events.extend(self.ticket_events(ticket, &mut entry, change, &mut ticket_error).await?);
            let text = entry.to_json();
            if poll_state.seen.get(&ticket.id) != Some(&text) {
                seen.push((ticket.id.clone(), text));
            }
        }
        let needs_listing_time = timestamps.comments.is_some() || self.watches_checks();
        let has_changes = self.is_baseline()
            || !(seen.is_empty() && deleted_ticket_ids.is_empty())
            || timestamps.comments != poll_state.timestamps.comments
            || needs_listing_time
                && self.now.since(poll_state.timestamps.listed) >= TIMESTAMP_SAVE_INTERVAL;
        if !has_changes {
            return Ok(Outcome { changes: None, ticket_error });
        }
        let poll_id = poll_state.id;
        let account = self.account.to_owned();
        let changes = PollChanges {
            poll_id,
            account,
            events,
            seen,
            deleted_ticket_ids,
            unmatched_keys,
            timestamps,
        };
        Ok(Outcome { changes: Some(changes), ticket_error })
    }

    async fn ticket_events(
        &self,
        ticket: &Ticket,
        entry: &mut SeenTicket,
        mut change: Option<Change>,
        ticket_error: &mut Option<TrackerError>,
    ) -> Result<Vec<Event>, TrackerError> {
        let mut fired = Vec::new();
        let mut comments =
            defer_permanent_error(self.new_comments(ticket, entry).await, ticket_error)?;
        if self.watches_checks() {
            change = None;
            fired =
                defer_permanent_error(self.failed_check_events(ticket, entry).await, ticket_error)?;
            // Only a pull request with a failed check matches such a query.
            if !entry.known_checks.as_ref().is_some_and(|checks| checks.has_failures) {
                comments.clear();
            }
        }
        if change.is_some() || !comments.is_empty() {
            let events = EventBuilder { poll: self.poll, ticket };
            let branches = self.source.branches(ticket).await?;
            if let Some(change) = change {
                fired.push(events.changed(&change, branches.as_ref(), self.now));
            }
            for comment in &comments {
                fired.push(events.commented(comment, branches.as_ref()));
            }
        }
        Ok(fired)
    }

    async fn new_comments(
        &self,
        ticket: &Ticket,
        entry: &mut SeenTicket,
    ) -> Result<Vec<Comment>, TrackerError> {
        let Some((_, baseline)) = self.timestamps().comments else { return Ok(Vec::new()) };
        if self.is_comment_baseline() {
            entry.known_comments = Some(KnownComments::at_baseline(ticket, baseline));
        }
        let known_comments = entry
            .known_comments
            .get_or_insert_with(|| KnownComments::starting(self.lookback_start()));
        known_comments.from = known_comments.from.max(baseline);
        if !known_comments.is_due(ticket, self.now) {
            return Ok(Vec::new());
        }
        let comments = self.source.comments(self.me, ticket, Some(known_comments.from)).await?;
        if self.is_comment_baseline() {
            known_comments.record(ticket, comments, None, self.now);
            return Ok(Vec::new());
        }
        let merge_window = self.source.comment_merge_window(ticket);
        Ok(known_comments.record(ticket, comments, merge_window, self.now))
    }

    /// Returns events for newly failed checks. A check's result does not update its pull request,
    /// so the checks are fetched on every poll.
    async fn failed_check_events(
        &self,
        ticket: &Ticket,
        entry: &mut SeenTicket,
    ) -> Result<Vec<Event>, TrackerError> {
        let Some(checks) = self.source.checks(ticket).await? else { return Ok(Vec::new()) };
        let known_checks = entry.known_checks.get_or_insert_default();
        let newly_matches = !known_checks.has_failures && self.poll_state.created_wanted;
        let new =
            known_checks.record(&checks, self.lookback_start().max(self.timestamps().baseline));
        if self.is_baseline() {
            return Ok(Vec::new());
        }
        let events = EventBuilder { poll: self.poll, ticket };
        let mut fired = Vec::new();
        if newly_matches && let Some(check) = new.first() {
            fired.push(events.check_failed("created", check, &checks.branches));
        }
        for check in new {
            fired.push(events.check_failed("updated", check, &checks.branches));
        }
        Ok(fired)
    }

    /// The time from which comments and checks count as new on a ticket seen for the first time. It
    /// is earlier than the last listing, because the search index may have been slow to include the
    /// ticket.
    fn lookback_start(&self) -> Time {
        self.poll_state.timestamps.listed - FORGET_AFTER
    }

    /// The timestamps to store after this poll.
    fn timestamps(&self) -> PollTimestamps {
        // Trackers report times in whole seconds.
        let started_at = Time::from_millis(self.started_at.millis() / 1000 * 1000);
        let StoredPoll { timestamps: old, comments_wanted, .. } = self.poll_state;
        let kept = if self.is_comment_baseline() { None } else { old.comments };
        PollTimestamps {
            baseline: if self.is_baseline() { started_at } else { old.baseline },
            listed: started_at,
            comments: comments_wanted.map(|wanted| kept.unwrap_or((wanted, started_at))),
        }
    }

    fn is_baseline(&self) -> bool {
        self.poll_state.account.as_deref() != Some(self.account)
    }

    fn is_comment_baseline(&self) -> bool {
        self.is_baseline()
            || !self.poll_state.timestamps.has_comment_baseline_for(self.poll_state.comments_wanted)
    }

    fn watches_checks(&self) -> bool {
        self.source.watches_checks(&self.poll.query)
    }
}

/// Moves a permanent error that affects only one ticket into `ticket_error`, and returns an empty
/// list in its place. Other errors are returned unchanged.
fn defer_permanent_error<T>(
    result: Result<Vec<T>, TrackerError>,
    ticket_error: &mut Option<TrackerError>,
) -> Result<Vec<T>, TrackerError> {
    match result {
        Err(failure @ (TrackerError::BadQuery(_) | TrackerError::TooManyResults(_))) => {
            ticket_error.get_or_insert(failure);
            Ok(Vec::new())
        }
        other => other,
    }
}
