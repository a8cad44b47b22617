//! All the tickets that a query finds, and examples of the events that they would give.

use std::collections::{BTreeMap, HashSet};

use nightdesk_rules::{Data, Invalid, Poll, Query};

use crate::source::{Failure, TicketSource};
use crate::ticket::{Identity, Ticket};

const MOST_PAGES: usize = 100;
/// The checks of each are read at every poll.
const MOST_WATCHED_FOR_CHECKS: usize = 100;
/// How many tickets, beyond those asked for, are read in search of a comment to show.
const SEARCHED_FOR_COMMENTS: usize = 20;

/// Every ticket that matches now, the most recently changed first.
pub async fn list(source: &dyn TicketSource, poll: &Poll) -> Result<Vec<Ticket>, Failure> {
    let me = source.whoami().await?;
    let mut tickets = whole_listing(source, &me, &poll.query).await?;
    tickets.reverse();
    Ok(tickets)
}

/// The `data` that `issue.created` would carry for `ticket`.
pub async fn event_data(source: &dyn TicketSource, ticket: &Ticket) -> Result<Data, Failure> {
    Ok(ticket.data(&[], source.branches(ticket).await?.as_ref()))
}

/// The `data` of events that `poll` might give, from the tickets that match now, the most recently
/// changed first. Each has its newest comment if `commented`, and its newest failed check if the
/// query watches those; a ticket that has none is left out.
pub async fn examples(
    source: &dyn TicketSource,
    poll: &Poll,
    commented: bool,
    most: usize,
) -> Result<Vec<Data>, Failure> {
    let me = source.whoami().await?;
    let tickets = whole_listing(source, &me, &poll.query).await?;
    let (mut found, mut without_comments) = (Vec::new(), 0);
    for ticket in tickets.iter().rev() {
        if found.len() >= most || without_comments >= SEARCHED_FOR_COMMENTS {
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

/// All pages of `query` or none: each ticket once, in its newest copy, oldest change first.
pub(crate) async fn whole_listing(
    source: &dyn TicketSource,
    me: &Identity,
    query: &Query,
) -> Result<Vec<Ticket>, Failure> {
    let mut by_id: BTreeMap<String, Ticket> = BTreeMap::new();
    let mut visited = HashSet::new();
    let mut cursor = None;
    for _ in 0..MOST_PAGES {
        let page = source.page(me, query, cursor.as_ref()).await?;
        for ticket in page.tickets {
            if by_id.get(&ticket.id).is_none_or(|held| held.updated <= ticket.updated) {
                by_id.insert(ticket.id.clone(), ticket);
            }
        }
        if by_id.len() > MOST_WATCHED_FOR_CHECKS && source.watches_checks(query) {
            return Err(Failure::TooMany(Invalid::new(
                format!(
                    "it would watch the checks of over {MOST_WATCHED_FOR_CHECKS} pull requests"
                ),
                "narrow it, for example with `is:open` or `author:@me`",
            )));
        }
        let Some(next) = page.next else {
            let mut tickets: Vec<Ticket> = by_id.into_values().collect();
            tickets.sort_by_key(|ticket| ticket.updated);
            return Ok(tickets);
        };
        if !visited.insert(next.clone()) {
            return Err(Failure::Partial(Invalid::new(
                "the tracker's pages go round in a circle",
                "if this lasts, narrow the query until it fits on one page",
            )));
        }
        cursor = Some(next);
    }
    Err(Failure::TooMany(Invalid::new(
        format!("the results fill more than {MOST_PAGES} pages"),
        "narrow the query",
    )))
}
