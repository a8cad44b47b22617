//! Fetches all the tickets that match a query, and builds example events from them.

use std::collections::{BTreeMap, HashSet};

use nightdesk_rules::{Data, InvalidValue, Poll, Query};

use crate::source::{TicketSource, TrackerError};
use crate::ticket::{Identity, Ticket};

const MAX_PAGES: usize = 100;
/// Limits request volume: each watched pull request's checks are fetched on every poll.
const MAX_WATCHED_PULLS: usize = 100;
/// [`examples`] stops looking for comments after this many tickets without any.
const MAX_TICKETS_WITHOUT_COMMENTS: usize = 20;

/// Returns every ticket that matches now, most recently updated first.
pub async fn list(source: &dyn TicketSource, poll: &Poll) -> Result<Vec<Ticket>, TrackerError> {
    let me = source.whoami().await?;
    let mut tickets = full_listing(source, &me, &poll.query).await?;
    tickets.reverse();
    Ok(tickets)
}

/// The `data` that `issue.created` would carry for `ticket`.
pub async fn event_data(source: &dyn TicketSource, ticket: &Ticket) -> Result<Data, TrackerError> {
    Ok(ticket.data(&[], source.branches(ticket).await?.as_ref()))
}

/// Returns the `data` of up to `max` example events for `poll`, built from the most recently
/// updated tickets that match now.
///
/// If `commented` is set, each example carries the ticket's newest comment. If the query watches
/// checks, it carries the newest failed check. Tickets that have neither are skipped.
pub async fn examples(
    source: &dyn TicketSource,
    poll: &Poll,
    commented: bool,
    max: usize,
) -> Result<Vec<Data>, TrackerError> {
    let me = source.whoami().await?;
    let tickets = full_listing(source, &me, &poll.query).await?;
    let mut found = Vec::new();
    let mut without_comments = 0;
    for ticket in tickets.iter().rev() {
        if found.len() >= max || without_comments >= MAX_TICKETS_WITHOUT_COMMENTS {
            break;
        }
        if source.watches_checks(&poll.query) {
            let Some(checks) = source.checks(ticket).await? else { continue };
            let Some(newest) = checks.failed.last() else { continue };
            if !commented {
                found.push(ticket.check_data(newest, &checks.branches));
                continue;
            }
        }
        if !commented {
            found.push(event_data(source, ticket).await?);
        } else if let Some(newest) = source.comments(&me, ticket, None).await?.last() {
            found.push(ticket.comment_data(newest, source.branches(ticket).await?.as_ref()));
        } else {
            without_comments += 1;
        }
    }
    Ok(found)
}

/// Fetches every page of `query`, and fails if any page fails. Returns the newest copy of each
/// ticket, least recently updated first.
pub(crate) async fn full_listing(
    source: &dyn TicketSource,
    me: &Identity,
    query: &Query,
) -> Result<Vec<Ticket>, TrackerError> {
    let mut by_id: BTreeMap<String, Ticket> = BTreeMap::new();
    let mut visited = HashSet::new();
    let mut cursor = None;
    for _ in 0..MAX_PAGES {
        let page = source.page(me, query, cursor.as_ref()).await?;
        for ticket in page.tickets {
            if by_id.get(&ticket.id).is_none_or(|existing| existing.updated <= ticket.updated) {
                by_id.insert(ticket.id.clone(), ticket);
            }
        }
        if by_id.len() > MAX_WATCHED_PULLS && source.watches_checks(query) {
            return Err(TrackerError::TooManyResults(InvalidValue::new(
                format!(
                    "the query would watch the checks of over {MAX_WATCHED_PULLS} pull requests"
                ),
                "narrow the query, for example with `is:open` or `author:@me`",
            )));
        }
        let Some(next) = page.next else {
            let mut tickets: Vec<Ticket> = by_id.into_values().collect();
            tickets.sort_by_key(|ticket| ticket.updated);
            return Ok(tickets);
        };
        if !visited.insert(next.clone()) {
            return Err(TrackerError::PartialResults(InvalidValue::new(
                "the tracker returned the same page twice",
                "if this continues, narrow the query until it fits on one page",
            )));
        }
        cursor = Some(next);
    }
    Err(TrackerError::TooManyResults(InvalidValue::new(
        format!("the results fill more than {MAX_PAGES} pages"),
        "narrow the query",
    )))
}
